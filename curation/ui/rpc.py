"""Connects a module in `static/` to its server functions, through a `gr.HTML` component.

Server functions return and raise messages and paths. This module alone formats them for the page.
"""

import hashlib
import inspect
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import gradio as gr
from pydantic import Field, ValidationError, validate_call

from curation.errors import TakeroomError
from curation.messages.catalog import list_label_translations
from curation.messages.formatting import format_message, is_translatable
from curation.messages.message import Message, to_message
from curation.project.decision_log import OutdatedViewError
from curation.project.project import Project
from curation.retakes.directions import UnsureDirectionError
from curation.rules.flags.registry import DAMAGE_FLAGS, FLAGS
from curation.rules.review_priority import REASONS
from curation.ui import login
from curation.ui.assets import PLOTLY_JS_URL, get_audio_url, get_static_url
from curation.ui.i18n import Translator
from curation.ui.presence import Presence
from curation.ui.reply_cache import Reply, ReplyCache, StepInProgressError
from db.ledger import LedgerError
from db.tables import MAX_ID

Id = Annotated[int, Field(ge=1, le=MAX_ID)]
StepId = Annotated[str, Field(pattern=r"^[a-z0-9]{8,32}-\d{1,9}$")]
ServerFunction = Callable[..., Reply | None]

# A tab opened by version 0.1.0 keeps calling these. They are refused, with a request to reload.
_RETIRED_FUNCTION_NAMES = ("look", "decide", "note")

logger = logging.getLogger(__name__)


class LoginError(TakeroomError):
    """The request names another reviewer or project than the server would save it under."""


class ErrorKind(StrEnum):
    """The errors that `static/common/rpc.js` distinguishes."""

    LOGIN = "login"
    STEP_IN_PROGRESS = "step_in_progress"
    OUTDATED_VIEW = "outdated_view"
    UNSURE_DIRECTION = "unsure_direction"
    OTHER = "other"


_ERROR_KINDS = {
    LoginError: ErrorKind.LOGIN,
    StepInProgressError: ErrorKind.STEP_IN_PROGRESS,
    OutdatedViewError: ErrorKind.OUTDATED_VIEW,
    UnsureDirectionError: ErrorKind.UNSURE_DIRECTION,
}
_TRANSIENT_ERRORS = (LoginError, StepInProgressError, LedgerError, OSError)


@dataclass(frozen=True)
class PageContext:
    """The dependencies of every page, for one language."""

    project: Project
    language: str
    import_directories: Sequence[Path]
    presence: Presence

    @property
    def translator(self) -> Translator:
        return Translator(self.language)


def get_project_key(project: Project) -> str:
    """Return the prefix of the project's browser storage. Another project may later be served at the same URL."""
    return hashlib.sha256(bytes(project.directory)).hexdigest()[:12]


def mount_component(
    page: PageContext, module_path: str, element_id: str, functions: Sequence[ServerFunction], **extra_options: str
) -> None:
    """Add a component that calls `mountComponent` of `static/{module_path}`, and serves `functions` to it."""
    options = extra_options | {
        "elementId": element_id,
        "projectKey": get_project_key(page.project),
        "pageLanguage": page.language,
        "scriptLanguage": page.project.settings.language,
        "plotlyUrl": PLOTLY_JS_URL,
    }

    def get_session() -> Reply:
        return {
            "reviewer": login.get_current_reviewer(),
            "is_logged_in": login.is_logged_in(),
            "translations": list_label_translations("page", page.language),
            "flags": [
                {"name": name, "label": flag.label, "description": flag.description, "is_damage": name in DAMAGE_FLAGS}
                for name, flag in FLAGS.items()
            ],
            "review_reasons": [
                {"name": name, "label": reason.label, "description": reason.description, "is_filter": reason.is_filter}
                for name, reason in REASONS.items()
            ],
        }

    endpoints = [
        _create_endpoint(page, get_session.__name__, get_session, checks_sender=False),
        *(_create_endpoint(page, function.__name__, function) for function in functions),
        *(_create_endpoint(page, name, _refuse_outdated_tab) for name in _RETIRED_FUNCTION_NAMES),
    ]
    module_url = json.dumps(get_static_url(module_path))
    mount_call = f"module.mountComponent(element.firstElementChild, {json.dumps(options)})"
    gr.HTML(
        html_template="<div></div>",
        js_on_load=f"import({module_url}).then((module) => {mount_call})",
        server_functions=endpoints,
        apply_default_css=False,
        elem_id=element_id,
    )


