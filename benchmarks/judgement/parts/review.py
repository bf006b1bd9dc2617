"""The rows of the simulations of a review, which need no audio."""

from benchmarks import preference, spot_check
from benchmarks.judgement.report import Report, SummaryRow
from benchmarks.judgement.runner import Runner


def evaluate_preference(runner: Runner) -> Report:
    return Report([SummaryRow(*row, "halved") for row in preference.list_summary_rows()])


def evaluate_spot_check(runner: Runner) -> Report:
    return Report([SummaryRow(*row, "at least 95%") for row in spot_check.measure_coverage()])
