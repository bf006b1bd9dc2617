import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.rules.flags.shared import list_shared_faults
from curation.rules.flags.sound import SOUND_LIMITS
from curation.rules.speaker_stats import SpeakerStats
from tests.curation.rules.test_flags import SCRIPT, build_take, build_takes, detect_flags
from tests.support.fake_cli import CLEAN_FEATURES


def build_sound(**values):
    return {"sound": CLEAN_FEATURES["sound"] | {key: (value, 0.25, 0.5) for key, value in values.items()}}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("click", {"click": -2}),
        ("cut_start", {"start": -5}),
        ("hum", {"tone": -25}),
        ("dropout", {"gap": 50}),
        ("dropout", {"dropout": 5}),
        ("music", {"music": 5}),
        ("muffled", {"muffling": 5}),
        ("garbled", {"garble": 5}),
        ("artefact", {"artefact": 7}),
    ],
)
@pytest.mark.parametrize("other_count", [0, 6])
def test_each_fault_has_its_value_and_span_and_explains_an_artefact(name, values, other_count):
    flags = detect_flags(build_take(**build_sound(**{"artefact": 7} | values)), build_takes(other_count))
    assert [(flag.name, flag.value, flag.span) for flag in flags.values()] == [(name, *values.values(), (0.25, 0.5))]


def test_mild_artefact_is_flagged_only_if_the_speakers_takes_are_cleaner():
    sound = build_sound(artefact=2)
    assert list(detect_flags(build_take(**sound), build_takes())) == ["artefact"]
    assert detect_flags(build_take(**sound), build_takes(**sound)) == {}


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("hum", build_sound(tone=-24, artefact=7)),
        ("garbled", build_sound(garble=6)),
        ("artefact", build_sound(artefact=7)),
        ("noisy", {"noisy": 9}),
        ("clipped", {"clipped_share": 0.05}),
    ],
)
def test_fault_of_most_takes_is_one_warning_and_one_report(name, features):
    other_takes = [*build_takes(9, **features), build_take(20)]
    flags = detect_flags(build_take(**features), other_takes)
    assert [(flag.name, flag.shared_names) for flag in flags.values()] == [("shared_fault", (name,))]
    assert detect_flags(build_take(), other_takes) == {}
    (fault,) = list_shared_faults(SpeakerStats.from_takes(other_takes))
    assert (fault.flag_name, fault.fraction) == (name, pytest.approx(0.9, abs=0.1))


def test_take_far_worse_than_a_shared_fault_has_its_own_flag():
    assert list(detect_flags(build_take(**build_sound(tone=-10)), build_takes(**build_sound(tone=-26)))) == ["hum"]


@given(st.sampled_from(sorted(SOUND_LIMITS)), st.lists(st.floats(-10, 30), max_size=12), st.floats(0.1, 30))
def test_clear_fault_is_never_taken_as_normal(key, other_excesses, excess):
    limit = SOUND_LIMITS[key].high
    other_takes = [
        build_take(index, **build_sound(**{key: limit + value})) for index, value in enumerate(other_excesses)
    ]
    assert detect_flags(build_take(**build_sound(**{key: limit + excess})), other_takes)


@pytest.mark.parametrize(
    ("script", "remainder", "is_flagged"),
    [
        (SCRIPT, SCRIPT, True),
        (SCRIPT, "gate is open.", False),
        ("Oh, the gate is open.", SCRIPT, False),
        (SCRIPT, "", False),
    ],
)
def test_first_sound_is_a_leak_if_the_script_is_complete_without_it(script, remainder, is_flagged):
    flags = detect_flags(build_take(first_sound=(0, 0.3), heard_after_first_sound=remainder), script=script)
    assert [(flag.name, flag.span) for flag in flags.values()] == [("extra_sound", (0, 0.3))] * is_flagged
