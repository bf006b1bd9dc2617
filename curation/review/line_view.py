"""Builds what the listening room shows of one line."""

from collections.abc import Mapping, Sequence
from functools import partial

from curation import scheduler
from curation.messages.message import Message, decode_message
from curation.project import recipes
from curation.project.decision_log import get_line_version
from curation.project.lookup import find_line, find_take, get_competing_line_ids
from curation.project.playback_copies import get_playable_path
from curation.project.project import Project
from curation.project.settings import Settings
from curation.retakes.results import compare_retakes
from curation.review.anchors import list_ranked_takes
from curation.review.decisions import find_mismatch, get_speech_span
from curation.review.preference import build_preference_view, get_line_weights
from curation.review.speakers import describe_missing_baseline
from curation.review.view_types import (
    LineView,
    MismatchView,
    RetakeView,
    TakeAudioView,
    TakeSummaryView,
    TakeView,
    WordView,
)
from curation.rules.directions.comparison import RetakeComparison
from curation.rules.directions.descriptions import describe_axis_values, get_comparative
from curation.rules.preference.features import Weights
from curation.rules.review_priority import has_lapsed_approval, parse_review_reasons
from curation.scoring import stats_store, verdicts
from curation.scoring.verdict_records import decode_diff, decode_flags, decode_gate_reasons, decode_words
from db import decisions, lines, speakers, takes
from db.enums import DecisionAction, GateResult, LineRole, LineState, TakeDecision
from db.ledger import LedgerUnwritableError, Session
from db.tables import Decision, Line, Measurement, Take, Verdict
from models import visualisation
from models.measure.contour import Contour

# Playback is normalised, since listeners prefer the louder of two takes.
_PLAYBACK_LEVEL_DB, _MAX_GAIN_DB = -22, 30


def build_line_view(project: Project, line_id: int, shown_weights: Weights | None = None) -> LineView:
    """The view of an anchor line includes the takes of all competing lines.

    The page passes the `shown_weights` of its open line, so that a new fit does not change the pick that it shows.
    """
    update_and_build_view = partial(_update_and_build_view, project, line_id, shown_weights)
    try:
        return update_and_build_view()
    except LedgerUnwritableError:  # The fallback's checks would slow down every view, so it is the second attempt.
        return project.ledger.run_with_snapshot_fallback(update_and_build_view)


def build_take_view(project: Project, take_id: int) -> TakeSummaryView:
    with project.ledger.read() as session:
        take = find_take(session, take_id)
        measurements = takes.get_measurements(session, [str(take.digest)], project.settings.measured_with)
        audio_view = _build_audio_view(project, take, measurements)
        return {**audio_view, "line": take.line_id, "text": take.line.text, "emotion": take.line.emotion}


def _update_and_build_view(project: Project, line_id: int, shown_weights: Weights | None) -> LineView:
    verdicts.invalidate_verdicts_if_settings_changed(project)
    with project.ledger.read() as session:
        line_ids = get_competing_line_ids(session, find_line(session, line_id))
        competing_lines = lines.load_lines_with_takes(session, line_ids)
        if all(map(_is_up_to_date, competing_lines)):
            return _build_view(project, session, competing_lines, shown_weights)
    with project.ledger.write() as session:
        verdicts.update_verdicts(session, project.settings, [line_id])
        return _build_view(project, session, lines.load_lines_with_takes(session, line_ids), shown_weights)


def _is_up_to_date(line: Line) -> bool:
    return line.state == LineState.EMPTY or line.verdict_revision == line.speaker.revision


