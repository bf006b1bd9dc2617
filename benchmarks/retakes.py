"""Directed retakes on voices, sentences and phrasings that the refiner was not trained on, judged by Praat."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from benchmarks import praat
from benchmarks.common import create_project, print_table
from benchmarks.directions import Phrasing, load_phrasings
from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.review import speakers
from curation.review.take_list import list_takes
from curation.rules.directions import comparison
from curation.rules.directions.impressions import AxisValues
from curation.rules.directions.pairs import HELD_OUT_VOICES
from curation.rules.directions.parser import parse_direction
from curation.scoring import stats_store
from curation.worker.job_queue import JobQueue
from curation.worker.loop import Worker
from db import takes
from db.tables import Take
from models import audio

SENTENCES = {
    "en": [
        "The ferry leaves at noon.",
        "She painted the fence green.",
        "Can you hear the music?",
        "My brother sold his boat.",
    ],
    "ja": ["フェリーは昼に出ます。", "彼女は壁を緑に塗った。", "音楽が聞こえますか？", "兄は船を売りました。"],
}
AUDIBLE = {"high": 1.0, "fast": np.log(1.08), "emotional": np.log(1.15)}
_SAMPLES = 4


@dataclass(frozen=True)
class Trial:
    phrasing: Phrasing
    parent: int
    axis: str
    changes: list[float]  # In the requested direction, for each retake, best first.
    undirected_change: float  # Of the best of as many undirected seeds.
    keeps_voice: list[bool]


def list_assigned_phrasings(language: str) -> Iterator[tuple[int, Phrasing]]:
    """Each parent gets every sign and degree of each axis, so that degrees can be compared on one take."""
    groups = defaultdict(list)
    for phrasing in load_phrasings():
        if phrasing.language == language and len(phrasing.signs) == 1 and phrasing.signs.keys() <= AUDIBLE.keys():
            groups[*phrasing.signs.items(), phrasing.degree].append(phrasing)
    for group in groups.values():
        yield from ((number % len(SENTENCES[language]), phrasing) for number, phrasing in enumerate(group))


def select_voice(language: str, number: int) -> str:
    return HELD_OUT_VOICES[language][number % len(HELD_OUT_VOICES[language])]


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        trials = {language: [*_run_trials(Path(directory, language), language)] for language in SENTENCES}
    columns = [_summarise_trials(group) for group in (*trials.values(), [*chain.from_iterable(trials.values())])]
    print_table(
        ["", "English", "Japanese", "Both"], ([name, *(column[name] for column in columns)] for name in columns[0])
    )


def _run_trials(directory: Path, language: str) -> Iterator[Trial]:
    rows = [{"text": text, "speaker": str(number)} for number, text in enumerate(SENTENCES[language])]
    with Project(create_project(directory, language, rows, engine="kokoro")) as project, Worker(project) as worker:
        for number in range(len(rows)):
            speakers.configure_speaker(
                project, DecisionContext("benchmark"), str(number), voice=select_voice(language, number)
            )
        worker.schedule_takes(1 + _SAMPLES)
        worker.drain_queue()
        undirected_ids = [
            [take["id"] for take in list_takes(project) if take["line"] == index + 1] for index in range(len(rows))
        ]
        for number, phrasing in list_assigned_phrasings(language):
            (parent, *seeds), ((axis, sign),) = undirected_ids[number], phrasing.signs.items()
            is_sure = parse_direction(phrasing.direction).is_sure
            worker.process_takes(
                retake_ids := JobQueue(project).request_retakes(parent, phrasing.direction, _SAMPLES)
                if is_sure
                else [],
                print,
            )
            outcomes = _compare_takes(project, parent, retake_ids, None, axis, sign)
            undirected_change = _compare_takes(project, parent, seeds, {axis: 1.3 * sign}, axis, sign)[0][0]
            yield Trial(
                phrasing,
                number,
                axis,
                [change for change, _ in outcomes],
                undirected_change,
                [keeps_voice for _, keeps_voice in outcomes],
            )


def _compare_takes(
    project: Project, parent_id: int, take_ids: Sequence[int], requested_change: AxisValues | None, axis: str, sign: int
) -> list[tuple[float, bool]]:
    """Return, in the product's order, each take's change by Praat and whether it passed and kept the voice."""
    results = []
    with project.ledger.read() as session:
        parent, retakes = session.get_one(Take, parent_id), takes.list_takes_by_ids(session, take_ids)
        measurements = takes.get_measurements(
            session, (str(take.digest) for take in (parent, *retakes)), project.settings.measured_with
        )
        for take in retakes:
            assert take.verdict and take.clip and parent.clip
            features = (
                stats_store.decode_features(measurements[str(compared_take.digest)]) for compared_take in (parent, take)
            )
            passes, flags = take.verdict.gate == "pass", take.verdict.flag_names
            outcome = comparison.compare_retake(
                next(features), next(features), requested_change or take.requested_change or {}, passes, flags
            )
            before, after = (
                praat.measure_prosody(audio.load_audio(project.get_clip_path(clip)))[axis]
                for clip in (parent.clip, take.clip)
            )
            keeps_voice = passes and not outcome.has_other_voice and not {"other_voice", "voice_drift"} & set(flags)
            results.append((outcome.sort_key, sign * (after - before), keeps_voice))
    return [(change, keeps_voice) for _, change, keeps_voice in sorted(results)]


def _summarise_trials(trials: Sequence[Trial]) -> dict[str, str]:
    """A direction that is asked about counts as a miss."""

    def format_fraction(outcomes: Sequence[bool]) -> str:
        return f"{fmean(outcomes):.0%} of {len(outcomes)}"

    def list_sample_results(selected_trials: Sequence[Trial]) -> list[bool]:
        return [change > 0 for trial in selected_trials for change in trial.changes or [0] * _SAMPLES]

    def format_best_result(selected_trials: Sequence[Trial]) -> str:
        return format_fraction(
            [bool(trial.changes) and trial.changes[0] >= AUDIBLE[trial.axis] for trial in selected_trials]
        )

    pitch_and_pace_trials = [trial for trial in trials if trial.axis != "emotional"]
    degree_results = [
        bool(large_trial.changes and small_trial.changes) and fmean(large_trial.changes) > fmean(small_trial.changes)
        for large_trial in pitch_and_pace_trials
        for small_trial in pitch_and_pace_trials
        if (large_trial.phrasing.degree, small_trial.phrasing.degree) == ("much", "little")
        and (large_trial.parent, large_trial.phrasing.language, large_trial.phrasing.signs)
        == (small_trial.parent, small_trial.phrasing.language, small_trial.phrasing.signs)
    ]
    semitones = [change for trial in trials if trial.axis == "high" for change in trial.changes]
    return {
        "The best of 4 moves pitch or pace by an audible step": format_best_result(pitch_and_pace_trials),
        "The same, of directions that were understood": format_best_result(
            [trial for trial in pitch_and_pace_trials if trial.changes]
        ),
        "The same for the best of 4 undirected seeds": format_fraction(
            [trial.undirected_change >= AUDIBLE[trial.axis] for trial in pitch_and_pace_trials]
        ),
        "The best of 4 moves the range by 15%": format_best_result(
            [trial for trial in trials if trial.axis == "emotional"]
        ),
        "A single sample moves the right way": format_fraction(list_sample_results(trials)),
        '"Much" moves further than "a little"': format_fraction(degree_results),
        '"Less", "not so" and "too" reverse it': format_fraction(
            list_sample_results([trial for trial in trials if trial.phrasing.kind == "reversed"])
        ),
        "Mean change in ln F0 for pitch directions": f"{fmean(semitones) * np.log(2) / 12:.3f}",
        "Retakes that pass the gate and keep the voice": format_fraction(
            [keeps_voice for trial in trials for keeps_voice in trial.keeps_voice]
        ),
    }


if __name__ == "__main__":
    typer.run(main)
