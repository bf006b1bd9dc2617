"""Expands the model-written sentences of `sentences.csv` into pairs of a script and a spoken text.

Markup:
    {negation:can't|can}   A misreading of that kind: script, then spoken text. Each one yields a case of its own.
    {spelling:$5|five dollars}   A right reading. With one field, the script is the written-out form.
    {reading:明日|アシタ|アス}   A word with two readings.
A sentence with no `spelling` or `reading` also yields a `plain` case. Omissions and repeats are drawn by seed.
"""

import csv
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from benchmarks.words.tokens import list_word_spans
from models.text.japanese import convert_to_kana, convert_to_phonemes

MISREADING_KINDS = ("negation", "number", "ending", "substitution", "omission", "repeat")
RIGHT_KINDS = ("spelling", "plain", "right_reading")
# Piper's noise_scale, noise_w_scale and length_scale.
PIPER_FAULTS = {"garbled": (1.6, 0.8, 1.0), "drone": (0.667, 2.2, 1.0), "slurred": (0.9, 1.2, 0.5)}

_MARKUP_PATTERN = re.compile(r"\{(\w+):([^}]*)\}")
_DRAWN_CASES_PER_LANGUAGE = {"train": 35, "test": 28}  # Of omissions, and of repeats.
_CASES_PER_FAULT = 15
_ENGLISH_FUNCTION_WORDS = "a an the to of in on at for by and it is was i we he she you my your that with so"


@dataclass(frozen=True)
class Case:
    language: str
    kind: str
    script: str
    spoken_text: str
    reading: str = ""


def list_cases(split: str) -> list[Case]:
    """The order is shuffled by seed, so that any prefix is a sample of all kinds."""
    rows = list(csv.DictReader(Path(__file__).with_name("sentences.csv").read_text("utf-8").splitlines()))
    cases = [
        case
        for language in ("en", "ja")
        for case in _expand_sentences(
            [row["text"] for row in rows if (row["split"], row["language"]) == (split, language)], language, split
        )
    ]
    random.Random(split).shuffle(cases)
    return cases


def _expand_sentences(sentences: list[str], language: str, split: str) -> Iterator[Case]:
    misread_scripts = []
    for index, sentence in enumerate(sentences):
        script, matches = _render_sentence(sentence, 0), list(_MARKUP_PATTERN.finditer(sentence))
        kinds = {match[1] for match in matches}
        if "spelling" in kinds:
            yield Case(language, "spelling", script, _render_sentence(sentence, -1))
        elif "reading" in kinds:
            expected, other = (_render_sentence(sentence, field) for field in ((1, 2) if index % 2 else (2, 1)))
            yield Case(language, "right_reading", script, expected, convert_to_kana(expected))
            yield Case(language, "other_reading", script, other, convert_to_kana(expected))
        else:
            yield Case(language, "plain", script, script)
            for match in matches:
                edited = sentence[: match.start()] + _render_sentence(match[0], -1) + sentence[match.end() :]
                yield Case(language, match[1], script, _render_sentence(edited, 0))
            if matches and not re.search(r"\d", script):
                misread_scripts.append(script)
    generator = random.Random(f"{split} {language}")
    for kind in ("omission", "repeat"):
        for index, script in enumerate(generator.sample(misread_scripts, _DRAWN_CASES_PER_LANGUAGE[split])):
            yield Case(language, kind, script, _draw_edit(script, language, kind, index % 2 == 0, generator))
    if language == "en":
        for script in generator.sample(misread_scripts, _CASES_PER_FAULT):
            yield from (Case(language, kind, script, script) for kind in PIPER_FAULTS)


def _render_sentence(sentence: str, field_index: int) -> str:
    return _MARKUP_PATTERN.sub(lambda match: match[2].split("|")[field_index], sentence)


def _draw_edit(script: str, language: str, kind: str, prefers_short_word: bool, generator: random.Random) -> str:
    """Return `script` with one word omitted or repeated. A short word is a function word or a particle."""
    candidates = []
    for span in list_word_spans(script, language):
        before, word, after = script[: span.start], script[span.start : span.end], script[span.end :]
        if language == "en":
            is_short = word.lower() in _ENGLISH_FUNCTION_WORDS.split()
            edited = f"{before}{word} {word}{after}" if kind == "repeat" else before + after
            edited = re.sub(r"^\W+| (?=[ ,.!?])", "", edited)
        else:
            is_short = span.part_of_speech == "助詞"
            if not is_short and span.part_of_speech not in ("名詞", "副詞", "連体詞"):
                continue
            count = 2 if kind == "repeat" else 0
            edited = before + word * count + after
            kana = convert_to_kana(script)
            expected_kana = kana[: span.kana_start] + span.kana * count + kana[span.kana_start + len(span.kana) :]
            # The edit must not change how OpenJTalk reads the other words, nor only change a vowel's length.
            if convert_to_kana(edited) != expected_kana or _list_sounds(edited) == _list_sounds(script):
                continue
        candidates.append((is_short != prefers_short_word, generator.random(), edited))
    return min(candidates)[2]


def _list_sounds(text: str) -> list[str]:
    """Return the phonemes of Japanese `text`, without their lengths."""
    return [phoneme for phoneme, _ in groupby(map(str.lower, convert_to_phonemes(text)))]
