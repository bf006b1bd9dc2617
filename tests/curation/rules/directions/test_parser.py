import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.retakes import directions
from curation.rules.directions import impressions, pairs, templates
from curation.rules.directions.impressions import AXES
from curation.rules.directions.parser import contradicts_change, parse_direction
from curation.rules.directions.semantics import DEFAULT_STEPS, LARGE_STEPS, SMALL_STEPS

requested_changes = st.dictionaries(
    st.sampled_from([*AXES]),
    st.sampled_from([sign * steps for sign in (-1, 1) for steps in (SMALL_STEPS, DEFAULT_STEPS, LARGE_STEPS)]),
    min_size=1,
    max_size=2,
)


def parse_change(direction):
    return parse_direction(direction).requested_change


def simulate_change(requested_change):
    """Return the values on all axes of a take that made exactly `requested_change`."""
    measure_steps = impressions.to_vector(requested_change)[len(AXES) :]
    return {
        axis: sum(a * b for a, b in zip(measure_steps, impressions.to_vector({axis: 1})[len(AXES) :], strict=True))
        for axis in AXES
    }


@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        ("a bit brighter, and slower", {"bright": SMALL_STEPS, "fast": -DEFAULT_STEPS}),
        ("もう少し落ち着いて", {"restless": -SMALL_STEPS}),
        ("MUCH HIGHER", {"high": LARGE_STEPS}),
        ("not so fast", {"fast": -DEFAULT_STEPS}),
        ("not fast enough", {"fast": DEFAULT_STEPS}),
        ("That was a bit flat.", {"emotional": SMALL_STEPS}),
        ("pitch up, tempo down", {"high": DEFAULT_STEPS, "fast": -DEFAULT_STEPS}),
        ("the pitch is way too high", {"high": -LARGE_STEPS}),
        ("ﾃﾝﾎﾟを上げて", {"fast": DEFAULT_STEPS}),
        ("そんなに高くしないで", {"high": -DEFAULT_STEPS}),
        ("ちょっと速いですね", {"fast": -SMALL_STEPS}),
        ("声が高い", {"high": -DEFAULT_STEPS}),
        ("a bit fast", {"fast": -SMALL_STEPS}),
        ("抑揚が強すぎる", {"emotional": -DEFAULT_STEPS}),
        ("速さはそのままで高く", {"fast": 0, "high": DEFAULT_STEPS}),
        ("明るさは控えめに", {"bright": -DEFAULT_STEPS}),
        ("purple monkey dishwasher", {}),
        ("The wifi is slow today", {}),
        ("新幹線はやっぱり速い", {}),
    ],
)
def test_direction_is_parsed(direction, expected):
    assert parse_change(direction) == expected


@given(requested_changes, st.sampled_from(["en", "ja"]), st.integers(0, 10**6))
def test_composed_direction_is_parsed_back(requested_change, language, seed):
    parsed = parse_direction(
        templates.compose_direction(requested_change, directions.load_phrase_banks()[language], random.Random(seed))
    )
    assert (parsed.requested_change, parsed.is_sure) == (requested_change, True)


@given(
    st.lists(
        st.sampled_from(["too ", "not ", "pitch ", "down ", "高", "すぎ", "を", ",", "slow", "\0", "$("])
        | st.text(max_size=3)
    )
)
def test_any_text_gives_a_change_within_bounds(fragments):
    assert all(axis in AXES and abs(steps) <= LARGE_STEPS for axis, steps in parse_change("".join(fragments)).items())


@given(requested_changes.filter(impressions.are_axes_distinct))
def test_requested_change_fits_best_and_is_described_without_contradiction(requested_change):
    change = simulate_change(requested_change)
    fits = [
        impressions.compute_fit({axis: fraction * steps for axis, steps in change.items()}, requested_change)
        for fraction in (1, 0.5, 0, -1)
    ]
    assert fits == pytest.approx([1, 0.5, 0, -1], abs=1e-6)
    assert (interpretations := impressions.list_interpretations(change))
    assert not any(contradicts_change(interpretation, change) for interpretation in interpretations)
    assert contradicts_change({axis: -steps for axis, steps in requested_change.items()}, change)


@pytest.mark.parametrize(
    ("controls", "similarity", "rate", "reason"),
    [
        ({"high": 1}, 0.9, 1.0, None),
        ({"high": 1}, 0.7, 1.0, "voice changed"),
        ({"high": 1}, 0.97, 1.0, "too similar"),
        ({"high": 1}, 0.9, 1.25, "rate out of range"),
        ({"fast": 2}, 0.97, 1.25, None),
        ({"fast": 2}, 0.9, 1.5, "rate out of range"),
        ({"high": 0.1}, 0.9, 1.0, "no clear change"),
    ],
)
def test_pair_filter_gives_the_drop_reason(controls, similarity, rate, reason):
    comparison = pairs.PairComparison(simulate_change(controls), similarity, rate)
    actual = pairs.get_drop_reason(controls, comparison, (0.8, 0.95), (0.85, 1.15), (0.7, 1.4))
    assert (actual and str(actual)) == reason


@given(st.integers(0, 200_000))
def test_no_pair_has_a_held_out_voice(number):
    recipe = pairs.draw_pair_recipe(number, ["af_heart", "af_sky", "jf_alpha", "jm_kumo"], {"en": ["a"], "ja": ["あ"]})
    assert "af_sky" not in recipe.voice and "jm_kumo" not in recipe.voice
    assert recipe.voice.startswith("j") == (recipe.language == "ja")
    assert all(0.5 <= abs(steps) <= 2 for steps in recipe.controls.values())
