"""Fits the identity and emotion projections, by linear discriminant analysis, and the emotion classifier."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from benchmarks.delivery.examples import Example
from models.measure.delivery import CLASSIFIED_FAMILIES, TensorName, standardise_inputs

Weights = dict[str, np.ndarray]

_IDENTITY_SIZE, _STYLE_SIZE, _CLASSIFIER_INPUT_SIZE = 320, 56, 300
# These inputs come first, and are few, so Whisper's features would dominate them.
_IDENTITY_EMPHASIS = [3.0] * 80 + [2.0] * 256  # The spectrum, and GE2E's embedding.
_STYLE_EMPHASIS, _CLASSIFIER_EMPHASIS = [12.0] * 6 + [3.0] * 42, [3.0] * 48  # Pitch, and the other signal features.
# The signal features, the spectrum and Whisper's convolutions. Its later layers depend too much on the words.
_STYLE_INPUT_COUNT = 48 + 80 + 512
_LOGIT_SCALE = 0.1  # The logits depend on the words too, so they get little weight in a distance.
_IDENTITY_SHRINKAGE, _EMOTION_SHRINKAGE = 1.5, 2.0
# Without this partial whitening of the total variance, sex and recording chain would dominate every cosine.
_IDENTITY_WHITENING_EXPONENT = 0.85
_SYNTHETIC_EMOTION_WEIGHT, _SPEAKER_WEIGHT = 1.0, 0.05


def fit_identity(examples: Sequence[Example]) -> Weights:
    """Whiten the variation within a speaker, keep the main directions of what remains, and equalise them."""
    rows, mean, std = _standardise_rows([example.inputs.identity[0] for example in examples])
    rows *= (emphasis := _pad_emphasis(_IDENTITY_EMPHASIS, rows))
    residuals = rows - _compute_group_means(rows, [example.speaker for example in examples])
    whitening = _compute_whitening(residuals.T @ residuals / len(rows), _IDENTITY_SHRINKAGE)
    projection = whitening @ _compute_principal_directions(rows @ whitening, _IDENTITY_SIZE)
    projection /= (rows @ projection).std(0) ** _IDENTITY_WHITENING_EXPONENT
    return {
        TensorName.IDENTITY_MEAN: mean,
        TensorName.IDENTITY_STD: std,
        TensorName.IDENTITY_PROJECTION: emphasis[:, None] * projection,
    }


def fit_emotion(examples: Sequence[Example]) -> Weights:
    """The vector is the main directions of style, with words and damage whitened, then the classifier's logits."""
    rows, mean, std = _standardise_rows([example.inputs.emotion for example in examples])
    acted_indexes = [index for index, example in enumerate(examples) if example.is_acted and not example.variant]
    acted = [examples[index] for index in acted_indexes]
    acted_rows = rows[acted_indexes] - _compute_group_means(rows[acted_indexes], [item.speaker for item in acted])
    class_weight, class_bias = _fit_classifier(acted, acted_rows)
    style_projection = _fit_style(examples, rows[:, :_STYLE_INPUT_COUNT])
    style_projection = np.pad(style_projection, ((0, len(mean) - _STYLE_INPUT_COUNT), (0, 0)))
    projection = np.c_[style_projection, _LOGIT_SCALE * class_weight]
    emotions = np.array([example.emotion for example in acted])
    return {
        TensorName.EMOTION_MEAN: mean,
        TensorName.EMOTION_STD: std,
        TensorName.EMOTION_PROJECTION: projection,
        TensorName.CLASS_WEIGHT: np.eye(projection.shape[1])[:, _STYLE_SIZE:] / _LOGIT_SCALE,
        TensorName.CLASS_BIAS: class_bias,
        TensorName.FAMILY_MEANS: [acted_rows[emotions == name].mean(0) for name in CLASSIFIED_FAMILIES] @ projection,
    }


def _fit_style(examples: Sequence[Example], rows: np.ndarray) -> np.ndarray:
    emphasis = _pad_emphasis(_STYLE_EMPHASIS, rows)
    whitening = _compute_whitening(_compute_nuisance_covariance(examples, rows * emphasis), _EMOTION_SHRINKAGE)
    directions = _compute_principal_directions(_list_styles(examples, rows * emphasis) @ whitening, _STYLE_SIZE)
    return emphasis[:, None] * whitening @ directions


