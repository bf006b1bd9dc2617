"""Whisper's encoder, run on a clip's frames without the padding.

Whisper pads each clip to 30 s, and hallucinates if the padding is removed. The padding's activations barely depend on
the clip, so they are computed once, and every clip attends to their stored keys and values.
"""

from collections.abc import Sequence

import numpy as np
import torch
import whisper
from torch import Tensor
from torch.nn import functional
from whisper.audio import N_SAMPLES, N_SAMPLES_PER_TOKEN
from whisper.model import Whisper

from models.audio import MODEL_SAMPLE_RATE, Samples
from models.recogniser.padding import ClusteredPadding

_MARGIN_SECONDS = 1.0  # The padding directly after a clip depends on it, so it is computed for each clip.
# The shared padding follows one second of noise, which approximates better than silence or speech. A padding's
# log-mel value is 80 dB under its clip's peak, so it is clamped to the typical value for speech.
_NOISE_LEVEL = 0.02
_TYPICAL_MEL_FLOOR = -0.75


def count_encoder_frames(sample_count: int) -> int:
    return min(N_SAMPLES, sample_count + int(_MARGIN_SECONDS * MODEL_SAMPLE_RATE)) // N_SAMPLES_PER_TOKEN


def split_heads(rows: Tensor, head_count: int) -> Tensor:
    """Convert … × length × width to … × heads × length × head width."""
    return rows.unflatten(-1, (head_count, -1)).transpose(-2, -3)


class SharedPaddingEncoder:
    def __init__(self, model: Whisper) -> None:
        self._encoder = model.encoder
        self._dims = model.dims
        self._layer_paddings: list[ClusteredPadding] = []
        noise = _NOISE_LEVEL * np.random.default_rng(0).standard_normal(MODEL_SAMPLE_RATE, np.float32)
        (self.padding_output,) = self._run_layers([self._embed_clip(noise, self._dims.n_audio_ctx, _TYPICAL_MEL_FLOOR)])

    def encode_clips(self, clips: Sequence[Samples]) -> Sequence[Tensor]:
        """Return the output for each clip's frames. `padding_output` substitutes for the remaining frames."""
        embeddings = [self._embed_clip(clip, count_encoder_frames(len(clip))) for clip in clips]
        if embeddings[0].is_cpu:  # One clip saturates a CPU, and a batch would only exceed its cache.
            return [self._run_layers([embedding])[0] for embedding in embeddings]
        return self._run_layers(embeddings)

    def _embed_clip(self, clip: Samples, frame_count: int, mel_floor: float = -np.inf) -> Tensor:
        encoder, weight = self._encoder, self._encoder.conv1.weight
        # Four extra frames keep the convolutions' edge effects out of the first `frame_count`.
        length = min(N_SAMPLES, (frame_count + 4) * N_SAMPLES_PER_TOKEN)
        mel = whisper.log_mel_spectrogram(whisper.pad_or_trim(clip, length), self._dims.n_mels, device=weight.device)
        mel = mel.clamp(min=mel_floor).to(weight.dtype)
        hidden = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(mel))))
        return (hidden.T[:frame_count] + encoder.positional_embedding[:frame_count]).to(weight.dtype)

    def _run_layers(self, embeddings: Sequence[Tensor]) -> Sequence[Tensor]:
        """The clips' frames are concatenated, so that no computation is spent on padding them to one length."""
        lengths, head_count = [len(embedding) for embedding in embeddings], self._dims.n_audio_head
        hidden = torch.cat(list(embeddings))
        for layer_index, block in enumerate(self._encoder.blocks):
            normalised = block.attn_ln(hidden)
            queries, keys, values = (
                split_heads(projection(normalised), head_count).split(lengths, dim=1)
                for projection in (block.attn.query, block.attn.key, block.attn.value)
            )
            if layer_index == len(self._layer_paddings):  # The first call encodes the noise, padded to 30 s.
                self._layer_paddings.append(ClusteredPadding(keys[0], values[0]))
            padding = self._layer_paddings[layer_index]
            attended = [_compute_attention(*inputs, padding) for inputs in zip(queries, keys, values, strict=True)]
            hidden += block.attn.out(torch.cat(attended))
            hidden += block.mlp(block.mlp_ln(hidden))
        return self._encoder.ln_post(hidden).split(lengths)


def _compute_attention(queries: Tensor, keys: Tensor, values: Tensor, padding: ClusteredPadding) -> Tensor:
    bias = functional.pad(padding.compute_attention_bias(keys.shape[1]), (keys.shape[1], 0))[None, :, None]
    keys, values = torch.cat([keys, padding.keys], 1), torch.cat([values, padding.values], 1)
    attended = functional.scaled_dot_product_attention(queries[None], keys[None], values[None], bias)
    return attended[0].transpose(0, 1).flatten(1)
