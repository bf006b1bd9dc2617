"""What recognition finds in one clip, and its stored form. Reading it needs no model."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, NotRequired, TypedDict

# Whisper drops a repeat of the first word more firmly than any other, so that is a kind of its own.
RepairKind = Literal["repeat", "initial_repeat", "stutter", "omission", "garble"]


class Comparison(NamedTuple):
    """Two wordings for `transcript[start:end]`, which the decoder scores with teacher forcing."""

    start: int
    end: int
    expected: str
    rival: str


class ComparisonScore(NamedTuple):
    log_odds: float  # Of `rival` against `expected`, given the audio.
    prior_log_odds: float  # The same given faint noise, which leaves the decoder's preference for a wording.
    rival_log_probability: float  # Given the audio.


class TimedToken(NamedTuple):
    start: int  # Character offsets in the transcript.
    end: int
    onset_seconds: float
    probability: float  # Includes that of its other spellings.


# The arguments are a clip's index in its batch, and its transcript.
ComparisonLister = Callable[[int, str], Sequence[Comparison]]


class WordEvidence(TypedDict):
    """A JSON object, in which tuples are lists. Only `comparisons` depends on a script."""

    tokens: list[tuple[int, int, float, float]]  # `TimedToken`s.
    sounds: list[tuple[float, float, float]]  # The start, end and voiced duration of each sound between pauses.
    copies: list[tuple[float, float, float]]  # The start, end and similarity of a sound and its immediate repetition.
    comparisons: list[tuple[tuple[int, int, str, str], tuple[float, float, float]]]  # Each with its score.
    # What the decoder may have repaired in the transcript: comparisons whose `expected` is the transcript's wording.
    repairs: list[tuple[RepairKind, tuple[int, int, str, str], tuple[float, float, float]]]
    # What the offsets refer to, if a later recognition of the clip differed from its stored transcript.
    transcript: NotRequired[str]


class Recognition(NamedTuple):
    transcript: str
    word_evidence: WordEvidence


def create_word_evidence() -> WordEvidence:
    return {"tokens": [], "sounds": [], "copies": [], "comparisons": [], "repairs": []}


def get_evidence_transcript(evidence: WordEvidence | None, stored_transcript: str) -> str:
    return evidence.get("transcript", stored_transcript) if evidence else stored_transcript


def get_comparison_scores(evidence: WordEvidence) -> dict[Comparison, ComparisonScore]:
    return {Comparison(*comparison): ComparisonScore(*score) for comparison, score in evidence["comparisons"]}


def merge_word_evidence(earlier: WordEvidence, later: WordEvidence) -> WordEvidence:
    """Return `later` with the scores that only `earlier` has. Both must be of the same clip and transcript."""
    scores = get_comparison_scores(earlier) | get_comparison_scores(later)
    return {**later, "comparisons": [*sorted(scores.items())]}
