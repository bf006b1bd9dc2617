import csv
from pathlib import Path

import pytest

from models import audio
from models.measure.acoustic_features import AcousticFeatureExtractor
from models.measure.speaker_embedding import GE2E

SPEECH_DIRECTORY = Path(__file__).parents[1] / "speech"


@pytest.fixture(scope="session")
def speech():
    """Real clips at `MODEL_SAMPLE_RATE`, and their scripts."""
    rows = list(csv.DictReader((SPEECH_DIRECTORY / "takes.csv").read_text("utf-8").splitlines()))
    clips = [audio.load_audio(SPEECH_DIRECTORY / row["audio"]).model_samples for row in rows]
    return clips, [row["text"] for row in rows]


@pytest.fixture(scope="session")
def feature_extractor():
    return AcousticFeatureExtractor("base", GE2E("cpu"), "cpu")
