"""Import and export through the command, compared with only decoding and writing the same files. POSIX only."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import openpyxl
import soundfile
import typer

from benchmarks.common import TAKEROOM_COMMAND, load_recordings, print_table, run_takeroom

# The baseline, a separate process like the command. It writes each file as a WAV, resampled unless `rate` is 0.
_BASELINE_SCRIPT = """
import pathlib, sys, soundfile, soxr
source, output_directory, rate = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), int(sys.argv[3])
output_directory.mkdir()
for path in source.rglob("*.flac"):
    samples, source_rate = soundfile.read(path, dtype="float32")
    samples = soxr.resample(samples, source_rate, rate) if rate else samples
    soundfile.write(output_directory / f"{path.stem}.wav", samples, rate or source_rate)
"""


def main(
    speech: Annotated[
        Path | None, typer.Argument(help="Contains cremad/ with its takes.csv, and ita/. Omit it for synthetic input.")
    ] = None,
    clips: Annotated[list[int] | None, typer.Option(help="Default: 1,000 and 10,000.")] = None,
    lines: int = 100_000,
) -> None:
    if speech is None:
        print_table(["Import", "Seconds", "Peak memory, MB"], _measure_growth(lines))
        return
    headings = ["Clips", "Step", "Seconds", "Plain decoding and writing", "Ratio", "Peak memory, MB"]
    print_table(headings, (row for count in clips or (1_000, 10_000) for row in _measure_audio(speech, count)))
    print_table([f"A script of {lines:,} lines", "Seconds", "Peak memory, MB"], _measure_scripts(speech, lines))


def _measure_growth(line_count: int) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as name:
        directory, sources = Path(name), {}
        for count in (line_count // 10, line_count):
            rows = ([f"n{index}", "joy", f"The ferry leaves the harbour at {index} past."] for index in range(count))
            _write_table(path := directory / f"{count}.tsv", [["id", "emotion", "text"], *rows])
            sources[f"{count:,} script rows"] = path
        for count in (500, 2_000):
            for index in range(count):
                soundfile.write(directory / f"{index}.wav", np.sin(np.arange(8_000) * (0.1 + index / 1e4)) / 2, 16_000)
            rows = ([f"{index}.wav", "One line."] for index in range(count))
            _write_table(path := directory / f"takes-{count}.tsv", [["audio", "text"], *rows])
            sources[f"{count:,} takes of one line"] = path
        for title, path in sources.items():
            run_takeroom("init", project := path.with_suffix(""), "--language", "en")
            for step in (title, f"{title}, again"):
                seconds, memory = _measure_command([*TAKEROOM_COMMAND, "import", project, path])
                yield [step, f"{seconds:.1f}", f"{memory:.0f}"]


def _measure_audio(speech: Path, count: int) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as name:
        directory, recordings = Path(name), load_recordings(speech, "cremad")
        for index in range(count):
            recording = recordings[index % len(recordings)]
            samples, rate = soundfile.read(recording.path, dtype="int16")
            (path := directory / "in" / recording.row["emotion"] / f"{index}.flac").parent.mkdir(
                parents=True, exist_ok=True
            )
            soundfile.write(path, samples[index // len(recordings) :], rate)  # No two are the same audio.
            path.with_suffix(".txt").write_text(recording.text)
        run_takeroom("init", project := directory / "project", "--language", "en")
        steps = {
            "Import": (["import", project, directory / "in"], 0),
            "Export as LJSpeech": (["export", project, directory / "output", "--format", "ljspeech"], 22_050),
        }
        for step, (arguments, rate) in steps.items():
            baseline_seconds = _measure_command(
                [sys.executable, "-c", _BASELINE_SCRIPT, directory / "in", directory / f"baseline-{rate}", rate]
            )[0]
            seconds, memory = _measure_command([*TAKEROOM_COMMAND, *arguments])
            yield [
                f"{count:,}",
                step,
                f"{seconds:.1f}",
                f"{baseline_seconds:.1f}",
                f"{seconds / baseline_seconds:.1f}",
                f"{memory:.0f}",
            ]
            for start in range(0, count if step == "Import" else 0, 1_000):
                run_takeroom("approve", project, *range(start + 1, min(count, start + 1_000) + 1))


def _measure_scripts(speech: Path, count: int) -> Iterator[list[str]]:
    ita = (speech / "ita" / "recitation_transcript_utf8.txt").read_text("utf-8").splitlines()
    texts = {
        "ja": [row.split(":")[1].split(",")[0] for row in ita],
        "en": [recording.text for recording in load_recordings(speech, "librispeech")],
    }
    for language, suffix in (("en", ".tsv"), ("ja", ".tsv"), ("ja", ".xlsx")):
        choose_randomly = random.Random(0).choice
        rows = [
            [f"n{index}", choose_randomly(["joy", "sad", ""]), f"{choose_randomly(texts[language])} {index}"]
            for index in range(count)
        ]
        with tempfile.TemporaryDirectory() as name:
            _write_table(path := Path(name, f"script{suffix}"), [["id", "emotion", "text"], *rows])
            run_takeroom("init", project := Path(name, "project"), "--language", language)
            seconds, memory = _measure_command([*TAKEROOM_COMMAND, "import", project, path])
        yield [f"{language}, {suffix}", f"{seconds:.1f}", f"{memory:.0f}"]


def _write_table(path: Path, rows: Sequence[Sequence[str]]) -> None:
    if path.suffix == ".tsv":
        path.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)


def _measure_command(command: Sequence[object]) -> tuple[float, float]:
    """Return seconds and peak memory in MB. A small wrapper starts `command`, as Linux counts a parent in its child."""
    wrapper_script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    wrapper_script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    if sys.platform != "win32":
        os.sync()
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-S", "-c", wrapper_script, *map(str, command)], check=True, capture_output=True
    )
    return time.perf_counter() - start, int(process.stdout) / 1e3


if __name__ == "__main__":
    typer.run(main)
