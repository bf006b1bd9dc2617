"""Prints the tables: `python -m benchmarks.words SPEECH`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from benchmarks.common import load_recordings, print_table
from benchmarks.words.boundaries import list_boundary_errors
from benchmarks.words.cases import MISREADING_KINDS, PIPER_FAULTS, RIGHT_KINDS
from benchmarks.words.corpora import (
    CORPUS_LANGUAGES,
    HIGH_INTENSITY,
    LOW_INTENSITY,
    ONE_SPEAKER_CORPORA,
    select_recordings,
)
from benchmarks.words.ctc import load_ctc_times, select_ctc_recordings
from benchmarks.words.outcomes import Outcome, compute_outcomes
from benchmarks.words.synthesis import generate_split
from benchmarks.words.timing import compare_run_times
from benchmarks.words.tokens import WordTime

_LANGUAGES = ("en", "ja")
_TOLERANCE_SECONDS = 0.1


def main(
    speech: Annotated[Path, typer.Argument(help="Holds a directory with a takes.csv for each corpus.")],
    cache_directory: Annotated[
        Path, typer.Option("--cache", help="Stores the speech. Delete its projects/ after changing a measurement.")
    ] = Path("build/bench/words"),
    split: Literal["train", "test"] = "test",
    parts: str = ",".join(["synthetic", *CORPUS_LANGUAGES]),
    clip_count: Annotated[int | None, typer.Option("--clips", help="At most this many of each part.")] = None,
    generate: Annotated[bool, typer.Option(help="Generate the synthetic takes that the cache lacks.")] = True,
    other_checkout: Annotated[
        Path | None, typer.Option("--against", help="Only time `run` on the real corpora, here and in this checkout.")
    ] = None,
    round_count: Annotated[int, typer.Option("--rounds", help="For --against.")] = 2,
) -> None:
    corpora = {name: select_recordings(speech, name, split)[:clip_count] for name in CORPUS_LANGUAGES if name in parts}
    if other_checkout:
        headings = ["Corpus", "Takes", "Seconds here", "Seconds there", "Ratio (range)"]
        print_table(headings, compare_run_times(corpora, other_checkout, round_count))
        return
    projects_directory = cache_directory / "projects" / split
    projects_directory.mkdir(parents=True, exist_ok=True)
    synthetic: list[Outcome] = []
    if "synthetic" in parts:
        if generate:
            generate_split(cache_directory / split, split)
        recordings = load_recordings(cache_directory, split)[:clip_count]
        for language in _LANGUAGES:
            selected = [recording for recording in recordings if recording.row["language"] == language]
            synthetic += compute_outcomes(projects_directory / f"synthetic-{language}", language, selected)
        headings = ["Wrong takes", "Approved unheard", *_LANGUAGES, "Not stopped for their words", *_LANGUAGES]
        print_table(headings, _count_missed_takes(synthetic))
        headings = ["Right takes", "Stopped for their words", *_LANGUAGES, "Stopped for anything", "Word reasons"]
        print_table(headings, _count_stopped_synthetic_takes(synthetic))
    real = {
        name: compute_outcomes(projects_directory / name, CORPUS_LANGUAGES[name], recordings)
        for name, recordings in corpora.items()
    }
    if real:
        headings = ["Real takes", "Stopped for their words", "Word reasons"]
        print_table(headings, _count_stopped_real_takes(real, speech if split == "test" else None))
        headings = ["Stopped for their words", "Low intensity", "High intensity", "Difference in points"]
        print_table(headings, _compare_intensities(real))
    headings = ["Reference", "Takes", "Without words", "Boundaries within 100 ms", "Median error in ms"]
    print_table(headings, list(_compare_boundaries(synthetic, real, cache_directory, split)))
    _write_outcomes(projects_directory / "outcomes.jsonl", sum(real.values(), synthetic))


def _format_rate(values: Iterable[object]) -> str:
    hits = [bool(value) for value in values]
    return f"{sum(hits) / len(hits):.1%} ({sum(hits)}/{len(hits)})" if hits else ""


def _format_reasons(outcomes: Iterable[Outcome]) -> str:
    counts = Counter(reason for outcome in outcomes for reason in outcome.word_stop_reasons)
    return ", ".join(f"{reason} {count}" for reason, count in counts.most_common())


def _filter_outcomes(outcomes: Iterable[Outcome], column: str, *values: str) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.recording.row.get(column) in values]


def _group_by_language(outcomes: Sequence[Outcome]) -> list[Sequence[Outcome]]:
    """The first group has all of `outcomes`."""
    return [outcomes, *(_filter_outcomes(outcomes, "language", language) for language in _LANGUAGES)]


def _count_missed_takes(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    single_kinds = (*MISREADING_KINDS, "syllable_repeat", "other_reading", *PIPER_FAULTS)
    for label, kinds in [("All six misreadings", MISREADING_KINDS), *((kind, (kind,)) for kind in single_kinds)]:
        groups = _group_by_language(_filter_outcomes(outcomes, "kind", *kinds))
        yield [
            label,
            *(_format_rate(outcome.is_approved for outcome in group) for group in groups),
            *(_format_rate(not outcome.word_stop_reasons for outcome in group) for group in groups),
        ]


def _count_stopped_synthetic_takes(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    for kind in RIGHT_KINDS:
        selected = _filter_outcomes(outcomes, "kind", kind)
        yield [
            kind,
            *(_format_rate(outcome.word_stop_reasons for outcome in group) for group in _group_by_language(selected)),
            _format_rate(not outcome.is_approved for outcome in selected),
            _format_reasons(selected),
        ]


def _count_stopped_real_takes(real: Mapping[str, list[Outcome]], speech: Path | None) -> Iterator[list[str]]:
    """With `speech`, a corpus of one speaker has a second row, without the takes of the train split."""
    for name, outcomes in real.items():
        groups = {name: outcomes}
        if speech and name in ONE_SPEAKER_CORPORA:
            train_recordings = select_recordings(speech, name, "train")
            groups[f"{name}, odd rows"] = [outcome for outcome in outcomes if outcome.recording not in train_recordings]
        for label, group in groups.items():
            yield [label, _format_rate(outcome.word_stop_reasons for outcome in group), _format_reasons(group)]


def _compare_intensities(real: Mapping[str, list[Outcome]]) -> Iterator[list[str]]:
    for name, outcomes in real.items():
        low, high = (
            [bool(outcome.word_stop_reasons) for outcome in _filter_outcomes(outcomes, "intensity", intensity)]
            for intensity in (LOW_INTENSITY, HIGH_INTENSITY)
        )
        if low and high:
            yield [name, _format_rate(low), _format_rate(high), f"{100 * (np.mean(high) - np.mean(low)):+.1f}"]


def _compare_boundaries(
    synthetic: Sequence[Outcome], real: Mapping[str, list[Outcome]], cache_directory: Path, split: str
) -> Iterator[list[object]]:
    # The references' character offsets apply to the script only if it is the spoken text.
    verbatim = [
        outcome
        for outcome in _filter_outcomes(synthetic, "kind", *RIGHT_KINDS)
        if outcome.recording.text == outcome.recording.row["spoken_text"]
    ]
    if synthetic:
        kokoro_times = json.loads((cache_directory / split / "word_times.json").read_bytes())
        for language in _LANGUAGES:
            outcomes = _filter_outcomes(verbatim, "language", language)
            yield _summarise_boundaries(f"Kokoro's durations, {language}", outcomes, kokoro_times)
    for name, outcomes in {"piper": _filter_outcomes(verbatim, "engine", "piper"), **real}.items():
        if recordings := select_ctc_recordings(name, [outcome.recording for outcome in outcomes]):
            ctc_times = load_ctc_times(recordings, cache_directory / "ctc_times.json")
            times = {recording.path.name: ctc_times[str(recording.path)] for recording in recordings}
            yield _summarise_boundaries(f"wav2vec2, {name}", outcomes, times)


def _summarise_boundaries(label: str, outcomes: Sequence[Outcome], times: Mapping[str, list[WordTime]]) -> list[object]:
    """`times` is keyed by file name, and need not cover `outcomes`."""
    pairs = [(outcome, reference) for outcome in outcomes if (reference := times.get(outcome.recording.path.name))]
    errors = np.round([error for pair in pairs for error in list_boundary_errors(*pair)], 3)
    return [
        label,
        len(pairs),
        sum(not outcome.take.get("words") for outcome, _ in pairs),
        _format_rate(np.abs(errors) <= _TOLERANCE_SECONDS),
        f"{1000 * np.median(errors):+.0f}" if errors.size else "",
    ]


def _write_outcomes(path: Path, outcomes: Sequence[Outcome]) -> None:
    """Write one JSON object a take, for error analysis."""
    records = (
        outcome.recording.row
        | outcome.take
        | {"audio": str(outcome.recording.path), "word_stop_reasons": outcome.word_stop_reasons}
        for outcome in outcomes
    )
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
    print(f"\nEach take's outcome is in {path}.")


if __name__ == "__main__":
    typer.run(main)
