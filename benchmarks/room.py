"""Measures the page in headless Chromium over a large ledger, and the same task with stock Gradio components."""

import random
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import psutil
import typer
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.common import TAKEROOM_COMMAND, print_table, run_takeroom
from benchmarks.large_project import build_large_project, copy_project

Milestone = Literal["playing", "saved", "drawn"]

_STOPWATCH_PATH = Path(__file__).with_name("stopwatch.js")
_CHROMIUM_ARGUMENTS = ["--autoplay-policy=no-user-gesture-required", "--disable-background-networking"]
_MIN_DELAY_MS, _MAX_DELAY_MS = 150, 900  # Between keys. A reviewer is slower, which leaves more time to prefetch.
_MIN_ENTER_INTERVAL_MS = 520  # The page ignores a second Enter within 500 ms.
# A control's label, and an option's index or a search text.
_FILTER_CHANGES = [
    ["Emotion", 2],
    ["Speaker", 1],
    ["Speaker", 0],
    ["Emotion", 0],
    ["Flag", 3],
    ["Flag", 0],
    ["Search", "jacket"],
    ["Search", "n12"],
    ["Search", ""],
]


class _ApprovalTiming(NamedTuple):
    saved_ms: float
    playback_ms: float


def main(
    speech: Annotated[Path, typer.Argument(help="A directory that contains cremad/takes.csv.")],
    takes: int = 100_000,
    presses: Annotated[int, typer.Option(help="Key presses for each row.")] = 60,
    session_lines: Annotated[int, typer.Option(help="Lines approved in one long session; 0 skips it.")] = 1_000,
    cache: Annotated[Path, typer.Option(help="The directory that caches the large project.")] = Path("build/bench"),
) -> None:
    with copy_project(build_large_project(speech, cache, takes)) as directory, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_ARGUMENTS)
        print_table(
            [f"Milliseconds, {takes:,} takes", "Median", "p95"], _measure_latencies(browser, directory, presses)
        )
        if session_lines:
            print_table(
                [f"A session of {session_lines:,} lines", "Key to sound, p95, ms", "JS heap, MB", "Browser, MB"],
                _measure_long_session(browser, directory, session_lines),
            )


