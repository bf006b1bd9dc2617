"""How often simulated faults are approved unheard, picked, and early in the queue."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from more_itertools import map_reduce

from benchmarks.judgement import planting
from benchmarks.judgement.planting import FaultKind, FaultyTake
from benchmarks.judgement.report import (
    Report,
    SummaryRow,
    Table,
    format_approval_rate,
    format_rate,
    format_stop_reasons,
)
from benchmarks.judgement.runner import Runner
from benchmarks.judgement.scoring import Outcome, Trial
from benchmarks.judgement.speakers import list_takes
from benchmarks.judgement.synthesis import generate_spoken_repeats
from benchmarks.judgement.takes import Source

_SHARED_FAULT_SOURCES = (Source.KOKORO_ENGLISH, Source.CREMAD, Source.KOKORO_JAPANESE)
_SHARED_FAULT_TAKE_COUNT = 10
_EXPRESSION_MARGIN = 0.02


class _Result(NamedTuple):
    kind_name: str
    expected_flags: Sequence[str]
    faulty: FaultyTake
    outcome: Outcome

    @property
    def has_expected_flag(self) -> bool:
        return any(name in self.outcome.flag_spans for name in self.expected_flags)

    @property
    def has_overlapping_span(self) -> bool:
        """A fault without a span overlaps any span."""
        start, end = self.faulty.span or (0, float("inf"))
        spans = (self.outcome.flag_spans.get(name) for name in self.expected_flags)
        return any(span and span[0] <= end and start <= span[1] for span in spans)


def evaluate_sound_faults(runner: Runner) -> Report:
    results = _score_kinds(runner, planting.SOUND_KINDS)
    repeats = [FaultyTake(take) for take in generate_spoken_repeats(runner.speakers, runner.cache_directory)]
    for faulty, outcome in zip(repeats, runner.score_faulty_takes(repeats), strict=True):
        results.append(_Result("Repeat, spoken by the engine", planting.REPEAT_FLAGS, faulty, outcome))
    for kind, source in zip(planting.STEADY_SOUND_KINDS, _SHARED_FAULT_SOURCES, strict=True):
        originals = runner.speakers[list_takes(runner.speakers, source)[0].speaker][:_SHARED_FAULT_TAKE_COUNT]
        takes = planting.plant_shared_fault(kind, originals, runner.speakers, runner.cache_directory)
        (outcomes,) = runner.score_trials([Trial([[faulty.take] for faulty in takes])])
        for faulty, outcome in zip(takes, outcomes, strict=True):
            results.append(_Result(f"{kind.name} under every take", ("hum", "shared_fault"), faulty, outcome))
    return _build_report(runner, "faults that TTS users report", "at most 5%", results)


def evaluate_unseen_faults(runner: Runner) -> Report:
    results = _score_kinds(runner, planting.UNSEEN_KINDS)
    return _build_report(runner, "kinds of fault left out of training", "at most 20%", results)


def evaluate_damage(runner: Runner) -> Report:
    results = _score_kinds(runner, [*planting.DAMAGE_KINDS, planting.VOICE_SPLICE_KIND])
    return _build_report(runner, "noise, room, roughness and other damage", "", results)


def _score_kinds(runner: Runner, kinds: Sequence[FaultKind]) -> list[_Result]:
    inputs = [
        (kind, faulty)
        for kind in kinds
        for faulty in planting.plant_faults(kind, runner.speakers, runner.cache_directory)
    ]
    outcomes = runner.score_faulty_takes(faulty for _, faulty in inputs)
    return [
        _Result(kind.name, kind.expected_flags, faulty, outcome)
        for (kind, faulty), outcome in zip(inputs, outcomes, strict=True)
    ]


def _build_report(runner: Runner, label: str, target: str, results: Sequence[_Result]) -> Report:
    groups = {
        **map_reduce(results, lambda result: result.kind_name),
        "**All**": results,
        **map_reduce(results, lambda result: f"All of {result.outcome.take.source}"),
    }
    rows = [
        [
            name,
            format_approval_rate(result.outcome for result in group),
            format_approval_rate(
                result.outcome
                for result in group
                if result.faulty.original and runner.clean_outcomes[result.faulty.original].is_approved
            ),
            sum(result.has_expected_flag for result in group),
            sum(result.has_overlapping_span for result in group),
            "" if "All" in name else format_stop_reasons(result.outcome for result in group),
        ]
        for name, group in groups.items()
    ]
    headings = ["Approved unheard", "If its original is", "Expected flag", "On the fault", "Stopped by"]
    approval_rate = format_approval_rate(result.outcome for result in results)
    return Report(
        [SummaryRow(f"Approved unheard: {label}", approval_rate, target)],
        [Table([label[0].upper() + label[1:], *headings], rows), _evaluate_order(runner, results)],
    )


def _evaluate_order(runner: Runner, results: Sequence[_Result]) -> Table:
    """Compares each copy with its original, as two takes of one line."""
    lines = [[original, result.faulty.take] for result in results if (original := result.faulty.original)]
    pairs = runner.score_trials([runner.build_trial(line) for line in lines])
    gains = [(copy.expression or 0) - (original.expression or 0) for original, copy in pairs]
    rows = [
        ["Is the pick, and its original is not", format_rate(copy.rank == 1 for _, copy in pairs)],
        ["Has more expression than its original", format_rate(gain > 0 for gain in gains)],
        [f"The same, by over {_EXPRESSION_MARGIN}", format_rate(gain > _EXPRESSION_MARGIN for gain in gains)],
        [
            f"Has more `1 − cosine`, by over {_EXPRESSION_MARGIN}",
            format_rate((original.cosine or 0) - (copy.cosine or 0) > _EXPRESSION_MARGIN for original, copy in pairs),
        ],
        ["Is in the first fifth of the queue, if a tenth of the lines are faulty", _evaluate_queue(runner, results)],
    ]
    return Table(["Such a faulty copy", "Takes"], rows)


def _evaluate_queue(runner: Runner, results: Sequence[_Result]) -> str:
    clean_outcomes = list(runner.clean_outcomes.values())
    sample = random.Random(0).sample(results, min(len(results), len(clean_outcomes) // 9))
    outcomes = [*clean_outcomes, *(result.outcome for result in sample)]
    threshold = sorted((outcome.line_priority for outcome in outcomes), reverse=True)[len(outcomes) // 5]
    return format_rate(result.outcome.line_priority > threshold for result in sample)
