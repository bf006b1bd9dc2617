"""The acoustic features of a take, as the rules read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

Span = tuple[float, float]  # Start and end in seconds.


class Finding(NamedTuple):
    """The strongest sign of one kind of fault in a take. A higher value is worse."""

    value: float
    start: float
    end: float


class SoundFeatures(NamedTuple):
    click: Finding  # In dB relative to the speech's peaks.
    start: Finding  # The level where the sound begins, relative to the loud frames.
    tone: Finding  # In dB relative to the speech.
    gap: Finding  # The depth of a brief gap with abrupt edges, in dB.
    artefact: Finding  # This and the rest are outputs of the fault detector, in log odds.
    garble: Finding
    music: Finding
    dropout: Finding
    muffling: Finding
    leak: Finding

    @classmethod
    def from_record(cls, record: Mapping[str, Sequence[float]]) -> Self:
        return cls(**{name: Finding(*values) for name, values in record.items()})


@dataclass(frozen=True)
class AcousticFeatures:
    loud_db: float  # The level of the loud frames.
    speech_span: Span  # From the first word to the last.
    speaking_seconds: float  # Excludes pauses.
    pitch_st: float | None  # Median F0 in semitones; None if the take is unvoiced.
    range_st: float | None
    amplitude_deviation: float  # Standard deviation of the amplitude, relative to the loud frames.
    spread_st: float | None  # Mean deviation of F0 from its median.
    pitch_fluctuation_st: float | None  # Median deviation of F0 from its moving average.
    brightness_db: float
    noise_log_odds: float  # This and the next two are outputs of the fault detectors, in log odds.
    reverberation_log_odds: float
    roughness_log_odds: float
    clipped_fraction: float  # Of the speech samples.
    clipped_span: Span
    end_db: float  # The level where the sound stops, relative to the loud frames.
    end_seconds: float
    held_seconds: float  # The duration of the sustained sound at the end.
    held_span: Span
    last_sound: Span | None  # The final sound, if a pause separates it from the rest.
    last_pause: float  # Seconds of silence before `last_sound`.
    transcript_before_last_sound: str | None
    speaker_embedding: np.ndarray  # Speaker embedding, from which the cosine is computed.
    expression_features: np.ndarray  # Input of the expression predictor.
    voice_embedding: np.ndarray  # A unit vector, for comparing two takes.
    # These two are None if `sound` is.
    identity: np.ndarray | None = None  # Unit rows: the whole take, its first half, its second half.
    emotion_vector: np.ndarray | None = None
    sound: SoundFeatures | None = None  # None until a measurement of an earlier version has been completed.
    tone_hz: float = 0.0
    first_sound: Span | None = None  # The first sound, if it may not belong to the line.
    transcript_after_first_sound: str | None = None

    @classmethod
    def from_measurement(cls, record: Mapping[str, Any], vectors: Mapping[str, Any]) -> Self:
        """The schemas are `db.records.FeaturesRecord` and `MeasuredVectors`, which the rules cannot import."""
        return cls(
            loud_db=record["loud_db"],
            speech_span=record["speech"],
            speaking_seconds=record["speaking_seconds"],
            pitch_st=record["pitch_st"],
            range_st=record["range_st"],
            amplitude_deviation=record["swing"],
            spread_st=record["spread_st"],
            pitch_fluctuation_st=record["waver_st"],
            brightness_db=record["brightness_db"],
            noise_log_odds=record["noisy"],
            reverberation_log_odds=record["room"],
            roughness_log_odds=record["rough"],
            clipped_fraction=record["clipped_share"],
            clipped_span=record["clipped_span"],
            end_db=record["end_db"],
            end_seconds=record["end_seconds"],
            held_seconds=record["held_seconds"],
            held_span=record["held_span"],
            last_sound=record["last_sound"],
            last_pause=record.get("last_pause", 0.0),
            transcript_before_last_sound=record.get("heard_before_last_sound"),
            sound=SoundFeatures.from_record(record["sound"]) if "sound" in record else None,
            tone_hz=record.get("tone_hz", 0.0),
            first_sound=record.get("first_sound"),
            transcript_after_first_sound=record.get("heard_after_first_sound"),
            speaker_embedding=vectors["style"],
            expression_features=vectors["delivery"],
            voice_embedding=vectors["voices"][0],
            identity=vectors.get("identity"),
            emotion_vector=vectors.get("emotion"),
        )

    @property
    def speech_seconds(self) -> float:
        return self.speech_span[1] - self.speech_span[0]

    def get_fault_scores(self) -> dict[str, float]:
        """Return the values that a speaker's takes may share a fault in. A higher value is worse."""
        return {
            "noise": self.noise_log_odds,
            "reverberation": self.reverberation_log_odds,
            "roughness": self.roughness_log_odds,
            "clipping": self.clipped_fraction,
            "end": self.end_db,
            "hold": self.held_seconds,
        } | ({name: finding.value for name, finding in self.sound._asdict().items()} if self.sound else {})

    def compute_voice_similarity(self, other: Self) -> float:
        return float(self.voice_embedding @ other.voice_embedding)


@dataclass(frozen=True)
class MeasuredTake:
    take_id: int
    emotion: str
    features: AcousticFeatures
    pace: float  # Syllables per second.
