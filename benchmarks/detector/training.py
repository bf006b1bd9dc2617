"""Fits the detector to cached examples."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from more_itertools import chunked
from rich.progress import track
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from benchmarks.detector.shards import QUANTISATION_STEP, Example
from models.measure.fault_detector import DETECTED_FAULTS, FaultDetector, average_windows, compute_spectrograms

_EPOCH_COUNT, _BATCH_SIZE = 11, 24
_LEARNING_RATE, _WEIGHT_DECAY = 2e-3, 0.1
_CLIP_LOSS_WEIGHT, _LABEL_SMOOTHING = 0.5, 0.004
_FAULT_WEIGHTS = torch.tensor([{"artefact": 3.0, "garble": 2.0}.get(fault, 1.0) for fault in DETECTED_FAULTS])


def train_detector(examples: Sequence[Example]) -> FaultDetector:
    torch.manual_seed(0)
    random, detector = np.random.default_rng(0), FaultDetector()
    detector.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = [batch for _ in range(_EPOCH_COUNT) for batch in _draw_batches(examples, random)]
    optimiser = torch.optim.AdamW(detector.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=len(batches), pct_start=0.1)
    for batch in track(batches, "Training"):
        optimiser.zero_grad()
        _compute_loss(detector, batch).backward()
        torch.nn.utils.clip_grad_norm_(detector.parameters(), 2)
        optimiser.step()
        schedule.step()
    return detector.eval()


def _draw_batches(examples: Sequence[Example], random: np.random.Generator) -> Iterator[list[Example]]:
    """A batch has clips of similar lengths, so that little of it is padding."""
    ordered = sorted(examples, key=lambda example: len(example.labels) * random.uniform(0.9, 1.1))
    batches = list(chunked(ordered, _BATCH_SIZE))
    return (batches[index] for index in random.permutation(len(batches)))


def _compute_loss(detector: FaultDetector, batch: Sequence[Example]) -> torch.Tensor:
    def pad_arrays(arrays: Sequence[np.ndarray]) -> torch.Tensor:
        return pad_sequence([torch.from_numpy(array) for array in arrays], batch_first=True).float()

    labels = pad_arrays([example.labels for example in batch])
    is_valid = pad_arrays([np.ones((len(example.labels), 1), bool) for example in batch])
    layers = torch.zeros(len(batch[0].layers), *labels.shape[:2], batch[0].layers.shape[2])
    for index, example in enumerate(batch):
        layers[:, index, : len(example.labels)] = torch.from_numpy(example.layers)
    # An offset for each clip, and dropped dimensions, keep the network from memorising voices and rooms.
    shape = len(layers), len(batch), 1, layers.shape[3]
    layers.mul_((torch.rand(shape) > 0.1) * (QUANTISATION_STEP / 0.9)).add_(0.1 * torch.randn(shape))
    spectrograms = compute_spectrograms(pad_arrays([example.speech for example in batch]), labels.shape[1])
    gains = functional.interpolate(0.15 * torch.randn(len(batch), 1, 6), spectrograms.shape[2], mode="linear")
    log_odds = detector(layers, spectrograms + gains[..., None], is_valid)

    # A leak's abrupt start is neither clean nor an artefact.
    weights = _FAULT_WEIGHTS.repeat(len(batch), 1)
    weights[torch.tensor(["leak" in example.kinds for example in batch]), DETECTED_FAULTS.index("artefact")] = 0
    frame_losses = _compute_cross_entropy(log_odds, labels) * is_valid * weights[:, None]
    clip_log_odds = torch.stack([means.amax(1) for means in average_windows(log_odds, is_valid)], 1)
    clip_losses = _compute_cross_entropy(clip_log_odds, labels.amax(1)) * weights
    return frame_losses.sum() / is_valid.sum() + _CLIP_LOSS_WEIGHT * clip_losses.sum() / len(batch)


def _compute_cross_entropy(log_odds: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    targets = labels * (1 - 2 * _LABEL_SMOOTHING) + _LABEL_SMOOTHING
    return functional.binary_cross_entropy_with_logits(log_odds, targets, reduction="none")
