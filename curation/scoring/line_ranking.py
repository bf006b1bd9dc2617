"""The last stage: each take's expression and rank, and the line's state and review priority."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median

from curation.rules.emotions import NEUTRAL, needs_anchor
from curation.rules.flags.emotion import FLAT_PICK_MESSAGE
from curation.rules.flags.registry import Flag, FlagName, get_severity
from curation.rules.preference.features import Weights, compute_feature_values
from curation.rules.ranking import Candidate, rank_takes
from curation.rules.review_priority import RankedTake, ReviewPriority, compute_review_priority
from curation.rules.speaker_stats import Baseline, SpeakerStats
from curation.scoring import metrics
from curation.scoring.flagging import FlaggedTake
from curation.scoring.snapshot import LineSnapshot
from db.enums import DecisionAction, LineRole, LineState
from db.tables import UNMEASURED_REVIEW_PRIORITY, Take


@dataclass(frozen=True)
class TakeVerdict:
    flagged: FlaggedTake
    flags: Sequence[Flag]  # Includes `flat` if the take is the pick, or if being flat has lowered its rank.
    cosine: float | None = None  # None without a measurement or a baseline, as is `expression`.
    expression: float | None = None
    flat_flag: Flag | None = None  # Whether or not `flags` includes it.
    neutrality_score: float = 0.0
    rank: int | None = None  # From 1; None if the take cannot be picked.

    @property
    def take_id(self) -> int:
        return self.flagged.matched.snapshot.id

    @property
    def flag_names(self) -> list[FlagName]:
        return [flag.name for flag in self.flags]

    @property
    def feature_values(self) -> dict[str, float]:
        """The input of a learned preference; empty without a measurement."""
        recognition = self.flagged.matched.recognition
        return compute_feature_values(recognition.measured_take, self.expression, self.cosine) if recognition else {}


@dataclass(frozen=True)
class LineVerdict:
    line: LineSnapshot
    takes: Sequence[TakeVerdict]
    state: LineState
    priority: ReviewPriority
    is_pick_agreed: bool | None  # Whether the reviewer agreed with the pick; None without a heard approval.
    preference_weights: Weights  # Those that ordered its takes.


def rank_line(
    line: LineSnapshot,
    takes: Sequence[FlaggedTake],
    stats: SpeakerStats,
    baseline: Baseline | None,
    ranking: str,
    preference_weights: Weights | None = None,
) -> LineVerdict:
    """`ranking` is the setting of that name, and `preference_weights` is that of `ScoringOptions`."""
    weights = _select_weights(line, takes, preference_weights)
    verdicts = _assign_ranks(line, _compare_with_baseline(takes, stats, baseline, ranking), weights)
    is_approved = any(take.matched.decision_state.is_approved for take in takes)
    state = LineState.APPROVED if is_approved else LineState.OPEN if takes else LineState.EMPTY
    return LineVerdict(line, verdicts, state, _compute_priority(line, verdicts, stats), _is_pick_agreed(takes), weights)


def list_ranking_flag_names(take: Take) -> list[str]:
    """Return the flags that decide the rank of a stored take. They include `flat` even where the verdict omits it."""
    assert take.verdict, "only takes with audio have flags"
    is_flat = take.verdict.flat and _can_be_flagged_flat(take.line.emotion, take.named_neutral)
    return [name for name in take.verdict.flag_names if name != FlagName.FLAT] + ([FlagName.FLAT] if is_flat else [])


def rank_stored_takes(takes: Sequence[Take], weights: Weights | None = None) -> list[Take]:
    """Rank takes across lines, as for an anchor. All of `takes` can be picked, and have the same emotion."""
    takes_by_id = {take.id: take for take in takes}
    return [takes_by_id[candidate.take_id] for candidate in rank_takes(*list_stored_candidates(takes), weights)]


def list_stored_candidates(takes: Sequence[Take]) -> tuple[list[Candidate], bool]:
    """Return the first two arguments of `rank_takes`."""
    candidates = [
        Candidate(
            take.id,
            get_severity(list_ranking_flag_names(take)),
            verdict.expression,
            verdict.cosine,
            str(take.digest),
            verdict.feature_values or {},
        )
        for take in takes
        if (verdict := take.verdict)
    ]
    return candidates, any(take.line.emotion == NEUTRAL for take in takes)


def _select_weights(line: LineSnapshot, takes: Sequence[FlaggedTake], active_weights: Weights | None) -> Weights:
    """An approved line keeps the weights of its approval: a fit that has seen the approval would overrate its take."""
    if active_weights is None or line.role != LineRole.CORPUS or not any(take.matched.recognition for take in takes):
        return {}
    states = (take.matched.decision_state for take in takes)
    approval = next((state.decision for state in states if state.is_approved), None)
    return (approval.preference_weights or {}) if approval else active_weights


def _can_be_flagged_flat(emotion: str, is_named_neutral: bool) -> bool:
    return needs_anchor(emotion) and not is_named_neutral


def _compare_with_baseline(
    takes: Sequence[FlaggedTake], stats: SpeakerStats, baseline: Baseline | None, ranking: str
) -> list[TakeVerdict]:
    recognitions = (take.matched.recognition for take in takes if take.matched.counts_towards_stats)
    line_pace = median([recognition.measured_take.pace for recognition in recognitions if recognition] or [0.0])
    return [
        TakeVerdict(
            take,
            take.flags,
            *metrics.compare_with_baseline(recognition.measured_take, stats, baseline, ranking, line_pace, take.flags),
        )
        if baseline and (recognition := take.matched.recognition)
        else TakeVerdict(take, take.flags)
        for take in takes
    ]


def _assign_ranks(line: LineSnapshot, verdicts: Sequence[TakeVerdict], weights: Weights) -> list[TakeVerdict]:
    flat_flags = {
        verdict.take_id: verdict.flat_flag
        for verdict in verdicts
        if verdict.flat_flag and _can_be_flagged_flat(line.emotion, verdict.flagged.matched.snapshot.is_named_neutral)
    }
    ranks = _compute_ranks(line, verdicts, flat_flags, weights)
    # Without `weights`, which change no rank of a flat take, so that flags never depend on them.
    ranks_ignoring_flat = _compute_ranks(line, verdicts, (), {}) if flat_flags else ranks
    ranked_verdicts = []
    for verdict in verdicts:
        rank, flags = ranks.get(verdict.take_id), list(verdict.flags)
        if rank and (flat_flag := flat_flags.get(verdict.take_id)):
            if rank == 1:
                flags.append(replace(flat_flag, message=FLAT_PICK_MESSAGE))
            elif rank > ranks_ignoring_flat[verdict.take_id]:
                flags.append(flat_flag)
        ranked_verdicts.append(replace(verdict, flags=flags, rank=rank))
    return ranked_verdicts


def _compute_ranks(
    line: LineSnapshot, verdicts: Sequence[TakeVerdict], flat_ids: Collection[int], weights: Weights
) -> dict[int, int]:
    """Return the rank of each take that can be picked, by take id."""
    candidates = (
        Candidate(
            verdict.take_id,
            get_severity([*verdict.flag_names, FlagName.FLAT] if verdict.take_id in flat_ids else verdict.flag_names),
            verdict.expression,
            verdict.cosine,
            verdict.flagged.matched.snapshot.digest,
            verdict.feature_values if weights else {},
        )
        for verdict in verdicts
        if verdict.flagged.can_be_picked
    )
    ranked_takes = rank_takes(candidates, line.emotion == NEUTRAL, weights)
    return {take.take_id: rank for rank, take in enumerate(ranked_takes, 1)}


def _compute_priority(line: LineSnapshot, verdicts: Sequence[TakeVerdict], stats: SpeakerStats) -> ReviewPriority:
    matched_takes = [verdict.flagged.matched for verdict in verdicts]
    is_approval_lapsed = any(take.decision_state.lapsed_approval for take in matched_takes)
    if not is_approval_lapsed and not any(take.recognition for take in matched_takes):
        return ReviewPriority(UNMEASURED_REVIEW_PRIORITY, [])
    verdicts_by_rank = {verdict.rank: verdict for verdict in verdicts}
    best_takes = [
        RankedTake(
            verdict.flag_names,
            verdict.expression,
            recognition.match.ratio,
            metrics.compute_voice_outlier_score(recognition.measured_take, stats),
            verdict.neutrality_score,
        )
        for rank in (1, 2)
        if (verdict := verdicts_by_rank.get(rank)) and (recognition := verdict.flagged.matched.recognition)
    ]
    return compute_review_priority(best_takes, needs_anchor(line.emotion), line.is_draft, is_approval_lapsed)


def _is_pick_agreed(takes: Sequence[FlaggedTake]) -> bool | None:
    decisions = [
        decision
        for take in takes
        if (decision := take.matched.decision_state.decision) and decision.take_id == take.matched.snapshot.id
    ]
    if not any(decision.action == DecisionAction.APPROVE and decision.is_heard for decision in decisions):
        return None
    # After the pick is rejected, approving the take that has become the pick is not an agreement.
    return all(decision.was_pick == (decision.action == DecisionAction.APPROVE) for decision in decisions)
