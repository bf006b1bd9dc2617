"""Compares a directed retake with its parent, and orders the retakes of one direction."""

from collections.abc import Collection
from dataclasses import dataclass
from math import exp

from curation.messages.message import Message
from curation.rules.directions import impressions
from curation.rules.directions.descriptions import get_axis_noun, get_comparative
from curation.rules.directions.impressions import AUDIBLE_STEPS, AxisValues
from curation.rules.features import AcousticFeatures
from curation.rules.flags.registry import is_damaged

MIN_VOICE_SIMILARITY = 0.74  # Nine in ten of Kokoro's other voices of the same sex are below it.
_MIN_ACHIEVED_FRACTION = 0.2  # Of the steps requested on an axis.


@dataclass(frozen=True)
class RetakeComparison:
    change: AxisValues
    fit: float | None  # None if the direction could not be measured.
    has_other_voice: bool
    is_unchanged: bool
    missed_axes: AxisValues  # The requested steps that were not achieved.
    unheld_axes: list[str]  # Those that should have stayed, and moved audibly.
    is_usable: bool

    @property
    def sort_key(self) -> tuple[bool, bool, float]:
        """Best first. `fit` never outweighs a failed gate, damage or another voice."""
        return not self.is_usable, self.has_other_voice, -(self.fit or 0)

    def describe_change(self) -> Message:
        change = impressions.convert_to_units(self.change)
        return Message(
            "retake.change",
            "Pitch {pitch:+z.1f} semitones, pace {pace:+z.0%}, range {range:+z.0%}.",
            pitch=change["pitch"],
            pace=exp(change["pace"]) - 1,
            range=exp(change["range"]) - 1,
        )

    def list_warnings(self) -> list[Message]:
        warnings = []
        if self.has_other_voice:
            warnings.append(Message("retake.other_voice", "It does not keep the voice of its parent."))
        if self.is_unchanged:
            return [*warnings, Message("retake.unchanged", "It barely differs from its parent.")]
        for axis, steps in self.missed_axes.items():
            comparative = get_comparative(axis, steps)
            warnings.append(
                Message("retake.missed_axis", "It did not come out {comparative}.", comparative=comparative)
            )
        for noun in map(get_axis_noun, self.unheld_axes):
            warnings.append(Message("retake.unheld_axis", "It did not keep the {noun} of its parent.", noun=noun))
        return warnings


def compare_retake(
    parent: AcousticFeatures,
    retake: AcousticFeatures,
    requested_change: AxisValues,
    passes_gate: bool,
    flag_names: Collection[str],
) -> RetakeComparison:
    change = impressions.compute_change(parent, retake)
    moves = {axis: steps for axis, steps in requested_change.items() if steps}
    only_holds_axes = bool(requested_change) and not moves
    return RetakeComparison(
        change=change,
        fit=round(impressions.compute_fit(change, requested_change), 3) if requested_change else None,
        has_other_voice=parent.compute_voice_similarity(retake) < MIN_VOICE_SIMILARITY,
        is_unchanged=impressions.compute_magnitude(change) < AUDIBLE_STEPS and not only_holds_axes,
        missed_axes={axis: steps for axis, steps in moves.items() if change[axis] / steps < _MIN_ACHIEVED_FRACTION},
        unheld_axes=[axis for axis in requested_change if axis not in moves and abs(change[axis]) >= AUDIBLE_STEPS],
        is_usable=passes_gate and not is_damaged(flag_names),
    )
