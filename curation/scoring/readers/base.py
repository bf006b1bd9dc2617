"""The steps that every language shares: Unicode normalisation, the expansion of notation, and grouping into words."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from curation.rules.sound_patterns import Pattern, build_choice
from models.text.notation import Notation, expand_notations

_MAX_NOTATIONS_PER_TOKEN = 4  # Each variant rereads the whole token.
_MAX_ACRONYM_LENGTH = 4
_GRAPHEME = regex.compile(r"\X")


class Token(NamedTuple):
    """A word or a part of one."""

    start: int
    end: int
    pattern: Pattern
    spoken_text: str  # The most common reading: words in letters, katakana, or pinyin.
    phoneme_count: float
    continues_word: bool = False


class Reader(ABC):
    vocalisation: regex.Pattern  # Matches the spellings of a laugh, a sob or a sigh, of any length.
    word_context: regex.Pattern | None = None  # Matches at such a spelling where it is an ordinary word.
    notation_padding = ""  # Separates the reading of a notation from its neighbours.

    @abstractmethod
    def find_notations(self, text: str) -> list[Notation]: ...

    @abstractmethod
    def split_tokens(self, text: str) -> Iterable[Token]:
        """Yield the spoken parts of `text`, whose notation has been expanded."""

    def is_vocalisation(self, word: str) -> bool:
        return bool(self.vocalisation.fullmatch(word))

    def is_vocalisation_at(self, text: str, start: int, end: int) -> bool:
        """Whether `text[start:end]` is a vocalisation, and not a word with the same spelling."""
        word = unicodedata.normalize("NFKC", text[start:end]).casefold()
        return self.is_vocalisation(word) and not (self.word_context and self.word_context.match(text, start))

    def expand_text(self, text: str) -> str:
        """Return `text` with the most common reading of each notation."""
        text = _normalise_text(text)[0]
        return expand_notations(text, self.find_notations(text), self.notation_padding)

    def read_words(self, text: str) -> list[Token]:
        """Return a token for each word, with offsets in `text`. A notation such as "$2 million" is one token."""
        normalised_text, spans = _normalise_text(text)
        words: list[list[Token]] = []
        for token in self._read_tokens(normalised_text):
            token = token._replace(start=spans[token.start][0], end=spans[token.end - 1][1])
            if words and self._is_continuation(text, words[-1][-1], token):
                words[-1].append(token)
            else:
                words.append([token])
        return [self.join_tokens(tokens) for tokens in words]

    def read_pronunciation_guide(self, reading: str) -> list[Token]:
        """Split a line's `reading` into tokens that each lie within one word of the script."""
        return self.read_words(reading)

    def list_word_readings(self, word: str) -> list[str]:
        """Return the readings of `word` in isolation, as a transcript would spell them, the most common first."""
        notations = self.find_notations(word)
        return list(notations[0].readings) if notations and notations[0][:2] == (0, len(word)) else []

    def list_spellings(self, text: str, transcript_text: str) -> list[str]:
        """Return the ways in which Whisper might have written `text`, where it wrote `transcript_text` instead."""
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
        if text.isupper() and len(text) > _MAX_ACRONYM_LENGTH:
            text = text.lower()
        initial = text[0].upper() if transcript_text[:1].isupper() else text[0]
        return list(dict.fromkeys([initial + text[1:], *self.respell_text(initial + text[1:])]))

    def respell_text(self, text: str) -> list[str]:
        """Return other spellings of `text` that Whisper uses."""
        return [" ".join(self.expand_text(text).split())]

    def spell_reading(self, reading: str) -> str:
        """Return a part of a line's `reading` as a transcript would spell it."""
        return reading

    def is_same_word(self, gap: str, token: Token) -> bool:
        """Whether `token` continues the previous word, from which the text `gap` separates it."""
        return token.continues_word and not gap

    def join_tokens(self, tokens: Sequence[Token]) -> Token:
        if len(tokens) == 1:
            return tokens[0]
        return Token(
            tokens[0].start,
            max(token.end for token in tokens),
            tuple(token.pattern for token in tokens),
            self.notation_padding.join(token.spoken_text for token in tokens),
            sum(token.phoneme_count for token in tokens),
            tokens[0].continues_word,
        )

    def build_pattern(self, text: str) -> Pattern:
        return tuple(token.pattern for token in self.split_tokens(text))

    def _is_continuation(self, text: str, previous: Token, token: Token) -> bool:
        gap = text[previous.end : token.start]
        follows_sign = not gap and text[previous.start : previous.end] in ("-", "−")
        return token.start < previous.end or follows_sign or self.is_same_word(gap, token)

    def _read_tokens(self, text: str) -> Iterator[Token]:
        """Read `text` with the first reading of each notation as context, and then add the other readings."""
        notations = self.find_notations(text)
        if not notations:
            yield from self.split_tokens(text)
            return
        expanded_text, spans, expansions = self._expand_notations(text, notations)
        for tokens, overlapping in _group_by_notation(list(self.split_tokens(expanded_text)), expansions):
            items: list[Token | Notation] = [*tokens, *overlapping]
            start, end = min(item.start for item in items), max(item.end for item in items)
            token = self.join_tokens(tokens) if tokens else Token(start, end, "", "", 0, True)
            pattern = token.pattern
            if len(overlapping) <= _MAX_NOTATIONS_PER_TOKEN:
                variants = [
                    expanded_text[start : notation.start] + reading + expanded_text[notation.end : end]
                    for notation in overlapping
                    for reading in notation.readings[1:]
                ]
                # Rare, since 20°C and 20°F would otherwise match as "twenty degrees".
                pattern = build_choice([pattern], map(self.build_pattern, variants))
            yield token._replace(start=spans[start][0], end=spans[end - 1][1], pattern=pattern)

    def _expand_notations(
        self, text: str, notations: Sequence[Notation]
    ) -> tuple[str, list[tuple[int, int]], list[Notation]]:
        """Return the expanded text, the span in `text` of each of its characters, and the notations' new offsets."""
        parts, spans, expansions, offset = [], [], [], 0
        for start, end, readings in notations:
            padded = [f"{self.notation_padding}{reading}{self.notation_padding}" or " " for reading in readings]
            parts += [text[offset:start], padded[0]]
            spans += [(index, index + 1) for index in range(offset, start)]
            expansions.append(Notation(len(spans), len(spans) + len(padded[0]), padded))
            spans += [(start, end)] * len(padded[0])
            offset = end
        spans += [(index, index + 1) for index in range(offset, len(text))]
        return "".join(parts) + text[offset:], spans, expansions


def _group_by_notation(
    tokens: Sequence[Token], notations: Sequence[Notation]
) -> list[tuple[list[Token], list[Notation]]]:
    """Group the tokens and notations that overlap. Any other token is a group of its own."""
    groups: list[tuple[list[Token], list[Notation]]] = []
    group_end = 0
    items: list[Token | Notation] = [*notations, *tokens]
    for item in sorted(items, key=lambda item: item.start):
        if item.start >= group_end:
            groups.append(([], []))
        if isinstance(item, Token):
            groups[-1][0].append(item)
        else:
            groups[-1][1].append(item)
        group_end = max(group_end, item.end)
    return groups


def _normalise_text(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Return `text` in NFKC, and the span in `text` of each of its characters."""
    if unicodedata.is_normalized("NFKC", text):
        return text, [(index, index + 1) for index in range(len(text))]
    parts, spans = [], []
    for grapheme in _GRAPHEME.finditer(text):
        part = unicodedata.normalize("NFKC", grapheme[0].replace("´", "'"))
        parts.append(f" {part}" if "\N{FRACTION SLASH}" in part else part)  # Otherwise 1½ would be 11/2.
        spans += [grapheme.span()] * len(parts[-1])
    return "".join(parts), spans
