"""Reads a direction such as "a bit brighter, but not higher" as steps along the axes of impression.

The stages are `tokens`, `phrases`, `scope` and `semantics`. This module combines their constraints into one requested
change, and reports whatever makes it uncertain.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from curation.messages.message import Message
from curation.rules.directions import lexicon
from curation.rules.directions.descriptions import get_axis_noun
from curation.rules.directions.grammar import Role
from curation.rules.directions.impressions import AUDIBLE_STEPS, AxisValues
from curation.rules.directions.phrases import Phrase, group_phrases
from curation.rules.directions.scope import share_modifiers
from curation.rules.directions.semantics import (
    DEFAULT_STEPS,
    SMALL_STEPS,
    Constraint,
    Mode,
    get_change_magnitude,
    interpret_phrase,
)
from curation.rules.directions.tokens import Token, matches_word_list, tokenize_direction

MAX_DIRECTION_LENGTH = 500  # Characters.

_NEEDS_AN_AXIS = {
    *(Role.NOT, Role.TOO, Role.LESS, Role.MORE, Role.LACK, Role.ENOUGH, Role.CHANGE, Role.RATIO, Role.PERCENT, Role.OR)
}


@dataclass(frozen=True)
class ParsedDirection:
    requested_change: AxisValues  # An axis with 0 steps is held unchanged.
    unknown_words: list[str]
    problems: list[Message]  # Why `requested_change` may be wrong.

    @property
    def is_sure(self) -> bool:
        return bool(self.requested_change) and not self.unknown_words and not self.problems


def parse_direction(direction: str) -> ParsedDirection:
    tokens = tokenize_direction(direction)
    phrases = group_phrases(tokens)
    share_modifiers(phrases)
    constraints, ambiguous_phrases = _collect_constraints(phrases)
    problems = [
        Message("direction.ambiguous", '"{text}" can be read in more than one way.', text=phrase.text)
        for phrase in ambiguous_phrases
    ]
    requested_change: AxisValues = {}
    has_move = any(constraint.mode is Mode.MOVE for constraint in constraints)
    for axis in dict.fromkeys(constraint.axis for constraint in constraints):
        steps = _combine_constraints([constraint for constraint in constraints if constraint.axis == axis], has_move)
        if steps is None:
            problems.append(
                Message(
                    "direction.contradictory", "It asks for opposite things about {noun}.", noun=get_axis_noun(axis)
                )
            )
        else:
            requested_change[axis] = steps
    return ParsedDirection(requested_change, [*dict.fromkeys(_find_unknown_words(tokens))], [*dict.fromkeys(problems)])


def list_unknown_clauses(direction: str) -> list[tuple[str, float]]:
    """The text and the degree, in steps, of each clause that has an unknown word and no word that could reverse it."""
    return [
        (phrase.text, get_change_magnitude(phrase) or DEFAULT_STEPS)
        for phrase in group_phrases(tokenize_direction(direction))
        if phrase.head is None and Role.UNKNOWN in phrase.roles and phrase.roles & _NEEDS_AN_AXIS <= {Role.MORE}
    ]


def contradicts_change(requested_change: AxisValues, change: AxisValues) -> bool:
    """Whether `requested_change` includes anything that the measured `change` lacks."""
    return any(
        change[axis] * (1 if steps > 0 else -1) < AUDIBLE_STEPS / 2 if steps else abs(change[axis]) >= AUDIBLE_STEPS
        for axis, steps in requested_change.items()
    )


def _collect_constraints(phrases: list[Phrase]) -> tuple[list[Constraint], list[Phrase]]:
    """The constraints, each with an axis, and the phrases that are ambiguous."""
    constraints: list[Constraint] = []
    ambiguities: list[tuple[Phrase, Constraint | None]] = []
    for phrase in phrases:
        previous = constraints[-1] if constraints else None
        if phrase.head is None:
            if previous and (steps := _get_trailing_steps(phrase)):
                constraints[-1] = replace(previous, steps=steps)
            elif (
                phrase.roles & _NEEDS_AN_AXIS and Role.UNKNOWN not in phrase.roles and (previous or phrase.text != "no")
            ):
                ambiguities.append((phrase, None))
            continue
        constraint = interpret_phrase(phrase)
        if Role.UNKNOWN in phrase.roles and constraint.is_complaint and Role.TOO not in phrase.roles:
            continue  # "The wifi is slow" is probably not about the voice.
        if not constraint.axis:
            constraint = _resolve_axis(phrase, constraint, previous)
        if constraint.is_ambiguous or not constraint.axis:
            ambiguities.append((phrase, constraint))
        if constraint.axis and (constraint.sign or constraint.mode is not Mode.MOVE):
            constraints.append(constraint)
    # "That was bright" may be praise, but not if "make it darker" follows.
    certain_moves = {
        (constraint.axis, constraint.sign)
        for constraint in constraints
        if constraint.mode is Mode.MOVE and not constraint.is_ambiguous
    }
    return constraints, [
        phrase
        for phrase, constraint in ambiguities
        if not (constraint and constraint.is_complaint and (constraint.axis, constraint.sign) in certain_moves)
    ]


def _get_trailing_steps(phrase: Phrase) -> float | None:
    """The degree that a clause such as "just a bit" or "but not too much" gives to the phrase before it."""
    roles = phrase.roles & _NEEDS_AN_AXIS
    if Role.NOT in roles and roles <= {Role.NOT, Role.TOO} and phrase.roles & {Role.TOO, Role.MUCH}:
        return SMALL_STEPS
    return (
        None if roles or phrase.roles & {Role.PRAISE, Role.UNKNOWN, Role.DESCRIPTION} else get_change_magnitude(phrase)
    )


def _resolve_axis(phrase: Phrase, constraint: Constraint, previous: Constraint | None) -> Constraint:
    """Give an axis to an amount without a noun: that of the complaint before it, or else its default."""
    assert phrase.head, "only a phrase with a head has a constraint"
    names_voice = any(token.text in ("voice", "声") for token in phrase.tokens)
    if previous and previous.is_complaint and not names_voice:
        is_scalar = previous.axis in ("high", "fast", "powerful")  # On other axes, "down" means less of the fault.
        agrees = constraint.sign == previous.sign or (constraint.sign < 0 and not is_scalar)
        is_ambiguous = constraint.is_ambiguous or not agrees or constraint.mode is not Mode.MOVE
        return replace(constraint, axis=previous.axis, sign=previous.sign, is_ambiguous=is_ambiguous)
    axis = next(
        (axis for axis, word_list in lexicon.DEFAULT_AXES.items() if matches_word_list(word_list, phrase.head.text)), ""
    )
    return replace(constraint, axis=axis, sign=-constraint.sign if axis == "fast" else constraint.sign)  # "tighten it"


def _combine_constraints(constraints: list[Constraint], has_move: bool) -> float | None:
    """The steps for one axis, or None if `constraints` contradict each other."""
    moves = [
        constraint
        for constraint in constraints
        if constraint.mode is Mode.MOVE or (constraint.mode is Mode.LIMIT and not has_move)
    ]
    if not moves:
        return 0.0
    sign = moves[0].sign
    if any(
        constraint.sign != sign
        for constraint in constraints
        if constraint.mode is not Mode.LIMIT or constraint in moves
    ):
        return None
    if any(constraint.sign != sign for constraint in constraints):  # "faster, but not too fast"
        return sign * SMALL_STEPS
    return sign * next((constraint.steps for constraint in reversed(moves) if constraint.steps), DEFAULT_STEPS)


def _find_unknown_words(tokens: list[Token]) -> Iterator[str]:
    """Adjacent unknown tokens are reported together."""
    for is_unknown, group in groupby(tokens, lambda token: token.has_role(Role.UNKNOWN)):
        if is_unknown:
            unknown_tokens = [*group]
            yield ("" if unknown_tokens[0].is_japanese else " ").join(token.surface for token in unknown_tokens)
