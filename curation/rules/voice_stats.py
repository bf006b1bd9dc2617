"""A speaker's mean voice, and how far their takes are from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Self

import numpy as np
from more_itertools import map_reduce

from curation.rules.centroid import MIN_TAKES_FOR_STATS, Centroid
from curation.rules.features import MeasuredTake

_MAX_EMOTION_WEIGHT = 0.5


@dataclass(frozen=True)
class VoiceStats:
    overall: Centroid
    by_emotion: dict[str, Centroid]
    # Medians over the takes.
    distance: float = 0.0  # From the mean voice.
    half_distance: float = 0.0  # Between the halves of a take.
    seconds: float = 0.0  # The duration of speech.

    @classmethod
    def from_takes(cls, takes: Sequence[MeasuredTake]) -> Self | None:
        """Return None if fewer than `MIN_TAKES_FOR_STATS` takes have an identity."""
        pairs = [(take, identity) for take in takes if (identity := take.features.identity) is not None]
        if len(pairs) < MIN_TAKES_FOR_STATS:
            return None
        stats = cls(
            _compute_centroid(pairs), dict(map_reduce(pairs, lambda pair: pair[0].emotion, None, _compute_centroid))
        )
        return replace(
            stats,
            distance=round(median(stats.compute_distances(take)[0] for take, _ in pairs), 4),
            half_distance=round(median(compute_half_distance(identity) for _, identity in pairs), 4),
            seconds=median(take.features.speech_seconds for take, _ in pairs),
        )

    def count_other_takes(self, take: MeasuredTake) -> int:
        """Count those of the same emotion."""
        centroid = self.by_emotion.get(take.emotion)
        return len(centroid.take_ids) - (take.take_id in centroid.take_ids) if centroid else 0

    def compute_distances(self, take: MeasuredTake) -> list[float]:
        """Return the cosine distances of the whole take and of each half from the other takes' mean voice.

        Emotion moves a voice as another speaker would, so the takes of the same emotion have extra weight.
        """
        identity = take.features.identity
        assert identity is not None
        reference, _ = self.overall.exclude_take(take.take_id, identity[0])
        if centroid := self.by_emotion.get(take.emotion):
            mean, count = centroid.exclude_take(take.take_id, identity[0])
            reference = reference + _MAX_EMOTION_WEIGHT * count / (count + 3) * (mean - reference)
        return (1 - identity @ reference / (np.linalg.norm(reference) + 1e-9)).tolist()


def compute_half_distance(identity: np.ndarray) -> float:
    return 1 - float(identity[1] @ identity[2])


def _compute_centroid(pairs: Sequence[tuple[MeasuredTake, np.ndarray]]) -> Centroid:
    return Centroid.from_vectors({take.take_id: identity[0] for take, identity in pairs})
