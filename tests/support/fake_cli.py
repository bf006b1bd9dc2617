"""The `takeroom` command, with fast and deterministic fakes for the engine and the measurement pipeline.

It prints "ready" before the command, so that a kill can be timed against the work. Measuring a text that contains
"SIGKILL" kills the process. Each engine request is logged to the file FAKE_ENGINE_LOG, and takes FAKE_ENGINE_SECONDS.
"""

import gc
import os
import signal
import sys
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from curation import cli
from curation.project import model_cache
from curation.rules.features import SoundFeatures
from curation.worker import leases, processes
from models.audio import MODEL_SAMPLE_RATE, Audio
from models.engines import Request, Speech
from models.measure.contour import HOP_LENGTH, Contour
from models.measure.delivery import DeliveryProjector
from models.measure.predictors import Predictors, normalise_vectors
from models.measure.result import Finding, MeasuredFeatures, MeasuredVectors, MeasurementResult
from models.recogniser.result import Comparison, ComparisonLister, Recognition
from tests.support.fake_recognition import build_word_evidence

FAKE_CLI_COMMAND = [sys.executable, "-m", "tests.support.fake_cli"]
CLEAN_FEATURES: MeasuredFeatures = {
    "loud_db": -20,
    "speech": (0, 1),
    "speaking_seconds": 1,
    "pitch_st": 7,
    "range_st": 5,
    "swing": 0.2,
    "spread_st": 2,
    "waver_st": 0.3,
    "brightness_db": -20,
    "noisy": -5,
    "room": -5,
    "rough": -5,
    "clipped_share": 0,
    "clipped_span": (0, 0),
    "last_sound": None,
    "last_pause": 0.0,
    "end_db": -60,
    "end_seconds": 1,
    "held_seconds": 0.1,
    "held_span": (0.8, 0.9),
    "sound": dict.fromkeys(SoundFeatures._fields, Finding(-60, 0, 1)),
}


def generate_noise(seed_text: str) -> Audio:
    noise = np.random.default_rng(zlib.crc32(seed_text.encode())).uniform(-0.3, 0.3, MODEL_SAMPLE_RATE)
    return Audio(noise.astype(np.float32), MODEL_SAMPLE_RATE)


class _FakeModel:
    max_concurrency = 0

    def synthesise_speech(self, request: Request) -> Speech:
        if log_path := os.environ.get("FAKE_ENGINE_LOG"):
            with Path(log_path).open("a", encoding="utf-8") as file:
                file.write(f"{os.getpid()}\t{request.text}\t{request.seed}\n")
        time.sleep(float(os.environ.get("FAKE_ENGINE_SECONDS", "0.01")))
        return Speech(
            generate_noise(f"{request.text} {request.seed} {request.reference and request.reference.path.name}")
        )

    def measure_clips(
        self, clips: Sequence[Audio], scripts: Sequence[str], list_comparisons: ComparisonLister
    ) -> list[MeasurementResult]:
        if any("SIGKILL" in script for script in scripts):
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        time.sleep(0.005 * len(clips))
        return [
            self._measure_clip(clip, script, list_comparisons(index, script))
            for index, (clip, script) in enumerate(zip(clips, scripts, strict=True))
        ]

    def extract_features(self, clips: Sequence[Audio]) -> list[MeasurementResult]:
        return [self._measure_clip(clip, "An unknown script.", []) for clip in clips]

    def recognise_clips(
        self, clips: Sequence[Audio], scripts: Sequence[str], list_comparisons: ComparisonLister
    ) -> list[Recognition]:
        results = self.measure_clips(clips, scripts, list_comparisons)
        return [Recognition(result.transcript, evidence) for result in results if (evidence := result.word_evidence)]

    def _measure_clip(self, clip: Audio, script: str, comparisons: Sequence[Comparison]) -> MeasurementResult:
        frame_count, delivery_size = len(clip.samples) // HOP_LENGTH, len(Predictors.load_bundled().weights["hidden"])
        vectors: MeasuredVectors = {
            "style": normalise_vectors(1 + clip.samples[:4]),
            "delivery": 5 * clip.samples[:delivery_size],
            "voices": np.eye(2, dtype=np.float32)[:1],
            "identity": np.eye(2, dtype=np.float32)[[0] * 3],
            "emotion": clip.samples[: len(DeliveryProjector.load_bundled().weights["class_weight"])],
        }
        contour = Contour(np.full(frame_count, -20, np.float32), np.full(frame_count, 150, np.float32))
        features: MeasuredFeatures = {**CLEAN_FEATURES, "speaking_seconds": len(script) / 15}
        evidence = build_word_evidence(script, (0, min(1, clip.seconds)), comparisons)
        return MeasurementResult(script, features, vectors, contour, evidence)


def run_fake_cli(arguments: list[str]) -> None:
    leases.LEASE_SECONDS = 1.0
    vars(processes)["build_takeroom_command"] = lambda *arguments: [*FAKE_CLI_COMMAND, *arguments]
    for name in ("get_engine", "get_measurement_pipeline"):
        setattr(model_cache.ModelCache, name, lambda *_: _FakeModel())
    if arguments[0] not in ("serve", "worker"):
        print("ready", flush=True)
    cli.main(arguments)


if __name__ == "__main__":
    gc.set_threshold(100_000)  # The imports allocate many objects, and free almost none.
    run_fake_cli(sys.argv[1:])
