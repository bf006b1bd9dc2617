"""A decoded file at one rate, with its samples validated and its channels mixed."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import soxr

from models.decoding.mixing import mix_to_mono
from models.decoding.pcm import PcmBlock, decode_pcm
from models.errors import BadAudioError
from models.messages import ModelMessage

_MIN_SECONDS = 0.01
_MIN_RATE, _MAX_RATE = 3_000, 768_000  # What Chromium plays.
_MAX_PEAK = 8.0  # 18 dB over full scale. Float files and lossy codecs may exceed 1.
_MAX_CREST_FACTOR = 100  # The peak over the 99th percentile, beyond which the peak is no part of the signal.


@dataclass(frozen=True)
class Recording:
    channels: npt.NDArray[np.float32]  # Samples × 1 or 2 channels, whose unweighted mean is `mono`.
    mono: npt.NDArray[np.float32]
    rate: int
    defect: ModelMessage | None  # Why the file must not be imported.
    portable_suffix: str | None  # Set if browsers and other programs read the same audio from the file.
    is_remixed: bool  # Whether `mono` differs from the unweighted mean of the file's channels.

    @property
    def seconds(self) -> float:
        return len(self.mono) / self.rate


def decode_recording(data: bytes) -> Recording:
    """Raises `BadAudioError` if no part of `data` is usable; any other problem is reported in `defect`."""
    pcm = decode_pcm(data)
    if pcm.seconds < _MIN_SECONDS:
        raise BadAudioError.from_message(pcm.defect or ModelMessage("audio.empty", "The file holds no audio."))
    rate = max(block.source_rate for block in pcm.blocks)
    parts = [_convert_block(block, rate) for block in pcm.blocks]
    defect = pcm.defect or next((part.defect for part in parts if part.defect), None)
    if not _MIN_RATE <= rate <= _MAX_RATE:
        defect = ModelMessage(
            "audio.rate_out_of_range",
            "The file has a sample rate of {rate:,} Hz, outside the range from {minimum:,} to {maximum:,} Hz.",
            rate=rate,
            minimum=_MIN_RATE,
            maximum=_MAX_RATE,
        )
    is_remixed = any(part.is_remixed for part in parts)
    if len(parts) > 1:
        mono = np.concatenate([part.mono for part in parts])
        return Recording(mono[:, None], mono, rate, defect, None, is_remixed)
    is_portable = not defect and parts[0].channels.shape[1] == pcm.blocks[0].channel_count
    suffix = pcm.portable_suffix if is_portable else None
    return Recording(parts[0].channels, parts[0].mono, rate, defect, suffix, is_remixed)


def _convert_block(block: PcmBlock, rate: int) -> Recording:
    channels, defect = block.channels, None
    peak = max(float(channels.max()), -float(channels.min()))
    if not np.isfinite(peak):
        raise BadAudioError("audio.not_finite", "The file holds samples that are not numbers.")
    if peak > _MAX_PEAK:
        magnitudes = np.abs(channels)
        peak_seconds = int(magnitudes.argmax()) // block.channel_count / block.rate
        defect = ModelMessage(
            "audio.sample_out_of_range",
            "The file holds a sample of {value:.3g} at {seconds:.2f} s, where full scale is 1.",
            value=peak,
            seconds=peak_seconds,
        )
        if peak > _MAX_CREST_FACTOR * float(np.percentile(magnitudes, 99)):
            raise BadAudioError.from_message(defect)
        channels = channels / np.float32(peak)  # The whole file is on another scale, such as that of 16-bit integers.
    if block.rate != rate:
        channels = soxr.resample(channels, block.rate, rate)
    mono, is_mean = mix_to_mono(channels)
    if not is_mean or block.channel_count > 2:
        channels = mono[:, None]
    return Recording(channels, mono, rate, defect, None, is_remixed=not is_mean or peak > _MAX_PEAK)
