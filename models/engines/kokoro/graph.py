"""Kokoro's ONNX graph, split into a prosody predictor and a decoder, so that the pitch can be changed in between."""

import json
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from google.protobuf.message import DecodeError
from huggingface_hub import cached_assets_path
from onnx.utils import Extractor

from models import digests, hub
from models.audio import Samples
from models.errors import ModelUnavailableError

SAMPLE_RATE = 24_000
PITCH_FRAME_RATE = 80
MAX_PHONEMES = 510

_PITCH_TENSOR = "/encoder/Reshape_output_0"
_PASSTHROUGH_TENSORS = ["/encoder/Reshape_1_output_0", "/encoder/MatMul_1_output_0"]  # Energy; aligned phonemes.
_PREDICTOR_CACHE_NAME, _DECODER_CACHE_NAME = "planner", "singer"  # File names in existing caches.
_CUDA_PROVIDER = "CUDAExecutionProvider"


@dataclass(frozen=True)
class Prosody:
    """The predictor's output, in which the phoneme durations are final."""

    pitch_hz: Samples
    decoder_inputs: dict[str, np.ndarray]  # All except the pitch.


class KokoroGraph:
    def __init__(self, model_source: str, device: str) -> None:
        self._vocabulary = json.loads(hub.fetch_file(model_source, "tokenizer.json").read_bytes())["model"]["vocab"]
        model_path = hub.fetch_file(model_source, "onnx/model.onnx")
        intermediates = [_PITCH_TENSOR, *_PASSTHROUGH_TENSORS]
        predictor_path = _extract_subgraph(
            model_path, _PREDICTOR_CACHE_NAME, ["input_ids", "style", "speed"], intermediates
        )
        self._predictor = _create_session(predictor_path, device)
        decoder_path = _extract_subgraph(model_path, _DECODER_CACHE_NAME, ["style", *intermediates], ["waveform"])
        self._decoder = _create_session(decoder_path, device)
        self._requested_device = device

    @property
    def device(self) -> str:
        """ONNX Runtime falls back to the CPU if its CUDA provider is missing or fails, even after loading."""
        uses_cuda = all(_CUDA_PROVIDER in session.get_providers() for session in (self._predictor, self._decoder))
        return self._requested_device if uses_cuda else "cpu"

    def predict_prosody(self, phonemes: str, style: Samples, speed: float) -> Prosody:
        tokens = [0, *(self._vocabulary[phoneme] for phoneme in phonemes if phoneme in self._vocabulary), 0]
        inputs = {
            "input_ids": np.array([tokens], np.int64),
            "style": style[None],
            "speed": np.array([speed], np.float32),
        }
        pitch_hz, *tensors = self._predictor.run(None, inputs)
        return Prosody(pitch_hz[0], {"style": style[None], **dict(zip(_PASSTHROUGH_TENSORS, tensors, strict=True))})

    def decode_waveform(self, prosody: Prosody, pitch_hz: Samples) -> Samples:
        return self._decoder.run(None, {**prosody.decoder_inputs, _PITCH_TENSOR: pitch_hz[None]})[0][0]


def _extract_subgraph(model_path: Path, name: str, inputs: list[str], outputs: list[str]) -> Path:
    """The result is cached with Hugging Face's assets, since extraction takes seconds and a gigabyte of memory."""
    directory = cached_assets_path("takeroom", "kokoro", digests.get_digest(model_path)[:32])
    manifest_path = directory / f"{name}.json"
    with suppress(OSError, ValueError, TypeError, AttributeError, StopIteration):  # Missing or corrupt: extract again.
        manifest = json.loads(manifest_path.read_bytes())
        if all(digests.get_digest(directory / filename) == digest for filename, digest in manifest.items()):
            return directory / next(iter(manifest))
        for filename in manifest:
            (directory / Path(filename).name).unlink()
    graph_path = directory / f"{name}-{uuid.uuid4().hex}.onnx"
    weights_path, temporary_path = graph_path.with_suffix(".weights"), graph_path.with_suffix(".partial")
    try:
        subgraph = Extractor(onnx.load(model_path)).extract_model(inputs, outputs)
        # ONNX Runtime memory-maps external weights, but keeps two copies of embedded ones.
        onnx.save(subgraph, graph_path, save_as_external_data=True, location=weights_path.name)
    except (DecodeError, ValueError) as error:
        raise ModelUnavailableError(
            "engine.kokoro_graph_invalid", "{path} is not the Kokoro-82M v1.0 graph.", path=model_path
        ) from error
    manifest = {path.name: digests.get_digest(path) for path in (graph_path, weights_path)}
    temporary_path.write_bytes(json.dumps(manifest).encode())
    with suppress(PermissionError):  # On Windows, another worker may be reading the manifest that it just wrote.
        temporary_path.replace(manifest_path)
    return graph_path


def _create_session(path: Path, device: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = torch.get_num_threads()  # So that OMP_NUM_THREADS limits the whole worker.
    options.enable_cpu_mem_arena = False  # The arena would never release the longest line's memory.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers: list[object] = ["CPUExecutionProvider"]
    if device.startswith("cuda") and _CUDA_PROVIDER in onnxruntime.get_available_providers():
        # TF32 is off, as in torch: the controls and the refiner were calibrated on a CPU.
        providers.insert(0, (_CUDA_PROVIDER, {"device_id": int(device.partition(":")[2] or 0), "use_tf32": 0}))
    return onnxruntime.InferenceSession(path, options, providers=providers)
