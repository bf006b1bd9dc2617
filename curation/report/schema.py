"""The JSON of `takeroom report --json`, which the health page receives too. Its text values are English."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TypedDict

from curation.rules.bias_audit import BiasAudit
from curation.rules.spot_check_summary import SpotCheckSummary
from db.report import StoredTrainedStyle, TrainedVoiceHeader


class ReportBasis(StrEnum):
    APPROVED_TAKES = "approved takes"
    PICKS = "picks"


class PreferenceState(StrEnum):
    OFF = "off"
    COLLECTING = "collecting"
    NOT_BETTER = "not_better"
    ACTIVE = "active"


class OutlierMetric(StrEnum):
    ROUGHNESS = "roughness"
    ROOM = "room"
    NOISE = "noise"
    PACE = "pace"


Outlier = TypedDict("Outlier", {"take": int, "in": OutlierMetric, "deviations": float})


class StyleSummary(TypedDict):
    emotion: str | None
    takes: int
    minutes: float
    cosine: float | None
    expression: float | None
    syllables_per_second: float | None
    flat: bool
    flags: dict[str, int]  # The number of takes with each flag.
    outliers: list[Outlier]


class SimilarStyles(TypedDict):
    emotions: list[str]
    distance: float


class TrainedStyleComparison(StoredTrainedStyle):
    corpus_cosine: float | None
    corpus_expression: float | None


class TrainedVoiceComparison(TrainedVoiceHeader):
    styles: list[TrainedStyleComparison]
    findings: list[str]


class SharedFaultSummary(TypedDict):
    flag: str
    fraction: float  # Of the speaker's sampled takes, approved or not.
    accepted_by: str | None


class SpeakerSection(TypedDict):
    speaker: str
    neutral_band: Sequence[float] | None
    has_baseline: bool
    shared_faults: list[SharedFaultSummary]
    emotions: list[StyleSummary]
    too_alike: list[SimilarStyles]
    added_sounds: dict[str, int]
    bias_audit: BiasAudit | None
    trained: TrainedVoiceComparison | None


class MisreadWord(TypedDict):
    word: str  # Or consecutive words that were misread together.
    misread_takes: int
    takes: int  # The number of checked takes whose line has the word.
    heard: dict[str, int]  # What was said instead, and how often. The empty string is an omission.
    lines: list[int]


class MisreadWordGroup(TypedDict):
    """The generated takes of `engine`, or the imported takes of `speaker`. The other one is None."""

    engine: str | None
    speaker: str | None
    words: list[MisreadWord]


class PreferenceSection(TypedDict):
    state: PreferenceState
    lines: int  # The number of approved lines in the last fit, of which the next two are parts.
    held_out_agreed: int
    default_agreed: int
    favours: list[str]  # Empty unless it beats the default, as is `weights`.
    weights: dict[str, float]  # For one standard deviation of each feature within a line.
    approvals_until_fit: int
    summary: str


class Report(TypedDict):
    basis: ReportBasis
    ranking: str
    preference: PreferenceSection
    speakers: list[SpeakerSection]
    misread_words: list[MisreadWordGroup]
    spot_check: SpotCheckSummary
    findings: list[str]
