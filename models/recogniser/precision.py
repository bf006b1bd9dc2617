"""Converts a model's weights to half precision, in the layout that is fastest on its device."""

import torch
from torch import Tensor, nn


class PackedLinear(nn.Module):
    """Half-precision weights with single-precision accumulation, on x86.

    Whisper was published in half precision, so this is lossless, and a row's result does not depend on the
    other rows in its batch. Neither holds for int8.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed_weights = torch.ops.quantized.linear_prepack_fp16(weight, bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed_weights)


def move_to_device(model: nn.Module, device: str) -> None:
    if device != "cpu":
        convert_to_half(model)
        model.to(device)
        return
    # oneDNN caches a compiled kernel for each clip length, and is no faster here.
    torch.backends.mkldnn.set_flags(False)
    for parent in [module for module in model.modules() if any(module.children())]:
        for name in [name for name, child in parent.named_children() if isinstance(child, nn.Linear)]:
            child = getattr(parent, name)
            setattr(parent, name, create_linear(child.weight, child.bias))


def convert_to_half(model: nn.Module) -> None:
    """Layer norms stay in single precision, which Whisper computes them in."""
    for module in model.modules():
        if isinstance(module, nn.Linear | nn.Conv1d | nn.Embedding):
            module.half()


def create_linear(weight: Tensor, bias: Tensor | None = None) -> nn.Module:
    """Return a `PackedLinear` if torch supports it for `weight`, and otherwise, as on Arm, an `nn.Linear`."""
    can_pack = torch.backends.quantized.engine in ("x86", "fbgemm") and hasattr(
        torch.ops.quantized, "linear_prepack_fp16"
    )
    if can_pack and weight.device.type == "cpu" and weight.dtype == torch.float32:
        return PackedLinear(weight, bias)
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(weight, requires_grad=False)
    if bias is not None:
        layer.bias = nn.Parameter(bias, requires_grad=False)
    return layer
