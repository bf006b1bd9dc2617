"""The server functions of the listening room, whose client is `static/room/`."""

import base64
from typing import Annotated, Literal

from pydantic import Field

from curation.errors import TakeroomError
from curation.project import engine_config
from curation.project.decision_log import DecisionContext
from curation.retakes import directions
from curation.review import anchors, bulk, decisions, line_view, review_queue, similar_takes, speakers, spot_check, undo
from curation.rules.preference.features import Feature, Weights
from curation.ui import figures, login
from curation.ui.change_token import compute_change_token
from curation.ui.reply_cache import Reply
from curation.ui.rpc import Id, PageContext, StepId, mount_component
from curation.worker import status
from curation.worker.job_queue import JobQueue
from db.enums import DecisionAction
from db.review_queue import QueueFilters
from models import audio, visualisation
from models.errors import BadAudioError

Scope = Literal["corpus", "anchor"]
Text = Annotated[str, Field(max_length=5_000)]
LineIds = Annotated[list[Id], Field(max_length=200)]
PlayedRanges = Annotated[list[tuple[float, float]], Field(max_length=1_000)]
SpotCheckTarget = tuple[Id, Annotated[float, Field(ge=0.1, le=100)]]  # The check's number, and a fault rate in percent.
ShownWeights = Annotated[dict[str, Annotated[float, Field(ge=-1e9, le=1e9)]], Field(max_length=len(Feature))]
SettingValue = str | int | float | None

_MAX_SKIP_REASONS = 200


def mount_room(page: PageContext, scope: Scope) -> None:
    room = _RoomFunctions(page, scope)
    functions = [getattr(room, name) for name in vars(_RoomFunctions) if not name.startswith("_")]
    mount_component(page, "room.js", f"room-{scope}", functions, scope=scope)


