"""Loads Whisper's Hugging Face weights into openai-whisper's classes."""

import json
import re
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch.overrides import TorchFunctionMode
from whisper.model import AudioEncoder, ModelDimensions, Whisper

from models import hub
from models.errors import ModelUnavailableError
from models.recogniser.names import expand_whisper_name, resolve_whisper_name
from models.recogniser.precision import move_to_device

FILENAMES = ("config.json", "model.safetensors")
# Mel bins, width, encoder layers and decoder layers.
_SIZES = {
    "tiny": (80, 384, 4, 4),
    "base": (80, 512, 6, 6),
    "small": (80, 768, 12, 12),
    "medium": (80, 1024, 24, 24),
    "large-v3": (128, 1280, 32, 32),
    "large-v3-turbo": (128, 1280, 32, 4),
}
# Patterns that convert a Hugging Face tensor name to the name in openai-whisper.
_KEY_REPLACEMENTS = {
    r"^model\.": "",
    r"\.layers\.": ".blocks.",
    r"\.self_attn_layer_norm\.": ".attn_ln.",
    r"\.encoder_attn_layer_norm\.": ".cross_attn_ln.",
    r"\.final_layer_norm\.": ".mlp_ln.",
    r"\.self_attn\.": ".attn.",
    r"\.encoder_attn\.": ".cross_attn.",
    r"\.q_proj\.": ".query.",
    r"\.k_proj\.": ".key.",
    r"\.v_proj\.": ".value.",
    r"\.out_proj\.": ".out.",
    r"\.fc1\.": ".mlp.0.",
    r"\.fc2\.": ".mlp.2.",
    r"\.embed_tokens\.": ".token_embedding.",
    r"\.embed_positions\.weight": ".positional_embedding",
    r"^encoder\.layer_norm\.": "encoder.ln_post.",
    r"^decoder\.layer_norm\.": "decoder.ln.",
}


class _SkipInitialisation(TorchFunctionMode):
    """Skips random weight initialisation, which takes seconds and is overwritten by loading."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        return kwargs["tensor"] if getattr(func, "__module__", "") == "torch.nn.init" else func(*args, **kwargs)


def load_whisper(name: str, device: str | None = None) -> Whisper:
    """With a `device`, convert the weights for the fast path. Without one, load them as openai-whisper does."""
    with _SkipInitialisation():
        model = Whisper(_read_dimensions(name))
    _load_weights(model, name, "", device)
    return model


def create_random_whisper(name: str, seed: int = 0, **dimension_overrides: int) -> Whisper:
    """Return a model with the dimensions of the size `name`, for checking and timing a device without a download."""
    if (size := resolve_whisper_name(name)) not in _SIZES:
        raise ModelUnavailableError(
            "model.unknown_random_size", "Random weights come in these sizes: {sizes}.", sizes=list(_SIZES)
        )
    mel_count, width, audio_layer_count, text_layer_count = _SIZES[size]
    vocabulary_size = 51_865 + (mel_count == 128)
    dims = ModelDimensions(
        mel_count, 1500, width, 0, audio_layer_count, vocabulary_size, 448, width, 0, text_layer_count
    )
    dims = replace(dims, **dimension_overrides)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = Whisper(replace(dims, n_audio_head=dims.n_audio_state // 64, n_text_head=dims.n_text_state // 64))
        for embedding in (model.decoder.positional_embedding, model.decoder.token_embedding.weight):
            torch.nn.init.normal_(embedding, std=0.02)
    return model.eval().requires_grad_(False)


def load_encoder(name: str, layer_count: int, device: str | None) -> AudioEncoder:
    """Load only the first `layer_count` layers of the encoder. `device` is as in `load_whisper`."""
    dims = _read_dimensions(name)
    with _SkipInitialisation():
        encoder = AudioEncoder(dims.n_mels, dims.n_audio_ctx, dims.n_audio_state, dims.n_audio_head, layer_count)
    _load_weights(encoder, name, "encoder.", device)
    return encoder


def _read_dimensions(name: str) -> ModelDimensions:
    path = hub.fetch_file(expand_whisper_name(name), "config.json")
    try:
        config = json.loads(path.read_bytes())
        return ModelDimensions(
            n_mels=config["num_mel_bins"],
            n_audio_ctx=config["max_source_positions"],
            n_audio_state=config["d_model"],
            n_audio_head=config["encoder_attention_heads"],
            n_audio_layer=config["encoder_layers"],
            n_vocab=config["vocab_size"],
            n_text_ctx=config["max_target_positions"],
            n_text_state=config["d_model"],
            n_text_head=config["decoder_attention_heads"],
            n_text_layer=config["decoder_layers"],
        )
    except (KeyError, ValueError) as error:
        raise ModelUnavailableError(
            "model.not_whisper", '"{name}" is not a Whisper model: see {path}.', name=name, path=path
        ) from error


def _load_weights(module: torch.nn.Module, name: str, key_prefix: str, device: str | None) -> None:
    path = hub.fetch_file(expand_whisper_name(name), "model.safetensors")
    module.eval().requires_grad_(False)
    try:
        with safe_open(path, "pt") as file:
            stored_keys = {_convert_key(key): key for key in file.keys()}  # noqa: SIM118 (not a dict)
        for block_names, keys in groupby(list(module.state_dict()), lambda key: re.findall(r".*blocks\.\d+", key)):
            for key in keys:
                with safe_open(path, "pt") as file:  # Reopened for each tensor, so that mapped pages are released.
                    attrgetter(key)(module).copy_(file.get_tensor(stored_keys[key_prefix + key]))
            if block_names and device:  # Block by block, so that the next block reuses the freed memory.
                move_to_device(module.get_submodule(block_names[0]), device)
    except (SafetensorError, KeyError) as error:
        raise ModelUnavailableError(
            "model.weights_corrupt", 'The weights of "{name}" are damaged: replace {path}.', name=name, path=path
        ) from error
    if device:
        move_to_device(module, device)


def _convert_key(key: str) -> str:
    for pattern, replacement in _KEY_REPLACEMENTS.items():
        key = re.sub(pattern, replacement, key)
    return key
