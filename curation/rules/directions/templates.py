"""Composes a direction for a change of impression, from a bank of phrases."""

from collections.abc import Iterator
from random import Random
from typing import Literal, TypedDict

from curation.rules.directions.impressions import AxisValues
from curation.rules.directions.semantics import DEFAULT_STEPS, LARGE_STEPS, SMALL_STEPS


class PhraseBank(TypedDict):
    """One language's table in data/directions.toml, which describes each key."""

    sentences: list[str]
    axes: dict[str, list[list[str]]]
    little: list[str]
    plain: list[str]
    much: list[str]
    frames: list[str]
    bare_frames: list[str]
    joins: list[str]


_DEGREE_STEPS: dict[Literal["little", "plain", "much"], float] = {
    "little": SMALL_STEPS,
    "plain": DEFAULT_STEPS,
    "much": LARGE_STEPS,
}


def compose_direction(change: AxisValues, bank: PhraseBank, random: Random) -> str:
    clauses, has_complaint = [], False
    for axis, steps in random.sample(sorted(change.items()), len(change)):
        lower_entries, upper_entries = bank["axes"][axis]
        entries, opposite_entries = (upper_entries, lower_entries) if steps > 0 else (lower_entries, upper_entries)
        degree = min(_DEGREE_STEPS, key=lambda degree: abs(_DEGREE_STEPS[degree] - abs(steps)))
        template = random.choice(bank[degree])
        request, complaint = random.choice(entries).split("/")[1], random.choice(opposite_entries).split("/")[0]
        clauses.append(template.format(ask=request, other=complaint))
        has_complaint |= "{other}" in template
    frame = random.choice(bank["bare_frames"] if has_complaint else bank["frames"])
    return frame.format(random.choice(bank["joins"]).join(clauses))


def list_example_phrases(bank: PhraseBank) -> Iterator[tuple[str, str, int]]:
    """Yield each request in `bank`, with its axis and sign."""
    for axis, entries_by_sign in bank["axes"].items():
        for sign, entries in zip((-1, 1), entries_by_sign, strict=True):
            yield from ((entry.split("/")[1], axis, sign) for entry in entries)
