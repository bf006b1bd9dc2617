"""Statistics over a whole style, which detect problems that no single take shows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

_MIN_TAKES_FOR_COMPARISON, _MIN_TAKES_FOR_OUTLIERS = 4, 6
_MIN_STYLE_DISTANCE = 0.5  # Between two styles' centroids, in units of their pooled standard deviation.
_MAX_Z_SCORE = 3.5  # The conventional limit for a modified z-score.
_MAD_TO_STANDARD_DEVIATION = 1.4826


def find_similar_styles(vectors_by_style: Mapping[str, Sequence[np.ndarray]]) -> Iterator[tuple[str, str, float]]:
    """Yield the names and the distance of each pair of styles that is closer than `_MIN_STYLE_DISTANCE`."""
    matrices = {
        name: np.array(vectors)
        for name, vectors in vectors_by_style.items()
        if len(vectors) >= _MIN_TAKES_FOR_COMPARISON
    }
    for (first_name, first), (second_name, second) in combinations(matrices.items(), 2):
        variances = [matrix.var(0, ddof=1).sum() for matrix in (first, second)]
        # Subtract the squared distance that sampling error alone produces between the means of small samples.
        squared_distance = (
            np.square(first.mean(0) - second.mean(0)).sum() - variances[0] / len(first) - variances[1] / len(second)
        )
        distance = float(np.sqrt(max(0, squared_distance) / (np.mean(variances) + 1e-9)))
        if distance < _MIN_STYLE_DISTANCE:
            yield first_name, second_name, distance


def find_outliers(
    values_by_take_id: Mapping[int, float], min_deviation: float, two_sided: bool
) -> Iterator[tuple[int, float]]:
    """Yield each outlier's take id and z-score. `min_deviation` prevents outliers in a nearly constant style."""
    if len(values_by_take_id) < _MIN_TAKES_FOR_OUTLIERS:
        return
    offsets = np.array(list(values_by_take_id.values()), float)
    offsets -= np.median(offsets)
    z_scores = offsets / max(min_deviation, _MAD_TO_STANDARD_DEVIATION * float(np.median(np.abs(offsets))))
    for take_id, z_score in zip(values_by_take_id, z_scores.tolist(), strict=True):
        if z_score > _MAX_Z_SCORE or (two_sided and z_score < -_MAX_Z_SCORE):
            yield take_id, z_score
