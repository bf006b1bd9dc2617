"""Patterns of the sound sequences that a word can stand for, and the search for a sequence that two texts share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

_MAX_MATCH_LENGTH = 40  # In patterns, on either side.
_START_NODE, _END_NODE = 0, -1


@dataclass(frozen=True)
class Choice:
    """Alternative patterns. Only one side of a match may use `rare_options`, since two rare ones agree by chance."""

    options: tuple["Pattern", ...]
    rare_options: tuple["Pattern", ...] = ()


# A string is a literal, and a tuple is a concatenation.
Pattern: TypeAlias = str | Choice | tuple["Pattern", ...]


class _Edge(NamedTuple):
    sounds: str
    target_node: int
    is_rare: bool


class _Cursor(NamedTuple):
    pattern_index: int
    node: int = _START_NODE
    unmatched_sounds: str = ""
    used_rare_option: bool = False


def build_choice(options: Iterable[Pattern], rare_options: Iterable[Pattern] = ()) -> Pattern:
    unique_options = tuple(dict.fromkeys(options))
    unique_rare_options = tuple(option for option in dict.fromkeys(rare_options) if option not in unique_options)
    if len(unique_options) == 1 and not unique_rare_options:
        return unique_options[0]
    return Choice(unique_options, unique_rare_options)


def remove_rare_options(pattern: Pattern) -> Pattern:
    if isinstance(pattern, Choice):
        return build_choice(map(remove_rare_options, pattern.options))
    return pattern if isinstance(pattern, str) else tuple(map(remove_rare_options, pattern))


def can_sound_alike(first: Pattern, second: Pattern) -> bool:
    return any(PatternMatcher([first], [second]).find_match_ends(0, 0))


class PatternMatcher:
    """Finds the runs of patterns in two sequences that can produce the same sounds."""

    def __init__(self, first: Sequence[Pattern], second: Sequence[Pattern]) -> None:
        self._patterns = first, second
        self._graphs: tuple[dict[int, list[list[_Edge]]], ...] = ({}, {})

    def find_match_ends(self, first_index: int, second_index: int) -> Iterator[tuple[int, int]]:
        """Yield the end indices of each minimal match that starts at the given indices."""
        limits = [
            min(len(patterns), index + _MAX_MATCH_LENGTH)
            for patterns, index in zip(self._patterns, (first_index, second_index), strict=True)
        ]
        stack = [(_Cursor(first_index), _Cursor(second_index))]
        visited = set()
        while stack:
            first, second = cursors = stack.pop()
            if first.unmatched_sounds or second.unmatched_sounds:
                side = 1 if first.unmatched_sounds else 0
            elif first.node != _START_NODE or first.pattern_index == first_index:
                side = 0
            elif second.node != _START_NODE or second.pattern_index == second_index:
                side = 1
            else:
                yield first.pattern_index, second.pattern_index
                continue
            if cursors[side].pattern_index < limits[side]:
                for moved, other in self._advance_cursor(side, cursors[side], cursors[1 - side]):
                    if (state := (other, moved) if side else (moved, other)) not in visited:
                        visited.add(state)
                        stack.append(state)

    def _advance_cursor(self, side: int, cursor: _Cursor, other: _Cursor) -> Iterator[tuple[_Cursor, _Cursor]]:
        """Follow each edge from `cursor` that agrees with the sounds that `other` has already produced."""
        graphs, index, expected = self._graphs[side], cursor.pattern_index, other.unmatched_sounds
        if index not in graphs:
            graphs[index] = _compile_pattern(self._patterns[side][index])
        for sounds, node, is_rare in graphs[index][cursor.node]:
            if (sounds.startswith(expected) or expected.startswith(sounds)) and not (
                is_rare and other.used_rare_option
            ):
                position = (index + 1, _START_NODE) if node == _END_NODE else (index, node)
                yield (
                    _Cursor(*position, sounds[len(expected) :], is_rare or cursor.used_rare_option),
                    _Cursor(other.pattern_index, other.node, expected[len(sounds) :], other.used_rare_option),
                )


@lru_cache(maxsize=8192)
def _compile_pattern(pattern: Pattern) -> list[list[_Edge]]:
    """Return the outgoing edges of each node of an acyclic automaton for `pattern`."""
    graph: list[list[_Edge]] = [[]]

    def add_edges(part: Pattern, source_node: int, target_node: int, is_rare: bool) -> None:
        if isinstance(part, Choice):
            for index, option in enumerate(part.options + part.rare_options):
                add_edges(option, source_node, target_node, is_rare or index >= len(part.options))
        elif isinstance(part, str) or not part:
            graph[source_node].append(_Edge(part if isinstance(part, str) else "", target_node, is_rare))
        else:
            for element in part[:-1]:
                graph.append([])
                next_node = len(graph) - 1
                add_edges(element, source_node, next_node, is_rare)
                source_node = next_node
            add_edges(part[-1], source_node, target_node, is_rare)

    add_edges(pattern, _START_NODE, _END_NODE, False)
    return graph
