"""Scores two wordings of a stretch of transcript with teacher forcing, on the audio and on faint noise.

A row's wordings form a prefix tree, which is decoded in one pass. Its trunk, the transcript, is already in the cache.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Postfix, Prefix

from models.recogniser.decoder import KVCache, SharedPaddingDecoder, TokenEntry
from models.recogniser.result import ComparisonScore

_FOLLOWING_TOKEN_COUNT = 3  # Tokens after a difference that are scored too. Later ones barely depend on it.
_MAX_LOGIT_ROWS = 256  # A row of logits takes 0.2 MB.


class TokenPair(NamedTuple):
    """Two token sequences that start with the initial tokens, and differ from `first_difference` on."""

    expected: Sequence[int]
    rival: Sequence[int]
    first_difference: int


def build_token_pair(expected: Sequence[int], rival: Sequence[int], max_length: int) -> TokenPair:
    """Drop the part of the common suffix that is not scored."""
    prefix_length = Prefix.similarity(expected, rival)
    suffix_length = Postfix.similarity(expected[prefix_length:], rival[prefix_length:])
    dropped_count = max(0, suffix_length - _FOLLOWING_TOKEN_COUNT)
    expected, rival = (tokens[: min(len(tokens) - dropped_count, max_length)] for tokens in (expected, rival))
    return TokenPair(expected, rival, prefix_length)


def score_token_pairs(
    decoder: SharedPaddingDecoder,
    cache: KVCache,
    noise_cache: KVCache,
    cached_tokens: Sequence[Sequence[int]],
    pair_lists: Sequence[Sequence[TokenPair]],
) -> list[list[ComparisonScore]]:
    """`cached_tokens` and `pair_lists` have an item for each row of `cache`."""
    scored_lists = [pairs for pairs in pair_lists if pairs]
    if not scored_lists:
        return [[] for _ in pair_lists]
    audio_scores = _score_sequences(decoder, cache, cached_tokens, pair_lists)
    noise_scores = _score_sequences(
        decoder, noise_cache.repeat_row(len(scored_lists)), [[]] * len(scored_lists), scored_lists
    )
    scores = (
        ComparisonScore(*(round(value, 2) for value in (rival - expected, prior_rival - prior_expected, rival)))
        for (expected, rival), (prior_expected, prior_rival) in zip(audio_scores, noise_scores, strict=True)
    )
    return [[next(scores) for _ in pairs] for pairs in pair_lists]


@dataclass
class _TokenForest:
    """The prefix trees of all rows, as the entries of one decoder pass."""

    entries: list[TokenEntry] = field(default_factory=list)
    visible_slots: list[list[int]] = field(default_factory=list)
    _indices: dict[tuple[int, tuple[int, ...]], int] = field(default_factory=dict)  # By row and prefix.

    def add_sequence(self, row: int, tokens: Sequence[int], first_scored: int, cached: Sequence[int]) -> list[int]:
        """Return the entries that predict `tokens[first_scored:]`. Rows must be added in ascending order."""
        first_decoded = min(Prefix.similarity(tokens, cached), first_scored - 1)
        slots, indices = list(range(first_decoded)), []
        for position in range(first_decoded, len(tokens) - 1):
            index = self._indices.setdefault((row, tuple(tokens[: position + 1])), len(self.entries))
            if index == len(self.entries):
                column = self.entries[-1].column + 1 if self.entries and self.entries[-1].row == row else 0
                self.entries.append(TokenEntry(row, column, len(cached) + column, position, tokens[position]))
                self.visible_slots.append([*slots, len(cached) + column])
            slots = self.visible_slots[index]
            indices.append(index)
        return indices[first_scored - 1 - first_decoded :]


def _score_sequences(
    decoder: SharedPaddingDecoder,
    cache: KVCache,
    cached_tokens: Sequence[Sequence[int]],
    pair_lists: Sequence[Sequence[TokenPair]],
) -> list[list[float]]:
    """Return the log probabilities of each pair's two sequences, from their first difference on."""
    forest, targets = _TokenForest(), []
    for row, pairs in enumerate(pair_lists):
        for pair_index, (*sequences, first) in enumerate(pairs, sum(map(len, pair_lists[:row]))):
            for side, tokens in enumerate(sequences):
                indices = forest.add_sequence(row, tokens, first, cached_tokens[row])
                targets += [(pair_index, side, *target) for target in zip(indices, tokens[first:], strict=True)]
    totals = np.zeros((sum(map(len, pair_lists)), 2))
    if not targets:
        return totals.tolist()
    mask = np.zeros((len(forest.entries), 1 + max(entry.slot for entry in forest.entries)), bool)
    for mask_row, slots in zip(mask, forest.visible_slots, strict=True):
        mask_row[slots] = True
    states = decoder.decode_entries(cache.resize_text(mask.shape[1]), forest.entries, mask).states

    pair_indices, sides, entry_indices, token_ids = np.array(targets).T
    scored_entries, logit_rows = np.unique(entry_indices, return_inverse=True)
    for start in range(0, len(scored_entries), _MAX_LOGIT_ROWS):
        logits = decoder.compute_logits(states[scored_entries[start : start + _MAX_LOGIT_ROWS]])
        selected = logit_rows // _MAX_LOGIT_ROWS == start // _MAX_LOGIT_ROWS
        values = torch.log_softmax(logits, 1)[logit_rows[selected] - start, token_ids[selected]]
        np.add.at(totals, (pair_indices[selected], sides[selected]), values.cpu().numpy())
    return totals.tolist()
