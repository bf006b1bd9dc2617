"""Selects the pseudo pairs to generate, and filters the generated ones."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from curation.messages.message import Message
from curation.rules.directions import impressions
from curation.rules.directions.impressions import AXES, AxisValues
from curation.rules.features import AcousticFeatures

Band = tuple[float, float]

VARIANT_COUNT = 6  # Consecutive pairs that share their first reading, which is generated once.
# The benchmark needs voices that the refiner was not trained on.
HELD_OUT_VOICES = {"en": ("af_sky", "am_puck", "bf_emma", "bm_george"), "ja": ("jf_nezumi", "jm_kumo")}
_AXIS_SAMPLING_WEIGHTS = {"high": 4, "fast": 4, "emotional": 2, "bright": 1.5, "restless": 1.5}
_MIN_CONTROL_STEPS, _MAX_CONTROL_STEPS = 0.5, 2.0
_MIN_PACE_CHANGE = 0.07  # ln of the rate ratio.


@dataclass(frozen=True)
class PairRecipe:
    language: str
    voice: str
    text: str
    emotion: str  # Of the first reading, since a directed take is seldom neutral.
    controls: AxisValues


@dataclass(frozen=True)
class PairComparison:
    change: AxisValues
    voice_similarity: float
    rate_ratio: float  # Above 1 if the second reading is faster.


def draw_pair_recipe(number: int, voices: Sequence[str], sentences: Mapping[str, Sequence[str]]) -> PairRecipe:
    """The result depends only on the arguments, so that a run can resume."""
    group_random, pair_random = random.Random(f"scene {number // VARIANT_COUNT}"), random.Random(f"pair {number}")
    language = sorted(sentences)[number // VARIANT_COUNT % len(sentences)]
    training_voices = [name for name in voices if not any(name in names for names in HELD_OUT_VOICES.values())]
    native_voices = [name for name in training_voices if name.startswith("j") == (language == "ja")]
    voice = f"{group_random.choice(native_voices)}:{group_random.randint(5, 10)}"
    voice += f"+{group_random.choice(training_voices)}:{group_random.randint(1, 5)}"
    controls: AxisValues = {}
    weights = [_AXIS_SAMPLING_WEIGHTS.get(axis, 1) for axis in AXES]
    for axis in pair_random.choices([*AXES], weights, k=pair_random.choice((1, 1, 2))):
        steps = pair_random.choice((-1, 1)) * pair_random.uniform(_MIN_CONTROL_STEPS, _MAX_CONTROL_STEPS)
        if impressions.are_axes_distinct(extended_controls := controls | {axis: round(steps, 2)}):
            controls = extended_controls
    emotion = group_random.choice(["neutral"] * 5 + ["joy", "sadness", "anger", "fear", "tenderness"])
    return PairRecipe(language, voice, group_random.choice(sentences[language]), emotion, controls)


def get_drop_reason(
    controls: AxisValues, comparison: PairComparison, similarity_band: Band, rate_band: Band, pace_rate_band: Band
) -> Message | None:
    """`pace_rate_band` replaces `rate_band` if `controls` change the pace."""
    changes_pace = abs(impressions.convert_to_units(controls)["pace"]) > _MIN_PACE_CHANGE
    min_rate, max_rate = pace_rate_band if changes_pace else rate_band
    if comparison.voice_similarity < similarity_band[0]:
        return Message("retake.pair_voice_changed", "voice changed")
    # A speaker embedding is insensitive to pace, so it cannot show that a change of pace is too small.
    if comparison.voice_similarity > similarity_band[1] and not changes_pace:
        return Message("retake.pair_too_similar", "too similar")
    if not min_rate <= comparison.rate_ratio <= max_rate:
        return Message("retake.pair_rate_out_of_range", "rate out of range")
    if not impressions.list_interpretations(comparison.change):
        return Message("retake.pair_no_clear_change", "no clear change")
    return None


def compare_pair(before: AcousticFeatures, after: AcousticFeatures) -> PairComparison:
    return PairComparison(
        change=impressions.compute_change(before, after),
        voice_similarity=round(before.compute_voice_similarity(after), 4),
        rate_ratio=round(before.speech_seconds / after.speech_seconds, 4),
    )
