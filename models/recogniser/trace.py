"""What the decoder saw at each token of a transcript, and the word evidence that follows from it."""

import codecs
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
from whisper.tokenizer import Tokenizer

from models.recogniser.result import Comparison, RepairKind, TimedToken
from models.recogniser.timing import compute_onsets

CANDIDATE_COUNT = 6
_MIN_LOG_PROBABILITIES: dict[RepairKind, float] = {
    "repeat": -5.0,
    "initial_repeat": -7.5,
    "stutter": -3.5,
    "omission": -2.0,
    "garble": -2.5,
}
_MAX_REPAIR_COUNT = 16  # A transcript of noise can have one at every token.
_SPOKEN_PART = regex.compile(r"[\w\p{S}%&].*")
_UNSPACED_CHARACTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]"
_LAST_WORD = regex.compile(rf"(?r)(?:{_UNSPACED_CHARACTER}{{1,3}}|[\w']+)(?=\W*$)")
_FIRST_WORD = regex.compile(rf"\s*({_UNSPACED_CHARACTER}|[\w']+)")


class Prediction(NamedTuple):
    """The decoder's output at one position."""

    log_probability: float  # Of the token that follows in the transcript.
    candidates: Sequence[tuple[int, float]]  # The likeliest tokens, with their log probabilities.
    attention: np.ndarray  # Over the encoder's frames.


class Trace:
    def __init__(self, tokenizer: Tokenizer, tokens: Sequence[int], predictions: Sequence[Prediction]) -> None:
        """`predictions` has an item for each of `tokens`, and may have one for the end of the text."""
        self._tokenizer, self._tokens, self._predictions = tokenizer, tokens, predictions
        utf8_decoder = codecs.getincrementaldecoder("utf-8")("replace")  # A character may span several tokens.
        pieces, boundary_indices = [], [0]
        for index, token in enumerate(tokens, 1):
            pieces.append(utf8_decoder.decode(self._get_bytes(token), final=index == len(tokens)))
            if not utf8_decoder.getstate()[0]:
                boundary_indices.append(index)
        raw_text = "".join(pieces)
        self.text = raw_text.strip()
        self._prefix = raw_text.removesuffix(raw_text.lstrip())  # Whisper's leading space.
        self._offsets: list[int] = np.cumsum([-len(self._prefix), *map(len, pieces)]).clip(0, len(self.text)).tolist()
        self._indices_by_offset = {self._offsets[index]: index for index in reversed(boundary_indices)}

    def replace_wording(self, start: int, end: int, wording: str) -> list[int]:
        """Return the tokens of the text with `wording` instead of `text[start:end]`.

        Only its neighbourhood is tokenised again, since the decoder's own tokens may not be the tokeniser's.
        """
        if wording == self.text[start:end]:
            return list(self._tokens)
        first = max((offset for offset in self._indices_by_offset if offset < start), default=0)
        last = min((offset for offset in self._indices_by_offset if offset > end), default=len(self.text))
        text = self.text[first:start] + wording + self.text[end:last]
        tokens = self._tokenizer.encoding.encode_ordinary(text if first else self._prefix + text.lstrip())
        return [
            *self._tokens[: self._indices_by_offset[first]],
            *tokens,
            *self._tokens[self._indices_by_offset[last] :],
        ]

    def list_timed_tokens(self, frame_count: int, start_seconds: float) -> list[TimedToken]:
        """Return the tokens that have a letter or a digit. Tokens that share a character are merged."""
        if not self._tokens:
            return []
        attention = np.stack([prediction.attention[:frame_count] for prediction in self._predictions])
        timed_tokens, first_index = [], 0
        onsets = (start_seconds + compute_onsets(attention)).round(3).tolist()
        for index, (start, end) in enumerate(zip(self._offsets, self._offsets[1:], strict=False)):
            if match := _SPOKEN_PART.search(self.text, start, end):
                probability = round(math.prod(map(self._sum_spellings, range(first_index, index + 1))), 3)
                timed_tokens.append(TimedToken(match.start(), match.end(), onsets[first_index], probability))
            if end > start:
                first_index = index + 1
        return timed_tokens

    def list_repairs(self) -> list[tuple[RepairKind, Comparison]]:
        """Whisper was trained on tidy subtitles, so it drops repeats and restores skipped words.

        What it heard is then among its runner-up tokens.
        """
        repairs = (
            (kind, comparison)
            for index, prediction in enumerate(self._predictions)
            for token, log_probability in prediction.candidates
            if log_probability > min(_MIN_LOG_PROBABILITIES.values())
            for kind, comparison in self._match_repairs(index, self._get_text(token))
            if log_probability > _MIN_LOG_PROBABILITIES[kind]
        )
        return list(dict.fromkeys(repairs))[:_MAX_REPAIR_COUNT]

    def _match_repairs(self, index: int, candidate: str) -> Iterator[tuple[RepairKind, Comparison]]:
        """Yield the edits of the text that would have the token `candidate` at `index`."""
        text, offset = self.text, self._offsets[index]
        spoken, space = candidate.strip().casefold(), " " if candidate.startswith(" ") else ""
        is_word_start = spoken.isalnum() and (space or regex.match(_UNSPACED_CHARACTER, spoken))
        if not is_word_start or spoken == "".join(map(self._get_text, self._tokens[index : index + 1])).strip().lower():
            return
        if previous := _LAST_WORD.search(text, 0, offset):
            start = previous.start() + (0 if space else max(0, previous[0].rfind(spoken)))
            if (word := text[start : previous.end()]).casefold().startswith(spoken):
                repeated_word = space + candidate.strip()[0] + word[1:]  # In the candidate's letter case.
                comparison = Comparison(start, previous.end(), word, text[start:offset] + repeated_word)
                is_initial = space and start == 0 and not _normalise_text(text[offset:]).startswith(spoken)
                yield "initial_repeat" if is_initial else "repeat", comparison
                return
        if not (current := _FIRST_WORD.match(text, offset)) or (offset and not current[0].startswith(space)):
            return
        word = current[1]
        if word.casefold().startswith(spoken):
            if space and word.isalpha() and 1 < len(spoken) < len(word):
                yield "stutter", Comparison(current.start(1), current.end(), word, f"{word[: len(spoken)]}-{word}")
        elif text[current.end() :].casefold().startswith(space + spoken):
            yield "omission", Comparison(offset, current.end(), current[0], "")
        elif space and (word + spoken).isalpha():  # Elsewhere, a runner-up is mostly another spelling.
            yield "garble", Comparison(current.start(1), current.end(), word, candidate.strip())

    def _sum_spellings(self, index: int) -> float:
        """Return the probability of a token, with that of the candidates that need not sound different."""
        token, prediction = self._tokens[index], self._predictions[index]
        remaining_text = _normalise_text(self.text[self._offsets[index] :][:40])
        texts = ((self._get_text(other), value) for other, value in prediction.candidates if other != token)
        others = (value for text, value in texts if remaining_text.startswith(_normalise_text(text)))
        return min(1.0, math.exp(prediction.log_probability) + sum(map(math.exp, others)))

    def _get_bytes(self, token: int) -> bytes:
        return self._tokenizer.encoding.decode_single_token_bytes(token) if token < self._tokenizer.eot else b""

    def _get_text(self, token: int) -> str:
        return self._get_bytes(token).decode(errors="replace")


def _normalise_text(text: str) -> str:
    return regex.sub(r"[\s\p{P}]", "", text.casefold())
