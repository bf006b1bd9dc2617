"""What the benchmarks share: take lists, the command, and Markdown tables."""

import csv
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from models import audio
from models.audio import Samples

CHECKOUT = Path(__file__).parents[1]
TAKEROOM_COMMAND = [sys.executable, str(CHECKOUT / "app.py")]
LANGUAGES = {"cremad": "en", "librispeech": "en", "jvnv": "ja"}


@dataclass(frozen=True)
class Recording:
    path: Path
    row: dict[str, str]

    @property
    def text(self) -> str:
        return self.row["text"]

    def load_samples(self) -> Samples:
        return audio.load_audio(self.path).resample_to(audio.MODEL_SAMPLE_RATE)


def load_recordings(speech_directory: Path, corpus: str) -> list[Recording]:
    directory = (speech_directory / corpus).resolve()
    rows = csv.DictReader((directory / "takes.csv").read_text("utf-8").splitlines())
    return [Recording(directory / row["audio"], row) for row in rows]


def run_takeroom(*arguments: object, checkout: Path = CHECKOUT) -> str:
    command = [sys.executable, *map(str, (checkout / "app.py", *arguments))]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


@contextmanager
def serve_project(project: Path, *options: str) -> Iterator[str]:
    with subprocess.Popen([*TAKEROOM_COMMAND, "serve", project, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[3]
        finally:
            server.terminate()


def create_project(
    directory: Path, language: str, rows: Sequence[dict[str, str]], engine: str = "none", checkout: Path = CHECKOUT
) -> Path:
    """If the project exists, only import `rows` into it."""
    table = directory.with_suffix(".csv")
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    if not (directory / "takeroom.toml").exists():
        run_takeroom(
            "init", directory, "--language", language, "--whisper", "small", "--engine", engine, checkout=checkout
        )
    run_takeroom("import", directory, table, checkout=checkout)
    return directory


def to_import_rows(recordings: Iterable[Recording]) -> list[dict[str, str]]:
    return [recording.row | {"audio": str(recording.path)} for recording in recordings]


def read_takes(project: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in run_takeroom("takes", project, "--json").splitlines()]


def measure_seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n|", " | ".join(headings), "|\n|" + "---|" * len(headings))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
