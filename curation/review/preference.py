"""The learned preference in a review: what a decision records for it, its effect on a line, and its setting."""

from collections.abc import Sequence

from curation.project.decision_log import DecisionContext, record_decision
from curation.project.project import Project
from curation.project.settings_changes import change_settings
from curation.review.view_types import PreferenceView
from curation.rules.preference.features import Weights, describe_advantage
from curation.rules.ranking import build_choice, rank_takes
from curation.scoring import verdicts
from curation.scoring.line_ranking import list_stored_candidates, rank_stored_takes
from db.enums import DecisionAction, GateResult, LineRole
from db.ledger import Session
from db.records import ChoiceRecord
from db.tables import Decision, Line, Take


def record_take_decision(
    session: Session, context: DecisionContext, take: Take, action: DecisionAction, heard: bool, ranking: str
) -> Decision:
    """Like `record_decision`, but also record how a corpus line was ordered, and the alternatives to an approval.

    A fit may have changed the line's weights since the page loaded it. The decision refers to those that were shown.
    """
    line = take.line
    if line.role != LineRole.CORPUS:
        return record_decision(session, context, take, action, heard)
    # Every query comes first, since it would flush the decision, which is immutable from then on.
    weights, choice = get_line_weights(line, context.shown_weights), _build_choice_record(take, ranking)
    was_pick = rank_stored_takes(_list_ranked_takes(line), weights)[:1] == [take]
    decision = record_decision(session, context, take, action, heard)
    decision.was_pick = was_pick
    if action == DecisionAction.APPROVE:
        decision.preference_weights, decision.choice = dict(weights) or None, choice
    return decision


def get_line_weights(line: Line, shown_weights: Weights | None) -> Weights:
    if shown_weights is None or line.role != LineRole.CORPUS:
        return line.preference_weights or {}
    return shown_weights


def build_preference_view(line: Line, weights: Weights) -> PreferenceView:
    view: PreferenceView = {"weights": weights, "default_pick": None, "reasons": []}
    if weights and (takes := _list_ranked_takes(line)):
        pick, default_pick = (rank_takes(*list_stored_candidates(takes), each)[0] for each in (weights, {}))
        if pick.take_id != default_pick.take_id:
            view["default_pick"] = default_pick.take_id
            view["reasons"] = describe_advantage(pick.feature_values, default_pick.feature_values, weights)
    return view


def set_preference_enabled(project: Project, is_enabled: bool, context: DecisionContext) -> None:
    """Verdicts are updated when they are next read."""
    change_settings(project, context, {("learn_preference",): is_enabled})
    verdicts.invalidate_verdicts_if_settings_changed(project)


def _list_ranked_takes(line: Line) -> Sequence[Take]:
    return [take for take in line.takes if take.verdict and take.verdict.rank]


def _build_choice_record(approved_take: Take, ranking: str) -> ChoiceRecord | None:
    """Rejected takes are alternatives too: rejecting the pick and approving the next take is an override."""
    passing_takes = [
        take
        for take in approved_take.line.takes
        if take.verdict and take.verdict.gate == GateResult.PASS and not take.verdict.stale
    ]
    if (choice := build_choice(rank_takes(*list_stored_candidates(passing_takes)), approved_take.id)) is None:
        return None
    return {"ranking": ranking, "takes": [*map(dict, choice.takes)], "approved_index": choice.approved_index}
