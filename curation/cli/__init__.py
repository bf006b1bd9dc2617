"""The `takeroom` command. Each command imports its dependencies when it runs, so that the others start quickly."""

import io
import os
import sys

import typer

from curation.cli import corpus, engines, exports, imports, maintenance, projects, retakes, runtime, trust
from curation.cli.terminal import CommandError, get_message_language

app = typer.Typer(
    help="A listening room for choosing expressive TTS training takes.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (projects, imports, engines, trust, runtime, corpus, exports, retakes, maintenance):
    app.add_typer(module.app)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # On Windows, a pipe defaults to the ANSI code page.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="takeroom")
    except Exception as error:
        if os.environ.get("TAKEROOM_TRACEBACK"):
            raise
        sys.exit(" ".join([_format_error(error), *getattr(error, "__notes__", [])]))


def _format_error(error: Exception) -> str:
    from curation.messages.formatting import format_message, is_translatable
    from curation.messages.message import Message, to_message

    if isinstance(error, CommandError):
        return str(error)
    message = to_message(error)
    if not (is_translatable(error) or isinstance(error, OSError)):
        message = Message("ui.unexpected_error", "{error} (set TAKEROOM_TRACEBACK=1 to see where).", error=message)
    return format_message(message, get_message_language())
