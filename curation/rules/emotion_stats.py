"""Where each of a speaker's emotions lies among the emotion vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple, Self

import numpy as np
from more_itertools import map_reduce

from curation.rules.centroid import Centroid
from curation.rules.emotions import NEUTRAL
from curation.rules.features import MeasuredTake

_ANCHOR_WEIGHT = 0.5
_MIN_ANCHOR_COUNT = 4  # A person has approved an anchor, so it is as reliable as this many takes.
_MAX_STRENGTH = 2.0  # Relative to an emotion's mean.
_MIN_VARIANCE, _MAX_VARIANCE_TAKES = 0.02, 64


class EmotionMean(NamedTuple):
    vector: np.ndarray
    take_count: int


@dataclass(frozen=True)
class EmotionStats:
    centroids: dict[str, Centroid] = field(default_factory=dict)
    variance: float = 0.6  # The median of `compute_distances` for a take's own emotion; else an actor's.
    anchors: dict[str, Centroid] = field(default_factory=dict)  # Each has one take.

    @classmethod
    def from_takes(cls, takes: Sequence[MeasuredTake]) -> Self:
        """The result has no anchors."""
        pairs = [(take, vector) for take in takes if (vector := take.features.emotion_vector) is not None]
        vectors: dict[str, dict[int, np.ndarray]] = map_reduce(
            pairs, lambda pair: pair[0].emotion, lambda pair: (pair[0].take_id, pair[1]), dict
        )
        stats = cls({emotion: Centroid.from_vectors(by_take_id) for emotion, by_take_id in vectors.items()})
        distances = [
            compute_distances(vector, means)[take.emotion]
            for take, vector in pairs[:: 1 + len(pairs) // _MAX_VARIANCE_TAKES]
            if take.emotion in (means := stats.list_means(take))
        ]
        return replace(stats, variance=round(max(_MIN_VARIANCE, median(distances)), 4)) if distances else stats

    def compute_mean(self, emotion: str, take: MeasuredTake) -> EmotionMean | None:
        """Return the mean of `emotion` without `take`, weighted towards its anchor; None without another take."""
        if (vector := take.features.emotion_vector) is None:
            return None
        (mean, count), (anchor, anchor_count) = (
            centroid.exclude_take(take.take_id, vector) if (centroid := centroids.get(emotion)) else (vector, 0)
            for centroids in (self.centroids, self.anchors)
        )
        if anchor_count:
            weight = _ANCHOR_WEIGHT if count else 1
            return EmotionMean(mean + weight * (anchor - mean), max(count, _MIN_ANCHOR_COUNT))
        return EmotionMean(mean, count) if count else None

    def list_means(self, take: MeasuredTake) -> dict[str, EmotionMean]:
        emotions = sorted(self.centroids | self.anchors)
        return {emotion: mean for emotion in emotions if (mean := self.compute_mean(emotion, take))}


def compute_distances(vector: np.ndarray, means: dict[str, EmotionMean]) -> dict[str, float]:
    """Return the mean squared distance of `vector` from each emotion at the strength that fits it best.

    An emotion's weaker and stronger readings lie on the line from neutral through its mean. Without neutral takes,
    only the mean itself is known.
    """
    points = np.array([mean.vector for mean in means.values()])
    if NEUTRAL in means:
        origin = means[NEUTRAL].vector
        directions = points - origin
        strengths = directions @ (vector - origin) / ((directions * directions).sum(1) + 1e-9)
        points = origin + strengths.clip(0, _MAX_STRENGTH)[:, None] * directions
    return dict(zip(means, (np.square(vector - points).sum(1) / len(vector)).tolist(), strict=True))
