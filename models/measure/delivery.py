"""Linear maps from a take's pooled features to its identity and emotion vectors.

`python -m benchmarks.delivery` fits their weights.
"""

from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from importlib import resources
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file

from models.audio import Samples
from models.measure.predictors import normalise_vectors

DELIVERY_WEIGHTS_PATH = Path(str(resources.files("models") / "weights" / "delivery.safetensors"))
# The emotion families that the classifier knows. It has a class for each, then one for each strong form but neutral's.
CLASSIFIED_FAMILIES = ("anger", "disgust", "fear", "joy", "sadness", "neutral")
_MAX_Z_SCORE = 5
_MEL_RANGE = 0.75  # 30 dB, in the unit of Whisper's log-mel spectrogram.


class TensorName(StrEnum):
    """The tensors in `DELIVERY_WEIGHTS_PATH`."""

    IDENTITY_MEAN = "identity_mean"
    IDENTITY_STD = "identity_std"
    IDENTITY_PROJECTION = "identity_projection"
    EMOTION_MEAN = "emotion_mean"
    EMOTION_STD = "emotion_std"
    EMOTION_PROJECTION = "emotion_projection"
    CLASS_WEIGHT = "class_weight"  # For an emotion vector less the speaker's mean.
    CLASS_BIAS = "class_bias"
    FAMILY_MEANS = "family_means"  # A row for each of `CLASSIFIED_FAMILIES`, less the speaker's mean.


class DeliveryInputs(NamedTuple):
    identity: Samples  # A row each for the whole speech, its first half and its second half.
    emotion: Samples


def pool_inputs(layers: Samples, mel_frames: Samples, embeddings: Samples, signal_features: Samples) -> DeliveryInputs:
    """`layers` is layers × frames × width, `mel_frames` is frames × bands, and `embeddings` has three rows."""
    parts = [layers, *np.array_split(layers, 2, 1)]
    means = np.array([part.mean(1) for part in parts])
    deviations = np.array([[layer.std(0) for layer in part] for part in parts])  # By layer, to limit the memory.
    spectra = np.array([_compute_speech_spectrum(part) for part in (mel_frames, *np.array_split(mel_frames, 2))])
    identity = [spectra, normalise_vectors(embeddings), means[:, :3].reshape(3, -1), deviations[:, :2].reshape(3, -1)]
    emotion = [signal_features, spectra[0], means[0].ravel(), deviations[0, 2:].ravel()]
    return DeliveryInputs(np.concatenate(identity, 1), np.concatenate(emotion))


def standardise_inputs(inputs: Samples, mean: Samples, std: Samples) -> Samples:
    """Return clipped z-scores. A NaN input gets 0."""
    return np.nan_to_num((inputs - mean) / std).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)


class DeliveryProjector:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = {name: tensor.astype(np.float32) for name, tensor in weights.items()}

    @classmethod
    @cache
    def load_bundled(cls) -> Self:
        return cls(load_file(DELIVERY_WEIGHTS_PATH))

    def project_identity(self, inputs: Samples) -> Samples:
        """Return unit rows, in which the words, the emotion and damage are attenuated. It needs GE2E's embeddings."""
        weights = self.weights
        z_scores = standardise_inputs(inputs, weights[TensorName.IDENTITY_MEAN], weights[TensorName.IDENTITY_STD])
        return normalise_vectors(z_scores @ weights[TensorName.IDENTITY_PROJECTION])

    def project_emotion(self, inputs: Samples) -> Samples:
        """Return a vector that the words and damage change by about 1 or less in any direction."""
        weights = self.weights
        z_scores = standardise_inputs(inputs, weights[TensorName.EMOTION_MEAN], weights[TensorName.EMOTION_STD])
        return z_scores @ weights[TensorName.EMOTION_PROJECTION]


def _compute_speech_spectrum(mel_frames: Samples) -> Samples:
    """Return the mean of `mel_frames`, in which frames `_MEL_RANGE` under the loudest have almost no weight."""
    levels = mel_frames.max(1)
    weights = (2 + 2 * (levels - levels.max()) / _MEL_RANGE).clip(0.02, 1)
    return weights @ mel_frames / weights.sum()
