"""Splits a text into words, each with the sounds that it can stand for. There is one reader for each language."""

from functools import cache

from curation.scoring.readers.base import Reader


@cache
def get_reader(language: str) -> Reader:
    """Imports on demand, since each language's dictionaries are slow to load."""
    if language == "en":
        from curation.scoring.readers.english import EnglishReader

        return EnglishReader()
    if language == "ja":
        from curation.scoring.readers.japanese import JapaneseReader

        return JapaneseReader()
    if language in ("zh", "yue"):
        from curation.scoring.readers.chinese import ChineseReader

        return ChineseReader()
    from curation.scoring.readers.generic import GenericReader

    return GenericReader(language)
