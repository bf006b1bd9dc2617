import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.audio import MODEL_SAMPLE_RATE
from models.recogniser.windows import MAX_TOKEN_LIMIT, ScriptSize, split_into_windows


def create_clip(seconds):
    return np.ones(int(seconds * MODEL_SAMPLE_RATE), np.float32)


@settings(deadline=None)
@given(st.floats(0, 30), st.integers(0, 5_000))
def test_english_script_of_any_length_gets_the_default_limit(seconds, token_count):
    (window,) = split_into_windows(clip := create_clip(seconds), ScriptSize(token_count, 4 * token_count))
    assert window.token_limit == min(224, 24 + int(20 * len(clip) / MODEL_SAMPLE_RATE))


@settings(deadline=None)
@given(st.floats(0.5, 120), st.floats(1, 18), st.floats(0.2, 3))
def test_windows_cover_the_clip_and_have_room_for_their_tokens(seconds, characters_per_second, tokens_per_character):
    clip, character_count = create_clip(seconds), int(seconds * characters_per_second)
    token_count = int(character_count * tokens_per_character)
    windows = split_into_windows(clip, ScriptSize(token_count, character_count))
    assert sum(len(window.samples) for window in windows) == len(clip)
    for window in windows:
        required_tokens = token_count * min(len(window.samples), 30 * MODEL_SAMPLE_RATE) / len(clip)
        assert required_tokens < window.token_limit <= MAX_TOKEN_LIMIT


def test_clip_is_split_inside_a_pause():
    clip = create_clip(12)
    clip[5 * MODEL_SAMPLE_RATE : int(5.3 * MODEL_SAMPLE_RATE)] = 0
    first_window, _ = split_into_windows(clip, ScriptSize(400, 200))
    assert len(first_window.samples) / MODEL_SAMPLE_RATE == pytest.approx(5.15, abs=0.06)
