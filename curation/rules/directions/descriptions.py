"""Describes values on the axes of impression in words. In English, these are also input to the refiner and an LLM."""

from typing import NamedTuple

from curation.messages.message import Message
from curation.rules.directions.impressions import AxisValues

_MAX_SLIGHT_STEPS, _MIN_LARGE_STEPS = 1, 1.6


class _AxisTerms(NamedTuple):
    decrease: Message
    increase: Message
    noun: Message


_TERMS = {
    "high": _AxisTerms(
        Message("direction.lower", "lower"), Message("direction.higher", "higher"), Message("direction.pitch", "pitch")
    ),
    "feminine": _AxisTerms(
        Message("direction.more_masculine", "more masculine"),
        Message("direction.more_feminine", "more feminine"),
        Message("direction.femininity", "femininity"),
    ),
    "hoarse": _AxisTerms(
        Message("direction.clearer", "clearer"),
        Message("direction.hoarser", "hoarser"),
        Message("direction.hoarseness", "hoarseness"),
    ),
    "restless": _AxisTerms(
        Message("direction.calmer", "calmer"),
        Message("direction.more_restless", "more restless"),
        Message("direction.calmness", "calmness"),
    ),
    "powerful": _AxisTerms(
        Message("direction.weaker", "weaker"),
        Message("direction.more_powerful", "more powerful"),
        Message("direction.power", "power"),
    ),
    "youthful": _AxisTerms(
        Message("direction.older", "older"), Message("direction.younger", "younger"), Message("direction.age", "age")
    ),
    "thick": _AxisTerms(
        Message("direction.thinner", "thinner"),
        Message("direction.thicker", "thicker"),
        Message("direction.thickness", "thickness"),
    ),
    "tense": _AxisTerms(
        Message("direction.more_relaxed", "more relaxed"),
        Message("direction.tenser", "tenser"),
        Message("direction.tension", "tension"),
    ),
    "bright": _AxisTerms(
        Message("direction.darker", "darker"),
        Message("direction.brighter", "brighter"),
        Message("direction.brightness", "brightness"),
    ),
    "warm": _AxisTerms(
        Message("direction.colder", "colder"),
        Message("direction.warmer", "warmer"),
        Message("direction.warmth", "warmth"),
    ),
    "fast": _AxisTerms(
        Message("direction.slower", "slower"), Message("direction.faster", "faster"), Message("direction.pace", "pace")
    ),
    "hesitant": _AxisTerms(
        Message("direction.more_fluent", "more fluent"),
        Message("direction.more_hesitant", "more hesitant"),
        Message("direction.fluency", "fluency"),
    ),
    "emotional": _AxisTerms(
        Message("direction.flatter", "flatter"),
        Message("direction.more_emotional", "more emotional"),
        Message("direction.expression", "expression"),
    ),
}


def get_comparative(axis: str, steps: float) -> Message:
    return _TERMS[axis].increase if steps > 0 else _TERMS[axis].decrease


def get_axis_noun(axis: str) -> Message:
    return _TERMS[axis].noun


def describe_axis_values(values: AxisValues) -> list[Message]:
    return describe_changes(values) + describe_held_axes(values)


def describe_changes(values: AxisValues) -> list[Message]:
    return [_describe_change(axis, steps) for axis, steps in values.items() if steps]


def describe_held_axes(values: AxisValues) -> list[Message]:
    held_axes = (axis for axis, steps in values.items() if not steps)
    return [Message("direction.held_axis", "{noun} unchanged", noun=get_axis_noun(axis)) for axis in held_axes]


def _describe_change(axis: str, steps: float) -> Message:
    comparative = get_comparative(axis, steps)
    if abs(steps) < _MAX_SLIGHT_STEPS:
        return Message("direction.slight_change", "slightly {comparative}", comparative=comparative)
    if abs(steps) > _MIN_LARGE_STEPS:
        return Message("direction.large_change", "much {comparative}", comparative=comparative)
    return comparative
