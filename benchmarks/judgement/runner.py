"""Runs the measurement and the scoring of trials in a process pool."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path
from typing import TypeVar

from benchmarks.judgement.measurement import list_unmeasured_batches, measure_batch
from benchmarks.judgement.planting import FaultyTake
from benchmarks.judgement.scoring import Outcome, Trial, score_trial
from benchmarks.judgement.takes import Speakers, Take

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


@dataclass(frozen=True)
class Runner:
    speakers: Speakers
    cache_directory: Path
    pool: Executor

    @cached_property
    def clean_outcomes(self) -> dict[Take, Outcome]:
        """With a project for each speaker, and a line for each take."""
        trials = [Trial([[take] for take in takes]) for takes in self.speakers.values()]
        return {outcome.take: outcome for outcome in chain.from_iterable(self.score_trials(trials))}

    def map_in_pool(self, function: Callable[[_Input, Path], _Output], inputs: Iterable[_Input]) -> list[_Output]:
        """`function` also receives `cache_directory`."""
        return list(self.pool.map(function, inputs, repeat(self.cache_directory)))

    def score_trials(self, trials: Sequence[Trial]) -> list[list[Outcome]]:
        takes = (take for trial in trials for line in trial.all_lines for take in line)
        self.map_in_pool(measure_batch, list_unmeasured_batches(takes, self.cache_directory))
        return self.map_in_pool(score_trial, trials)

    def score_faulty_takes(self, faulty_takes: Iterable[FaultyTake]) -> list[Outcome]:
        """Score each as the only take of its line, among its speaker's clean takes except its original."""
        trials = [self.build_trial([faulty.take], faulty.original) for faulty in faulty_takes]
        return [outcome for (outcome,) in self.score_trials(trials)]

    def build_trial(self, line: Sequence[Take], excluded_take: Take | None = None) -> Trial:
        """Return a project of `line` and its speaker's other clean takes."""
        excluded_paths = {take.path for take in (*line, excluded_take) if take}
        return Trial([line], [take for take in self.speakers[line[0].speaker] if take.path not in excluded_paths])
