"""How often simulated reviewers override the pick, with the default ranking and after approving 100 lines.

A reviewer approves the take with the highest utility plus Gaussian noise, whose standard deviation is a fraction of the
utility's within a line. The lines are generated; the choices, the fits and the picks come from the product's rules.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import numpy as np
import typer

from benchmarks.common import print_table
from curation.rules.flags.registry import Severity
from curation.rules.preference.features import Feature, Weights
from curation.rules.preference.fitting import Choice, fit_preference, get_fit_counts
from curation.rules.ranking import Candidate, build_choice, rank_takes

# Returns an array by line, take and feature of `GENERATED_FEATURES`, for a generator and a number of lines.
LineSource = Callable[[np.random.Generator, int], np.ndarray]

_REVIEWED_LINE_COUNT, _TEST_LINE_COUNT, _TAKES_PER_LINE = 100, 300, 4
_NOISE_LEVELS, _SUMMARY_NOISE = (0.25, 0.5, 1.0), 0.5
# Each feature's standard deviation among one speaker's takes of one emotion, and its loading on a common factor, the
# strength of the emotion. Both are of the size that CREMA-D and HTS show.
GENERATED_FEATURES = {
    Feature.EXPRESSION: (0.07, 0.6),
    Feature.COSINE: (0.035, -0.6),
    Feature.PITCH: (2.0, 0.8),
    Feature.PITCH_RANGE: (1.5, 0.1),
    Feature.PACE: (0.12, -0.3),
    Feature.BRIGHTNESS: (2.5, 0.8),
    Feature.LEVEL_VARIATION: (0.035, 0.0),
    Feature.ROUGHNESS: (1.2, 0.1),
}


@dataclass(frozen=True)
class Reviewer:
    label: str
    weights: Mapping[Feature, float] = field(default_factory=dict)  # For one standard deviation of each feature.
    unmeasured_weight: float = 0  # Of a quality that is independent of every feature.
    prefers_middle: bool = False  # The utility falls with the distance from the line's mean.
    pick_bonus: float = 0  # Added to the utility of the take that is shown as the pick.


_MIX = {Feature.EXPRESSION: 1, Feature.PITCH: -1, Feature.PACE: -1}
_REVIEWERS = [
    Reviewer("Slower", {Feature.PACE: -1}),
    Reviewer("A wider pitch range", {Feature.PITCH_RANGE: 1}),
    Reviewer("Less expression", {Feature.EXPRESSION: -1}),
    Reviewer("More expression, lower and slower", _MIX),
    Reviewer("The same, and reluctant to override", _MIX, pick_bonus=0.5),
    Reviewer("Mostly the default, and slower", {Feature.EXPRESSION: 1, Feature.PACE: -0.5}),
    Reviewer("Half slower, half an unmeasured quality", {Feature.PACE: -1}, unmeasured_weight=1),
    Reviewer("Medium expression", {Feature.EXPRESSION: 1}, prefers_middle=True),
    Reviewer("Only an unmeasured quality", unmeasured_weight=1),
    Reviewer("The default, with noise", {Feature.EXPRESSION: 1}),
    Reviewer("Only noise"),
]


class Outcome(NamedTuple):
    """The first three are override rates on new lines."""

    default: float
    learned: float
    floor: float  # With the take of the highest utility as the pick, so that only noise causes an override.
    is_active: float
    was_ever_active: float


def generate_lines(random: np.random.Generator, line_count: int) -> np.ndarray:
    """The values have heavy tails, and their spreads differ between lines."""
    spreads, loadings = np.array(list(GENERATED_FEATURES.values())).T
    factors = random.standard_t(6, (line_count, _TAKES_PER_LINE, 1 + len(spreads))) / np.sqrt(1.5)
    values = factors[..., :1] * loadings + factors[..., 1:] * np.sqrt(1 - loadings**2)
    return values * spreads * random.lognormal(0, 0.25, (line_count, 1, len(spreads)))


def simulate_review(reviewer: Reviewer, noise: float, seed: int, line_source: LineSource = generate_lines) -> Outcome:
    random = np.random.default_rng(seed)
    values = line_source(random, _REVIEWED_LINE_COUNT + _TEST_LINE_COUNT)
    utilities = _compute_utilities(reviewer, values, random)
    noisy_utilities = utilities + random.normal(0, noise, utilities.shape)
    lines = [_build_candidates(line_values) for line_values in values]

    def choose_take(line_index: int, pick_id: int) -> int:
        return int((noisy_utilities[line_index] + reviewer.pick_bonus * np.eye(_TAKES_PER_LINE)[pick_id]).argmax())

    def find_pick(line_index: int, weights: Weights) -> int:
        return rank_takes(lines[line_index], False, weights)[0].take_id

    def compute_override_rate(get_pick_id: Callable[[int], int]) -> float:
        pick_ids = {index: get_pick_id(index) for index in range(_REVIEWED_LINE_COUNT, len(lines))}
        return float(np.mean([choose_take(index, pick_id) != pick_id for index, pick_id in pick_ids.items()]))

    choices: list[Choice] = []
    weights: Weights = {}
    was_ever_active = False
    for index in range(_REVIEWED_LINE_COUNT):
        choice = build_choice(rank_takes(lines[index], False), choose_take(index, find_pick(index, weights)))
        assert choice, "no take is flagged"
        choices.append(choice)
        if get_fit_counts(len(choices))[0] == len(choices):
            weights = fit_preference(choices).active_weights
            was_ever_active |= bool(weights)
    return Outcome(
        default=compute_override_rate(lambda index: find_pick(index, {})),
        learned=compute_override_rate(lambda index: find_pick(index, weights)),
        floor=compute_override_rate(lambda index: int(utilities[index].argmax())),
        is_active=bool(weights),
        was_ever_active=was_ever_active,
    )


def evaluate_reviewers(
    noise: float, project_count: int, line_source: LineSource = generate_lines
) -> Iterator[tuple[str, Outcome]]:
    """Yield each reviewer's label and mean outcome."""
    for reviewer in _REVIEWERS:
        outcomes = [simulate_review(reviewer, noise, seed, line_source) for seed in range(project_count)]
        yield reviewer.label, Outcome(*np.mean(outcomes, 0))


