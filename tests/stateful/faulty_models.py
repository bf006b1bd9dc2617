"""Fake models that vary with the seed and the settings, and a machine that fails on demand."""

import random
from collections import Counter

import numpy as np

from db.ledger import LedgerError
from models.audio import MODEL_SAMPLE_RATE, Audio, decode_audio
from models.engines import Speech
from models.errors import EngineFailedError
from tests.stateful.reference_model import get_words
from tests.support.project_builder import FakeClip, FakeModels, build_sound

OTHER_WORDS = "Nobody came to the market."
ENCODER_SWINGS = {"base": 0.2, "./other": 0.3}  # Shows which encoder made a measurement.
SHARED_FINDINGS = {"hum": {"tone": -20}, "music": {"music": 5}}  # By flag name.
_MIN_MILLISECONDS = 200
_RECOGNITION_ERROR = "zz"  # A suffix that is in a transcript, and not in the audio.
FAULTS = {
    "engine": lambda: EngineFailedError("engine.test", "The server answered HTTP 500."),
    "model": MemoryError,
    "ledger": lambda: LedgerError(
        "ledger.driver_error", "{location}: {reason}.", location="ledger.sqlite", reason="disk I/O error"
    ),
}


class FaultyModels(FakeModels):
    def __init__(self):
        super().__init__()
        self.sound_list, self.remaining_faults, self.encoder = [], Counter(), "base"
        self.shared_findings = {}  # In every measurement that is made or completed from now on.

    def raise_if_failing(self, component):
        if self.remaining_faults[component] > 0:
            self.remaining_faults[component] -= 1
            raise FAULTS[component]()

    def create_audio(self, text, seed):
        """Of nine takes, one says other words, one is noisy, one misreads its last word, and one is misheard."""
        generator = random.Random(seed)
        kind = generator.randrange(9)
        features = {"noisy": 9 if kind == 1 else generator.uniform(-6, -4)}
        transcripts = {0: OTHER_WORDS, 2: f"{text[:-2]}.", 3: f"{text[:-1]}{_RECOGNITION_ERROR}."}
        self.sound_list.append(FakeClip(transcripts.get(kind, text), generator.uniform(0.3, 0.9), features))
        # Its length is its id, which so survives any container and rate.
        time = (
            np.arange((_MIN_MILLISECONDS + len(self.sound_list) - 1) * MODEL_SAMPLE_RATE // 1_000) / MODEL_SAMPLE_RATE
        )
        return Audio((0.25 * np.sin(2_000 * np.pi * time)).astype(np.float32), MODEL_SAMPLE_RATE)

    def synthesise_speech(self, request):
        self.raise_if_failing("engine")
        self.requests.append(request)
        return Speech(self.create_audio(request.text, request.seed))

    def get_measurement_pipeline(self, settings):
        self.encoder = settings.feature_encoder
        return self

    def find_fake_clip(self, clip):
        return self.sound_list[get_sound_id(clip) % len(self.sound_list)]

    def is_misheard(self, fake_clip, comparison):
        return get_words(get_spoken_text(comparison.rival)) == get_words(comparison.expected)

    def recognise_clips(self, clips, scripts, list_comparisons):
        self.raise_if_failing("model")
        return super().recognise_clips(clips, scripts, list_comparisons)

    def measure_clips(self, clips, scripts, list_comparisons):
        self.raise_if_failing("model")
        return super().measure_clips(clips, scripts, list_comparisons)

    def extract_features(self, clips):
        self.raise_if_failing("model")
        return super().extract_features(clips)

    def build_results(self, clips, fake_clips, list_comparisons):
        results = super().build_results(clips, fake_clips, list_comparisons)
        for result in results:
            result.features.update(swing=ENCODER_SWINGS[self.encoder], sound=build_sound(**self.shared_findings))
        return results


def get_spoken_text(transcript):
    return transcript.replace(_RECOGNITION_ERROR, "")


def get_sound_id(audio):
    return round(audio.seconds * 1_000) - _MIN_MILLISECONDS


def read_sound_id(path):
    return get_sound_id(decode_audio(path.read_bytes())[0])
