"""Japanese readings, from OpenJTalk's dictionary."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import pyopenjtalk
import sudachipy
from pyopenjtalk._unihan_readings_map import UNIHAN_READINGS

_MAX_CHARACTERS = 400  # OpenJTalk's input buffer has a fixed size.
_MAX_WORD_LENGTH, _MAX_PARSE_COUNT = 30, 16
_MAX_COST_MARGIN = 5200  # In MeCab's units. It admits いちば for 市場 and うち for 家, but not すい for 水.
# Short enough for the word buffer too, even in a repetition loop. Control characters and surrogates are skipped.
_PARSABLE = r"[^\x00-\x1f\ud800-\udfff]"
_PARSER_CHUNK_PATTERN = rf"{_PARSABLE}{{1,100}}(?:[。、!? ]|$)|{_PARSABLE}{{1,100}}"


class Morpheme(NamedTuple):
    start: int
    end: int
    spelling: str  # In katakana: 今日 is キョウ.
    pronunciation: str  # 今日 is キョー. Empty for a symbol that is not spoken.
    part_of_speech: str
    subcategory: str
    base_form: str


def parse_morphemes(text: str) -> list[Morpheme]:
    # OpenJTalk prints a warning for a long-vowel mark that follows no sound.
    text = re.sub(r"(?<![ぁ-ヶー々一-鿿A-Za-z0-9])ー+", lambda match: " " * len(match[0]), text)
    chunks = re.finditer(_PARSER_CHUNK_PATTERN, text)
    return [morpheme for chunk in chunks for morpheme in _parse_chunk(chunk[0], chunk.start())]


def _parse_chunk(chunk: str, offset: int) -> Iterator[Morpheme]:
    try:
        entries = pyopenjtalk.g2p_mapping(chunk)
    except ValueError:  # It cannot map some symbol sequences back to the text, so they are isolated by bisection.
        if middle := len(chunk) // 2:
            yield from _parse_chunk(chunk[:middle], offset)
            yield from _parse_chunk(chunk[middle:], offset + middle)
        return
    for entry in entries:
        start, end = (offset + index for index in entry["char_span"])
        spelling, pronunciation = (re.sub("[^ァ-ヶー]", "", text) for text in (entry["read"], entry["pron"]))
        yield Morpheme(start, end, spelling, pronunciation, entry["pos"], entry["pos_group1"], entry["orig"])


@lru_cache(maxsize=16384)
def list_dictionary_readings(word: str) -> tuple[str, ...]:
    """Return the katakana of `word` in any context, rare readings and names included."""
    readings = [entry.reading_form() for entry in _load_dictionary().lookup(word)] if word.isalnum() else []
    if len(word) == 1:  # Whisper builds unknown compounds from kanji with the right on-readings: 納作物 for 農作物.
        readings += [_get_path_spelling(path) for path in _list_parses(word)]
        readings.append(UNIHAN_READINGS.get(word, ""))
    return tuple(dict.fromkeys(reading for reading in readings if re.fullmatch("[ァ-ヶー]+", reading)))


@lru_cache(maxsize=16384)
def list_common_readings(word: str) -> Sequence[str]:
    """Return the katakana of the likely parses of `word` as a word of its own, the likeliest first."""
    if not (parses := _list_parses(word)):
        return []
    best, *others = parses
    paths = [
        path
        for path in others
        if path["path_cost"] - best["path_cost"] <= _MAX_COST_MARGIN
        and len(path["morphs"]) <= len(best["morphs"])
        and path["morphs"][0]["features"][1] == best["morphs"][0]["features"][1]  # The part of speech.
        and path["morphs"][0]["features"][2] not in ("固有名詞", "接尾", "非自立")
    ]
    entries = _load_dictionary().lookup(word) if len(word) > 1 else ()  # A single kanji's are mostly for compounds.
    noun_readings = [entry.reading_form() for entry in entries if entry.part_of_speech()[1] == "普通名詞"]
    readings = list(dict.fromkeys(filter(None, [*map(_get_path_spelling, [best, *paths]), *noun_readings])))
    # A voiced first kana, as in ボシ for 星, occurs only inside a compound.
    unvoiced = {reading: unicodedata.normalize("NFD", reading[0])[0] + reading[1:] for reading in readings}
    return [reading for reading in readings if unvoiced[reading] == reading or unvoiced[reading] not in readings]


def _list_parses(word: str) -> list[pyopenjtalk.MeCabNBestPath]:
    is_parsable = word.isalnum() and len(word) <= _MAX_WORD_LENGTH
    return pyopenjtalk.run_mecab_nbest_features(word, _MAX_PARSE_COUNT) if is_parsable else []


def _get_path_spelling(path: pyopenjtalk.MeCabNBestPath) -> str:
    """Return an empty string if a morpheme is not in the dictionary."""
    spellings = ["".join(morpheme["features"][8:9]) for morpheme in path["morphs"]]
    return "".join(spellings) if all(re.fullmatch("[ァ-ヶー]+", spelling) for spelling in spellings) else ""


@cache
def _load_dictionary() -> sudachipy.Dictionary:
    return sudachipy.Dictionary()


def convert_to_kana(text: str) -> str:
    """Return the pronunciation in katakana: 今日は is キョーワ."""
    return "".join(str(pyopenjtalk.g2p(chunk, kana=True)) for chunk in _split_into_chunks(text))


def parse_first_word(text: str) -> tuple[str, str]:
    """Return the spelling and the katakana of the first word in `text`."""
    words = pyopenjtalk.run_frontend(text[:_MAX_CHARACTERS])
    return (words[0]["string"], words[0]["read"]) if words else ("", "")


def convert_to_phonemes(text: str) -> list[str]:
    """Return OpenJTalk's phonemes, with the punctuation of `text` instead of its pause symbols."""
    phonemes: list[str] = []
    for chunk in _split_into_chunks(text):
        for phrase, punctuation in re.findall(r"((?:[^、。,.!?…]|(?<=\d)[,.](?=\d))*)([、。,.!?…]*)", chunk):
            if any(character.isalnum() for character in phrase):
                phonemes += pyopenjtalk.g2p(phrase, join=False)
            phonemes += punctuation
    return phonemes


def _split_into_chunks(text: str) -> list[str]:
    # OpenJTalk reads a wave dash as a pause, but after kana it is a long vowel.
    text = re.sub(r"(?<=[ぁ-ヶー])[~〜]+", lambda match: "ー" * len(match[0]), text)
    text = re.sub(r"(\D)\1{12,}", r"\1" * 12, text)  # A Whisper repetition loop would overflow the word buffer.
    chunks = re.findall(rf"(?s).{{1,{_MAX_CHARACTERS}}}(?:[。!?]|$)|.{{1,{_MAX_CHARACTERS}}}", text)
    return [chunk for chunk in chunks if any(character.isalnum() for character in chunk)]
