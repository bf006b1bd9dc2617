"""How urgently a line needs a listener. It orders the review queue."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from curation.messages.message import Message
from curation.rules.flags.registry import FLAGS, FlagName, Severity, get_severity, has_wrong_words, is_damaged

_CLOSE_CALL_MARGIN = 0.02  # A difference in expression.
_ODD_VOICE_SCORE = 0.8  # The voice checks have a low recall, so a take near their threshold is worth hearing.


class ReviewReason(StrEnum):
    LAPSED_APPROVAL = "stale_approval"
    NO_PASS = "no_pass"
    WRONG_WORDS = "wrong_words"
    DAMAGED = "damaged"
    DRAFT = "draft"
    FLAT = "flat"
    VOICE_OUTLIER = "odd_voice"
    NEARLY_FLAT = "nearly_flat"
    WARNING = "warning"
    NEAR_TIE = "close_call"


@dataclass(frozen=True)
class ReasonDefinition:
    weight: int  # A line's priority is the highest weight among its reasons.
    label: Message
    description: Message
    is_filter: bool = True  # Whether the review queue offers it as a filter.


# In order of descending weight.
REASONS: dict[ReviewReason, ReasonDefinition] = {
    ReviewReason.LAPSED_APPROVAL: ReasonDefinition(
        9,
        Message("scoring.stale_approval_label", "stale approval"),
        Message("scoring.stale_approval_description", "A take was approved for an earlier text of the line."),
        is_filter=False,
    ),
    ReviewReason.NO_PASS: ReasonDefinition(
        8,
        Message("scoring.no_pass_label", "no pass"),
        Message("scoring.no_pass_description", "Every take fails the gate, is rejected or is stale."),
    ),
    ReviewReason.WRONG_WORDS: ReasonDefinition(
        7,
        FLAGS[FlagName.WRONG_WORDS].label,
        Message("scoring.wrong_words_description", "The pick has another word or number than the script."),
    ),
    ReviewReason.DAMAGED: ReasonDefinition(
        7,
        Message("scoring.damaged_label", "damaged"),
        Message("scoring.damaged_description", "The pick has a damage flag."),
    ),
    ReviewReason.DRAFT: ReasonDefinition(
        6,
        Message("scoring.draft_label", "draft"),
        Message("scoring.draft_description", "The text is a transcript that nobody has confirmed."),
    ),
    ReviewReason.FLAT: ReasonDefinition(
        5,
        FLAGS[FlagName.FLAT].label,
        Message("scoring.flat_description", "The pick sounds close to neutral."),
    ),
    ReviewReason.VOICE_OUTLIER: ReasonDefinition(
        5,
        Message("scoring.odd_voice_label", "odd voice"),
        Message("scoring.odd_voice_description", "The pick is close to the threshold of a voice flag."),
    ),
    ReviewReason.NEARLY_FLAT: ReasonDefinition(
        4,
        Message("scoring.nearly_flat_label", "nearly flat"),
        Message("scoring.nearly_flat_description", "The pick is close to the threshold for a flat take."),
    ),
    ReviewReason.WARNING: ReasonDefinition(
        3,
        Message("scoring.warning_label", "warning"),
        Message("scoring.warning_description", "The pick has another warning flag."),
        is_filter=False,
    ),
    ReviewReason.NEAR_TIE: ReasonDefinition(
        1,
        Message("scoring.close_call_label", "close call"),
        Message("scoring.close_call_description", "The two best takes have nearly the same expression."),
    ),
}


@dataclass(frozen=True)
class RankedTake:
    flag_names: Collection[FlagName]
    expression: float | None
    match_ratio: float
    voice_outlier_score: float  # 1 is the threshold of a voice flag.
    neutrality_score: float  # From 0, for a take that is clearly not neutral, to 1.


@dataclass(frozen=True)
class ReviewPriority:
    score: float
    reasons: Sequence[ReviewReason]  # In order of descending weight.


def compute_review_priority(
    ranked_takes: Sequence[RankedTake], is_emotional: bool, is_draft: bool, is_approval_lapsed: bool
) -> ReviewPriority:
    """`ranked_takes` starts with the pick. Only its first two elements are read."""
    conditions = {
        ReviewReason.LAPSED_APPROVAL: is_approval_lapsed,
        ReviewReason.DRAFT: is_draft,
        ReviewReason.NO_PASS: not (ranked_takes or is_draft),
    }
    tie_breaker = 0.0
    if ranked_takes:
        pick = ranked_takes[0]
        is_pick_damaged, is_pick_flat = is_damaged(pick.flag_names), FlagName.FLAT in pick.flag_names
        conditions |= {
            ReviewReason.DAMAGED: is_pick_damaged,
            ReviewReason.WRONG_WORDS: has_wrong_words(pick.flag_names),
            ReviewReason.FLAT: is_pick_flat,
            ReviewReason.NEARLY_FLAT: is_emotional and pick.neutrality_score > 0 and not is_pick_flat,
            ReviewReason.VOICE_OUTLIER: pick.voice_outlier_score > _ODD_VOICE_SCORE and not is_pick_damaged,
            ReviewReason.WARNING: any(
                get_severity([name]) is Severity.WARNING for name in pick.flag_names if name != FlagName.FLAT
            ),
            ReviewReason.NEAR_TIE: is_emotional and len(ranked_takes) > 1 and _is_close_call(pick, ranked_takes[1]),
        }
        # Among lines of equal weight, the more neutral, the more unusual in voice and the worse matched come first.
        risks = pick.neutrality_score * is_emotional, 2.5 * (pick.voice_outlier_score - 0.6), 3 * (1 - pick.match_ratio)
        tie_breaker = min(0.99, max(0, *risks))
    reasons = [reason for reason in REASONS if conditions.get(reason)]
    return ReviewPriority(max((REASONS[reason].weight for reason in reasons), default=0) + tie_breaker, reasons)


def _is_close_call(pick: RankedTake, runner_up: RankedTake) -> bool:
    if pick.expression is None or runner_up.expression is None or is_damaged(runner_up.flag_names):
        return False
    return abs(pick.expression - runner_up.expression) < _CLOSE_CALL_MARGIN


def parse_review_reasons(stored_reasons: str) -> list[ReviewReason]:
    """Parse the column `lines.doubts`."""
    return [ReviewReason(name) for name in stored_reasons.split()]


def has_lapsed_approval(stored_reasons: str) -> bool:
    """Whether a take of a line was approved for an earlier text, given the line's column `doubts`."""
    return ReviewReason.LAPSED_APPROVAL in stored_reasons.split()
