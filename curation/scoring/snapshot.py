"""The input of `pipeline.compute_verdicts`: an immutable copy of what some lines' verdicts depend on.

Equal snapshots give equal verdicts, so comparing two shows whether a result is still valid.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from curation.messages.message import Message
from curation.rules.features import AcousticFeatures
from curation.rules.gate import Thresholds
from curation.rules.preference.features import Weights
from curation.rules.speaker_stats import Baseline, SpeakerStats
from curation.rules.staleness import Recipe
from db.enums import LineRole
from db.records import FeaturesRecord, MatchRecord, WordCheckRecord
from db.shared_audio import SharedAudioRow
from models.measure.result import decode_vectors
from models.recogniser.result import WordEvidence


@dataclass(frozen=True)
class ScoringOptions:
    language: str
    measured_with: str
    thresholds: Thresholds = field(default_factory=Thresholds)
    ranking: str = "learned"
    preference_weights: Weights | None = None  # For undecided corpus lines. None if the setting is off.


class StoredMeasurement(NamedTuple):
    transcript: str
    features: FeaturesRecord
    vectors: bytes
    word_evidence: WordEvidence | None = None

    def decode_features(self) -> AcousticFeatures:
        return AcousticFeatures.from_measurement(self.features, decode_vectors(self.vectors))


class PreviousVerdict(NamedTuple):
    """The parts of a take's stored verdict that an incremental update reuses or compares with."""

    match_key: str | None = None
    match: MatchRecord | None = None
    word_check: WordCheckRecord | None = None
    sampled_with: str | None = None
    pace: float | None = None
    is_baseline_member: bool = False
    has_all_features: bool | None = None


@dataclass(frozen=True)
class TakeSnapshot:
    id: int
    digest: str
    sample_digest: str
    measurement: StoredMeasurement | None = None
    error: Message | None = None  # Why it could not be measured.
    recipe: Recipe | None = None  # None for an imported take.
    label_text: str | None = None  # The text that it was imported with.
    is_retake: bool = False
    is_named_neutral: bool = False
    previous: PreviousVerdict = field(default_factory=PreviousVerdict)


@dataclass(frozen=True)
class LineSnapshot:
    id: int
    speaker_id: int
    emotion: str
    text: str
    takes: Sequence[TakeSnapshot]  # Those that have audio.
    reading: str | None = None
    role: str = LineRole.CORPUS
    is_draft: bool = False
    is_anchor_line: bool = False
    reclaimed_take_ids: frozenset[int] = frozenset()


@dataclass(frozen=True)
class SampledStats:
    stats: SpeakerStats = field(default_factory=SpeakerStats)
    last_digests: Mapping[str, str] = field(default_factory=dict)  # By emotion, for each sample that is full.


@dataclass(frozen=True)
class SampledBaseline:
    baseline: Baseline | None = None
    take_ids: frozenset[int] = frozenset()
    last_digest: str | None = None  # None unless the sample is full.


@dataclass(frozen=True)
class SpeakerSnapshot:
    id: int
    revision: int = 0  # Changes whenever `stats` or `baseline` does, so those need no comparison.
    voice_key: str | None = None
    anchor_ids: Mapping[str, int] = field(default_factory=dict)  # By emotion.
    stats: SampledStats = field(default_factory=SampledStats, compare=False)
    baseline: SampledBaseline = field(default_factory=SampledBaseline, compare=False)


class DecisionSnapshot(NamedTuple):
    id: int
    take_id: int | None
    action: str
    undone_decision_id: int | None
    text: str
    reading: str | None
    is_heard: bool
    was_pick: bool
    preference_weights: Weights | None = None


@dataclass(frozen=True)
class Snapshot:
    options: ScoringOptions
    speakers: Sequence[SpeakerSnapshot]
    lines: Sequence[LineSnapshot]  # With an anchor line, every anchor line of its speaker and emotion.
    decisions: Mapping[int, Sequence[DecisionSnapshot]] = field(default_factory=dict)  # By line id, oldest first.
    # By sample digest, for audio that several takes have. These may be of other lines, which `decisions` covers too.
    shared_audio: Mapping[str, Sequence[SharedAudioRow]] = field(default_factory=dict)
