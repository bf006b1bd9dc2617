"""What a speaker's takes are compared with: statistics over all emotions, and the baseline of neutral takes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Self

import numpy as np
from more_itertools import map_reduce

from curation.rules.centroid import MIN_TAKES_FOR_STATS
from curation.rules.emotion_stats import EmotionStats
from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.voice_stats import VoiceStats

# One unit of each prosodic feature: roughly its variation between a speaker's neutral takes.
_PROSODY_UNITS = {"pitch_st": 1.0, "range_st": 2.0, "swing": 0.03}


@dataclass(frozen=True)
class Medians:
    """Medians of `AcousticFeatures` and of the pace. Unlike means, they are not shifted by damaged takes."""

    noisy: float
    room: float
    rough: float
    end_db: float
    held_seconds: float
    clipped_fraction: float
    pitch_st: float
    pace: float

    @classmethod
    def from_takes(cls, takes: Sequence[MeasuredTake]) -> Self:
        return cls(
            noisy=median(take.features.noise_log_odds for take in takes),
            room=median(take.features.reverberation_log_odds for take in takes),
            rough=median(take.features.roughness_log_odds for take in takes),
            end_db=median(take.features.end_db for take in takes),
            held_seconds=median(take.features.held_seconds for take in takes),
            clipped_fraction=median(take.features.clipped_fraction for take in takes),
            pitch_st=median(take.features.pitch_st or 0 for take in takes),
            pace=median(take.pace for take in takes),
        )


@dataclass(frozen=True)
class GroupStats:
    """Statistics of a group of takes. It holds sums, so that a take can be excluded from the mean it is tested on."""

    take_ids: frozenset[int]
    medians: Medians
    delivery_sum: np.ndarray

    @classmethod
    def from_takes(cls, takes: Sequence[MeasuredTake]) -> Self:
        return cls(
            take_ids=frozenset(take.take_id for take in takes),
            medians=Medians.from_takes(takes),
            delivery_sum=np.sum([take.features.expression_features for take in takes], 0, dtype=float).round(4),
        )

    def count_other_takes(self, take: MeasuredTake) -> int:
        return len(self.take_ids) - (take.take_id in self.take_ids)

    def compute_mean_delivery(self, excluded_take: MeasuredTake) -> np.ndarray:
        is_member = excluded_take.take_id in self.take_ids
        remainder = self.delivery_sum - is_member * excluded_take.features.expression_features
        return remainder / max(1, self.count_other_takes(excluded_take))


@dataclass(frozen=True)
class SpeakerStats:
    overall: GroupStats | None = None  # None with fewer than `MIN_TAKES_FOR_STATS` takes.
    by_emotion: dict[str, GroupStats] = field(default_factory=dict)
    emotions: EmotionStats = field(default_factory=EmotionStats)
    voice: VoiceStats | None = None
    fault_deciles: dict[str, list[float]] = field(default_factory=dict)  # Of `AcousticFeatures.get_fault_scores`.

    @classmethod
    def from_takes(cls, takes: Sequence[MeasuredTake]) -> Self:
        by_emotion = dict(map_reduce(takes, lambda take: take.emotion, reducefunc=GroupStats.from_takes))
        overall = GroupStats.from_takes(takes) if len(takes) >= MIN_TAKES_FOR_STATS else None
        emotions, voice = EmotionStats.from_takes(takes), VoiceStats.from_takes(takes)
        return cls(overall, by_emotion, emotions, voice, _compute_fault_deciles(takes))

    def get_fault_median(self, key: str) -> float:
        return self.fault_deciles[key][5]

    def get_fault_reference(self, key: str) -> float | None:
        """Return the score of the speaker's better takes, which holds although most takes may have some fault."""
        return self.fault_deciles[key][3] if key in self.fault_deciles else None

    def get_emotion_stats(self, take: MeasuredTake, min_other_takes: int) -> GroupStats | None:
        """Return the statistics of the emotion of `take`, if they cover at least `min_other_takes` other takes."""
        group = self.by_emotion.get(take.emotion)
        return group if group and group.count_other_takes(take) >= min_other_takes else None


def _compute_fault_deciles(takes: Sequence[MeasuredTake]) -> dict[str, list[float]]:
    items = (item for take in takes for item in take.features.get_fault_scores().items())
    return {
        key: np.percentile(scores, range(0, 101, 10)).round(4).tolist()
        for key, scores in map_reduce(items, lambda item: item[0], lambda item: item[1]).items()
        if len(scores) >= MIN_TAKES_FOR_STATS
    }


def compute_sibling_median(
    sibling_takes: Sequence[MeasuredTake], get_value: Callable[[MeasuredTake], float]
) -> float | None:
    """Return the median over the other takes of a line, or None if there are too few of them."""
    return median(map(get_value, sibling_takes)) if len(sibling_takes) >= MIN_TAKES_FOR_STATS - 1 else None


@dataclass(frozen=True)
class Baseline:
    """The mean features of a speaker's neutral takes."""

    style: np.ndarray
    delivery: np.ndarray
    prosody: dict[str, float]
    band: list[float] | None  # The 10th and 90th percentiles of the neutral takes' cosines.
    emotion_vector: np.ndarray | None = None  # None if no neutral take has one.

    @classmethod
    def from_features(cls, neutral_features: Sequence[AcousticFeatures]) -> Self:
        styles = np.array([features.speaker_embedding for features in neutral_features], float)
        # The lower bound excludes each take from the mean, as a new take is. The upper bound uses the reported cosines.
        lower_bound = np.percentile(_compute_cosines(styles, styles.sum(0) - styles), 10)
        upper_bound = np.percentile(_compute_cosines(styles, styles.sum(0)), 90)
        prosody_items = (item for features in neutral_features for item in _list_prosody_values(features))
        vectors = [features.emotion_vector for features in neutral_features if features.emotion_vector is not None]
        return cls(
            style=styles.mean(0),
            delivery=np.mean([features.expression_features for features in neutral_features], 0, dtype=float),
            prosody=dict(map_reduce(prosody_items, lambda item: item[0], lambda item: item[1], fmean)),
            band=[float(lower_bound), float(upper_bound)] if len(neutral_features) > 1 else None,
            emotion_vector=np.mean(vectors, 0, dtype=float) if vectors else None,
        )

    def compute_cosine(self, features: AcousticFeatures) -> float:
        return float(_compute_cosines(features.speaker_embedding, self.style))

    def compute_pitch_delta(self, features: AcousticFeatures) -> float:
        """Return the difference in median F0, in semitones; 0 if either side is unvoiced."""
        if features.pitch_st is None or "pitch_st" not in self.prosody:
            return 0.0
        return features.pitch_st - self.prosody["pitch_st"]

    def compute_prosody_distance(self, features: AcousticFeatures) -> float:
        """Return the Euclidean distance in median F0, F0 range and amplitude variation, in `_PROSODY_UNITS`."""
        differences = [
            (value - self.prosody[name]) / _PROSODY_UNITS[name]
            for name, value in _list_prosody_values(features)
            if name in self.prosody
        ]
        return float(np.linalg.norm(differences))


def _list_prosody_values(features: AcousticFeatures) -> Iterable[tuple[str, float]]:
    values = {"pitch_st": features.pitch_st, "range_st": features.range_st, "swing": features.amplitude_deviation}
    return [(name, value) for name, value in values.items() if value is not None]


def _compute_cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return ((first * second).sum(-1) / (norms + 1e-12)).clip(-1, 1)
