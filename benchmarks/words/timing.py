"""Times a whole `run` against another checkout."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from benchmarks.common import CHECKOUT, Recording, create_project, run_takeroom
from benchmarks.words.corpora import CORPUS_LANGUAGES
from benchmarks.words.outcomes import to_line_rows


def compare_run_times(
    corpora: Mapping[str, Sequence[Recording]], other_checkout: Path, round_count: int
) -> Iterator[list[object]]:
    """The checkouts take turns to go first, so that a drift in the machine's speed affects both."""
    for corpus, recordings in corpora.items():
        language = CORPUS_LANGUAGES[corpus]
        seconds: dict[Path, list[float]] = {CHECKOUT: [], other_checkout: []}
        for checkout in seconds:  # Fills the caches of bytecode and model files.
            _time_run(checkout, language, recordings[:1])
        for index in range(round_count):
            for checkout in list(seconds)[:: -1 if index % 2 else 1]:
                seconds[checkout].append(_time_run(checkout, language, recordings))
        ratios = [own / other for own, other in zip(seconds[CHECKOUT], seconds[other_checkout], strict=True)]
        medians = (f"{median(seconds[checkout]):.1f}" for checkout in (CHECKOUT, other_checkout))
        yield [corpus, len(recordings), *medians, f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"]


def _time_run(checkout: Path, language: str, recordings: Sequence[Recording]) -> float:
    with tempfile.TemporaryDirectory() as directory:
        project = create_project(Path(directory, "project"), language, to_line_rows(recordings), checkout=checkout)
        start = time.perf_counter()
        run_takeroom("run", project, checkout=checkout)
        return time.perf_counter() - start
