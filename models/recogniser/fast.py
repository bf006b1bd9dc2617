"""Batched recognition that reproduces greedy Whisper's transcripts in a fraction of the time, on CPU and CUDA."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import torch
import whisper
from whisper.audio import N_SAMPLES, N_SAMPLES_PER_TOKEN
from whisper.model import Whisper

from models.audio import MODEL_SAMPLE_RATE, Samples
from models.recogniser.batch import BatchDecoder, DecodedBatch
from models.recogniser.encoder import count_encoder_frames
from models.recogniser.result import Comparison, Recognition, create_word_evidence
from models.recogniser.speculative import ForcedHypothesis, Hypothesis
from models.recogniser.standard import StandardRecogniser
from models.recogniser.windows import MAX_TOKEN_LIMIT, DecodingWindow, Segment

# By device type. A batch's memory is proportional to its size times the frame count of its longest clip.
_MAX_BATCH_FRAMES = {"cpu": 2_000, "cuda": 16_000}

_Result = TypeVar("_Result")


class RecognitionRequest(NamedTuple):
    samples: Samples
    script: str  # The draft for speculative decoding, which also sets the token limit. It is never a prompt.
    list_comparisons: Callable[[str], Sequence[Comparison]]  # From the transcript.


@dataclass(frozen=True)
class _Task:
    """A window to decode."""

    window: DecodingWindow
    draft: Sequence[int]
    list_comparisons: Callable[[str], Sequence[Comparison]] = lambda _: ()  # From the window's transcript.
    is_forced: bool = False
    is_padding_exact: bool = False

    @property
    def encoder_input(self) -> Samples:
        return whisper.pad_or_trim(self.window.samples) if self.is_padding_exact else self.window.samples


class FastRecogniser:
    def __init__(self, model: Whisper, language: str) -> None:
        self._standard = StandardRecogniser(model, language)
        self._decoder = BatchDecoder(model, language)
        self._max_batch_frames = _MAX_BATCH_FRAMES[model.device.type]

    def transcribe_clips(self, clips: Sequence[Samples], scripts: Sequence[str]) -> list[str]:
        """`scripts` are as in `RecognitionRequest`."""
        return [self._standard.join_segments(segments) for segments in self._transcribe_segments(clips, scripts)]

    def recognise_clips(self, requests: Sequence[RecognitionRequest]) -> list[Recognition]:
        """The evidence has no `sounds` or `copies`."""
        tasks, results = {}, {}
        for index, request in enumerate(requests):
            window, *other_windows = self._standard.split_clip(request.samples, request.script)
            if other_windows or len(window.samples) > N_SAMPLES:
                # The comparisons need the whole transcript, and the caches of all its windows may not fit in memory.
                (segments,) = self._transcribe_segments([request.samples], [request.script])
                results[index] = self.trace_segments(request, segments)
            else:
                tasks[index] = _Task(window, self._standard.encode_script(request.script), request.list_comparisons)
        results |= zip(tasks, self._run_tasks(list(tasks.values()), self._collect_evidence), strict=True)
        return [results[index] for index in range(len(requests))]

    def trace_segments(
        self, request: RecognitionRequest, segments: Sequence[Segment], is_padding_exact: bool = False
    ) -> Recognition:
        """Find the evidence for an existing transcript. With `is_padding_exact`, nothing is approximated."""
        transcript = self._standard.join_segments(segments)
        segments = [segment for segment in segments if segment.text.strip()] or [Segment(0, request.samples, "")]
        comparisons, evidence = request.list_comparisons(transcript), create_word_evidence()
        end = 0
        for segment in segments:
            offset = transcript.index(text := segment.text.strip(), end)
            first_start, end = end + (segment is not segments[0]), offset + len(text)
            owned = [comparison for comparison in comparisons if first_start <= comparison.start <= end]
            window = DecodingWindow(segment.start, segment.samples[:N_SAMPLES], MAX_TOKEN_LIMIT)
            tokens = self._decoder.tokenizer.encoding.encode_ordinary(segment.text)
            task = _Task(window, tokens, partial(_localise_comparisons, owned, offset), True, is_padding_exact)
            ((_, part),) = self._run_tasks([task], self._collect_evidence)
            evidence["tokens"] += [
                (start + offset, stop + offset, onset, value) for start, stop, onset, value in part["tokens"]
            ]
            evidence["comparisons"] += zip(owned, (score for _, score in part["comparisons"]), strict=True)
            evidence["repairs"] += [
                (kind, _shift_comparison(Comparison(*comparison), offset), score)
                for kind, comparison, score in part["repairs"]
            ]
        return Recognition(transcript, evidence)

    def _transcribe_segments(self, clips: Sequence[Samples], scripts: Sequence[str]) -> list[list[Segment]]:
        window_lists = [self._standard.split_clip(clip, script) for clip, script in zip(clips, scripts, strict=True)]
        tasks = [
            _Task(window, self._standard.encode_script(script))
            for windows, script in zip(window_lists, scripts, strict=True)
            for window in windows
            if len(window.samples) <= N_SAMPLES
        ]
        texts = iter(self._run_tasks(tasks, lambda _, batch: [trace.text for trace in batch.traces]))

        def transcribe_window(window: DecodingWindow) -> list[Segment]:
            if len(window.samples) > N_SAMPLES:
                return self._standard.transcribe_window(window)
            return [Segment(window.start, window.samples, next(texts))]

        return [[segment for window in windows for segment in transcribe_window(window)] for windows in window_lists]

    def _run_tasks(
        self, tasks: Sequence[_Task], read_batch: Callable[[Sequence[_Task], DecodedBatch], Sequence[_Result]]
    ) -> list[_Result]:
        """Decode in batches of similar length, and halve the batch size after running out of memory."""
        results: dict[int, _Result] = {}
        pending = sorted(range(len(tasks)), key=lambda index: -len(tasks[index].encoder_input))
        while pending:
            frame_count = count_encoder_frames(len(tasks[pending[0]].encoder_input))
            indices = pending[: max(1, self._max_batch_frames // frame_count)]
            batch_tasks = [tasks[index] for index in indices]
            try:
                results |= zip(indices, read_batch(batch_tasks, self._decode_batch(batch_tasks)), strict=True)
            except torch.OutOfMemoryError:
                if len(indices) == 1:
                    raise
                self._max_batch_frames = frame_count * (len(indices) // 2)
                continue
            pending = pending[len(indices) :]
        return [results[index] for index in range(len(tasks))]

    def _decode_batch(self, tasks: Sequence[_Task]) -> DecodedBatch:
        end_token = self._decoder.tokenizer.eot
        hypotheses = [
            (ForcedHypothesis if task.is_forced else Hypothesis)(task.draft, task.window.token_limit, end_token)
            for task in tasks
        ]
        return self._decoder.decode_clips([task.encoder_input for task in tasks], hypotheses)

    def _collect_evidence(self, tasks: Sequence[_Task], batch: DecodedBatch) -> list[Recognition]:
        comparison_lists = [task.list_comparisons(trace.text) for task, trace in zip(tasks, batch.traces, strict=True)]
        repair_lists = [trace.list_repairs() for trace in batch.traces]
        score_lists = self._decoder.score_comparisons(
            batch,
            [
                [*comparisons, *(comparison for _, comparison in repairs)]
                for comparisons, repairs in zip(comparison_lists, repair_lists, strict=True)
            ],
        )
        recognitions = []
        for task, trace, comparisons, repairs, scores in zip(
            tasks, batch.traces, comparison_lists, repair_lists, score_lists, strict=True
        ):
            evidence, window = create_word_evidence(), task.window
            frame_count = max(1, len(window.samples) // N_SAMPLES_PER_TOKEN)
            evidence["tokens"] += trace.list_timed_tokens(frame_count, window.start / MODEL_SAMPLE_RATE)
            evidence["comparisons"] += zip(comparisons, scores, strict=False)
            repair_scores = scores[len(comparisons) :]
            evidence["repairs"] += [(*repair, score) for repair, score in zip(repairs, repair_scores, strict=True)]
            recognitions.append(Recognition(trace.text, evidence))
        return recognitions


def _shift_comparison(comparison: Comparison, offset: int) -> Comparison:
    return comparison._replace(start=comparison.start + offset, end=comparison.end + offset)


def _localise_comparisons(comparisons: Sequence[Comparison], offset: int, text: str) -> list[Comparison]:
    """Convert to offsets in a segment's `text`. A rival that continues beyond it is cut, which errs in its favour."""
    local_comparisons = []
    for start, end, expected, rival in (_shift_comparison(comparison, -offset) for comparison in comparisons):
        start = max(0, start)
        local_comparisons.append(
            Comparison(start, min(end, len(text)), expected, rival if end <= len(text) else text[start:])
        )
    return local_comparisons
