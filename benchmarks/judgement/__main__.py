"""Prints each part's tables, and then the summary."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks.common import print_table
from benchmarks.judgement.parts import clean, expression, model_faults, other_speaker, planted, review
from benchmarks.judgement.report import Report, SummaryRow
from benchmarks.judgement.runner import Runner
from benchmarks.judgement.speakers import load_speakers

_PARTS: dict[str, Callable[[Runner], Report]] = {
    "sound": planted.evaluate_sound_faults,
    "unseen": planted.evaluate_unseen_faults,
    "models": model_faults.evaluate_model_faults,
    "clean": clean.evaluate_clean_takes,
    "strength": expression.evaluate_strength,
    "emotion": expression.evaluate_other_emotion,
    "speaker": other_speaker.evaluate_other_speaker,
    "preference": review.evaluate_preference,
    "spot-check": review.evaluate_spot_check,
    "damage": planted.evaluate_damage,
}


def main(
    speech_directory: Annotated[
        Path,
        typer.Argument(
            metavar="SPEECH",
            exists=True,
            file_okay=False,
            help="Holds cremad/, librispeech/, aishell/, jvnv/ and hts/, each with a takes.csv.",
        ),
    ],
    cache_directory: Annotated[
        Path, typer.Option("--cache", help="Stores generated audio, recognitions and measurements.")
    ] = Path("build/judgement"),
    parts: Annotated[str, typer.Option(help="Separated by commas.")] = ",".join(_PARTS),
    actor_count: Annotated[int, typer.Option("--actors", min=4, max=20, help="Of CREMA-D's test actors.")] = 10,
    process_count: Annotated[int, typer.Option("--processes", min=1)] = min(4, os.cpu_count() or 1),
) -> None:
    if unknown_parts := set(parts.split(",")) - _PARTS.keys():
        raise typer.BadParameter(f"Unknown: {sorted(unknown_parts)}. Choose from {list(_PARTS)}.", param_hint="--parts")
    speakers = load_speakers(speech_directory, cache_directory, actor_count)
    summary_rows: list[SummaryRow] = []
    with ProcessPoolExecutor(process_count, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        runner = Runner(speakers, cache_directory, pool)
        for name in parts.split(","):
            report = _PARTS[name](runner)
            summary_rows += report.summary_rows
            for table in report.tables:
                print_table(*table)
    print_table(["Summary", "Result", "Target"], summary_rows)


if __name__ == "__main__":
    typer.run(main)
