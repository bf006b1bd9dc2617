"""A rectified flow over shifts of the style embedding."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from models.audio import Samples
from models.errors import ModelUnavailableError
from models.tensor_names import rename_tensors

BUNDLED_REFINER_PATH = Path(str(resources.files("models") / "weights" / "refiner.safetensors"))
# The format of `refiner.safetensors`. Users have their own such files, so the keys must not change.
_ATTRIBUTES_BY_STORED_NAME = {
    "shift_ways": "shift_components",
    "embedding_mean": "embedding_mean",
    "embedding_ways": "embedding_projection",
    "text": "text_projection",
    "wish": "change_projection",
    "into": "input_layer",
    "blocks": "blocks",
    "out": "output_layer",
}
_HIDDEN_SIZE, _BLOCK_COUNT, _PROJECTED_TEXT_SIZE, _TIME_FREQUENCY_COUNT = 128, 3, 24, 4
_SAMPLING_STEPS = 8
_TEMPERATURE = 0.6  # Below 1, samples stay near the most likely shift for a direction.


class Refiner(nn.Module):
    """Operates on the principal components of its training shifts, each scaled to unit variance."""

    shift_components: Tensor
    embedding_mean: Tensor
    embedding_projection: Tensor

    def __init__(
        self,
        shift_components: Tensor,
        embedding_mean: Tensor,
        embedding_projection: Tensor,
        text_size: int,
        change_size: int,
    ) -> None:
        super().__init__()
        self.register_buffer("shift_components", shift_components)
        self.register_buffer("embedding_mean", embedding_mean)
        self.register_buffer("embedding_projection", embedding_projection)
        self.text_projection = nn.Linear(text_size, _PROJECTED_TEXT_SIZE)
        self.change_projection = nn.Linear(change_size, _HIDDEN_SIZE)
        input_size = (
            len(shift_components) + 2 * _TIME_FREQUENCY_COUNT + len(embedding_projection) + _PROJECTED_TEXT_SIZE
        )
        self.input_layer = nn.Linear(input_size, _HIDDEN_SIZE)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.SiLU(), nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE)) for _ in range(_BLOCK_COUNT)
        )
        self.output_layer = nn.Linear(_HIDDEN_SIZE, len(shift_components))

    def forward(
        self, point: Tensor, time: Tensor, embedding: Tensor, text_embedding: Tensor, requested_change: Tensor
    ) -> Tensor:
        """Return the velocity at `point`. The flow goes from noise at `time` 0 to the shift at `time` 1."""
        angles = torch.pi * time * torch.arange(1, _TIME_FREQUENCY_COUNT + 1) / 2
        voice = ((embedding - self.embedding_mean) @ self.embedding_projection.T).clamp(-3, 3)
        inputs = torch.cat([point, angles.sin(), angles.cos(), voice, self.text_projection(4 * text_embedding)], 1)
        hidden = self.input_layer(inputs) + self.change_projection(requested_change)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.output_layer(hidden)

    @torch.inference_mode()
    def sample_shift(
        self, embedding: Samples, text_embedding: Samples, requested_change: Sequence[float], seed: int
    ) -> Samples:
        if len(embedding) != len(self.embedding_mean) or len(text_embedding) != self.text_projection.in_features:
            raise ModelUnavailableError(
                "model.refiner_mismatch", "The refiner was trained for another engine or sentence encoder."
            )
        conditions = [
            torch.tensor(np.array(values), dtype=torch.float32)[None]
            for values in (embedding, text_embedding, requested_change)
        ]
        generator = torch.Generator().manual_seed(seed)
        point = _TEMPERATURE * torch.randn(1, len(self.shift_components), generator=generator)
        for step in range(_SAMPLING_STEPS):
            point = point + self(point, torch.tensor([[step / _SAMPLING_STEPS]]), *conditions) / _SAMPLING_STEPS
        return (point @ self.shift_components)[0].numpy()

    def to_bytes(self) -> bytes:
        stored_names = {attribute: stored_name for stored_name, attribute in _ATTRIBUTES_BY_STORED_NAME.items()}
        tensors = rename_tensors(self.state_dict(), stored_names)
        return save({name: tensor.half().contiguous() for name, tensor in tensors.items()})

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            tensors = {name: tensor.float() for name, tensor in load(path.read_bytes()).items()}
            refiner = cls(
                shift_components=tensors["shift_ways"],
                embedding_mean=tensors["embedding_mean"],
                embedding_projection=tensors["embedding_ways"],
                text_size=tensors["text.weight"].shape[1],
                change_size=tensors["wish.weight"].shape[1],
            )
            refiner.load_state_dict(rename_tensors(tensors, _ATTRIBUTES_BY_STORED_NAME))
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise ModelUnavailableError(
                "model.refiner_invalid", "{path} is not a refiner. Delete it, or train one again.", path=path
            ) from error
        return refiner.eval()
