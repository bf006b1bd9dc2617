"""Builds projects for tests, with fake models whose audio and measurements the test specifies."""

import csv
import hashlib
import tempfile
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
from sqlalchemy import select

from curation import scheduler
from curation.ingest import importer
from curation.project.decision_log import DecisionContext
from curation.project.project import LEDGER_FILE_NAME, Project
from curation.review import decisions
from curation.review.take_list import list_takes
from curation.review.undo import undo_step
from curation.worker.loop import Worker
from db import schema_version, settings_state
from db.enums import DecisionAction
from db.ledger import Ledger
from db.tables import Decision, Measurement
from models.audio import MODEL_SAMPLE_RATE, Audio, decode_audio
from models.audio_formats import MAX_SECONDS
from models.engines import Speech
from models.measure.contour import HOP_LENGTH, Contour
from models.measure.delivery import DeliveryProjector
from models.measure.predictors import Predictors, normalise_vectors
from models.measure.result import MeasurementResult
from models.recogniser.result import Recognition
from tests.support.fake_cli import CLEAN_FEATURES
from tests.support.fake_clock import SimulatedClock
from tests.support.fake_recognition import build_word_evidence

WHOLE_CLIP = [(0, MAX_SECONDS)]  # The ranges that a reviewer played.


@dataclass
class FakeClip:
    transcript: str
    expression: float = 0.0
    features: dict = field(default_factory=dict)
    is_misheard: bool = False  # The audio favours the script wherever `transcript` differs from it.
    style: tuple | None = None  # See `build_vectors`.


class FakeModels:
    """A fake `ModelCache`, which is also its own engine, measurement pipeline and sentence encoder."""

    device = "cpu"
    max_concurrency = 0

    def __init__(self):
        self.clips = {}
        self.requests = []
        self.attempts = {}
        self.measured_count = self.recognised_count = self.extracted_count = 0
        self.on_request = lambda request: None

    def create_tone(self, fake_clip, seconds=1.0, level=0.3):
        """Return a unique tone, which is later measured as `fake_clip`."""
        time = np.arange(int(seconds * MODEL_SAMPLE_RATE)) / MODEL_SAMPLE_RATE
        audio = Audio(
            (level * np.sin(2 * np.pi * (150 + len(self.clips) / 7) * time)).astype(np.float32), MODEL_SAMPLE_RATE
        )
        self.clips[_compute_digest(decode_audio(audio.to_wav())[0].samples)] = fake_clip
        return audio

    def get_engine(self, name, settings):
        return self

    def format_devices(self):
        return "cpu"

    def close(self):
        pass

    def unload_measurement_models(self):
        pass

    def load_engine_capabilities(self):
        pass

    def get_measurement_pipeline(self, settings):
        return self

    def get_sentence_encoder(self, settings):
        return self

    def embed_texts(self, texts):
        """Return zero vectors, so that no two texts are similar."""
        return np.zeros((len(texts), 1))

    embed_texts_cached = embed_texts

    def synthesise_speech(self, request):
        self.requests.append(request)
        self.on_request(request)
        attempt = self.get_attempt(request)
        expression = 0.01 * attempt if request.emotion == "neutral" else 0.2 * attempt
        return Speech(self.create_tone(FakeClip(request.text, expression)), [float(attempt)])

    def get_attempt(self, request):
        """1 for the first seed that a text was asked with, 2 for the next, and so on."""
        attempts = self.attempts.setdefault((request.text, request.emotion), {})
        return attempts.setdefault(request.seed, len(attempts) + 1)

    def measure_clips(self, clips, scripts, list_comparisons):
        self.measured_count += len(clips)
        return self.build_results(clips, map(self.find_fake_clip, clips), list_comparisons)

    def extract_features(self, clips):
        self.extracted_count += len(clips)
        results = self.build_results(clips, map(self.find_fake_clip, clips), lambda *_: [])
        return [replace(result, transcript="", word_evidence=None) for result in results]

    def recognise_clips(self, clips, scripts, list_comparisons):
        self.recognised_count += len(clips)
        results = self.build_results(clips, map(self.find_fake_clip, clips), list_comparisons)
        return [Recognition(result.transcript, result.word_evidence) for result in results]

    def find_fake_clip(self, clip):
        return self.clips.get(_compute_digest(clip.samples), FakeClip(""))

    def is_misheard(self, fake_clip, comparison):
        return fake_clip.is_misheard

    def build_results(self, clips, fake_clips, list_comparisons):
        return [
            self._build_result(clip, fake_clip, partial(list_comparisons, index))
            for index, (clip, fake_clip) in enumerate(zip(clips, fake_clips, strict=True))
        ]

    def _build_result(self, clip, fake_clip, list_comparisons):
        if isinstance(fake_clip.transcript, Exception):
            raise fake_clip.transcript
        frames = len(clip.samples) // HOP_LENGTH
        level = 20 * np.log10(clip.samples.std() + 1e-6) - 6 * np.abs(np.sin(np.arange(frames) / 5))
        contour = Contour(level.astype(np.float32), np.full(frames, 150, np.float32))
        features = CLEAN_FEATURES | {"loud_db": contour.loud_db, "pitch_st": 7 + 5 * fake_clip.expression}
        features |= {"speaking_seconds": len(fake_clip.transcript) / 15} | fake_clip.features
        transcript, speech = fake_clip.transcript, [min(time, clip.seconds) for time in features["speech"]]
        evidence = build_word_evidence(
            transcript, speech, list_comparisons(transcript), partial(self.is_misheard, fake_clip)
        )
        vectors = build_vectors(fake_clip.expression, style=fake_clip.style)
        return MeasurementResult(transcript, features, vectors, contour, evidence)


