"""Trains the refiner."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from models.audio import Samples
from models.refiner.flow import Refiner

_BATCH_SIZE, _MAX_STEPS, _EPOCHS = 256, 6_000, 300
_MAX_EMBEDDING_COMPONENTS, _MAX_SHIFT_COMPONENTS = 8, 32
_ENDPOINT_LOSS_WEIGHT = 0.1
# Each condition is dropped or perturbed at random, so that the refiner does not rely on a single one.
_TEXT_DROPOUT, _CHANGE_DROPOUT, _TEXT_NOISE_STD, _EMBEDDING_NOISE_STD = 0.3, 0.2, 0.02, 0.5


@dataclass(frozen=True)
class TrainingExamples:
    """Each array has a row for each triplet."""

    embeddings: Samples
    texts: Samples  # Sentence embeddings of the directions.
    requested_changes: Samples
    shifts: Samples
    weights: Samples  # Sampling weights.


def fit_refiner(
    examples: TrainingExamples,
    initial_refiner: Refiner | None = None,
    use_regression: bool = False,
    track_progress: Callable[[Sequence[int]], Iterable[int]] = iter,
) -> Refiner:
    """`use_regression` learns the mean shift instead of the flow, as the benchmark's baseline."""
    torch.manual_seed(0)
    embeddings, texts, changes, shifts, weights = (
        torch.from_numpy(array).float()
        for array in (
            examples.embeddings,
            examples.texts,
            examples.requested_changes,
            examples.shifts,
            examples.weights,
        )
    )
    refiner = initial_refiner or _create_refiner(embeddings, shifts, texts.shape[1], changes.shape[1])
    targets = shifts @ torch.linalg.pinv(refiner.shift_components)
    noise_basis = _EMBEDDING_NOISE_STD * torch.linalg.pinv(refiner.embedding_projection).T
    step_count = min(_MAX_STEPS, max(100, _EPOCHS * len(shifts) // _BATCH_SIZE))
    optimiser = torch.optim.AdamW(refiner.train().parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-4 if initial_refiner else 3e-3, total_steps=step_count)
    for _ in track_progress(range(step_count)):
        rows = torch.multinomial(weights, _BATCH_SIZE, replacement=True)
        target = targets[rows]
        dropout_draw = torch.rand(_BATCH_SIZE, 1)  # Shared, so that the text and the change are never both dropped.
        conditions = (
            embeddings[rows] + torch.randn(_BATCH_SIZE, len(noise_basis)) @ noise_basis,
            (texts[rows] + _TEXT_NOISE_STD * torch.randn(_BATCH_SIZE, texts.shape[1])) * (dropout_draw > _TEXT_DROPOUT),
            changes[rows] * (dropout_draw < 1 - _CHANGE_DROPOUT),
        )
        noise = torch.randn_like(target) * (not use_regression)
        time = torch.rand(_BATCH_SIZE, 1) * (not use_regression)
        point = (1 - time) * noise + time * target
        velocity = refiner(point, time, *conditions)
        flow_loss = functional.mse_loss(velocity, target - noise)
        loss = flow_loss + _ENDPOINT_LOSS_WEIGHT * _compute_endpoint_loss(point + (1 - time) * velocity, target)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return refiner.eval()


def _compute_endpoint_loss(predicted_shift: Tensor, target_shift: Tensor) -> Tensor:
    """Return the sum of the errors in angle and in norm."""
    norm_loss = functional.mse_loss(predicted_shift.norm(dim=1), target_shift.norm(dim=1)) / target_shift.shape[1]
    return (1 - functional.cosine_similarity(predicted_shift, target_shift)).mean() + norm_loss


def _create_refiner(embeddings: Tensor, shifts: Tensor, text_size: int, change_size: int) -> Refiner:
    mean = embeddings.mean(0)
    projection = torch.linalg.pinv(_compute_principal_components(embeddings - mean, _MAX_EMBEDDING_COMPONENTS)).T
    return Refiner(
        _compute_principal_components(shifts, _MAX_SHIFT_COMPONENTS), mean, projection, text_size, change_size
    )


def _compute_principal_components(rows: Tensor, max_count: int) -> Tensor:
    """Each component is scaled by its standard deviation. Columns differ in unit, so they are normalised first."""
    scales = rows.square().mean(0).sqrt() + 1e-3
    _, singular_values, components = torch.linalg.svd(rows / scales, full_matrices=False)
    deviations = singular_values / len(rows) ** 0.5
    return (deviations[:, None] * components * scales)[deviations > 0.2][:max_count]
