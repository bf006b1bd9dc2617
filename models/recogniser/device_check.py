"""Compares recognition on a device with the CPU, and times it. It also accepts random weights, to work offline."""

import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import whisper
from whisper.audio import N_SAMPLES
from whisper.model import Whisper

from models.audio import MODEL_SAMPLE_RATE, Samples
from models.recogniser.decoder import SharedPaddingDecoder
from models.recogniser.encoder import SharedPaddingEncoder
from models.recogniser.fast import FastRecogniser
from models.recogniser.precision import move_to_device
from models.recogniser.standard import StandardRecogniser
from models.recogniser.validation import compute_transcript_distance

MAX_LOGIT_ERROR = 0.02  # In standard deviations of the logits. Half precision gives about 0.002, and a defect about 1.
_TEST_TOKENS = list(range(100, 1_300, 100))


@dataclass(frozen=True)
class DeviceComparison:
    logit_error: float
    transcript_distance: float
    standard_seconds: float  # Per clip, like `fast_seconds`.
    fast_seconds: float


def compare_with_cpu(
    model: Whisper, device: str, language: str, clips: Sequence[Samples], scripts: Sequence[str]
) -> DeviceComparison:
    """`model` must be on the CPU in single precision, and is not modified."""
    device_model = copy.deepcopy(model)
    move_to_device(device_model, device)
    # A 30 s clip has no padding to approximate, so on it the fast path must equal openai-whisper.
    logit_error = compute_logit_error(model, device_model, [np.resize(np.concatenate(clips), N_SAMPLES), *clips[:2]])
    fast = FastRecogniser(device_model, language)
    standard = StandardRecogniser(model if device == "cpu" else copy.deepcopy(model).to(device), language)
    fast_transcripts, fast_seconds = _time_recogniser(fast, clips, scripts)
    standard_transcripts, standard_seconds = _time_recogniser(standard, clips, scripts)
    distance = compute_transcript_distance(list(zip(standard_transcripts, fast_transcripts, strict=True)))
    return DeviceComparison(logit_error, distance, standard_seconds, fast_seconds)


@torch.inference_mode()
def compute_logit_error(reference_model: Whisper, device_model: Whisper, clips: Sequence[Samples]) -> float:
    """Return the largest RMS error of `device_model` on one batch of `clips`, in standard deviations of the logits."""
    actual_logits = _compute_fast_logits(device_model, clips)
    errors = []
    for clip, actual, expected in zip(clips, actual_logits, _compute_fast_logits(reference_model, clips), strict=True):
        if len(clip) >= N_SAMPLES:
            mel = whisper.log_mel_spectrogram(whisper.pad_or_trim(clip), reference_model.dims.n_mels)
            expected = reference_model(mel[None], torch.tensor([_TEST_TOKENS]))[0]
        errors.append((actual - expected).square().mean().sqrt() / expected.std(1).mean())
    return float(torch.stack(errors).max().nan_to_num(torch.inf))


def create_noise_clips(count: int) -> list[Samples]:
    """Return clips of 2 to 5 s, as input for random weights."""
    generator = np.random.default_rng(0)
    return [
        generator.normal(0, 0.05, int(generator.uniform(2, 5) * MODEL_SAMPLE_RATE)).astype(np.float32)
        for _ in range(count)
    ]


def _compute_fast_logits(model: Whisper, clips: Sequence[Samples]) -> Sequence[torch.Tensor]:
    encoder = SharedPaddingEncoder(model)
    decoder = SharedPaddingDecoder(model, encoder.padding_output)
    cache = decoder.create_cache(encoder.encode_clips(clips), len(_TEST_TOKENS))
    states = decoder.decode_step(cache, [0] * len(clips), [_TEST_TOKENS] * len(clips)).states
    return decoder.compute_logits(states).cpu().split(len(_TEST_TOKENS))


def _time_recogniser(
    recogniser: FastRecogniser | StandardRecogniser, clips: Sequence[Samples], scripts: Sequence[str]
) -> tuple[list[str], float]:
    """Return the transcripts and the seconds per clip."""
    recogniser.transcribe_clips(clips[:1], scripts[:1])  # The first call compiles kernels.
    start_time = time.perf_counter()
    transcripts = recogniser.transcribe_clips(clips, scripts)
    return transcripts, (time.perf_counter() - start_time) / len(clips)
