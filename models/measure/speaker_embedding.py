"""Speaker encoders. A take's embedding is its style vector, and identifies its voice."""

import os
import re
from collections.abc import Sequence
from importlib import resources
from typing import Protocol

import librosa
import numpy as np
import torch
from safetensors.torch import load

from models import hub
from models.audio import MODEL_SAMPLE_RATE, Samples
from models.errors import ModelUnavailableError
from models.tensor_names import rename_tensors


class SpeakerEncoder(Protocol):
    def embed_segments(self, segments: Sequence[Samples]) -> Samples:
        """Return one row for each segment of speech."""
        ...


class GE2E(torch.nn.Module):
    """The generalised end-to-end speaker encoder, with Resemblyzer's weights (Apache-2.0)."""

    _ATTRIBUTES_BY_STORED_NAME = {"lstm": "lstm", "linear": "projection"}
    _WINDOW_FRAMES = 160  # Of 10 ms each, as in training.
    _INPUT_RMS = 10 ** (-24 / 20)

    def __init__(self, device: str) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(40, 256, 3, batch_first=True)
        self.projection = torch.nn.Linear(256, 256)
        tensors = load((resources.files("models") / "weights" / "ge2e.safetensors").read_bytes())
        self.load_state_dict(rename_tensors(tensors, self._ATTRIBUTES_BY_STORED_NAME))
        self.to(device)

    @torch.inference_mode()
    def embed_segments(self, segments: Sequence[Samples]) -> Samples:
        window_lists = [self._compute_mel_windows(segment) for segment in segments]
        device = self.projection.weight.device
        all_windows = [window.to(device) for windows in window_lists for window in windows]
        _, (hidden, _) = self.lstm(torch.nn.utils.rnn.pack_sequence(all_windows, enforce_sorted=False))
        embeddings = torch.nn.functional.normalize(self.projection(hidden[-1]).relu()).cpu()
        return np.stack([rows.mean(0) for rows in embeddings.split([len(windows) for windows in window_lists])])

    def _compute_mel_windows(self, speech: Samples) -> list[torch.Tensor]:
        gain = self._INPUT_RMS / (speech.std() + 1e-9)
        mel = librosa.feature.melspectrogram(
            y=speech * gain, sr=MODEL_SAMPLE_RATE, n_fft=400, hop_length=160, n_mels=40
        ).T
        last_start = max(0, len(mel) - self._WINDOW_FRAMES)
        starts = np.linspace(0, last_start, 1 + round(last_start / 100)).astype(int)
        return [torch.from_numpy(mel[start : start + self._WINDOW_FRAMES].astype(np.float32)) for start in starts]


class Ecapa:
    """ECAPA-TDNN, through SpeechBrain."""

    DEFAULT_SOURCE = "speechbrain/spkrec-ecapa-voxceleb"
    FILENAMES = ("hyperparams.yaml", "embedding_model.ckpt")

    def __init__(self, source: str, device: str) -> None:
        from speechbrain.inference.classifiers import EncoderClassifier

        directory = hub.fetch_directory(source, self.FILENAMES)
        for name in re.findall(r"<pretrained_path>/([\w.-]+)", (directory / "hyperparams.yaml").read_text("utf-8")):
            hub.fetch_file(source, name)
        # `pretrained_path` in hyperparams.yaml names the repository, which would bypass the pinned revision.
        source, overrides = str(directory), {"pretrained_path": str(directory)}
        self._model = EncoderClassifier.from_hparams(source, overrides=overrides, run_opts={"device": device})

    @torch.inference_mode()
    def embed_segments(self, segments: Sequence[Samples]) -> Samples:
        rows = [self._model.encode_batch(_tile_to_min_length(segment)[None])[0] for segment in segments]
        return torch.cat(rows).cpu().numpy()


class WeSpeaker:
    """The model that Style-Bert-VITS2 computes its style vectors with, through pyannote.audio."""

    DEFAULT_SOURCE = "pyannote/wespeaker-voxceleb-resnet34-LM"
    FILENAMES = ("pytorch_model.bin",)

    def __init__(self, source: str, device: str) -> None:
        os.environ["PYANNOTE_METRICS_ENABLED"] = "false"  # Its telemetry is on by default.
        from pyannote.audio import Model

        self._model = Model.from_pretrained(hub.fetch_file(source, *self.FILENAMES)).eval().to(device)
        self._device = device

    @torch.inference_mode()
    def embed_segments(self, segments: Sequence[Samples]) -> Samples:
        rows = [self._model(_tile_to_min_length(segment)[None, None].to(self._device)) for segment in segments]
        return torch.cat(rows).cpu().numpy()


HUB_MODELS: dict[str, type[Ecapa | WeSpeaker]] = {"ecapa": Ecapa, "wespeaker": WeSpeaker}


def load_speaker_encoder(name: str, source: str, device: str) -> SpeakerEncoder:
    """An empty `source` means the model's default repository."""
    if name == "ge2e":
        return GE2E(device)
    encoder_class = HUB_MODELS[name]
    source = source or encoder_class.DEFAULT_SOURCE
    try:
        return encoder_class(source, "cuda:0" if device == "cuda" else device)
    except ModelUnavailableError:
        raise
    except ImportError as error:
        raise ModelUnavailableError(
            "model.extra_missing", 'The voice model "{name}" needs an extra: pip install ".[{name}]"', name=name
        ) from error
    except Exception as error:  # Both libraries pass on the exceptions of their dependencies.
        reason = " ".join(str(error).split())[:200]
        raise ModelUnavailableError(
            "model.speaker_encoder_failed", 'Could not load "{source}": {reason}', source=source, reason=reason
        ) from error


def _tile_to_min_length(speech: Samples) -> torch.Tensor:
    return torch.from_numpy(np.resize(speech, max(len(speech), MODEL_SAMPLE_RATE // 2)))
