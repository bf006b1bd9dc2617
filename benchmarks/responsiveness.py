"""The parts of the recognition benchmark that time the product as a subprocess."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import expect, sync_playwright

from benchmarks.common import (
    TAKEROOM_COMMAND,
    create_project,
    load_recordings,
    measure_seconds,
    run_takeroom,
    to_import_rows,
)
from curation.project.project import Project
from curation.worker.status import get_status
from models.audio import MODEL_SAMPLE_RATE, Audio

_PRESSES = 5
_PLAYABLE = """([count]) => {
  const take = document.querySelectorAll(".tr-take")[count];
  return take && !take.classList.contains("tr-unchecked");
}"""


def time_commands(speech: Path) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as directory:
        project = create_project(Path(directory, "small"), "en", to_import_rows(load_recordings(speech, "cremad")[:34]))
        run_takeroom("run", project)
        for arguments in (["--help"], ["takes", project], ["report", project]):
            yield [
                f"`takeroom {arguments[0]}`",
                f"{median(measure_seconds(run_takeroom, *arguments) for _ in range(5)):.2f}",
            ]


def time_more_seeds() -> Iterator[list[str]]:
    """Lines are alike, so a bulk take's time stands for the requested take's. Identical ones would be scored once."""
    boats, piers = ("ferry", "steamer", "trawler", "liner", "tanker"), ("north", "south", "east", "west", "new", "old")
    rows = [{"text": f"The {boat} leaves from the {pier} pier."} for boat in boats for pier in piers]
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        path = create_project(Path(directory, "busy"), "en", rows, engine="kokoro")
        with (
            subprocess.Popen([*TAKEROOM_COMMAND, "serve", path], stdout=subprocess.PIPE, text=True) as server,
            Project(path) as project,
        ):
            try:
                assert server.stdout
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.goto(server.stdout.readline().split()[3])
                _wait_for_takes(project, 4)
                take_seconds = measure_seconds(_wait_for_takes, project, 12) / 8
                latencies = []
                for press in range(_PRESSES):
                    expect(page.locator(".tr-coming")).to_have_count(0, timeout=60_000)
                    time.sleep(
                        take_seconds * press / _PRESSES
                    )  # So that the request arrives at each stage of the running take.
                    count = page.locator(".tr-take").count()
                    page.keyboard.press("g")
                    latencies.append(
                        measure_seconds(
                            lambda take_count: page.wait_for_function(_PLAYABLE, arg=[take_count], polling=50), count
                        )
                    )
            finally:
                server.terminate()
    yield ["One take's generation and scoring", f"{take_seconds:.2f}"]
    yield [
        f"`G` to the first new take, scored and in the page: median / worst of {_PRESSES}",
        f"{median(latencies):.2f} / {max(latencies):.2f}",
    ]
    yield ["Allowed: 1.5 takes, and the running take", f"{2.5 * take_seconds:.2f}"]


def measure_memory(speech: Path, takes: int = 2_000) -> Iterator[list[str]]:
    """The engine is loaded too. To save time, most takes are cut to under a second; one in 50 is up to 30 s long."""
    rows = [{"text": "The ferry leaves from the north pier.", "speaker": "made"}]
    acted_recordings, read_recordings, samples = (
        load_recordings(speech, "cremad"),
        load_recordings(speech, "librispeech"),
        [],
    )
    with tempfile.TemporaryDirectory() as directory:
        for number, recording in enumerate(acted_recordings[:takes]):
            Path(directory, f"{number}.wav").write_bytes(
                Audio(recording.load_samples()[12_000 : 18_000 + 2 * number], MODEL_SAMPLE_RATE).to_wav()
            )
            rows += (
                to_import_rows([read_recordings[number // 50]])
                if number % 50 == 0
                else [recording.row | {"audio": f"{number}.wav"}]
            )
        path = create_project(Path(directory, "long"), "en", rows, engine="kokoro")
        with (
            subprocess.Popen([*TAKEROOM_COMMAND, "run", path], stdout=subprocess.DEVNULL) as run,
            Project(path) as project,
        ):
            while run.poll() is None:
                samples.append((_count_finished_takes(project), psutil.Process(run.pid).memory_info().rss / 1e9))
                time.sleep(0.25)
    for low in range(0, takes, takes // 4):
        peak = max(size for done, size in samples if low <= done < low + takes // 4)
        yield [f"Peak over takes {low + 1:,}–{low + takes // 4:,}", f"{peak:.2f}"]


def _count_finished_takes(project: Project) -> int:
    status = get_status(project)
    return status.take_count - status.pending_take_count


def _wait_for_takes(project: Project, count: int) -> None:
    while _count_finished_takes(project) < count:
        time.sleep(0.1)
