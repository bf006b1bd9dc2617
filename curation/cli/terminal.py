"""What the commands share: the project argument, warnings, errors and progress bars."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

    from curation.messages.formatting import Translatable
    from curation.project.decision_log import DecisionContext
    from curation.project.project import Project

T = TypeVar("T")
ProjectDirectory = Annotated[Path, typer.Argument(metavar="DIR", help="The project's directory.", show_default=False)]
MAX_ID = 2**31 - 1  # Equal to `db.tables.MAX_ID`, which is too slow to import for `--help`.
_MAX_WARNINGS = 50


class CommandError(Exception):
    """An error that only a command prints. It is never stored or shown in the page, so it has no message code."""


def get_message_language() -> str:
    """The page sets this variable when it runs `engine-test` as a subprocess and shows the output."""
    return os.environ.get("TAKEROOM_MESSAGE_LANGUAGE", "en")


@contextmanager
def open_project(project_directory: Path, pin_settings: bool = True) -> Iterator["Project"]:
    """With `pin_settings`, the command reads takeroom.toml once. A command that runs until stopped passes False."""
    from curation.project.project import Project

    with Project(project_directory) as project, project.pin_settings() if pin_settings else nullcontext():
        yield project


def create_decision_context() -> "DecisionContext":
    """A command's decisions carry the name of the operating system's user."""
    from curation.project.decision_log import DecisionContext, get_local_reviewer

    return DecisionContext(get_local_reviewer())


def print_lines(lines: Iterable["Translatable | str"]) -> None:
    for line in lines:
        print(line)


def print_warning(message: "Translatable | str") -> None:
    print(message, file=sys.stderr, flush=True)


def print_warnings(messages: Sequence["Translatable | str"], prefix: str = "") -> None:
    """Print the first `_MAX_WARNINGS` of `messages`, and count the rest."""
    for message in messages[:_MAX_WARNINGS]:
        print_warning(f"{prefix}{message}")
    if len(messages) > _MAX_WARNINGS:
        print_warning(f"... and {len(messages) - _MAX_WARNINGS} more.")


def create_progress_tracker(description: str) -> Callable[[Sequence[T]], Iterable[T]]:
    def track_progress(items: Sequence[T]) -> Iterator[T]:
        with _create_progress_bar() as progress_bar:
            yield from progress_bar.track(items, description=description)

    return track_progress


@contextmanager
def show_worker_progress() -> Iterator[Callable[["Translatable", int], None]]:
    """Yield a worker's `on_progress` callback. The total grows if more takes are scheduled meanwhile."""
    with _create_progress_bar() as progress_bar:
        task_id, completed_count, previous_count = progress_bar.add_task("Starting", total=None), 0, 0

        def update_progress(activity: "Translatable", remaining_count: int) -> None:
            nonlocal completed_count, previous_count
            completed_count += max(0, previous_count - remaining_count)
            previous_count = remaining_count
            progress_bar.update(
                task_id, description=str(activity), completed=completed_count, total=completed_count + remaining_count
            )

        yield update_progress


def _create_progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal)