def list_summary_rows() -> list[tuple[str, str]]:
    return [
        (
            f"Overrides after {_REVIEWED_LINE_COUNT} lines, simulated reviewer: {label[0].lower()}{label[1:]}",
            f"{outcome.default:.0%} → {outcome.learned:.0%} (noise alone: {outcome.floor:.0%})",
        )
        for label, outcome in evaluate_reviewers(_SUMMARY_NOISE, project_count=10)
    ]


def _compute_utilities(reviewer: Reviewer, values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return them by line and take, with a standard deviation of 1 within a line."""
    scores = _standardise(values) @ [reviewer.weights.get(feature, 0) for feature in GENERATED_FEATURES]
    scores = -np.abs(scores) if reviewer.prefers_middle else scores
    return _standardise(scores + reviewer.unmeasured_weight * random.standard_normal(scores.shape))


def _standardise(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(1, keepdims=True)) / (np.sqrt(values.var(1, ddof=1).mean(0)) + 1e-12)


def _build_candidates(line_values: np.ndarray) -> list[Candidate]:
    takes = [dict(zip(map(str, GENERATED_FEATURES), row, strict=True)) for row in line_values.tolist()]
    return [
        Candidate(take_id, Severity.NONE, values[Feature.EXPRESSION], values[Feature.COSINE], feature_values=values)
        for take_id, values in enumerate(takes)
    ]


def main(project_count: Annotated[int, typer.Option("--projects", min=1, help="For each row.")] = 20) -> None:
    print_table(
        ["Reviewer", "Noise", "Default", "Learned", "Noise alone", "In use", "Ever in use"],
        (
            [label, noise, *(f"{value:.0%}" for value in outcome)]
            for noise in _NOISE_LEVELS
            for label, outcome in evaluate_reviewers(noise, project_count)
        ),
    )


if __name__ == "__main__":
    typer.run(main)
