"""Aligns two sequences of words, where a run of words can match a run of another length."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

_Position = tuple[int, int]  # An index in each sequence.
_SKIP_COST, _GAP_OPENING_COST = 2, 1
# The search is quadratic in the number of differences, so its steps are limited. A region that exceeds the limit is
# split at runs of equal keys: long runs, and then any. What remains unsolved is one difference.
_BASE_STEP_LIMIT, _STEP_LIMIT_PER_ELEMENT = 3000, 8
_ANCHOR_RUN_LENGTHS = (3, 1)


class Block(NamedTuple):
    is_match: bool
    first: slice
    second: slice


def align_sequences(
    first_keys: Sequence[str],
    second_keys: Sequence[str],
    find_match_ends: Callable[[int, int], Iterable[_Position]],
) -> list[Block]:
    """Return blocks that cover both sequences in order, leaving the fewest elements unmatched.

    Two equal keys match. Otherwise `find_match_ends` gives the ends of the matches that start at two indices.
    """

    @cache
    def list_match_ends(first_index: int, second_index: int) -> list[_Position]:
        if first_keys[first_index] == second_keys[second_index]:
            return [(first_index + 1, second_index + 1)]
        return sorted(set(find_match_ends(first_index, second_index)))

    def find_matches(start: _Position, end: _Position, run_lengths: Sequence[int]) -> Iterator[tuple[_Position, ...]]:
        if start[0] == end[0] or start[1] == end[1]:
            return
        if (matches := _search_matches(start, end, list_match_ends)) is not None:
            yield from matches
        elif run_lengths:
            keys = first_keys[start[0] : end[0]], second_keys[start[1] : end[1]]
            for anchor in list(_find_anchors(*keys, start, run_lengths[0])):
                yield from find_matches(start, anchor, run_lengths[1:])
                start = anchor[0] + 1, anchor[1] + 1
                yield anchor, start
            yield from find_matches(start, end, run_lengths[1:])

    text_end = len(first_keys), len(second_keys)
    boundaries = [position for match in find_matches((0, 0), text_end, _ANCHOR_RUN_LENGTHS) for position in match]
    return [
        Block(index % 2 == 1, slice(start[0], end[0]), slice(start[1], end[1]))
        for index, (start, end) in enumerate(pairwise([(0, 0), *boundaries, text_end]))
        if start != end
    ]


def _find_anchors(
    first_keys: Sequence[str], second_keys: Sequence[str], offset: _Position, min_run_length: int
) -> Iterator[_Position]:
    for first_index, second_index, length in Indel.opcodes(first_keys, second_keys).as_matching_blocks():
        if length >= min_run_length:
            yield from ((offset[0] + first_index + step, offset[1] + second_index + step) for step in range(length))


def _search_matches(
    start: _Position, end: _Position, list_match_ends: Callable[[int, int], list[_Position]]
) -> list[tuple[_Position, _Position]] | None:
    """Return the start and end of each match on the cheapest path, by Dijkstra's algorithm; None at the step limit."""
    # A state is a position, and whether a skip led to it. Among equal costs, the furthest state is expanded first.
    queue = [(0, 0, (start, False), (start, False))]
    predecessors: dict[tuple[_Position, bool], tuple[_Position, bool]] = {}
    step_limit = _BASE_STEP_LIMIT + _STEP_LIMIT_PER_ELEMENT * (sum(end) - sum(start))
    while True:
        if len(predecessors) > step_limit:
            return None
        cost, _, state, predecessor = heapq.heappop(queue)
        if state in predecessors:
            continue
        predecessors[state] = predecessor
        (first_index, second_index), is_in_gap = state
        if state[0] == end:
            break
        skip_cost = cost + _SKIP_COST + (0 if is_in_gap else _GAP_OPENING_COST)
        steps = [(skip_cost, (first_index + 1, second_index), True), (skip_cost, (first_index, second_index + 1), True)]
        if first_index < end[0] and second_index < end[1]:
            steps += [(cost, match_end, False) for match_end in list_match_ends(first_index, second_index)]
        for step_cost, position, is_skip in steps:
            if position[0] <= end[0] and position[1] <= end[1]:
                heapq.heappush(queue, (step_cost, -sum(position), (position, is_skip), state))
    matches = []
    while state[0] != start:
        if not state[1]:
            matches.append((predecessors[state][0], state[0]))
        state = predecessors[state]
    return matches[::-1]