def _create_endpoint(
    page: PageContext, name: str, function: ServerFunction, checks_sender: bool = True
) -> Callable[[dict[str, object]], str]:
    """Wrap `function` with validation, error handling and encoding.

    A request names its `reviewer` and `project_key`. A request with a `step_id` runs once, however often it is sent.
    """
    validated_function, step_log, served_key = validate_call(function), ReplyCache(), get_project_key(page.project)
    accepts_step_id = "step_id" in inspect.signature(function).parameters

    def run_function(arguments: dict[str, object]) -> Reply:
        reviewer, project_key = arguments.pop("reviewer", None), arguments.pop("project_key", None)
        if checks_sender:
            _check_sender(reviewer, project_key, served_key)
        step_id = arguments.get("step_id") if accepts_step_id else arguments.pop("step_id", None)
        if step_id is None:
            return validated_function(**arguments) or {}
        return step_log.run_once((reviewer, str(step_id)), lambda: validated_function(**arguments) or {})

    def handle_request(arguments: dict[str, object]) -> str:
        try:
            with page.project.pin_settings():
                return _encode_reply({"ok": True, **run_function(arguments)}, page.language)
        except Exception as error:  # Without a reply, the page would resend the step indefinitely.
            return _encode_reply(_build_error_reply(name, error), page.language)

    handle_request.__name__ = name
    return handle_request


def _check_sender(reviewer: object, project_key: object, served_key: str) -> None:
    """A tab and its queued steps can outlive a login, an upgrade, or the project that was served at its URL."""
    if reviewer is None or project_key != served_key:
        _refuse_outdated_tab()
    if reviewer != (current_reviewer := login.get_current_reviewer()):
        raise LoginError(
            "room.other_reviewer",
            "This tab belongs to {tab_reviewer}, but {current_reviewer} is logged in now. Reload the page.",
            tab_reviewer=str(reviewer),
            current_reviewer=current_reviewer,
        )


def _refuse_outdated_tab() -> None:
    raise LoginError(
        "room.outdated_tab", "This tab was opened for another project or version of Takeroom. Reload the page."
    )


def _build_error_reply(function_name: str, error: Exception) -> Reply:
    """With `is_transient`, the page keeps the step and sends it again."""
    if isinstance(error, ValidationError):
        causes = [f"{'.'.join(map(str, cause['loc']))}: {cause['msg']}" for cause in error.errors()]
        message = Message("room.invalid_request", "The request is invalid ({causes}).", causes=causes)
    elif isinstance(error, OSError) or is_translatable(error):
        message = to_message(error)
    else:
        logger.error("%s failed", function_name, exc_info=error)
        message = Message("room.unexpected_error", "Unexpected {type}; see the terminal.", type=type(error).__name__)
    kinds = (kind for error_type, kind in _ERROR_KINDS.items() if isinstance(error, error_type))
    is_transient = isinstance(error, _TRANSIENT_ERRORS)
    reply = {"ok": False, "error": message, "kind": next(kinds, ErrorKind.OTHER), "is_transient": is_transient}
    return reply | {"passing": is_transient}  # The name under which a tab opened by version 0.1.0 keeps its step.


def _encode_reply(reply: Reply, language: str) -> str:
    """Return one JSON string: Gradio's encoder takes longer over a line's waveforms than the rest of the request."""

    def encode_value(value: object) -> str:
        if isinstance(value, Path):
            return get_audio_url(value)
        if is_translatable(value):
            return format_message(value, language)
        raise TypeError(f"A reply cannot contain a value of type {type(value).__name__}.")

    return json.dumps(reply, default=encode_value, separators=(",", ":"))
