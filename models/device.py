"""Selects the device that runs the models. Importing this module does not import torch."""

import logging
import os
from collections.abc import Callable, Mapping

from models.errors import ModelUnavailableError, is_out_of_memory, summarise_error
from models.messages import ModelMessage

_logger = logging.getLogger(__name__)

_WHEEL_INDEX_URL = "https://download.pytorch.org/whl"
# Minimum compute capability -> wheel variant, as in `torch.cuda.PYTORCH_RELEASES_CODE_CC`. Of these variants, only
# cu126 has kernels for Maxwell, Pascal (GTX 10-series) and Volta (V100), and only cu130 has them for Blackwell.
_WHEEL_VARIANTS = {(7, 5): "cu130", (5, 0): "cu126"}


def choose_device(setting: str, on_warning: Callable[[ModelMessage], object] = _logger.warning) -> str:
    """Resolve the `device` setting to a torch device that has passed a test operation.

    If the GPU fails it, "auto" calls `on_warning` and returns "cpu", and an explicit "cuda" raises the same cause.
    """
    import torch

    # Read at the first CUDA allocation. Without it, fragmentation exhausts a small GPU on long references.
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    if setting == "cpu" or (setting == "auto" and not torch.cuda.is_available()):
        return "cpu"
    if setting != "auto":
        _require_device(setting)
    device = "cuda" if setting == "auto" else setting
    if (problem := _find_gpu_problem(device)) is None:
        disable_tf32()
        return device
    if setting != "auto":
        raise ModelUnavailableError.from_message(problem)
    on_warning(ModelMessage("model.cpu_fallback", "{cause} The models run on the CPU instead.", cause=problem))
    return "cpu"


def disable_tf32() -> None:
    """Make CUDA compute float32 in full precision, since the flags' thresholds were fitted on a CPU.

    TF32 keeps 10 bits of the mantissa. cuDNN uses it by default for convolutions and LSTMs.
    """
    import torch

    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False


def format_devices(measurement_device: str | None, engine_devices: Mapping[str, str]) -> str | None:
    """Return the common device of the loaded models, or each model's device if they differ."""
    devices = [("Whisper", measurement_device)] if measurement_device else []
    devices += engine_devices.items()
    if len({device for _, device in devices}) > 1:
        return ", ".join(f"{device} ({model_name})" for model_name, device in devices)
    return devices[0][1] if devices else None


def _require_device(device: str) -> None:
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    devices = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if device in devices:
        return
    if torch.version.cuda is None and not gpus and device.startswith("cuda"):
        raise ModelUnavailableError(
            "model.torch_without_cuda",
            'There is no device "{device}" here: torch {version} was built without CUDA. Set device = "cpu", or '
            "install a CUDA build from https://pytorch.org/get-started/locally/.",
            device=device,
            version=str(torch.__version__),
        )
    raise ModelUnavailableError(
        "model.unknown_device",
        'There is no device "{device}" here; choose from: {devices}.',
        device=device,
        devices=devices,
    )


def _run_test_operation(device: str) -> None:
    """`torch.cuda.is_available()` checks only the driver. `item()` synchronises, which raises any kernel error."""
    import torch

    torch.ones(8, device=device).sum().item()


def _find_gpu_problem(device: str) -> ModelMessage | None:
    try:
        _run_test_operation(device)
    except RuntimeError as error:
        if is_out_of_memory(error):  # Temporary, so the caller retries instead of changing the device.
            raise
        if "no kernel image" in str(error):  # cudaErrorNoKernelImageForDevice has no exception type of its own.
            return _describe_missing_kernels(device)
        return ModelMessage(
            "model.gpu_test_failed",
            'A test operation failed on the device "{device}" ({cause}). Check the NVIDIA driver.',
            device=device,
            cause=summarise_error(error),
        )
    return None


def _describe_missing_kernels(device: str) -> ModelMessage:
    import torch

    gpu_name, capability = torch.cuda.get_device_name(device), torch.cuda.get_device_capability(device)
    version, capability_text = str(torch.__version__), ".".join(map(str, capability))
    variant = next((variant for minimum, variant in _WHEEL_VARIANTS.items() if capability >= minimum), None)
    if variant is None:
        return ModelMessage(
            "model.gpu_unsupported",
            'No wheel of torch {version} supports {gpu} (compute capability {capability}). Set device = "cpu".',
            version=version,
            gpu=gpu_name,
            capability=capability_text,
        )
    # Without the local version, pip would consider the installed wheel to satisfy the requirement.
    requirement = f"torch=={version.partition('+')[0]}+{variant}"
    return ModelMessage(
        "model.gpu_kernels_missing",
        "torch {version} has no kernels for {gpu} (compute capability {capability}). "
        "To use this GPU, run `{command}` in Takeroom's environment.",
        version=version,
        gpu=gpu_name,
        capability=capability_text,
        command=f"pip install {requirement} --index-url {_WHEEL_INDEX_URL}/{variant}",
    )
