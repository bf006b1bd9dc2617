"""faster-whisper in int8 with greedy decoding, from the same weights."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from faster_whisper import BatchedInferencePipeline, WhisperModel

from benchmarks.common import measure_seconds
from models.audio import MODEL_SAMPLE_RATE, Samples

_GREEDY = {"beam_size": 1, "temperature": 0, "without_timestamps": True, "condition_on_previous_text": False}


class FasterWhisperPeer:
    def __init__(self, cache: Path) -> None:
        model_directory = cache / "whisper-small-int8"
        if not model_directory.exists():
            from ctranslate2.converters import TransformersConverter

            converter = TransformersConverter(
                "openai/whisper-small", copy_files=["tokenizer.json", "preprocessor_config.json"]
            )
            converter.convert(str(model_directory), quantization="int8")
        self._model = WhisperModel(
            str(model_directory), "cpu", compute_type="int8", cpu_threads=torch.get_num_threads()
        )
        self._transcribe_sequentially([np.zeros(MODEL_SAMPLE_RATE, np.float32)], "en")

    def measure_seconds_per_clip(self, clips: Sequence[Samples], language: str) -> float:
        """One at a time or in batches of 8, whichever is faster."""
        return min(
            measure_seconds(transcribe, clips, language)
            for transcribe in (self._transcribe_sequentially, self._transcribe_batched)
        ) / len(clips)

    def _transcribe_sequentially(self, clips: Sequence[Samples], language: str) -> None:
        for clip in clips:
            list(self._model.transcribe(clip, language=language, **_GREEDY)[0])

    def _transcribe_batched(self, clips: Sequence[Samples], language: str) -> None:
        # Its batches are segments of one recording, so each clip gets a 30 s slot.
        joined = np.concatenate([np.pad(clip, (0, 31 * MODEL_SAMPLE_RATE - len(clip))) for clip in clips])
        spans = [
            {"start": 31 * index, "end": 31 * index + len(clip) / MODEL_SAMPLE_RATE} for index, clip in enumerate(clips)
        ]
        pipeline = BatchedInferencePipeline(self._model)
        segments = list(
            pipeline.transcribe(joined, language=language, clip_timestamps=spans, batch_size=8, **_GREEDY)[0]
        )
        assert len(segments) == len(clips)
