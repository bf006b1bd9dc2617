"""Replays the decision log, to find the decisions that are in force."""

from collections.abc import Sequence
from typing import Protocol, TypeVar


class DecisionEntry(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def take_id(self) -> int | None: ...
    @property
    def action(self) -> str: ...
    @property
    def undone_decision_id(self) -> int | None: ...


EntryT = TypeVar("EntryT", bound=DecisionEntry)


def replay_decisions(history: Sequence[EntryT]) -> dict[int, EntryT]:
    """Return the decision in force by take id. `history` covers takes that compete for one approval, oldest first."""
    undone_ids = {entry.undone_decision_id for entry in history if entry.action == "undo"}
    decisions: dict[int, EntryT] = {}
    for entry in history:
        if entry.action not in ("approve", "reject") or entry.take_id is None or entry.id in undone_ids:
            continue
        if entry.action == "approve":
            decisions = {take_id: decision for take_id, decision in decisions.items() if decision.action != "approve"}
        decisions[entry.take_id] = entry
    return decisions
