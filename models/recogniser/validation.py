"""Validates the fast path, which is an approximation, against the standard path on a model's first clips."""

from collections.abc import Callable, Sequence

from rapidfuzz.distance import Indel

from models.audio import Samples
from models.messages import ModelMessage
from models.recogniser.fast import FastRecogniser, RecognitionRequest
from models.recogniser.result import Recognition
from models.recogniser.standard import StandardRecogniser

PREVALIDATED_MODELS = {("openai/whisper-small", "cpu")}
VALIDATION_CLIP_COUNT = 12
MAX_TRANSCRIPT_DISTANCE = 0.03  # A fraction of the characters. whisper-small reaches 0.01 at most.
_MIN_AUDIBLE_PEAK = 0.003  # Whisper hallucinates on silence, differently on each path.


class ValidatingRecogniser:
    """Runs both paths and returns the standard transcript, until `VALIDATION_CLIP_COUNT` clips have been compared."""

    def __init__(
        self, standard: StandardRecogniser, fast: FastRecogniser, on_warning: Callable[[ModelMessage], object]
    ) -> None:
        self._standard, self._fast, self._on_warning = standard, fast, on_warning
        self._has_failed = False
        self._transcript_pairs: list[tuple[str, str]] = []

    def transcribe_clips(self, clips: Sequence[Samples], scripts: Sequence[str]) -> list[str]:
        return (self._fast if self._is_validated else self._standard).transcribe_clips(clips, scripts)

    def recognise_clips(self, requests: Sequence[RecognitionRequest]) -> list[Recognition]:
        results: list[Recognition] = []
        while not self._is_validated and len(results) < len(requests):
            request = requests[len(results)]
            segments = self._standard.transcribe_segments(request.samples, request.script)
            if not self._has_failed and abs(request.samples).max() > _MIN_AUDIBLE_PEAK:
                self._compare_paths(request, self._standard.join_segments(segments))
            results.append(self._fast.trace_segments(request, segments, is_padding_exact=self._has_failed))
        return results + self._fast.recognise_clips(requests[len(results) :])

    @property
    def _is_validated(self) -> bool:
        return len(self._transcript_pairs) == VALIDATION_CLIP_COUNT and not self._has_failed

    def _compare_paths(self, request: RecognitionRequest, standard_transcript: str) -> None:
        (fast_transcript,) = self._fast.transcribe_clips([request.samples], [request.script])
        self._transcript_pairs.append((standard_transcript, fast_transcript))
        if len(self._transcript_pairs) == VALIDATION_CLIP_COUNT and not self._do_paths_agree():
            self._has_failed = True
            self._on_warning(
                ModelMessage(
                    "model.fast_recognition_disabled",
                    "Fast recognition disagreed with standard Whisper on this model, so the slower path is used.",
                )
            )

    def _do_paths_agree(self) -> bool:
        """The worst clip is excluded, since any two paths transcribe an unintelligible clip differently."""
        pairs = sorted(self._transcript_pairs, key=lambda pair: compute_transcript_distance([pair]))
        return compute_transcript_distance(pairs[:-1]) <= MAX_TRANSCRIPT_DISTANCE


def compute_transcript_distance(pairs: Sequence[tuple[str, str]]) -> float:
    """Return the mean fraction of alphanumeric characters that differ within each of `pairs`."""
    return sum(Indel.normalized_distance(*pair, processor=_normalise_transcript) for pair in pairs) / len(pairs)


def _normalise_transcript(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
