"""What the pages built from stock Gradio components share."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import gradio as gr

from curation.errors import TakeroomError
from curation.messages.message import to_message
from curation.project.project import Project
from curation.ui import login
from curation.ui.i18n import Translator
from curation.ui.rpc import PageContext
from db.ledger import LedgerError

P = ParamSpec("P")
T = TypeVar("T")
EXPECTED_ERRORS = (TakeroomError, LedgerError, OSError)


def create_result_box(translator: Translator, placeholder: str | None = None) -> gr.Textbox:
    """A text box, since a toast or Markdown would interpret users' text as markup."""
    return gr.Textbox(
        label=translator.translate("Result"),
        placeholder=placeholder or translator.translate("Nothing done yet."),
        interactive=False,
        lines=3,
        max_lines=12,
        autoscroll=False,
    )


def pin_settings(project: Project) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Decorate an event handler so that each call reads the project's settings once."""

    def decorate_handler(handler: Callable[P, T]) -> Callable[P, T]:
        @wraps(handler)
        def handle_event(*args: P.args, **kwargs: P.kwargs) -> T:
            with project.pin_settings():
                return handler(*args, **kwargs)

        return handle_event

    return decorate_handler


def wrap_action(page: PageContext, action: Callable[..., str]) -> Callable[..., str]:
    """Return an event handler that runs `action` as the request's reviewer, and returns its text or its error."""

    def handle_event(request: gr.Request, *values: object) -> str:
        login.set_reviewer_from_request(request)
        try:
            with page.project.pin_settings():
                return action(*values)
        except EXPECTED_ERRORS as error:
            return page.translator.format_message(to_message(error))

    return handle_event
