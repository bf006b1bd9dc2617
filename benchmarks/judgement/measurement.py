"""Measures takes with the product's pipeline, through two caches.

A measurement is keyed by the measurement code and weights too. Whisper's own output, which costs most, is keyed only
by the audio and the script: delete `recognitions/` after a change to `models/recogniser`.
"""

import hashlib
import pickle
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import cast

from more_itertools import chunked, map_reduce, unique_everseen

from benchmarks.common import CHECKOUT
from benchmarks.judgement.takes import Take
from curation.formats.atomic_io import write_file_atomically
from curation.scoring.words import list_comparisons
from models.audio import Samples, load_audio
from models.measure.acoustic_features import AcousticFeatureExtractor
from models.measure.pipeline import MeasurementPipeline
from models.measure.result import MeasurementResult
from models.measure.speaker_embedding import GE2E
from models.recogniser.fast import FastRecogniser, RecognitionRequest
from models.recogniser.result import Recognition, get_comparison_scores
from models.recogniser.weights import load_whisper

_BATCH_SIZE = 8


def list_unmeasured_batches(takes: Iterable[Take], cache_directory: Path) -> list[list[Take]]:
    """Each batch has one language, and the batches of a language are consecutive."""
    unique_takes = unique_everseen(takes, lambda take: (take.path, take.text))
    unmeasured = (take for take in unique_takes if not get_measurement_path(take, cache_directory).exists())
    by_language = map_reduce(unmeasured, lambda take: take.language)
    return [batch for language_takes in by_language.values() for batch in chunked(language_takes, _BATCH_SIZE)]


def measure_batch(takes: Sequence[Take], cache_directory: Path) -> None:
    language, scripts = takes[0].language, [take.text for take in takes]
    results = _CachingPipeline(language, cache_directory).measure_clips(
        [load_audio(take.path) for take in takes],
        scripts,
        lambda index, transcript: list_comparisons(scripts[index], None, transcript, language),
    )
    for take, result in zip(takes, results, strict=True):
        write_entry(get_measurement_path(take, cache_directory), result)


def load_measurement(take: Take, cache_directory: Path) -> MeasurementResult:
    """Measures `take` if the cache lacks it."""
    if not (path := get_measurement_path(take, cache_directory)).exists():
        measure_batch([take], cache_directory)
    return pickle.loads(path.read_bytes())


def get_measurement_path(take: Take, cache_directory: Path) -> Path:
    key = _compute_key(compute_file_digest(take.path).encode(), take.text, take.language)
    return cache_directory / "measurements" / _compute_code_digest() / key


def get_recognition_path(samples: Samples, script: str, language: str, cache_directory: Path) -> Path:
    return cache_directory / "recognitions" / _compute_key(samples.tobytes(), script, language)


def write_entry(path: Path, value: object) -> None:
    write_file_atomically(path, pickle.dumps(value))


@cache
def compute_file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class _CachingRecogniser:
    """Loads Whisper at the first cache miss."""

    def __init__(self, language: str, cache_directory: Path) -> None:
        self._language, self._cache_directory = language, cache_directory

    def recognise_clips(self, requests: Sequence[RecognitionRequest]) -> list[Recognition]:
        paths = [self._get_path(request.samples, request.script) for request in requests]
        misses = {path: request for path, request in zip(paths, requests, strict=True) if not _is_cached(path, request)}
        recognitions = _load_recogniser(self._language).recognise_clips(list(misses.values())) if misses else []
        for path, recognition in zip(misses, recognitions, strict=True):
            write_entry(path, recognition)
        return [pickle.loads(path.read_bytes()) for path in paths]

    def transcribe_clips(self, clips: Sequence[Samples], scripts: Sequence[str]) -> list[str]:
        transcripts = []
        for clip, script in zip(clips, scripts, strict=True):
            if not (path := self._get_path(clip, script).with_suffix(".transcript")).exists():
                write_entry(path, _load_recogniser(self._language).transcribe_clips([clip], [script])[0])
            transcripts.append(pickle.loads(path.read_bytes()))
        return transcripts

    def _get_path(self, samples: Samples, script: str) -> Path:
        return get_recognition_path(samples, script, self._language, self._cache_directory)


class _CachingPipeline(MeasurementPipeline):
    def __init__(self, language: str, cache_directory: Path) -> None:
        self._feature_extractor = _load_extractor()
        self._recogniser = cast(FastRecogniser, _CachingRecogniser(language, cache_directory))


def _is_cached(path: Path, request: RecognitionRequest) -> bool:
    """Whether `path` has a recognition with every comparison that the current word check needs."""
    if not path.exists():
        return False
    transcript, evidence = pickle.loads(path.read_bytes())
    return set(request.list_comparisons(transcript)) <= get_comparison_scores(evidence).keys()


def _compute_key(data: bytes, script: str, language: str) -> str:
    return hashlib.sha256(data + f" {language} {script}".encode()).hexdigest()


@cache
def _compute_code_digest() -> str:
    paths = [*CHECKOUT.glob("models/measure/**/*.py"), *CHECKOUT.glob("models/weights/*.safetensors")]
    return hashlib.sha256("".join(map(compute_file_digest, sorted(paths))).encode()).hexdigest()[:16]


@cache
def _load_extractor() -> AcousticFeatureExtractor:
    return AcousticFeatureExtractor("base", GE2E("cpu"), "cpu")


@lru_cache(1)
def _load_recogniser(language: str) -> FastRecogniser:
    """The product uses it without validation for whisper-small on a CPU."""
    return FastRecogniser(load_whisper("small", "cpu"), language)
