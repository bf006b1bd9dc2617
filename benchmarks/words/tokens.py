"""Splits a spoken text into words, independently of the product's word units."""

import re
from dataclasses import dataclass
from typing import TypedDict

import pyopenjtalk


@dataclass(frozen=True)
class WordSpan:
    """Character offsets. The other fields are set for Japanese only."""

    start: int
    end: int
    part_of_speech: str = ""
    kana: str = ""
    kana_start: int = 0


class WordTime(TypedDict):
    """A word's character offsets in its text, and its seconds in the audio."""

    start_offset: int
    end_offset: int
    start: float
    end: float


def list_word_spans(text: str, language: str) -> list[WordSpan]:
    """Japanese words are OpenJTalk's morphemes, without those that it respells (some numerals)."""
    if language == "en":
        return [WordSpan(*match.span()) for match in re.finditer(r"[A-Za-z]+(?:'[A-Za-z]+)*", text)]
    spans, offset, kana_offset = [], 0, 0
    for morpheme in pyopenjtalk.run_frontend(text):
        kana = morpheme["pron"].replace("’", "")
        if morpheme["mora_size"] and (start := text.find(morpheme["string"], offset)) >= 0:
            offset = start + len(morpheme["string"])
            spans.append(WordSpan(start, offset, morpheme["pos"], kana, kana_offset))
        kana_offset += len(kana)
    return spans
