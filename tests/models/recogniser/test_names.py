import pytest
import whisper

from curation.project.settings import Settings
from models.recogniser.names import expand_whisper_name, get_whisper_source

COMMIT = "0123456789" * 4


def get_measured_with(name):
    return Settings(language="en", whisper=name).measured_with


@pytest.mark.parametrize(
    ("name", "expected_source"),
    [
        ("small", "openai/whisper-small"),
        ("large", "openai/whisper-large-v3"),
        ("turbo", "openai/whisper-large-v3-turbo"),
        ("large-v1", "openai/whisper-large"),
        ("openai/whisper-large", "openai/whisper-large"),
        ("./large", "./large"),
    ],
)
def test_name_maps_to_its_source_and_keeps_a_revision(name, expected_source):
    assert get_whisper_source(name) == get_whisper_source(f"{name}@{COMMIT}") == expected_source
    assert expand_whisper_name(f"{name}@{COMMIT}") == f"{expected_source}@{COMMIT}"


def test_two_sizes_share_a_source_and_measurements_exactly_if_openai_whisper_has_one_checkpoint_for_them():
    for name, url in whisper._MODELS.items():
        for other_name, other_url in whisper._MODELS.items():
            assert (get_whisper_source(name) == get_whisper_source(other_name)) == (url == other_url)
            assert (get_measured_with(name) == get_measured_with(other_name)) == (url == other_url)


def test_measurements_that_version_0_1_0_made_with_large_belong_to_large_v1():
    assert get_measured_with("large-v1") == "large en ge2e v3" != get_measured_with("large")
