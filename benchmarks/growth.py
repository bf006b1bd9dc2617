"""Each command and each of the page's calls, on a project of one size and on another ten times as large."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import typer

from benchmarks.common import measure_seconds, print_table, run_takeroom, serve_project
from benchmarks.large_project import build_large_project, copy_project
from curation import scheduler
from curation.project.project import Project
from curation.review import speakers
from curation.worker import status
from tests.support.rpc_client import RpcClient

_GATE = {"ratio": 0.9, "tail": 1, "ratio_without_tail": 0.8}


def main(speech: Path, takes: int = 20_000, cache: Path = Path("build/bench")) -> None:
    columns = []
    for count in (takes, 10 * takes):
        with copy_project(build_large_project(speech, cache, count)) as project:
            columns.append(dict([*_time_pages(project), *_time_commands(project)]))
    small, large = columns
    rows = ([name, f"{small[name]:.3f}", f"{large[name]:.3f}", f"{large[name] / small[name]:.1f}"] for name in small)
    print_table(["Seconds", f"{takes:,} takes", f"{10 * takes:,} takes", "Ratio"], rows)


def _time_pages(directory: Path) -> Iterator[tuple[str, float]]:
    with serve_project(directory, "--no-worker") as url, Project(directory) as project:
        client = RpcClient(url)

        def call_function(name: str, **data: Any) -> None:
            assert client.call_function(name, **data)["ok"], name

        def approve_take() -> None:
            view = client.call_function("get_line", line_id=lines.pop())["line_view"]
            call_function(
                "record_decision",
                take_id=view["takes"][0]["id"],
                action="approve",
                played_ranges=[],
                expected_version=view["version"],
                step_id=client.create_step_id(),
            )

        lines = client.call_function("get_queue", filters={})["lines"]
        actions: dict[str, Callable[[], object]] = {
            "Room: the queue": partial(call_function, "get_queue", filters={}),
            "Room: search": partial(call_function, "get_queue", filters={"search": "n123"}),
            "Room: a full refresh": partial(
                call_function, "get_room_state", line_id=lines[0], nearby_line_ids=lines[:32]
            ),
            "Room: a line and its decision": approve_take,
            "Anchors: the board": partial(
                call_function, "get_room_state", component="room-anchor", line_id=None, nearby_line_ids=[]
            ),
            "Health": partial(call_function, "get_health_report", component="health", speaker_id=None),
            "Health: preview of a gate": partial(call_function, "preview_limits", component="health", limits=_GATE),
            "Worker page": lambda: (
                status.get_status(project),
                status.summarise_queue(project),
                scheduler.list_generation_blockers(project),
            ),
            "Speakers and Export pages": lambda: (status.get_status(project), speakers.list_speaker_profiles(project)),
        }
        for name, action in actions.items():
            yield name, median(measure_seconds(action) for _ in range(3 if "Health" in name else 9))


def _time_commands(directory: Path) -> Iterator[tuple[str, float]]:
    (script := directory / "more.txt").write_text("One more line.\n", "utf-8")
    for name, *arguments in (
        ["takes", "--json"],
        ["report"],
        ["run"],
        ["reject", 2],
        ["undo"],
        ["text", 3, "Another text."],
        ["speaker"],
        ["import", script, "--speaker", "other"],
        ["approve", "--picks"],
        ["export", directory / "out", "--format", "ljspeech", "--dry-run"],
        ["reclaim"],
    ):
        yield f"`{name}`", measure_seconds(run_takeroom, name, directory, *arguments)


if __name__ == "__main__":
    typer.run(main)
