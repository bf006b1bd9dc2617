"""Orders takes by how far they deviate from the others in the same direction as one take does."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

# The share of the feature values in the similarity. The vectors share the rest equally.
_FEATURE_WEIGHT = 0.8


def compute_similarities(
    features: Sequence[Mapping[str, object]], vectors: Sequence[Mapping[str, np.ndarray]]
) -> np.ndarray:
    """Return the similarity, from -1 to 1, of each take to the first. A value that a take lacks counts as typical."""
    rows = [dict(_list_numbers(take_features)) for take_features in features]
    values = np.array([[row.get(name, np.nan) for name in rows[0]] for row in rows])
    z_scores = np.nan_to_num((values - np.nanmean(values, axis=0)) / (np.nanstd(values, axis=0) + 1e-9))
    z_scores *= np.sqrt(
        np.abs(z_scores[0])
    )  # The fault is most likely in the values in which the first take is unusual.
    vector_cosines = [_compute_cosines(_centre_vectors(vectors, name)) for name in vectors[0]]
    return _FEATURE_WEIGHT * _compute_cosines(z_scores) + (1 - _FEATURE_WEIGHT) * np.mean(vector_cosines, axis=0)


def _list_numbers(features: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, float]]:
    """Spans are left out: the time of a fault does not tell its kind."""
    for name, value in features.items():
        if isinstance(value, int | float):
            yield prefix + name, value
        elif isinstance(value, list | tuple) and len(value) == 3:  # A finding: its value, then its span.
            yield prefix + name, value[0]
        elif isinstance(value, dict):
            yield from _list_numbers(value, f"{prefix}{name}.")


def _centre_vectors(vectors: Sequence[Mapping[str, np.ndarray]], name: str) -> np.ndarray:
    shape = vectors[0][name].shape
    indices = [index for index, tensors in enumerate(vectors) if name in tensors and tensors[name].shape == shape]
    present_rows = np.array([vectors[index][name].ravel() for index in indices])
    rows = np.zeros((len(vectors), present_rows.shape[1]), np.float32)
    rows[indices] = present_rows - present_rows.mean(axis=0)
    return rows


def _compute_cosines(rows: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(rows, axis=1) + 1e-6
    return rows @ rows[0] / (norms * norms[0])
