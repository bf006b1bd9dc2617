"""Device selection, with a simulated GPU."""

import pytest
import torch

from models import device
from models.errors import ModelUnavailableError, is_out_of_memory
from models.measure.encoder_features import EncoderFeatureExtractor

NO_KERNEL_ERROR = RuntimeError("CUDA error: no kernel image is available for execution on the device")


@pytest.fixture(autouse=True)
def enable_tf32():
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = True
    yield
    device.disable_tf32()


@pytest.fixture
def simulate_gpu(monkeypatch):
    def install_gpu(capability=(8, 6), error=None):
        def run_test_operation(_):
            if error:
                raise error

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Test GPU")
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(device, "_run_test_operation", run_test_operation)

    return install_gpu


def is_tf32_enabled():
    return torch.backends.cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32


@pytest.mark.parametrize(("setting", "expected"), [("auto", "cuda"), ("cuda", "cuda"), ("cuda:0", "cuda:0")])
def test_working_gpu_is_selected_with_tf32_disabled(simulate_gpu, setting, expected):
    simulate_gpu()
    warnings = []
    assert (device.choose_device(setting, warnings.append), warnings) == (expected, [])
    assert not is_tf32_enabled()


def test_feature_extractor_disables_tf32_that_a_library_enabled():
    EncoderFeatureExtractor("base", None, "cpu")
    assert not is_tf32_enabled()


@pytest.mark.parametrize(
    ("capability", "error", "expected_text"),
    [
        ((6, 1), NO_KERNEL_ERROR, "+cu126 --index-url https://download.pytorch.org/whl/cu126"),
        ((7, 0), NO_KERNEL_ERROR, "+cu126 --index-url https://download.pytorch.org/whl/cu126"),
        ((12, 0), NO_KERNEL_ERROR, "+cu130 --index-url https://download.pytorch.org/whl/cu130"),
        ((3, 5), NO_KERNEL_ERROR, "No wheel"),
        ((8, 6), RuntimeError("CUDA error: unknown error"), "unknown error"),
    ],
    ids=["GTX 1080", "V100", "RTX 5090", "K40", "driver error"],
)
def test_unusable_gpu_is_a_warning_for_auto_and_an_error_for_cuda(simulate_gpu, capability, error, expected_text):
    simulate_gpu(capability, error)
    warnings = []
    assert device.choose_device("auto", warnings.append) == "cpu"
    with pytest.raises(ModelUnavailableError) as raised:
        device.choose_device("cuda")
    assert expected_text in str(raised.value)
    assert list(map(str, warnings)) == [f"{raised.value} The models run on the CPU instead."]


def test_full_gpu_memory_is_raised_for_a_retry_instead_of_selecting_the_cpu(simulate_gpu):
    simulate_gpu(error=RuntimeError("CUDA error: out of memory"))
    with pytest.raises(RuntimeError) as raised:
        device.choose_device("auto")
    assert is_out_of_memory(raised.value)


def test_missing_device_is_rejected_with_the_alternatives(simulate_gpu):
    simulate_gpu()
    with pytest.raises(ModelUnavailableError, match="choose from: cpu, cuda, cuda:0"):
        device.choose_device("cuda:1")


def test_cuda_setting_with_a_cpu_wheel_names_the_cause(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(ModelUnavailableError, match="built without CUDA"):
        device.choose_device("cuda")


@pytest.mark.parametrize(
    ("measurement_device", "engine_devices", "expected"),
    [
        (None, {}, None),
        ("cuda", {}, "cuda"),
        ("cpu", {"kokoro": "cpu"}, "cpu"),
        (None, {"kokoro": "cpu"}, "cpu"),
        ("cuda", {"kokoro": "cpu"}, "cuda (Whisper), cpu (kokoro)"),
    ],
)
def test_status_names_each_device_if_they_differ(measurement_device, engine_devices, expected):
    assert device.format_devices(measurement_device, engine_devices) == expected
