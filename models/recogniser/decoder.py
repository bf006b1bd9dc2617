"""Whisper's decoder, for a batch of clips that share their padding and advance by different numbers of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from whisper.model import ResidualAttentionBlock, Whisper

from models.recogniser.encoder import split_heads
from models.recogniser.padding import ClusteredPadding
from models.recogniser.precision import create_linear
from models.recogniser.timing import list_alignment_heads


@dataclass
class KVCache:
    """The attention keys and values of a batch, with a row for each clip.

    `audio` and `text` are each one tensor, layers × 2 × rows × heads × length × width, whose memory returns to the
    operating system after the batch. Many small tensors would fragment the heap.
    """

    audio: Tensor
    audio_bias: Tensor  # Added to the cross-attention scores.
    text: Tensor

    def select_rows(self, row_count: int) -> "KVCache":
        """Return a view of the first `row_count` rows."""
        return KVCache(self.audio[:, :, :row_count], self.audio_bias[:, :row_count], self.text[:, :, :row_count])

    def swap_rows(self, first_row: int, second_row: int) -> None:
        for tensor in (self.audio, self.audio_bias[:, None], self.text):
            tensor[:, :, [first_row, second_row]] = tensor[:, :, [second_row, first_row]]

    def repeat_row(self, row_count: int) -> "KVCache":
        """Return `row_count` rows without text, which share the audio of this cache's only row."""
        audio, bias = self.audio.expand(-1, -1, row_count, -1, -1, -1), self.audio_bias.expand(-1, row_count, -1, -1)
        return KVCache(audio, bias, audio[..., :0, :])

    def resize_text(self, slot_count: int) -> "KVCache":
        """Return a cache that shares this one's audio, with a copy of its text that has `slot_count` slots."""
        return KVCache(
            self.audio, self.audio_bias, functional.pad(self.text, (0, 0, 0, slot_count - self.text.shape[-2]))
        )


class TokenEntry(NamedTuple):
    """A token to decode. In a tree of tokens, the branches have equal positions but different slots."""

    row: int
    column: int  # Its index among the row's entries.
    slot: int  # Where `KVCache.text` stores its keys and values.
    position: int
    token: int


class DecoderOutput(NamedTuple):
    states: Tensor  # Tokens × width.
    attention: Tensor  # Tokens × frames: the mean cross-attention of the alignment heads.


@dataclass(frozen=True)
class _TokenLayout:
    """Converts between a flat list of tokens, for linear layers, and a padded grid of rows, for attention."""

    rows: Tensor
    columns: Tensor
    shape: tuple[int, int]

    def scatter_to_grid(self, tokens: Tensor) -> Tensor:
        grid = tokens.new_zeros(*self.shape, *tokens.shape[1:])
        grid[self.rows, self.columns] = tokens
        return grid

    def gather_from_heads(self, grid: Tensor) -> Tensor:
        return grid[self.rows, :, self.columns].flatten(1)