def build_sound(**values):
    """Return the feature `sound` of a take whose findings are `values`, such as `tone=-20`, and otherwise clean."""
    return CLEAN_FEATURES["sound"] | {name: (value, 0, 1) for name, value in values.items()}


def build_vectors(expression=0.0, voices=((1, 0),) * 3, style=None):
    """`expression`, from 0 to 1, moves the delivery along the gradient of the bundled predictor.

    `style` is the start of the emotion vector. Without it, the take has none.
    """
    identity = normalise_vectors(np.array(voices, float))
    vectors = {
        "style": normalise_vectors(np.array([1.0, expression])),
        "delivery": 8 * expression * _compute_expression_gradient(),
        "voices": identity[:1],
        "identity": identity,
    }
    if style is not None:
        size = len(DeliveryProjector.load_bundled().weights["class_weight"])
        vectors["emotion"] = np.pad(np.array(style, float), (0, size - len(style)))
    return vectors


@cache
def _compute_expression_gradient():
    predictors = Predictors.load_bundled()
    steps = np.eye(len(predictors.weights["hidden"]), dtype=np.float32)
    return normalise_vectors(
        np.array(
            [predictors.predict_expression(step) - predictors.predict_expression(-step) for step in steps], np.float32
        )
    )


def _compute_digest(samples):
    return hashlib.sha1(samples.tobytes()).hexdigest()


@cache
def _build_empty_ledger():
    """Migrating takes as long as a typical test. The result has no project id, so each project assigns its own."""
    with tempfile.TemporaryDirectory() as directory:
        with closing(Ledger(path := Path(directory, LEDGER_FILE_NAME))) as ledger, ledger.write() as session:
            schema_version.migrate_schema(session.connection(), "head")
        return path.read_bytes()


class ProjectBuilder:
    def __init__(self, directory, language="en", engine="none"):
        self.directory = directory
        if not (directory / "project").exists():
            (directory / "project").mkdir(parents=True)
            (directory / "project" / LEDGER_FILE_NAME).write_bytes(_build_empty_ledger())
        self.project = Project.create(directory / "project", language, "tiny", engine)
        self.models = FakeModels()

    def write_clip(self, transcript, expression=0.0, seconds=1.0, level=0.3, is_misheard=False, style=None, **features):
        """Write a WAV file, and return its name."""
        name = f"clip{len(self.models.clips)}.wav"
        (self.directory / name).write_bytes(
            self.models.create_tone(
                FakeClip(transcript, expression, features, is_misheard, style), seconds, level
            ).to_wav()
        )
        return name

    def write_table(self, rows, name="list.csv"):
        with (self.directory / name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)
        return self.directory / name

    def import_rows(self, *rows):
        return importer.import_source(self.project, self.write_table(rows))

    def import_takes(self, text, emotion, *expressions, **columns):
        rows = [
            {"text": text, "emotion": emotion, "audio": self.write_clip(text, expression), **columns}
            for expression in expressions
        ]
        return self.import_rows(*rows)

    def run_worker(self, seeds=2):
        scheduler.schedule_missing_takes(self.project, seeds)
        self.drain_queue()

    def drain_queue(self):
        with Worker(self.project, models=self.models, clock=SimulatedClock()) as worker:
            worker.drain_queue()

    def list_takes(self, **filters):
        return [take for take in list_takes(self.project) if filters.items() <= take.items()]

    def list_field(self, name, **filters):
        return [take[name] for take in self.list_takes(**filters)]

    def approve_takes(self, *take_ids):
        decisions.decide_takes(
            self.project, take_ids, DecisionAction.APPROVE, DecisionContext("tester"), WHOLE_CLIP, accept_mismatch=True
        )

    def reject_takes(self, *take_ids):
        decisions.decide_takes(self.project, take_ids, DecisionAction.REJECT, DecisionContext("tester"), WHOLE_CLIP)

    def undo_step(self):
        return undo_step(self.project, DecisionContext("tester"))

    def list_decisions(self):
        with self.project.ledger.read() as session:
            return session.scalars(select(Decision).order_by(Decision.id)).all()

    def discard_new_features(self):
        """Leave the measurements and the speakers' statistics as opening a project of an earlier version does."""
        with self.project.ledger.write() as session:
            for measurement in session.scalars(select(Measurement)):
                measurement.features = {key: value for key, value in measurement.features.items() if key != "sound"}
            settings_state.delete_verdict_inputs(session)

    def edit_settings(self, old, new):
        text = self.project.settings_file.read_text("utf-8")
        assert old in text
        self.project.settings_file.write_text(text.replace(old, new), "utf-8")


def write_silence(path, seconds):
    soundfile.write(path, np.zeros(int(seconds * 8000)), 8000)
    return path
