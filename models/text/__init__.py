"""Converts written text to its spoken form."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def list_readings(text: str, language: str) -> tuple[str, ...]:
    """Return the possible spoken forms of `text`, the most common first."""
    text = unicodedata.normalize("NFKC", text)
    if language == "ja":
        from models.text import japanese

        return (japanese.convert_to_kana(text),)
    if language == "en":
        from models.text import english

        return english.list_english_readings(text)
    return (text,)
