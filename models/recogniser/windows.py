"""Sizes decoding by the script's token count: the token limit, and where to split a clip that exceeds the context.

Whisper's tokenizer needs about 0.25 tokens a character for English, 1.2 for Hindi, and 2 for Bengali and Telugu.
Only the script's length is used here, never its words.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from whisper.audio import N_SAMPLES

from models.audio import MODEL_SAMPLE_RATE, Samples

MAX_TOKEN_LIMIT = 444  # The decoder's context of 448, minus the initial tokens.
_DEFAULT_TOKEN_LIMIT = 224  # openai-whisper's own.
_MIN_TOKEN_LIMIT = 24
_DEFAULT_TOKENS_PER_SECOND = 20
_MAX_CHARACTERS_PER_SECOND = 20
_SCRIPT_TOKEN_MARGIN = 1.5  # A transcript may be spelt differently from the script, or have extra words.
_PAUSE_SAMPLE_COUNT = MODEL_SAMPLE_RATE // 5


@dataclass(frozen=True)
class ScriptSize:
    token_count: int
    character_count: int

    def estimate_max_tokens(self, sample_count: int) -> float:
        """Return the tokens that fast speech of this length has, at the script's tokens per character."""
        max_character_count = _MAX_CHARACTERS_PER_SECOND * sample_count / MODEL_SAMPLE_RATE
        return max_character_count * self.token_count / max(1, self.character_count)


@dataclass(frozen=True)
class DecodingWindow:
    start: int  # The index of its first sample in the clip.
    samples: Samples
    token_limit: int  # For each 30 s, if `samples` is longer.


@dataclass(frozen=True)
class Segment:
    """At most 30 s of a clip, with its transcript."""

    start: int
    samples: Samples
    text: str


def compute_token_limit(sample_count: int, script_size: ScriptSize) -> int:
    """Return a limit that a correct transcript of up to 30 s stays under, so that a repetition loop ends early."""
    default_limit = _MIN_TOKEN_LIMIT + int(_DEFAULT_TOKENS_PER_SECOND * sample_count / MODEL_SAMPLE_RATE)
    script_tokens = _SCRIPT_TOKEN_MARGIN * script_size.token_count * N_SAMPLES / max(N_SAMPLES, sample_count)
    script_limit = _MIN_TOKEN_LIMIT + int(min(script_tokens, script_size.estimate_max_tokens(sample_count)))
    return min(MAX_TOKEN_LIMIT, max(min(_DEFAULT_TOKEN_LIMIT, default_limit), script_limit))


def split_into_windows(clip: Samples, script_size: ScriptSize) -> list[DecodingWindow]:
    """Return one window, unless 30 s of `clip` may have more tokens than the decoder's context holds."""
    expected_tokens = min(script_size.token_count, script_size.estimate_max_tokens(len(clip)))
    if _SCRIPT_TOKEN_MARGIN * expected_tokens * N_SAMPLES / max(N_SAMPLES, len(clip)) <= MAX_TOKEN_LIMIT:
        return [DecodingWindow(0, clip, compute_token_limit(len(clip), script_size))]
    window_count = math.ceil(2 * expected_tokens / MAX_TOKEN_LIMIT)  # Half full on average, as the pace varies.
    window_length = len(clip) // window_count
    boundaries = [_find_pause(clip, index * window_length, window_length // 4) for index in range(1, window_count)]
    return [
        DecodingWindow(start, clip[start:stop], compute_token_limit(stop - start, script_size))
        for start, stop in pairwise([0, *boundaries, len(clip)])
    ]


def _find_pause(clip: Samples, centre: int, radius: int) -> int:
    """Return the midpoint of the quietest 0.2 s within `radius` samples of `centre`."""
    cumulative_energy = np.cumsum(np.square(clip[centre - radius : centre + radius], dtype=np.float64))
    pause_length = min(_PAUSE_SAMPLE_COUNT, radius)
    energies = cumulative_energy[pause_length:] - cumulative_energy[:-pause_length]
    return centre - radius + int(energies.argmin()) + pause_length // 2
