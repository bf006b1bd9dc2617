"""Computes verdicts from a snapshot, as a series of pure functions. The product and the benchmarks both call it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Protocol

from curation.scoring import approvals, sampling
from curation.scoring.approvals import DecisionState
from curation.scoring.flagging import flag_line_takes
from curation.scoring.line_ranking import LineVerdict, rank_line
from curation.scoring.matching import match_take, update_draft_text
from curation.scoring.sampling import SampleTake
from curation.scoring.snapshot import (
    LineSnapshot,
    SampledBaseline,
    SampledStats,
    ScoringOptions,
    Snapshot,
    SpeakerSnapshot,
)

RULES_VERSION = 6  # Raise it when a rule or a stored form changes, so that stored verdicts are rebuilt.


class SampleSource(Protocol):
    """Reads the takes of the lines outside a snapshot. Few updates need them, so they are loaded on demand."""

    def load_stats_sample(self, speaker_id: int) -> Sequence[SampleTake]: ...
    def load_baseline_sample(self, speaker_id: int) -> Sequence[SampleTake]: ...


@dataclass(frozen=True)
class SpeakerVerdicts:
    speaker_id: int
    anchor_ids: Mapping[str, int]  # By emotion.
    stats: SampledStats  # The snapshot's own object if it is unchanged, as is `baseline`.
    baseline: SampledBaseline
    lines: Sequence[LineVerdict]


@dataclass(frozen=True)
class Verdicts:
    speakers: Sequence[SpeakerVerdicts]
    shared_audio_states: Mapping[str, str]  # By sample digest.


def compute_verdicts(snapshot: Snapshot, other_takes: SampleSource | None = None) -> Verdicts:
    """Omit `other_takes` if `snapshot` holds every line of its speakers."""
    snapshot = replace(snapshot, lines=[update_draft_text(line) for line in snapshot.lines])
    audio_groups = approvals.build_audio_groups(snapshot)
    states = approvals.resolve_decision_states(snapshot, audio_groups)
    speaker_verdicts = []
    for speaker in snapshot.speakers:
        lines = [line for line in snapshot.lines if line.speaker_id == speaker.id]
        speaker = replace(speaker, anchor_ids=_resolve_anchors(speaker, lines, states))
        speaker_verdicts.append(_compute_speaker_verdicts(speaker, lines, states, snapshot.options, other_takes))
    return Verdicts(speaker_verdicts, {sample_digest: group.state for sample_digest, group in audio_groups.items()})


def _compute_speaker_verdicts(
    speaker: SpeakerSnapshot,
    lines: Sequence[LineSnapshot],
    states: Mapping[int, DecisionState],
    options: ScoringOptions,
    other_takes: SampleSource | None,
) -> SpeakerVerdicts:
    """Run the stages in their order: match, speaker statistics, flags, baseline, rank."""
    matched_lines = [
        [match_take(take, line, speaker, states[take.id], options, RULES_VERSION) for take in line.takes]
        for line in lines
    ]
    matched_takes = list(chain.from_iterable(matched_lines))
    sampled_stats = sampling.update_stats(
        sampling.update_anchors(speaker.stats, speaker.anchor_ids, matched_takes),
        matched_takes,
        {take_id for line in lines for take_id in line.reclaimed_take_ids},
        lambda: other_takes.load_stats_sample(speaker.id) if other_takes else (),
        options.measured_with,
    )
    flagged_lines = [flag_line_takes(takes, sampled_stats.stats, options.thresholds) for takes in matched_lines]
    sampled_baseline = sampling.update_baseline(
        speaker.baseline,
        list(chain.from_iterable(flagged_lines)),
        lambda: other_takes.load_baseline_sample(speaker.id) if other_takes else (),
        options.measured_with,
    )
    line_verdicts = [
        rank_line(
            line, takes, sampled_stats.stats, sampled_baseline.baseline, options.ranking, options.preference_weights
        )
        for line, takes in zip(lines, flagged_lines, strict=True)
    ]
    return SpeakerVerdicts(speaker.id, speaker.anchor_ids, sampled_stats, sampled_baseline, line_verdicts)


def _resolve_anchors(
    speaker: SpeakerSnapshot, lines: Sequence[LineSnapshot], states: Mapping[int, DecisionState]
) -> dict[str, int]:
    """An anchor is the approved take among the anchor lines of an emotion. Other emotions retain their anchors."""
    anchor_lines = [line for line in lines if line.is_anchor_line]
    emotions = {line.emotion for line in anchor_lines}
    return {emotion: take_id for emotion, take_id in speaker.anchor_ids.items() if emotion not in emotions} | {
        line.emotion: take.id for line in anchor_lines for take in line.takes if states[take.id].is_approved
    }
