"""Small models, in NumPy, that predict faults and expression. `python -m benchmarks.fit` fits their weights."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cache, cached_property
from importlib import resources
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file

from models.audio import Samples

ENVIRONMENT_FAULTS = ("noisy", "room")
PREDICTOR_WEIGHTS_PATH = Path(str(resources.files("models") / "weights" / "judgement.safetensors"))


class TensorName(StrEnum):
    """The tensors in `PREDICTOR_WEIGHTS_PATH`."""

    FEATURE_MEAN = "mean"
    FEATURE_STD = "spread"
    FAULT_WEIGHT = "faults"  # A column for each of `ENVIRONMENT_FAULTS`.
    FAULT_BIAS = "faults_bias"
    IRREGULARITY_MEAN = "cycles_mean"
    ROUGHNESS_WEIGHT = "rough"
    ROUGHNESS_BIAS = "rough_bias"
    DELIVERY_PROJECTION = "delivery"
    EXPRESSION_HIDDEN_WEIGHT = "hidden"
    EXPRESSION_HIDDEN_BIAS = "hidden_bias"
    EXPRESSION_OUTPUT_WEIGHT = "out"
    EXPRESSION_OUTPUT_BIAS = "out_bias"
    VOICE_MEAN = "voice_mean"
    VOICE_PROJECTION = "voice"


class Predictors:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = {name: tensor.astype(np.float32) for name, tensor in weights.items()}

    @classmethod
    @cache
    def load_bundled(cls) -> Self:
        return cls(load_file(PREDICTOR_WEIGHTS_PATH))

    def standardise_features(self, features: Samples) -> Samples:
        """Return clipped z-scores. A NaN feature gets 0."""
        z_scores = (features - self.weights[TensorName.FEATURE_MEAN]) / self.weights[TensorName.FEATURE_STD]
        return np.nan_to_num(z_scores).clip(-5, 5)

    def predict_fault_logits(self, features: Samples, irregularity: Samples) -> dict[str, float]:
        """Return the log odds of "rough" and of each of `ENVIRONMENT_FAULTS`."""
        weights = self.weights
        logits = self.standardise_features(features) @ weights[TensorName.FAULT_WEIGHT] + weights[TensorName.FAULT_BIAS]
        deviations = np.nan_to_num(irregularity - weights[TensorName.IRREGULARITY_MEAN])
        roughness = float(deviations @ weights[TensorName.ROUGHNESS_WEIGHT] + weights[TensorName.ROUGHNESS_BIAS][0])
        return dict(zip(ENVIRONMENT_FAULTS, logits.tolist(), strict=True)) | {"rough": roughness}

    def centre_phone_frames(self, frames: Samples) -> Samples:
        """Subtract the training data's mean from `frames` of the encoder's delivery layer."""
        width = frames.shape[1]
        return frames - self.weights[TensorName.FEATURE_MEAN][2 * width : 3 * width]

    def project_delivery(self, features: Samples) -> Samples:
        """Return a take's delivery vector. It is linear in `features`, so a mean over takes is a valid baseline."""
        return self.standardise_features(features) @ self.weights[TensorName.DELIVERY_PROJECTION]

    def predict_expression(self, delivery_delta: Samples) -> float:
        """Return the fraction of listeners who would hear emotion. `delivery_delta` is relative to the baseline."""
        return 0.5 + 0.5 * float(np.tanh(self.predict_expression_log_odds(delivery_delta) / 2))

    @cached_property
    def neutral_log_odds(self) -> float:
        return self.predict_expression_log_odds(np.zeros_like(self.weights[TensorName.EXPRESSION_HIDDEN_WEIGHT][:, 0]))

    def predict_expression_log_odds(self, delivery_delta: Samples) -> float:
        weights = self.weights
        hidden = delivery_delta @ weights[TensorName.EXPRESSION_HIDDEN_WEIGHT]
        hidden = np.logaddexp(0, hidden + weights[TensorName.EXPRESSION_HIDDEN_BIAS])
        logit = hidden @ weights[TensorName.EXPRESSION_OUTPUT_WEIGHT] + weights[TensorName.EXPRESSION_OUTPUT_BIAS][0]
        return float(logit)

    def project_voices(self, embeddings: Samples, voice_layer_means: Samples) -> Samples:
        """Combine GE2E's `embeddings` with Whisper's features, and attenuate the variation within one speaker."""
        inputs = np.concatenate([normalise_vectors(embeddings), voice_layer_means], -1)
        return normalise_vectors(
            (inputs - self.weights[TensorName.VOICE_MEAN]) @ self.weights[TensorName.VOICE_PROJECTION]
        )


def normalise_vectors(vectors: Samples) -> Samples:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
