"""The measurements of one clip, and their stored form. Reading them needs no model."""

from dataclasses import dataclass
from typing import NamedTuple, NotRequired, TypedDict, cast

import numpy as np
from safetensors.numpy import load, save

from models.audio import Samples
from models.measure.contour import Contour
from models.recogniser.result import WordEvidence

Span = tuple[float, float]  # Start and end, in seconds.


class Finding(NamedTuple):
    """The strongest sign of one kind of fault in a clip. It is a fault only if `value` exceeds a rule's threshold."""

    value: float
    start: float
    end: float


class MeasuredFeatures(TypedDict):
    """The JSON object in `measurements.signs`. `curation.rules.features.AcousticFeatures` documents each value."""

    loud_db: float
    speech: Span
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
    last_sound: Span | None
    last_pause: float
    clipped_share: float
    clipped_span: Span
    end_db: float
    end_seconds: float
    held_seconds: float
    held_span: Span
    heard_before_last_sound: NotRequired[str]
    sound: NotRequired[dict[str, tuple[float, float, float]]]  # A `Finding` for each field of `SoundFeatures`.
    tone_hz: NotRequired[float]
    first_sound: NotRequired[Span | None]
    heard_after_first_sound: NotRequired[str]


class MeasuredVectors(TypedDict):
    """The tensors in `measurements.vectors`, which is a safetensors file in half precision."""

    style: Samples  # The unit speaker embedding.
    delivery: Samples
    voices: Samples  # Its first row is a unit vector for comparing two takes. 0.1.0 stored two more rows.
    # These two are absent in 0.1.0.
    identity: NotRequired[Samples]  # Unit rows for the whole speech, its first half and its second half.
    emotion: NotRequired[Samples]


@dataclass(frozen=True)
class MeasurementResult:
    transcript: str
    features: MeasuredFeatures
    vectors: MeasuredVectors
    contour: Contour
    word_evidence: WordEvidence | None = None


def encode_vectors(vectors: MeasuredVectors) -> bytes:
    return save({name: np.asarray(tensor, np.float16) for name, tensor in vectors.items()})


def decode_vectors(data: bytes) -> MeasuredVectors:
    return cast(MeasuredVectors, {name: tensor.astype(np.float32) for name, tensor in sorted(load(data).items())})
