"""Schemas of the JSON columns that hold measurements, verdicts and messages. A changed key needs a migration."""

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

SpanRecord = tuple[float, float]  # Start and end in seconds. JSON returns it as a list.
WordRecord = list[Any]  # The text, start, end, confidence, and whether the word is doubtful.
WordFaultRecord = list[Any]  # The kind, expected text, actual text, value and span.


class MessageRecord(TypedDict):
    """The stored form of a message: `curation.messages.StoredMessage`, which `db` cannot import."""

    code: str
    parameters: dict[str, object]


class FeaturesRecord(TypedDict):
    """`measurements.signs`. `curation.rules.features.AcousticFeatures` documents each value."""

    loud_db: float
    speech: SpanRecord
    speaking_seconds: float
    pitch_st: float | None
    range_st: float | None
    swing: float
    spread_st: float | None
    waver_st: float | None
    brightness_db: float
    noisy: float
    room: float
    rough: float
    clipped_share: float
    clipped_span: SpanRecord
    end_db: float
    end_seconds: float
    held_seconds: float
    held_span: SpanRecord
    last_sound: SpanRecord | None
    last_pause: float
    heard_before_last_sound: NotRequired[str]
    sound: NotRequired[dict[str, tuple[float, float, float]]]  # A value, start and end each. Absent in 0.1.0.
    tone_hz: NotRequired[float]
    first_sound: NotRequired[SpanRecord | None]
    heard_after_first_sound: NotRequired[str]


class MediansRecord(TypedDict):
    noisy: float
    room: float
    rough: float
    end_db: float
    held_seconds: float
    clipped_share: float
    pitch_st: float
    pace: float


class GroupStatsRecord(TypedDict):
    take_ids: list[int]
    medians: MediansRecord
    delivery_sum: list[float]


class CentroidRecord(TypedDict):
    take_ids: list[int]
    sum: list[float]


class EmotionStatsRecord(TypedDict):
    centroids: dict[str, CentroidRecord]
    variance: float
    anchors: dict[str, CentroidRecord]


class VoiceStatsRecord(TypedDict):
    overall: CentroidRecord
    by_emotion: dict[str, CentroidRecord]
    distance: float
    half_distance: float
    seconds: float


class SpeakerStatsRecord(TypedDict):
    """A value of `speakers.usual`, whose key is the `measured_with` of the sampled takes."""

    overall: GroupStatsRecord | None
    by_emotion: dict[str, GroupStatsRecord]
    emotions: NotRequired[EmotionStatsRecord]  # This key and the next two are absent in 0.1.0.
    voice: NotRequired[VoiceStatsRecord | None]
    fault_deciles: NotRequired[dict[str, list[float]]]
    last_digests: NotRequired[dict[str, str]]  # By emotion, the highest digest in each full sample. Absent in 0.1.0.


class BaselineRecord(TypedDict):
    """A value of `speakers.baseline`, whose key is the `measured_with` of the sampled takes."""

    style: list[float]
    delivery: list[float]
    prosody: dict[str, float]
    band: list[float] | None
    emotion: NotRequired[list[float] | None]  # Absent in 0.1.0.
    take_ids: NotRequired[list[int]]  # The sample. This key and the next are absent before ledger format 0005.
    last_digest: NotRequired[str | None]  # The highest digest in the sample, if the sample is full.


class MatchRecord(TypedDict):
    """`verdicts.match`. `curation.rules.transcript_diff.Match` documents each value."""

    ratio: float
    tail: int
    syllables: int
    scripted_long_ending: bool
    diff: list[list[str]]  # Pairs of a kind (same, missing or added) and text.
    starts_after_first_sound: NotRequired[bool]  # Absent in 0.1.0.
    ends_before_last_sound: bool
    ends_with_a_stop: bool


class WordCheckRecord(TypedDict):
    """`verdicts.word_check`. `curation.rules.word_check` documents each value."""

    words: list[WordRecord] | None
    faults: list[WordFaultRecord]
    complete: bool


class ChoiceRecord(TypedDict):
    """`decisions.choice`. `curation.rules.preference.fitting.Choice` documents it."""

    ranking: str  # The setting at the time of the approval.
    takes: list[dict[str, float]]
    approved_index: int


class FlagRecord(TypedDict):
    """An element of `verdicts.flags`."""

    name: str
    message: MessageRecord
    value: float | None
    span: SpanRecord | None
    shared_names: NotRequired[list[str]]  # Only in a `shared_fault`: the faults that it stands for.


def list_shared_names(flags: Iterable[FlagRecord]) -> list[str]:
    return [name for flag in flags for name in flag.get("shared_names", ())]