def _build_view(
    project: Project, session: Session, competing_lines: Sequence[Line], shown_weights: Weights | None
) -> LineView:
    first_line, settings = competing_lines[0], project.settings
    all_takes = [take for line in competing_lines for take in line.takes]
    neutral_take = speakers.find_typical_neutral_take(session, first_line.speaker_id)
    anchor_take = speakers.get_anchor_take(session, first_line.speaker_id, first_line.emotion)
    digests = (take.digest for take in [*all_takes, neutral_take, anchor_take] if take and take.digest)
    measurements = takes.get_measurements(session, digests, settings.measured_with)
    comparisons = compare_retakes(all_takes, measurements)
    baseline = stats_store.get_baseline(first_line.speaker, settings)
    weights = get_line_weights(first_line, shown_weights) if settings.learn_preference else {}

    history = _load_history(session, competing_lines)
    undone_ids = {decision.undone_decision_id for decision in history}
    versioned_history = [decision for decision in history if decision.action not in decisions.UNVERSIONED_ACTIONS]
    last_decision = versioned_history[-1] if versioned_history else None
    effective_decision_ids = [take.verdict.decision_id or 0 for take in all_takes if take.verdict]
    last_decision_id = max([last_decision.id if last_decision else 0, *effective_decision_ids])

    needs_review = first_line.role == LineRole.CORPUS and first_line.state == LineState.OPEN
    failures = {decode_message(take.error) for take in all_takes if take.error and not (take.pending or take.digest)}
    return {
        "line": first_line.id,
        "role": first_line.role,
        "state": first_line.state,
        "version": get_line_version(session, last_decision_id, competing_lines),
        "last_step": {"step": last_decision.step, "reviewer": last_decision.reviewer} if last_decision else None,
        "speaker": first_line.speaker.name,
        "emotion": first_line.emotion,
        "script_id": first_line.script_id,
        "sentences": [
            {"line": line.id, "text": line.text, "marked_text": line.marked_text or line.text}
            for line in competing_lines
        ],
        "draft": first_line.draft,
        "review_reasons": parse_review_reasons(first_line.review_reasons) if needs_review else [],
        "takes": [
            _build_line_take_view(project, session, take, rank, measurements, comparisons)
            for take, rank in _sort_takes(competing_lines, weights)
        ],
        "preference": build_preference_view(first_line, weights),
        "notes": [
            {"text": decision.detail, "reviewer": decision.reviewer}
            for decision in history
            if decision.action == DecisionAction.NOTE and decision.id not in undone_ids
        ],
        "pending_take_count": sum(take.pending for take in all_takes),
        "planned_take_ids": [take.id for take in all_takes if take.pending and not take.digest],
        "failures": sorted(failures, key=repr),
        "neutral": _build_audio_view(project, neutral_take, measurements) if neutral_take else None,
        "anchor": _build_audio_view(project, anchor_take, measurements) if anchor_take else None,
        "neutral_band": baseline.band if baseline else None,
        "generation_blocker": recipes.get_generation_blocker(first_line.speaker, settings),
        "notice": _get_notice(settings, competing_lines, all_takes, anchor_take),
    }


def _load_history(session: Session, competing_lines: Sequence[Line]) -> list[Decision]:
    decisions_by_line = decisions.list_decisions_by_line(session, [line.id for line in competing_lines])
    history = [decision for line_decisions in decisions_by_line.values() for decision in line_decisions]
    return sorted(history, key=lambda decision: decision.id)


def _sort_takes(competing_lines: Sequence[Line], weights: Weights) -> list[tuple[Take, int | None]]:
    """List the takes that have audio, each with its rank: the ranked takes, then the unchecked, then the rest."""
    unranked_takes = [take for line in competing_lines for take in line.takes if take.verdict and not take.verdict.rank]
    unranked_takes.sort(key=lambda take: bool(take.verdict and take.verdict.gate != GateResult.UNCHECKED))
    ranked_takes = [(take, rank) for rank, take in enumerate(list_ranked_takes(competing_lines, weights), 1)]
    return [*ranked_takes, *((take, None) for take in unranked_takes)]


def _build_line_take_view(
    project: Project,
    session: Session,
    take: Take,
    rank: int | None,
    measurements: Mapping[str, Measurement],
    comparisons: Mapping[int, RetakeComparison],
) -> TakeView:
    verdict, measurement = take.verdict, measurements.get(str(take.digest))
    assert verdict, "only takes with audio are shown"
    outline = visualisation.compute_outline(Contour.from_bytes(measurement.contour)) if measurement else None
    return {
        **_build_audio_view(project, take, measurements),
        "line": take.line_id,
        "rank": rank,
        "seed": take.seed,
        "source": take.source,
        "parent": take.parent_id,
        "direction": take.direction,
        "named_neutral": take.named_neutral,
        "warning": take.warning,
        "gate": verdict.gate,
        "reasons": decode_gate_reasons(verdict),
        "flags": [
            {"name": flag.name, "message": flag.message, "value": flag.value, "span": flag.span}
            for flag in decode_flags(verdict)
        ],
        "transcript": verdict.transcript,
        "diff": decode_diff(verdict),
        "words": _build_word_views(verdict),
        "ratio": verdict.ratio,
        "tail": verdict.tail,
        "expression": verdict.expression,
        "decision": verdict.decision,
        "rejection_reason": _get_rejection_reason(session, take),
        "mismatch": _build_mismatch_view(take),
        "retake": _build_retake_view(take, comparisons),
        "speech": get_speech_span(take, measurement),
        "waveform": outline["waveform"] if outline else [],
        "pitch": outline["pitch"] if outline else [],
    }


