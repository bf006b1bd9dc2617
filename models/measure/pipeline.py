"""Runs feature extraction and speech recognition on a batch of clips."""

import ctypes
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from whisper.tokenizer import LANGUAGES

from models.audio import MODEL_SAMPLE_RATE, Audio, Samples
from models.errors import ModelUnavailableError
from models.measure.acoustic_features import AcousticFeatureExtractor
from models.measure.contour import Contour, compute_contour, pad_for_measurement
from models.measure.repetition import list_copied_sounds
from models.measure.result import MeasurementResult
from models.measure.signal_checks import list_voiced_sounds
from models.messages import ModelMessage
from models.recogniser.fast import FastRecogniser, RecognitionRequest
from models.recogniser.names import get_whisper_source
from models.recogniser.result import ComparisonLister, Recognition
from models.recogniser.standard import StandardRecogniser
from models.recogniser.validation import PREVALIDATED_MODELS, ValidatingRecogniser
from models.recogniser.weights import load_whisper

_logger = logging.getLogger(__name__)

_ExcerptKey = Literal["heard_after_first_sound", "heard_before_last_sound"]

_EXCERPT_SECONDS, _EXCERPT_MARGIN_SECONDS = 3.0, 0.03
_LONG_CLIP_SECONDS = 60


class MeasurementPipeline:
    def __init__(
        self,
        whisper_name: str,
        feature_extractor: AcousticFeatureExtractor,
        language: str,
        device: str,
        on_warning: Callable[[ModelMessage], object] = _logger.warning,
    ) -> None:
        model = load_whisper(whisper_name, device)
        if list(LANGUAGES).index(language) >= (model.num_languages if model.is_multilingual else 1):
            raise ModelUnavailableError(
                "model.language_unsupported",
                'The Whisper model "{name}" does not know the language "{language}".',
                name=whisper_name,
                language=language,
            )
        fast_recogniser = FastRecogniser(model, language)
        self._recogniser: FastRecogniser | ValidatingRecogniser = fast_recogniser
        if (get_whisper_source(whisper_name), device) not in PREVALIDATED_MODELS:
            self._recogniser = ValidatingRecogniser(StandardRecogniser(model, language), fast_recogniser, on_warning)
        self._feature_extractor = feature_extractor
        _release_free_memory()  # Loading leaves about 0.3 GB free.

    def measure_clips(
        self, clips: Sequence[Audio], scripts: Sequence[str], list_comparisons: ComparisonLister
    ) -> list[MeasurementResult]:
        results = self._extract_features(clips, scripts)
        recognitions = self._recognise_clips(clips, [result.contour for result in results], scripts, list_comparisons)
        return [
            replace(result, transcript=transcript, word_evidence=evidence)
            for result, (transcript, evidence) in zip(results, recognitions, strict=True)
        ]

    def extract_features(self, clips: Sequence[Audio]) -> list[MeasurementResult]:
        """The results have no transcript or word evidence."""
        return self._extract_features(clips, [""] * len(clips))

    def _extract_features(self, clips: Sequence[Audio], scripts: Sequence[str]) -> list[MeasurementResult]:
        results = [self._feature_extractor.extract_features(clip) for clip in clips]
        self._transcribe_excerpts(results, clips, scripts)
        return results

    def recognise_clips(
        self, clips: Sequence[Audio], scripts: Sequence[str], list_comparisons: ComparisonLister
    ) -> list[Recognition]:
        """For clips whose features are already stored."""
        contours = [compute_contour(pad_for_measurement(clip)) for clip in clips]
        return self._recognise_clips(clips, contours, scripts, list_comparisons)

    def _recognise_clips(
        self,
        clips: Sequence[Audio],
        contours: Sequence[Contour],
        scripts: Sequence[str],
        list_comparisons: ComparisonLister,
    ) -> list[Recognition]:
        recognitions = self._recogniser.recognise_clips(
            [
                RecognitionRequest(clip.model_samples, script, partial(list_comparisons, index))
                for index, (clip, script) in enumerate(zip(clips, scripts, strict=True))
            ]
        )
        if any(clip.seconds > _LONG_CLIP_SECONDS for clip in clips):
            _release_free_memory()
        for recognition, clip, contour in zip(recognitions, clips, contours, strict=True):
            recognition.word_evidence["sounds"] += list_voiced_sounds(contour)
            recognition.word_evidence["copies"] += list_copied_sounds(pad_for_measurement(clip), contour)
        return recognitions

    def _transcribe_excerpts(
        self, results: Sequence[MeasurementResult], clips: Sequence[Audio], scripts: Sequence[str]
    ) -> None:
        """Whisper ignores a stray first or last sound. The adjacent audio shows whether the script needs it."""
        excerpts: dict[tuple[int, _ExcerptKey], Samples] = {}
        for index, (result, clip) in enumerate(zip(results, clips, strict=True)):
            if span := result.features.get("first_sound"):
                excerpts[index, "heard_after_first_sound"] = _get_excerpt(clip, span[1], span[1] + _EXCERPT_SECONDS)
            if span := result.features["last_sound"]:
                start, end = span[0] - _EXCERPT_SECONDS, span[0] - _EXCERPT_MARGIN_SECONDS
                excerpts[index, "heard_before_last_sound"] = _get_excerpt(clip, start, end)
        transcripts = self._recogniser.transcribe_clips([*excerpts.values()], [scripts[index] for index, _ in excerpts])
        for (index, key), transcript in zip(excerpts, transcripts, strict=True):
            results[index].features[key] = transcript


def _get_excerpt(clip: Audio, start_seconds: float, end_seconds: float) -> Samples:
    start, stop = (max(0, int(seconds * MODEL_SAMPLE_RATE)) for seconds in (start_seconds, end_seconds))
    return clip.model_samples[start:stop]


def _release_free_memory() -> None:
    """glibc retains freed memory in fragments that a large array cannot reuse, which would add to the next peak."""
    with suppress(OSError):  # Other platforms have no glibc.
        ctypes.CDLL("libc.so.6").malloc_trim(0)
