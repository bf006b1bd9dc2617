"""Schemas of the JSON columns of `pairs`. A changed key needs a migration."""

from typing import TypedDict


class PairRecipeRecord(TypedDict):
    """`pairs.recipe`."""

    language: str
    voice: str
    text: str
    emotion: str
    controls: dict[str, float]  # Steps by axis.


class PairComparisonRecord(TypedDict):
    """`pairs.measured`, and the same keys in the triplets' `metadata.jsonl`."""

    change: dict[str, float]  # Steps by axis.
    similarity: float
    rate: float


class DirectionRecord(TypedDict):
    """An element of `pairs.directions`."""

    text: str
    language: str
    origin: str
