"""A mean of takes' vectors that outliers do not shift, and from which the take under test can be excluded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

MIN_TAKES_FOR_STATS = 3  # Of two takes, either could be the outlier.
_MAX_RELATIVE_DISTANCE = 2.2  # Relative to the median distance from the median vector.


@dataclass(frozen=True, eq=False)
class Centroid:
    take_ids: frozenset[int]  # Without the outliers.
    vector_sum: np.ndarray

    @classmethod
    def from_vectors(cls, vectors_by_take_id: Mapping[int, np.ndarray]) -> Self:
        vectors = np.array(list(vectors_by_take_id.values()), float)
        distances = np.linalg.norm(vectors - np.median(vectors, 0), axis=1)
        is_inlier = distances <= _MAX_RELATIVE_DISTANCE * np.median(distances) + 1e-6
        take_ids = np.array(list(vectors_by_take_id))[is_inlier]
        return cls(frozenset(take_ids.tolist()), vectors[is_inlier].sum(0).round(4))

    def equals(self, other: Self) -> bool:
        return self.take_ids == other.take_ids and np.array_equal(self.vector_sum, other.vector_sum)

    def exclude_take(self, take_id: int, vector: np.ndarray) -> tuple[np.ndarray, int]:
        """Return the mean and the count of the other takes. The mean of no takes is zero."""
        if take_id not in self.take_ids:
            return self.vector_sum / len(self.take_ids), len(self.take_ids)
        count = len(self.take_ids) - 1
        return (self.vector_sum - vector) * (1 / count if count else 0), count
