"""The second and fourth stages: a speaker's statistics and baseline, each computed from a sample of their takes.

A sample is the eligible takes with the lowest digests. It does not depend on the order of import, and a new take
seldom enters it, which would outdate all of the speaker's verdicts.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from more_itertools import map_reduce

from curation.rules.centroid import Centroid
from curation.rules.features import MeasuredTake
from curation.rules.speaker_stats import Baseline, SpeakerStats
from curation.scoring.flagging import FlaggedTake
from curation.scoring.matching import MatchedTake
from curation.scoring.snapshot import SampledBaseline, SampledStats

MAX_TAKES_PER_EMOTION, MAX_BASELINE_TAKES = 64, 100


class SampleTake(NamedTuple):
    digest: str
    measured_take: MeasuredTake


def update_stats(
    current: SampledStats,
    takes: Sequence[MatchedTake],
    reclaimed_take_ids: Collection[int],
    load_other_takes: Callable[[], Iterable[SampleTake]],
    measured_with: str,
) -> SampledStats:
    """Return `current` itself, without calling `load_other_takes`, if the changes to `takes` cannot affect it."""
    sampled_ids = {take_id for group in current.stats.by_emotion.values() for take_id in group.take_ids}
    if sampled_ids.isdisjoint(reclaimed_take_ids) and not any(
        _affects_sample(take, sampled_ids, current.last_digests.get(take.line.emotion))
        for take in takes
        if _has_changed(take, measured_with)
    ):
        return current
    members = _to_sample(take for take in takes if take.counts_towards_stats)
    return compute_stats([*load_other_takes(), *members], current)


def update_anchors(current: SampledStats, anchor_ids: Mapping[str, int], takes: Sequence[MatchedTake]) -> SampledStats:
    """Return `current` with the vectors of the anchors, or itself if it has them. `takes` has every changed anchor."""
    stored = current.stats.emotions.anchors
    anchors = {emotion: anchor for emotion, anchor in stored.items() if anchor_ids.get(emotion) in anchor.take_ids}
    for take in takes:
        if anchor_ids.get(emotion := take.line.emotion) == take.snapshot.id:
            anchors.pop(emotion, None)
            if take.recognition and (vector := take.recognition.measured_take.features.emotion_vector) is not None:
                anchors[emotion] = Centroid.from_vectors({take.snapshot.id: vector})
    if anchors.keys() == stored.keys() and all(anchors[emotion].equals(stored[emotion]) for emotion in stored):
        return current
    return replace(current, stats=_replace_anchors(current.stats, anchors))


def compute_stats(candidates: Iterable[SampleTake], current: SampledStats) -> SampledStats:
    """The result has the anchors of `current`."""
    samples = map_reduce(
        sorted(candidates, key=_get_sort_key),
        lambda take: take.measured_take.emotion,
        reducefunc=lambda takes: takes[:MAX_TAKES_PER_EMOTION],
    )
    sample = sorted((take for takes in samples.values() for take in takes), key=_get_sort_key)
    stats = SpeakerStats.from_takes([take.measured_take for take in sample])
    return SampledStats(
        _replace_anchors(stats, current.stats.emotions.anchors),
        {emotion: takes[-1].digest for emotion, takes in samples.items() if len(takes) == MAX_TAKES_PER_EMOTION},
    )


def update_baseline(
    current: SampledBaseline,
    takes: Sequence[FlaggedTake],
    load_other_takes: Callable[[], Iterable[SampleTake]],
    measured_with: str,
) -> SampledBaseline:
    """Return `current` itself, without calling `load_other_takes`, if the changes to `takes` cannot affect it."""
    if not any(
        _affects_sample(take.matched, current.take_ids, current.last_digest)
        for take in takes
        if take.is_baseline_member != take.matched.snapshot.previous.is_baseline_member
        or (take.is_baseline_member and _has_changed(take.matched, measured_with))
    ):
        return current
    members = _to_sample(take.matched for take in takes if take.is_baseline_member)
    return compute_baseline([*load_other_takes(), *members])


def compute_baseline(candidates: Iterable[SampleTake]) -> SampledBaseline:
    if not (sample := sorted(candidates, key=_get_sort_key)[:MAX_BASELINE_TAKES]):
        return SampledBaseline()
    return SampledBaseline(
        Baseline.from_features([take.measured_take.features for take in sample]),
        frozenset(take.measured_take.take_id for take in sample),
        sample[-1].digest if len(sample) == MAX_BASELINE_TAKES else None,
    )


def _replace_anchors(stats: SpeakerStats, anchors: dict[str, Centroid]) -> SpeakerStats:
    return replace(stats, emotions=replace(stats.emotions, anchors=anchors))


def _has_changed(take: MatchedTake, measured_with: str) -> bool:
    """Whether the take has become eligible or ineligible for the statistics, or has another pace or more features."""
    previous, recognition = take.snapshot.previous, take.recognition
    return (
        (measured_with if take.counts_towards_stats else None) != previous.sampled_with
        or (recognition.measured_take.pace if recognition else None) != previous.pace
        or bool(recognition and recognition.has_all_features) != bool(previous.has_all_features)
    )


def _affects_sample(take: MatchedTake, sampled_ids: Collection[int], last_digest: str | None) -> bool:
    return last_digest is None or take.snapshot.digest <= last_digest or take.snapshot.id in sampled_ids


def _to_sample(takes: Iterable[MatchedTake]) -> list[SampleTake]:
    return [SampleTake(take.snapshot.digest, take.recognition.measured_take) for take in takes if take.recognition]


def _get_sort_key(take: SampleTake) -> tuple[str, str, float]:
    return take.digest, take.measured_take.emotion, take.measured_take.pace
