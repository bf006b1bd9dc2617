"""A small network that finds faults in each 20 ms frame. `python -m benchmarks.detector` trains its weights."""

from importlib import resources
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from models.audio import Samples
from models.measure.result import Finding
from models.measure.signal_checks import find_runs

DETECTOR_WEIGHTS_PATH = Path(str(resources.files("models") / "weights" / "fault_detector.safetensors"))
# The network's outputs, each with the number of frames that it is averaged over. "artefact" is any fault of the sound.
_WINDOW_FRAMES = {"artefact": 7, "garble": 100, "music": 100, "dropout": 2, "muffling": 150, "leak": 5}
DETECTED_FAULTS = tuple(_WINDOW_FRAMES)
FRAME_LENGTH, _FRAME_SECONDS = 320, 0.02
_MAX_CHUNK_FRAMES = 1_500  # Bounds the memory for a long clip.

LAYER_COUNT = 2
_LAYER_WIDTH, _HIDDEN_WIDTH, _CHANNEL_COUNT, _BAND_COUNT = 512, 128, 32, 4
_WINDOW_LENGTHS, _BIN_COUNT = (512, 128), 256  # One window resolves harmonics, and the other transients.
_DILATIONS = (1, 2, 4)


class FaultDetector(nn.Module):
    """Whisper's features say which sound is expected. Convolutions on the spectrogram retain what those discard."""

    def __init__(self) -> None:
        super().__init__()
        self.layer_projections = nn.ModuleList(nn.Linear(_LAYER_WIDTH, _HIDDEN_WIDTH) for _ in range(LAYER_COUNT))
        self.convolutions = nn.Sequential(
            *_build_convolution(nn.Conv2d(len(_WINDOW_LENGTHS), _CHANNEL_COUNT // 2, (8, 5), (4, 2), 2)),
            *_build_convolution(nn.Conv2d(_CHANNEL_COUNT // 2, _CHANNEL_COUNT, 3, (2, 1), 1)),
            *_build_convolution(nn.Conv2d(_CHANNEL_COUNT, _CHANNEL_COUNT, 3, (2, 1), 1)),
        )
        self.band_projection = nn.Linear(2 * _BAND_COUNT * _CHANNEL_COUNT, _HIDDEN_WIDTH)
        self.context_projection = nn.Linear(_HIDDEN_WIDTH, _HIDDEN_WIDTH)
        self.blocks = nn.ModuleList(_TemporalBlock(dilation) for dilation in _DILATIONS)
        self.output = nn.Linear(_HIDDEN_WIDTH, len(DETECTED_FAULTS))

    @classmethod
    def load_bundled(cls) -> Self:
        detector = cls()
        detector.load_state_dict(load_file(DETECTOR_WEIGHTS_PATH))
        return detector.eval()

    def forward(self, layers: torch.Tensor, spectrograms: torch.Tensor, is_valid: torch.Tensor) -> torch.Tensor:
        """`layers` is layers × clips × frames × width, and `is_valid` is 0 on padding. Return log odds by frame."""
        maps = self.convolutions(spectrograms.contiguous(memory_format=torch.channels_last))
        bands = maps.permute(0, 3, 2, 1).unflatten(2, (_BAND_COUNT, -1))
        hidden = self.band_projection(torch.cat([bands.amax(3), bands.mean(3)], -1).flatten(2))
        for projection, layer in zip(self.layer_projections, layers, strict=True):
            hidden = hidden + projection(layer)
        hidden = functional.gelu(hidden) * is_valid
        # The clip's mean lets the network find a part that differs from the rest.
        hidden = hidden + self.context_projection(hidden.sum(1, keepdim=True) / is_valid.sum(1, keepdim=True))
        for block in self.blocks:
            hidden = hidden + block(hidden, is_valid)
        return self.output(hidden)

    @torch.inference_mode()
    def find_faults(self, layers: Samples, speech: Samples, start_seconds: float) -> dict[str, Finding]:
        """Return the likeliest window of each fault in one clip, extended over the frames that are nearly as likely."""
        parts = []
        for start in range(0, layers.shape[1], _MAX_CHUNK_FRAMES):
            start = max(0, min(start, layers.shape[1] - _MAX_CHUNK_FRAMES))  # The last chunk is not a short one.
            chunk = torch.from_numpy(layers[:, None, start : start + _MAX_CHUNK_FRAMES])
            spectrograms = compute_spectrograms(torch.from_numpy(speech[None, start * FRAME_LENGTH :]), chunk.shape[2])
            parts.append(self(chunk, spectrograms, torch.ones(1, chunk.shape[2], 1)))
        overlap = sum(part.shape[1] for part in parts) - layers.shape[1]
        log_odds = torch.cat([*parts[:-1], parts[-1][:, overlap:]], 1)
        is_valid = torch.ones(1, layers.shape[1], 1)
        findings = {}
        for index, (fault, means) in enumerate(zip(DETECTED_FAULTS, average_windows(log_odds, is_valid), strict=True)):
            value, start = float(means.max()), int(means.argmax())
            is_fault = log_odds[0, :, index].numpy() > min(0, value)
            is_fault[start : start + _WINDOW_FRAMES[fault]] = True
            run = next(run for run in find_runs(is_fault) if run[1] > start)
            findings[fault] = Finding(value, *(start_seconds + _FRAME_SECONDS * run).tolist())
        return findings


class _TemporalBlock(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(_HIDDEN_WIDTH)
        self.convolution = nn.Conv1d(_HIDDEN_WIDTH, _HIDDEN_WIDTH, 3, padding=dilation, dilation=dilation)
        self.projection = nn.Linear(_HIDDEN_WIDTH, _HIDDEN_WIDTH)

    def forward(self, hidden: torch.Tensor, is_valid: torch.Tensor) -> torch.Tensor:
        convolved = self.convolution((self.norm(hidden) * is_valid).transpose(1, 2)).transpose(1, 2)
        return self.projection(functional.gelu(convolved))


def average_windows(log_odds: torch.Tensor, is_valid: torch.Tensor) -> list[torch.Tensor]:
    """Return clips × windows for each fault. A window that includes padding is -inf, unless the clip is shorter."""
    sums, counts = (functional.pad(tensor.cumsum(1), (0, 0, 1, 0)) for tensor in (log_odds * is_valid, is_valid))
    window_means = []
    for index, window in enumerate(min(frames, log_odds.shape[1]) for frames in _WINDOW_FRAMES.values()):
        frame_counts = counts[:, window:, 0] - counts[:, :-window, 0]
        means = (sums[:, window:, index] - sums[:, :-window, index]) / frame_counts.clamp(min=1)
        window_means.append(means.masked_fill(frame_counts < frame_counts[:, :1], -torch.inf))
    return window_means


def compute_spectrograms(clips: torch.Tensor, frame_count: int) -> torch.Tensor:
    """Return clips × windows × bins × half frames, for level-normalised `clips`."""
    clips = functional.pad(clips, (0, frame_count * FRAME_LENGTH - clips.shape[1]))
    powers = []
    for length in _WINDOW_LENGTHS:
        window = torch.hann_window(length) / length**0.5
        spectrogram = torch.stft(clips, 2 * _BIN_COUNT, FRAME_LENGTH // 2, length, window, return_complex=True)
        powers.append(spectrogram.real.square() + spectrogram.imag.square())
    return (torch.stack(powers, 1)[:, :, :_BIN_COUNT, : 2 * frame_count] + 1e-8).log10().add(5).div(1.5)


def _build_convolution(convolution: nn.Conv2d) -> list[nn.Module]:
    return [convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(inplace=True)]