class _RoomFunctions:
    """Each public method is a server function."""

    def __init__(self, page: PageContext, scope: Scope) -> None:
        self._page, self._project, self._scope = page, page.project, scope
        self._job_queue = JobQueue(page.project)

    def get_queue(self, filters: QueueFilters) -> Reply:
        if self._scope == "corpus":
            return review_queue.get_review_queue(self._project, filters)
        entries = review_queue.list_anchor_entries(self._project)
        return {
            "lines": [entry["line"] for entry in entries],
            "states": "".join(entry["state"][0] for entry in entries),
            "speakers": [],
            "emotions": [],
        }

    def get_line(self, line_id: Id) -> Reply:
        return {"line_view": line_view.build_line_view(self._project, line_id)}

    def get_room_state(
        self,
        line_id: Id | None,
        nearby_line_ids: LineIds,
        change_token: str | None = None,
        spot_check_target: SpotCheckTarget | None = None,
        shown_weights: ShownWeights | None = None,
    ) -> Reply:
        """Report the reviewer's presence. `content` is None if `change_token` is still current."""
        reviewer, current_token = login.get_current_reviewer(), compute_change_token(self._project)
        is_current = change_token == current_token
        return {
            "change_token": current_token,
            "content": None
            if is_current
            else self._build_content(reviewer, line_id, nearby_line_ids, spot_check_target, shown_weights),
            "presence": self._page.presence.report_open_line(reviewer, line_id) if self._scope == "corpus" else None,
        }

    def get_cosine_figure(
        self, takes: list[figures.TakePoint], neutral_band: list[float] | None, anchor_cosine: float | None
    ) -> Reply:
        return {"figure": figures.build_cosine_figure(takes, neutral_band, anchor_cosine, self._page.translator)}

    def get_spectrogram(self, take_id: Id) -> Reply:
        try:
            take_audio = audio.load_audio(line_view.build_take_view(self._project, take_id)["audio"])
        except BadAudioError as error:
            raise TakeroomError(
                "room.unreadable_audio", "Take {take_id}: {cause}", take_id=take_id, cause=error
            ) from error
        image = visualisation.render_spectrogram(take_audio)
        return {"image_url": "data:image/png;base64," + base64.b64encode(image).decode()}

    def record_decision(
        self,
        take_id: Id,
        action: Literal["approve", "reject"],
        expected_version: str,
        step_id: StepId,
        played_ranges: PlayedRanges | None = None,
        reason: Text = "",
        regenerate: bool = True,
        accept_mismatch: bool = False,
        shown_weights: ShownWeights | None = None,
    ) -> None:
        context, ranges = _create_context(step_id, expected_version, shown_weights), played_ranges or ()
        decisions.decide_takes(
            self._project, [take_id], DecisionAction(action), context, ranges, reason, regenerate, accept_mismatch
        )

    def add_note(self, line_id: Id, text: Text, step_id: StepId) -> None:
        decisions.add_note(self._project, line_id, text, _create_context(step_id))

    def set_text(self, line_id: Id, text: Text | None, expected_version: str, step_id: StepId) -> None:
        decisions.set_line_text(self._project, line_id, text, _create_context(step_id, expected_version))

    def set_neutral(self, take_id: Id, is_neutral: bool, expected_version: str, step_id: StepId) -> None:
        speakers.mark_takes_neutral(self._project, [take_id], _create_context(step_id, expected_version), is_neutral)

    def undo_step(self, target_step_id: str, step_id: StepId) -> Reply:
        result = undo.undo_step(self._project, _create_context(step_id), target_step_id)
        return {
            "line_id": result.line.id if result.line and result.line.role == self._scope else None,
            "description": result.description or "",
            "skip_reasons": result.skip_reasons,
        }

    def request_more_seeds(self, line_id: Id) -> Reply:
        return {"take_count": len(self._job_queue.request_takes(line_id))}

    def preview_direction(self, take_id: Id, direction: Text) -> Reply:
        preview = directions.preview_direction(self._project, take_id, direction)
        return {
            "changes": preview.changes,
            "unchanged_axes": preview.held,
            "messages": preview.messages,
            "is_sure": preview.is_sure,
            "can_confirm": preview.can_confirm,
        }

    def request_retakes(self, take_id: Id, direction: Text, confirmed: bool = False) -> Reply:
        return {"take_ids": self._job_queue.request_retakes(take_id, direction, confirmed=confirmed)}

    def approve_picks(self, filters: QueueFilters, dry_run: bool, step_id: StepId | None = None) -> Reply:
        result = bulk.approve_picks(self._project, login.get_current_reviewer(), filters, dry_run, step_id)
        return {
            "approved_count": result.approved_count,
            "skipped_count": result.skipped_count,
            "omitted_reason_count": max(0, len(result.skip_reasons) - _MAX_SKIP_REASONS),
            "skip_reasons": result.skip_reasons[:_MAX_SKIP_REASONS],
        }

    def get_spot_check_choices(self) -> Reply:
        return spot_check.list_choices(self._project)

    def start_spot_check(self, number: Id, expected_take_count: int, step_id: StepId) -> None:
        spot_check.start_check(self._project, _create_context(step_id), number, expected_take_count)

    def keep_take(self, take_id: Id, played_ranges: PlayedRanges, expected_version: str, step_id: StepId) -> None:
        spot_check.keep_take(self._project, take_id, _create_context(step_id, expected_version), played_ranges)

    def get_similar_takes(self, take_id: Id) -> Reply:
        return {"takes": similar_takes.list_similar_takes(self._project, take_id)}

    def reseed_weak_lines(self, filters: QueueFilters, dry_run: bool) -> Reply:
        if dry_run:
            return {"line_count": len(bulk.list_lines_needing_seeds(self._project, filters)), "take_count": 0}
        line_count, take_count = bulk.schedule_seeds_in_bulk(self._project, filters)
        return {"line_count": line_count, "take_count": take_count}

    def get_anchor_replacement_cost(self, anchor_id: Id) -> Reply:
        cost = anchors.get_replacement_cost(self._project, anchor_id)
        return {"stale_take_count": cost["stale"], "line_count": cost["lines"], "approved_take_count": cost["kept"]}

    def get_emotion_settings(self, line_id: Id) -> Reply:
        settings = [
            {"name": option["name"], "value": option["value"], "description": option["about"]}
            for option in engine_config.list_emotion_options(self._project, line_id)
        ]
        return {"settings": settings}

    def set_emotion_settings(
        self, line_id: Id, values: dict[str, Text], expected_values: dict[str, SettingValue], step_id: StepId
    ) -> Reply:
        engine_config.set_emotion_options(self._project, line_id, values, _create_context(step_id), expected_values)
        return self.get_emotion_settings(line_id)

    def _build_content(
        self,
        reviewer: str,
        line_id: int | None,
        nearby_line_ids: list[int],
        spot_check_target: SpotCheckTarget | None,
        shown_weights: Weights | None,
    ) -> Reply:
        project, project_status = self._project, status.get_status(self._project)
        return {
            "line_view": line_view.build_line_view(project, line_id, shown_weights) if line_id else None,
            "entries": review_queue.list_queue_entries(project, nearby_line_ids)
            if self._scope == "corpus"
            else review_queue.list_anchor_entries(project),
            "progress": {
                "take_count": project_status.take_count,
                "pending_take_count": project_status.pending_take_count,
                "failure_count": len(project_status.failures),
                "worker_activities": project_status.workers,
                "worker_error": project_status.worker_error,
                "line_counts": project_status.line_counts,
            },
            "history": review_queue.list_history_entries(project, reviewer),
            "spot_check": spot_check_target and spot_check.build_view(project, *spot_check_target),
        }


def _create_context(
    step_id: str, expected_version: str | None = None, shown_weights: Weights | None = None
) -> DecisionContext:
    return DecisionContext(login.get_current_reviewer(), expected_version, step_id, shown_weights)
