"""How labelled directions are parsed. It runs no model.

`phrasings.csv` was written and labelled by a language model that had seen neither the word lists nor the phrase bank.
`constructions.csv` was written and labelled by the model that then wrote the parser, which it tuned on one half.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from curation.rules.directions.impressions import AxisValues
from curation.rules.directions.parser import parse_direction

_RESULTS = ("Right", "Asked", "Reversed", "Otherwise wrong")


@dataclass(frozen=True)
class Phrasing:
    language: str
    direction: str
    signs: dict[str, int]
    degree: str
    kind: str


def load_phrasings() -> list[Phrasing]:
    rows = csv.DictReader(Path(__file__).with_name("phrasings.csv").read_text("utf-8").splitlines())
    return [
        Phrasing(
            row["language"],
            row["direction"],
            dict(zip(row["axis"].split(), map(int, row["sign"].split()), strict=True)),
            row["degree"],
            row["kind"],
        )
        for row in rows
    ]


def classify_reading(requested_change: AxisValues, expected_signs: dict[str, int]) -> str:
    """Return one of `_RESULTS`. `requested_change` is empty for an uncertain direction; sign 0 holds an axis."""
    signs = {axis: int(np.sign(steps)) for axis, steps in requested_change.items()}
    if not requested_change:
        return "Asked"
    if any(signs.get(axis) not in (None, 0, sign) for axis, sign in expected_signs.items()):
        return "Reversed"  # Or moved, where it was to be held.
    return "Right" if expected_signs and expected_signs.items() <= signs.items() else "Otherwise wrong"


def list_labelled_directions() -> Iterator[tuple[str, str, dict[str, int]]]:
    """The group, the text and the expected signs of each direction. One without signs should be asked about."""
    yield from (
        (f"phrasings.csv, {phrasing.kind}", phrasing.direction, phrasing.signs) for phrasing in load_phrasings()
    )
    for row in csv.DictReader(Path(__file__).with_name("constructions.csv").read_text("utf-8").splitlines()):
        signs = {label[:-1]: "-0+".index(label[-1]) - 1 for label in row["expected"].split() if label != "ask"}
        yield f"constructions.csv, {row['split']}{'' if signs else ', none'}", row["direction"], signs


def _count_results() -> list[list[object]]:
    results = defaultdict(list)
    for group, direction, expected_signs in list_labelled_directions():
        parsed = parse_direction(direction)
        results[group].append(classify_reading(parsed.requested_change if parsed.is_sure else {}, expected_signs))
    return [[group, len(outcomes), *map(outcomes.count, _RESULTS)] for group, outcomes in results.items()]


if __name__ == "__main__":
    print_table(["Directions", "Count", *_RESULTS], _count_results())