def _measure_latencies(browser: Browser, project_directory: Path, press_count: int) -> Iterator[list[str]]:
    stock_command = [sys.executable, "-m", "benchmarks.stock_page", *map(str, sorted(project_directory.glob("*.flac")))]
    with _open_page(browser, stock_command, "button") as page:
        _time_input(page, "playing", selector="#next", delay_ms=1_000)  # Warm-up.
        stock_times = [_time_input(page, "playing", selector="#next", delay_ms=1_000) for _ in range(press_count // 4)]
    yield _format_row("Stock Gradio: click to sound", stock_times)

    with _open_room(browser, project_directory, "--no-worker") as page:
        take_times = []
        for _ in range(press_count // 3):
            _time_input(page, "playing", "ArrowDown")
            take_times += [_time_input(page, "playing", key) for key in "234"]
        line_times = [_time_input(page, "playing", "ArrowDown") for _ in range(press_count)]
        approvals = [_time_approval(page) for _ in range(press_count)]
        for name, times in (
            ("another take", take_times),
            ("the next line", line_times),
            ("the next line, on approval", [approval.playback_ms for approval in approvals]),
        ):
            speedup = np.percentile(stock_times, 95) / np.percentile(times, 95)
            yield _format_row(f"Key to sound: {name}", times, f" ({speedup:.0f}× stock)")
        yield _format_row("Key to approval committed, idle", [approval.saved_ms for approval in approvals])
        rejection_times = []
        for _ in range(press_count // 2):
            _time_input(page, "playing", "ArrowDown")
            rejection_times.append(_time_input(page, "saved", "x"))
        yield _format_row("Key to rejection committed, idle", rejection_times)
        filter_script = "change => stopwatch.measureFilter(change)"
        yield _format_row("Filter or search", [page.evaluate(filter_script, change) for change in _FILTER_CHANGES * 2])
        health_times = []
        for _ in range(4):
            health_times.append(_time_input(page, "drawn", selector="role=tab[name='Health']"))
            page.get_by_role("tab", name="Listening room").click()
        yield _format_row("Corpus health drawn", health_times)

    script_path = project_directory / "more.txt"
    script_path.write_text("".join(f"The ferry leaves from pier {number}.\n" for number in range(500)), "utf-8")
    run_takeroom("import", project_directory, script_path, "--speaker", "generated")
    with _open_room(browser, project_directory) as page:
        page.get_by_text("Scoring on").or_(page.get_by_text("Generating on")).wait_for(timeout=180_000)
        saved_times, playback_times = zip(*(_time_approval(page) for _ in range(press_count)), strict=True)
        yield _format_row("Key to approval committed, worker generating", saved_times)
        yield _format_row("Key to sound, worker generating", playback_times)


def _measure_long_session(browser: Browser, project_directory: Path, line_count: int) -> Iterator[list[str]]:
    with _open_room(browser, project_directory, "--no-worker") as page:
        devtools, batch_size = page.context.new_cdp_session(page), line_count // 10
        for batch_index in range(10):
            times = [_time_approval(page, _MIN_ENTER_INTERVAL_MS).playback_ms for _ in range(batch_size)]
            if batch_index not in (0, 1, 4, 9):
                continue
            devtools.send("HeapProfiler.collectGarbage")
            heap_bytes = devtools.send("Runtime.getHeapUsage")["usedSize"]
            processes = [process for process in psutil.Process().children(recursive=True) if "chrom" in process.name()]
            browser_bytes = sum(process.memory_full_info().uss for process in processes)
            yield [
                f"Lines {batch_index * batch_size + 1}–{(batch_index + 1) * batch_size}",
                f"{np.percentile(times, 95):.0f}",
                f"{heap_bytes / 1e6:.0f}",
                f"{browser_bytes / 1e6:.0f}",
            ]


def _time_approval(page: Page, delay_ms: float | None = None) -> _ApprovalTiming:
    """Skip lines whose pick does not match the text, since Enter opens a dialog there."""
    page.wait_for_timeout(delay_ms or random.uniform(_MIN_ENTER_INTERVAL_MS, _MAX_DELAY_MS))
    while not page.locator(".tr-take[aria-current=true] .tr-approve kbd").count():
        page.keyboard.press("ArrowDown")
        page.wait_for_timeout(_MIN_DELAY_MS)
    return _ApprovalTiming(_time_input(page, "saved", "Enter", delay_ms=1), page.evaluate("stopwatch.playbackMs"))


def _time_input(
    page: Page, milestone: Milestone, key: str = "", selector: str = "", delay_ms: float | None = None
) -> float:
    """Return the milliseconds from pressing `key`, or clicking `selector`, to `milestone`."""
    page.wait_for_timeout(delay_ms or random.uniform(_MIN_DELAY_MS, _MAX_DELAY_MS))
    page.evaluate("milestone => stopwatch.startMeasurement(milestone)", milestone)
    if selector:
        page.click(selector)
    else:
        page.keyboard.press(key)
    return page.evaluate("stopwatch.result")


def _format_row(name: str, times: Sequence[float], suffix: str = "") -> list[str]:
    return [name, f"{np.median(times):.0f}", f"{np.percentile(times, 95):.0f}{suffix}"]


@contextmanager
def _open_room(browser: Browser, project_directory: Path, *options: str) -> Iterator[Page]:
    with _open_page(browser, [*TAKEROOM_COMMAND, "serve", str(project_directory), *options], ".tr-take") as page:
        page.wait_for_timeout(3_000)  # Plotly loads once.
        yield page


@contextmanager
def _open_page(browser: Browser, server_command: Sequence[str], ready_selector: str) -> Iterator[Page]:
    with (
        subprocess.Popen(server_command, stdout=subprocess.PIPE, text=True) as server,
        browser.new_context(viewport={"width": 1366, "height": 768}) as context,
    ):
        try:
            assert server.stdout
            context.add_init_script(path=_STOPWATCH_PATH)
            page = context.new_page()
            page.goto(next(word for word in server.stdout.readline().split() if word.startswith("http")))
            page.wait_for_selector(ready_selector)
            yield page
        finally:
            server.terminate()


if __name__ == "__main__":
    typer.run(main)