def _build_audio_view(project: Project, take: Take, measurements: Mapping[str, Measurement]) -> TakeAudioView:
    assert take.clip, "only takes with audio are shown"
    measurement = measurements.get(take.clip.digest)
    gain_db = min(_PLAYBACK_LEVEL_DB - measurement.features["loud_db"], _MAX_GAIN_DB) if measurement else 0
    return {
        "id": take.id,
        "audio": get_playable_path(project.audio_store, take.clip),
        "seconds": take.clip.seconds,
        "gain": round(10 ** (gain_db / 20), 3),
        "cosine": take.verdict.cosine if take.verdict else None,
    }


def _build_word_views(verdict: Verdict) -> list[WordView] | None:
    if (words := decode_words(verdict.word_check)) is None:
        return None
    return [
        {"text": text, "start": start, "end": end, "confidence": confidence, "doubtful": is_doubtful}
        for text, start, end, confidence, is_doubtful in words
    ]


def _build_mismatch_view(take: Take) -> MismatchView | None:
    if (mismatch := find_mismatch(take)) is None:
        return None
    return {
        "take_id": take.id,
        "script": mismatch.script_text,
        "spoken": mismatch.spoken_text,
        "reason": mismatch.reason,
    }


def _build_retake_view(take: Take, comparisons: Mapping[int, RetakeComparison]) -> RetakeView | None:
    if (comparison := comparisons.get(take.id)) is None:
        return None
    requested_change = take.requested_change or {}
    axes = sorted(comparison.change, key=lambda axis: (axis not in requested_change, -abs(comparison.change[axis])))
    return {
        "index": list(comparisons).index(take.id),
        "fit": comparison.fit,
        "requested_changes": describe_axis_values(requested_change),
        "change": [
            {
                "label": get_comparative(axis, comparison.change[axis]),
                "steps": round(abs(comparison.change[axis]), 1),
                "is_requested": axis in requested_change,
            }
            for axis in axes
        ],
        "summary": comparison.describe_change(),
        "warnings": comparison.list_warnings(),
    }


def _get_rejection_reason(session: Session, take: Take) -> Message | str | None:
    if not take.verdict or take.verdict.decision != TakeDecision.REJECTED:
        return None
    rejection = session.get_one(Decision, take.verdict.decision_id)
    if rejection.take_id == take.id:
        return rejection.detail
    return Message(
        "review.same_audio_rejected", "The same audio was rejected as take {take_id}.", take_id=rejection.take_id
    )


def _get_notice(
    settings: Settings, competing_lines: Sequence[Line], all_takes: Sequence[Take], anchor_take: Take | None
) -> Message | None:
    first_line = competing_lines[0]
    if any(has_lapsed_approval(line.review_reasons) for line in competing_lines):
        return Message(
            "review.approval_lapsed",
            "The text has changed, and the take that was approved does not say it. Choose a take again.",
        )
    if all_takes:
        has_transcript = any(take.verdict and take.verdict.transcript is not None for take in all_takes)
        lacks_baseline = has_transcript and not first_line.speaker.baseline
        return describe_missing_baseline(first_line.speaker.name) if lacks_baseline else None
    if blocker := recipes.get_generation_blocker(first_line.speaker, settings):
        return blocker
    if scheduler.is_waiting_for_anchor(first_line, anchor_take.id if anchor_take else None, settings):
        return Message(
            "review.line_waits_for_anchor",
            "This line is generated once {emotion} has an anchor. Approve one on the Anchors page.",
            emotion=first_line.emotion,
        )
    return Message("review.line_has_no_takes", "This line has no takes yet. G asks for some.")
