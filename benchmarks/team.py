"""Ten reviewers and two real workers on one large project, with its ledger in SQLite and then in PostgreSQL."""

import os
import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer

from benchmarks.common import TAKEROOM_COMMAND, print_table, run_takeroom, serve_project
from benchmarks.large_project import build_large_project, copy_project
from curation.project.project import Project
from curation.ui import accounts
from curation.worker.status import get_status
from tests.support import postgres
from tests.support.rpc_client import RpcClient

_REVIEWER_COUNT, _WORKER_COUNT, _PASSWORD = 10, 2, "a benchmark's password"
_LISTENING_SECONDS = (1.0, 3.0)  # For each line. Playing four takes in full would take ten.


class _ReviewResult(NamedTuple):
    decision_times_ms: list[float]
    outcome_counts: Counter[str]  # By "approve", "reject", "conflict" and "error".


def main(speech: Path, takes: int = 100_000, seconds: int = 300, cache: Path = Path("build/bench")) -> None:
    cached_directory, rows = build_large_project(speech, cache, takes), []
    with postgres.run_postgres() as server:
        for name, url in (("SQLite", None), ("PostgreSQL", server.create_database())):
            with copy_project(cached_directory) as project_directory:
                if url:
                    run_takeroom("move", project_directory, url)
                rows.append([name, *_measure_session(project_directory, seconds)])
    print_table(["Ledger", "Decisions", "Median, ms", "p95, ms", "Conflicts", "Errors", "Lost", "Takes made"], rows)


def _measure_session(project_directory: Path, seconds: int) -> list[object]:
    script_path = project_directory / "more.txt"
    script_path.write_text("".join(f"The ferry leaves pier {number}.\n" for number in range(300)), "utf-8")
    run_takeroom("import", project_directory, script_path, "--speaker", "generated")
    with Project(project_directory) as project, ExitStack() as stack:
        for index in range(_REVIEWER_COUNT):
            accounts.set_password(project, f"reviewer {index}", _PASSWORD)
        url, initial_status = stack.enter_context(serve_project(project_directory, "--no-worker")), get_status(project)
        for _ in range(_WORKER_COUNT):
            environment = os.environ | {"OMP_NUM_THREADS": "1"}
            worker = subprocess.Popen([*TAKEROOM_COMMAND, "worker", project_directory], env=environment)
            stack.callback(worker.wait)
            stack.callback(worker.terminate)
        with ThreadPoolExecutor(_REVIEWER_COUNT) as pool:
            simulate_reviewer = partial(_simulate_reviewer, url, time.monotonic() + seconds)
            results = list(pool.map(simulate_reviewer, range(_REVIEWER_COUNT)))
        final_status = get_status(project)
    times_ms = [time_ms for result in results for time_ms in result.decision_times_ms]
    outcome_counts = sum((result.outcome_counts for result in results), Counter[str]())
    approved_count = final_status.line_counts["approved"] - initial_status.line_counts["approved"]
    return [
        len(times_ms),
        *np.percentile(times_ms, [50, 95]).round(),
        outcome_counts["conflict"],
        outcome_counts["error"] + len(final_status.failures),
        outcome_counts["approve"] - approved_count,
        final_status.take_count - final_status.pending_take_count - initial_status.take_count,
    ]


def _simulate_reviewer(url: str, deadline: float, reviewer_index: int) -> _ReviewResult:
    """Send the page's requests: the queue, a poll each second, and the next line with its audio and figure."""
    generator, result = random.Random(reviewer_index), _ReviewResult([], Counter())
    time.sleep(reviewer_index)
    client = RpcClient(url, f"reviewer {reviewer_index}", _PASSWORD)

    def call_function(name: str, **parameters: Any) -> dict[str, Any]:
        reply = client.call_function(name, **parameters)
        if not reply["ok"]:
            result.outcome_counts["conflict" if reply["kind"] == "outdated_view" else "error"] += 1
        elif "action" in parameters:
            result.outcome_counts[parameters["action"]] += 1
        return reply

    def fetch_next_line(presence: dict[str, Any]) -> dict[str, Any]:
        open_line_ids = dict(presence["open_lines"])
        for line_id in queue_ids.copy():
            if line_id % presence["reviewer_count"] == presence["reviewer_index"] and line_id not in open_line_ids:
                queue_ids.remove(line_id)
                if (line := call_function("get_line", line_id=line_id)["line_view"])["state"] == "open":
                    return line
        raise RuntimeError("No open line is left. Raise --takes or lower --seconds.")

    queue_ids = call_function("get_queue", filters={})["lines"]
    next_line = fetch_next_line(call_function("get_room_state", line_id=None, nearby_line_ids=[])["presence"])
    while time.monotonic() < deadline:
        line, decision_time = next_line, time.monotonic() + generator.uniform(*_LISTENING_SECONDS)
        takes, change_token = line["takes"], None
        while time.monotonic() < decision_time:
            state = call_function(
                "get_room_state", line_id=line["line"], nearby_line_ids=queue_ids[:32], change_token=change_token
            )
            change_token = state["change_token"]
            if next_line is line:
                next_line = fetch_next_line(state["presence"])
                for take in next_line["takes"]:
                    client.fetch_bytes(take["audio"])
                points = [{name: take[name] for name in ("id", "cosine", "rank")} for take in takes]
                call_function("get_cosine_figure", takes=points, neutral_band=line["neutral_band"], anchor_cosine=None)
            time.sleep(max(0, min(1, decision_time - time.monotonic())))
        rejections = [(takes[-1], "reject")] if generator.random() < 0.25 else []
        for take, action in [*rejections, (takes[0], "approve")]:
            start_time = time.perf_counter()
            call_function(
                "record_decision",
                take_id=take["id"],
                action=action,
                played_ranges=[(0, take["seconds"])],
                expected_version=line["version"],
                step_id=client.create_step_id(),
            )
            result.decision_times_ms.append(1000 * (time.perf_counter() - start_time))
    return result


if __name__ == "__main__":
    typer.run(main)
