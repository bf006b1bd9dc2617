"""Decoding, resampling and encoding of audio."""

import hashlib
import io
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import numpy.typing as npt
import soundfile
import soxr

from models.audio_formats import MAX_BYTES
from models.decoding.mixing import remove_dc_offset
from models.decoding.recording import Recording, decode_recording
from models.errors import BadAudioError

Samples = npt.NDArray[np.float32]

MODEL_SAMPLE_RATE = 16_000  # The input rate of Whisper and the pitch tracker.
# Ten minutes of stereo take 0.5 GB while they are decoded, and an import decodes files on several threads.
_LARGE_FILE_BYTES, _large_file_semaphore = 2 * 10**6, threading.Semaphore(2)


@dataclass(frozen=True)
class Audio:
    """Mono samples and their sample rate."""

    samples: Samples
    rate: int
    removed_offset: float = 0.0  # The DC offset that decoding subtracted.

    @classmethod
    def from_recording(cls, recording: Recording) -> Self:
        samples, offset = remove_dc_offset(recording.mono, recording.rate)
        return cls(samples, recording.rate, offset)

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def resample_to(self, rate: int) -> Samples:
        return self.samples if rate == self.rate else soxr.resample(self.samples, self.rate, rate)

    @cached_property
    def model_samples(self) -> Samples:
        return self.resample_to(MODEL_SAMPLE_RATE)

    def to_wav(self, rate: int | None = None) -> bytes:
        """Encode as 16-bit PCM, attenuated if it would otherwise clip."""
        rate = rate or self.rate
        samples = self.resample_to(rate)
        output = io.BytesIO()
        soundfile.write(output, samples / max(1.0, np.abs(samples).max()), rate, format="WAV", subtype="PCM_16")
        return output.getvalue()


@dataclass(frozen=True)
class StoredAudio:
    """A file's audio in the form that a project stores."""

    data: bytes
    suffix: str
    seconds: float
    rate: int
    sample_digest: str  # Equal for the same samples in any lossless container, with any tags.


def read_audio_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadAudioError(
                "audio.too_large", "The file is larger than the limit of {megabytes} MB.", megabytes=MAX_BYTES // 10**6
            )
        return path.read_bytes()
    except OSError as error:
        raise BadAudioError(
            "audio.cannot_open", "The file cannot be opened ({reason}).", reason=error.strerror
        ) from error


def decode_audio(data: bytes) -> tuple[Audio, str]:
    """Decode all of a file, or raise `BadAudioError`. Also returns the suffix that it would be stored with."""
    recording = _decode_complete_recording(data)
    return Audio.from_recording(recording), recording.portable_suffix or ".wav"


def decode_stored_audio(data: bytes) -> Audio:
    """Decode a stored clip, even if it is incomplete. Earlier versions stored truncated files."""
    return Audio.from_recording(decode_recording(data))


def load_audio(path: Path) -> Audio:
    """Load a stored clip. For any other file, use `decode_audio`."""
    return decode_stored_audio(read_audio_bytes(path))


def prepare_for_storage(data: bytes) -> StoredAudio:
    """Keep `data` if browsers and other programs read the same audio from it; otherwise transcode it to WAV."""
    with _large_file_semaphore if len(data) > _LARGE_FILE_BYTES else nullcontext():
        recording = _decode_complete_recording(data)
        return StoredAudio(
            data=data if recording.portable_suffix else encode_lossless_wav(recording),
            suffix=recording.portable_suffix or ".wav",
            seconds=recording.seconds,
            rate=recording.rate,
            sample_digest=compute_sample_digest(recording),
        )


def compute_sample_digest(recording: Recording) -> str:
    """Return the SHA-256 of the rate and the mono samples, before any DC offset is removed."""
    digest = hashlib.sha256(recording.rate.to_bytes(4, "little"))
    digest.update((recording.mono + np.float32(0)).astype("<f4", copy=False).data)  # Adding 0 turns -0.0 into 0.0.
    return digest.hexdigest()


def encode_lossless_wav(recording: Recording) -> bytes:
    """Encode in the smallest sample format that represents every sample exactly. The output is deterministic."""
    channels, output = recording.channels, io.BytesIO()
    if channels.min() >= -1 and channels.max() < 1:
        integers = (channels * np.float32(2**31)).astype(np.int32)
        used_bits = int(np.bitwise_or.reduce(integers, axis=None))
        if used_bits & 0xFF == 0 and np.array_equal(integers.astype(np.float32) * np.float32(2**-31), channels):
            soundfile.write(
                output, integers, recording.rate, "PCM_24" if used_bits & 0xFF00 else "PCM_16", format="WAV"
            )
            return output.getvalue()
    from scipy.io import wavfile  # libsndfile writes the current time into a float WAV.

    wavfile.write(output, recording.rate, channels)
    return output.getvalue()


def _decode_complete_recording(data: bytes) -> Recording:
    recording = decode_recording(data)
    if recording.defect:
        raise BadAudioError.from_message(recording.defect)
    return recording