class SharedPaddingDecoder:
    def __init__(self, model: Whisper, padding_output: Tensor) -> None:
        self._decoder = model.decoder
        self._head_count = model.dims.n_text_head
        self._alignment_heads = list_alignment_heads(model.dims)
        self._output_projection = create_linear(model.decoder.token_embedding.weight)
        self._layer_paddings = [
            ClusteredPadding(*self._project_audio(block, padding_output)) for block in model.decoder.blocks
        ]

    def create_cache(self, encoder_outputs: Sequence[Tensor], max_tokens: int) -> KVCache:
        """Each row of the audio cache contains the padding's clusters, then the clip's frames."""
        frames, frame_counts = torch.cat(list(encoder_outputs)), [len(output) for output in encoder_outputs]
        head_count, cluster_count, width = self._layer_paddings[0].keys.shape
        shape = (len(self._layer_paddings), 2, len(encoder_outputs), head_count)
        audio = frames.new_zeros(*shape, cluster_count + max(frame_counts), width)
        text = frames.new_zeros(*shape, max_tokens, width)
        bias = torch.full_like(audio[:, 0, ..., 0], -torch.inf)
        for layer, (block, padding) in enumerate(zip(self._decoder.blocks, self._layer_paddings, strict=True)):
            audio[layer, 0, :, :, :cluster_count], audio[layer, 1, :, :, :cluster_count] = padding.keys, padding.values
            for rows, projected in zip(audio[layer], self._project_audio(block, frames), strict=True):
                for row, clip_frames in zip(rows, projected.split(frame_counts, 1), strict=True):
                    row[:, cluster_count : cluster_count + clip_frames.shape[1]] = clip_frames
            for row, frame_count in zip(bias[layer], frame_counts, strict=True):
                padding_bias = padding.compute_attention_bias(frame_count)
                row[:, : cluster_count + frame_count] = functional.pad(padding_bias, (0, frame_count))
        return KVCache(audio, bias, text)

    def decode_step(
        self, cache: KVCache, start_positions: Sequence[int], tokens: Sequence[Sequence[int]]
    ) -> DecoderOutput:
        """Each row's `tokens` overwrite `cache` from its start position."""
        entries = [
            TokenEntry(row, column, start + column, start + column, token)
            for row, (start, row_tokens) in enumerate(zip(start_positions, tokens, strict=True))
            for column, token in enumerate(row_tokens)
        ]
        slots = np.array([entry.slot for entry in entries])
        return self.decode_entries(cache, entries, np.arange(slots.max() + 1) <= slots[:, None])

    def decode_entries(self, cache: KVCache, entries: Sequence[TokenEntry], visible_slots: np.ndarray) -> DecoderOutput:
        """`visible_slots` is entries × slots, and true for the slots that an entry attends to."""
        device, length = cache.audio.device, visible_slots.shape[1]
        rows, columns, slots, positions, token_ids = torch.tensor(entries, device=device).T
        layout = _TokenLayout(rows, columns, (cache.audio.shape[2], 1 + max(entry.column for entry in entries)))
        mask = layout.scatter_to_grid(torch.from_numpy(visible_slots).to(device))[:, None]
        mask[..., 0] = True  # An empty cell of the grid must attend to something, or it would be NaN.

        head_weights = []
        embeddings = self._decoder.token_embedding(token_ids)
        hidden = (embeddings + self._decoder.positional_embedding[positions]).to(embeddings.dtype)
        for block, text, audio, bias, heads in zip(
            self._decoder.blocks, cache.text, cache.audio, cache.audio_bias, self._alignment_heads, strict=True
        ):
            normalised = block.attn_ln(hidden)
            for cached, projection in zip(text, (block.attn.key, block.attn.value), strict=True):
                cached[rows, :, slots] = projection(normalised).unflatten(1, (self._head_count, -1))
            queries = block.attn.query(normalised)
            hidden += block.attn.out(self._compute_attention(queries, text[..., :length, :], mask, layout))
            queries = block.cross_attn.query(block.cross_attn_ln(hidden))
            if heads:
                head_weights.append(self._compute_weights(queries, audio[0], bias, heads, layout))
            hidden += block.cross_attn.out(self._compute_attention(queries, audio, bias[:, :, None], layout))
            hidden += block.mlp(block.mlp_ln(hidden))
        return DecoderOutput(self._decoder.ln(hidden), torch.cat(head_weights, 1).mean(1))

    def compute_logits(self, states: Tensor) -> Tensor:
        return self._output_projection(states).float()

    def _compute_attention(
        self, queries: Tensor, keys_and_values: Tensor, mask: Tensor, layout: _TokenLayout
    ) -> Tensor:
        queries = split_heads(layout.scatter_to_grid(queries), self._head_count)
        attended = functional.scaled_dot_product_attention(queries, keys_and_values[0], keys_and_values[1], mask)
        return layout.gather_from_heads(attended)

    def _compute_weights(
        self, queries: Tensor, keys: Tensor, bias: Tensor, heads: list[int], layout: _TokenLayout
    ) -> Tensor:
        """Return tokens × `heads` × frames. The fused attention does not expose its weights."""
        queries = split_heads(layout.scatter_to_grid(queries), self._head_count)[:, heads]
        frames = slice(self._layer_paddings[0].keys.shape[1], None)
        scores = (queries * queries.shape[-1] ** -0.5) @ keys[:, heads, frames].mT + bias[:, heads, None, frames]
        return scores[layout.rows, :, layout.columns].float().softmax(-1)

    def _project_audio(self, block: ResidualAttentionBlock, encoder_output: Tensor) -> list[Tensor]:
        """Return the cross-attention keys and values."""
        projections = block.cross_attn.key, block.cross_attn.value
        return [split_heads(projection(encoder_output), self._head_count) for projection in projections]