def _fit_classifier(examples: Sequence[Example], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A strong reading is a class of its own, since arousal changes how the emotions differ."""
    labels = [
        CLASSIFIED_FAMILIES.index(example.emotion) + len(CLASSIFIED_FAMILIES) * (example.intensity == 3)
        for example in examples
    ]
    emphasis = _pad_emphasis(_CLASSIFIER_EMPHASIS, rows)
    projection = emphasis[:, None] * _compute_principal_directions(rows * emphasis, _CLASSIFIER_INPUT_SIZE)
    model = LogisticRegression(C=0.003, max_iter=300, tol=1e-3).fit(rows @ projection, labels)
    return projection @ model.coef_.T, model.intercept_


def _compute_nuisance_covariance(examples: Sequence[Example], rows: np.ndarray) -> np.ndarray:
    """Acted sentences, other sentences and damage have equal weights. Only the second set has varied words."""
    is_damaged = np.array([example.is_damaged for example in examples])
    is_acted = np.array([example.is_acted for example in examples])[~is_damaged]
    groups = [f"{item.speaker} {item.emotion} {item.intensity}" for item in examples if not item.is_damaged]
    _, group_indexes, counts = np.unique(groups, return_inverse=True, return_counts=True)
    sizes = counts[group_indexes].astype(np.float32)
    residuals = rows[~is_damaged] - _compute_group_means(rows[~is_damaged], groups)
    residuals *= np.sqrt(sizes / np.maximum(1, sizes - 1))[:, None]
    originals = {example.audio: index for index, example in enumerate(examples) if not example.variant}
    damage = rows[is_damaged] - rows[[originals[example.audio] for example in examples if example.is_damaged]]
    parts = [residuals[is_acted & (sizes > 1)], residuals[~is_acted & (sizes > 1)], damage]
    weighted = np.concatenate([part / (len(part) * len(parts)) ** 0.5 for part in parts])
    return weighted.T @ weighted


def _list_styles(examples: Sequence[Example], rows: np.ndarray) -> np.ndarray:
    """Return weighted differences: of each speaker's emotions from their neutral, and between speakers.

    The differences between speakers stand in for styles that no training speaker has, such as a whisper.
    """
    indexes: dict[tuple[str, str], list[int]] = {}
    for index, example in enumerate(examples):
        if not example.variant:
            indexes.setdefault((example.speaker, example.emotion), []).append(index)
    means = {key: rows[group].mean(0) for key, group in indexes.items()}
    changes: dict[bool, list[np.ndarray]] = {True: [], False: []}
    for (speaker, emotion), group in indexes.items():
        if emotion != "neutral" and (speaker, "neutral") in means and len(group) > 2:
            changes[examples[group[0]].is_acted].append(means[speaker, emotion] - means[speaker, "neutral"])
    neutral = [mean for (_, emotion), mean in means.items() if emotion == "neutral"]
    parts: list[tuple[list[np.ndarray], float]] = [
        (changes[True], 1),
        (changes[False], _SYNTHETIC_EMOTION_WEIGHT),
        (neutral, _SPEAKER_WEIGHT),
    ]
    return np.concatenate([np.array(part) * (weight / len(part)) ** 0.5 for part, weight in parts])


def _standardise_rows(inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return z-scores, with the mean and the standard deviation of each column."""
    rows = np.array(inputs, np.float32)
    mean, std = np.nanmean(rows, 0), np.nanstd(rows, 0).clip(0.02)  # Some of GE2E's outputs are nearly always 0.
    return standardise_inputs(rows, mean, std), mean, std


def _pad_emphasis(first_weights: Sequence[float], rows: np.ndarray) -> np.ndarray:
    """Return a weight for each column of `rows`."""
    return np.pad(np.array(first_weights, np.float32), (0, rows.shape[1] - len(first_weights)), constant_values=1)


def _compute_group_means(rows: np.ndarray, groups: Sequence[str]) -> np.ndarray:
    """Return, for each row, the mean of its group."""
    names, indexes = np.unique(groups, return_inverse=True)
    return np.array([rows[indexes == index].mean(0) for index in range(len(names))])[indexes]


def _compute_whitening(covariance: np.ndarray, shrinkage: float) -> np.ndarray:
    """Return an upper triangular matrix. `shrinkage` is relative to the mean variance."""
    ridge = shrinkage * covariance.diagonal().mean() * np.eye(len(covariance), dtype=np.float32)
    return linalg.lapack.strtri(linalg.cholesky(covariance + ridge))[0]


def _compute_principal_directions(rows: np.ndarray, count: int) -> np.ndarray:
    """Return unit columns, in descending order of the uncentred variance of `rows`."""
    return randomized_svd(rows, count, n_iter=3, random_state=0)[2].T
