"""Greedy decoding of one batch of clips, which retains what the word checks need."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import torch
from whisper.decoding import DecodingOptions, DecodingTask
from whisper.model import Whisper

from models.audio import MODEL_SAMPLE_RATE, Samples
from models.recogniser.decoder import KVCache, SharedPaddingDecoder
from models.recogniser.encoder import SharedPaddingEncoder, count_encoder_frames
from models.recogniser.result import Comparison, ComparisonScore
from models.recogniser.speculative import Hypothesis
from models.recogniser.trace import CANDIDATE_COUNT, Prediction, Trace
from models.recogniser.verification import TokenPair, build_token_pair, score_token_pairs

# By device type. A draft token costs about a tenth of a decoder pass on a CPU, and almost nothing on a GPU.
_DRAFT_TOKENS_PER_PASS = {"cpu": 32, "cuda": 1_024}
_MIN_DRAFT_TOKENS_PER_CLIP, _MAX_DRAFT_TOKENS_PER_CLIP = 3, 10
_COMPACTION_THRESHOLD = 0.7  # The fraction of unfinished clips at which finished ones are excluded from the passes.


class DecodedBatch(NamedTuple):
    traces: Sequence[Trace]  # By clip. The other fields are by row of `cache`.
    cache: KVCache
    clip_indices: Sequence[int]
    cached_tokens: Sequence[Sequence[int]]


class BatchDecoder:
    @torch.inference_mode()
    def __init__(self, model: Whisper, language: str) -> None:
        self._encoder = SharedPaddingEncoder(model)
        self._decoder = SharedPaddingDecoder(model, self._encoder.padding_output)
        noise_frames = self._encoder.padding_output[: count_encoder_frames(MODEL_SAMPLE_RATE)]
        self._noise_cache = self._decoder.create_cache([noise_frames], 0)
        self._draft_tokens_per_pass = _DRAFT_TOKENS_PER_PASS[model.device.type]
        self._context_length = model.dims.n_text_ctx

        # The initial tokens and the suppressed tokens come from openai-whisper.
        task = DecodingTask(model, DecodingOptions(language=language, without_timestamps=True))
        self.tokenizer, self._initial_tokens = task.tokenizer, list(task.initial_tokens)
        # Row 0 applies to the first generated token, and row 1 to all others.
        self._logit_masks = torch.zeros(2, model.dims.n_vocab, device=model.device)
        for position, mask in enumerate(self._logit_masks.split(1)):
            for logit_filter in task.logit_filters:
                logit_filter.apply(mask, torch.zeros(1, task.sample_begin + position))

    @torch.inference_mode()
    def decode_clips(self, clips: Sequence[Samples], hypotheses: Sequence[Hypothesis]) -> DecodedBatch:
        """Advance each of `hypotheses` to its end."""
        max_tokens = len(self._initial_tokens) + max(hypothesis.token_limit for hypothesis in hypotheses)
        cache = self._decoder.create_cache(self._encoder.encode_clips(clips), max_tokens)
        predictions: list[list[Prediction]] = [[] for _ in clips]
        order, row_count = list(range(len(clips))), len(clips)  # `order` has the clip of each row.
        while active_rows := [row for row in range(row_count) if not hypotheses[order[row]].is_finished]:
            if len(active_rows) <= _COMPACTION_THRESHOLD * row_count:
                row_count = len(active_rows)
                free_rows = [row for row in range(row_count) if row not in active_rows]
                for free_row, active_row in zip(free_rows, reversed(active_rows), strict=False):
                    cache.swap_rows(free_row, active_row)
                    order[free_row], order[active_row] = order[active_row], order[free_row]
            draft_length = max(self._draft_tokens_per_pass // len(active_rows), _MIN_DRAFT_TOKENS_PER_CLIP)
            self._advance_hypotheses(
                cache.select_rows(row_count),
                [hypotheses[index] for index in order[:row_count]],
                [predictions[index] for index in order[:row_count]],
                min(draft_length, _MAX_DRAFT_TOKENS_PER_CLIP),
            )
        traces = [
            Trace(self.tokenizer, hypothesis.tokens, clip_predictions)
            for hypothesis, clip_predictions in zip(hypotheses, predictions, strict=True)
        ]
        # A prediction exists for each cached token: a hypothesis that reached its limit never decoded its last one.
        cached_tokens = [
            [*self._initial_tokens, *hypotheses[index].tokens[: len(predictions[index]) - 1]] for index in order
        ]
        return DecodedBatch(traces, cache, order, cached_tokens)

    @torch.inference_mode()
    def score_comparisons(
        self, batch: DecodedBatch, comparison_lists: Sequence[Sequence[Comparison]]
    ) -> list[list[ComparisonScore]]:
        """`comparison_lists` has a list for each clip, with offsets in the text of its trace."""
        pair_lists = [
            [self._tokenise_comparison(batch.traces[index], comparison) for comparison in comparison_lists[index]]
            for index in batch.clip_indices
        ]
        scores = score_token_pairs(self._decoder, batch.cache, self._noise_cache, batch.cached_tokens, pair_lists)
        return [scores[batch.clip_indices.index(index)] for index in range(len(scores))]

    def _tokenise_comparison(self, trace: Trace, comparison: Comparison) -> TokenPair:
        start, end, *wordings = comparison
        expected, rival = (
            [*self._initial_tokens, *trace.replace_wording(start, end, wording), self.tokenizer.eot]
            for wording in wordings
        )
        return build_token_pair(expected, rival, self._context_length)

    def _advance_hypotheses(
        self,
        cache: KVCache,
        hypotheses: Sequence[Hypothesis],
        predictions: Sequence[list[Prediction]],
        max_draft_tokens: int,
    ) -> None:
        """Run one decoder pass over each hypothesis's uncached tokens and its proposed tokens."""
        proposals = [
            [] if hypothesis.is_finished else hypothesis.propose_tokens(max_draft_tokens) for hypothesis in hypotheses
        ]
        start_positions, input_tokens, needs_logits, mask_rows, proposed_tokens = [], [], [], [], []
        for hypothesis, proposal in zip(hypotheses, proposals, strict=True):
            uncached_tokens = [] if hypothesis.is_finished else hypothesis.tokens[-1:] or self._initial_tokens
            start_positions.append(len(self._initial_tokens) + len(hypothesis.tokens) - len(uncached_tokens))
            input_tokens.append([*uncached_tokens, *proposal])
            needs_logits += [offset >= len(uncached_tokens) - 1 for offset in range(len(input_tokens[-1]))]
            if not hypothesis.is_finished:
                mask_rows += [int(len(hypothesis.tokens) + offset > 0) for offset in range(len(proposal) + 1)]
                proposed_tokens += [*proposal, self.tokenizer.eot]
        states, attention = self._decoder.decode_step(cache, start_positions, input_tokens)
        logits = self._decoder.compute_logits(states[needs_logits]) + self._logit_masks[mask_rows]
        log_probabilities = logits.log_softmax(1)
        top_values, top_tokens = log_probabilities.topk(CANDIDATE_COUNT)
        outputs = zip(
            top_tokens.tolist(),
            top_values.tolist(),
            log_probabilities[range(len(logits)), proposed_tokens].tolist(),
            attention[needs_logits].cpu().numpy(),
            strict=True,
        )
        for hypothesis, proposal, clip_predictions in zip(hypotheses, proposals, predictions, strict=True):
            if hypothesis.is_finished:
                continue
            clip_outputs = list(islice(outputs, len(proposal) + 1))
            hypothesis.accept_tokens(proposal, [tokens[0] for tokens, *_ in clip_outputs])
            new_tokens = [*hypothesis.tokens, *[self.tokenizer.eot] * hypothesis.has_ended][len(clip_predictions) :]
            for token, (tokens, values, proposed_value, weights) in zip(new_tokens, clip_outputs, strict=False):
                value = values[0] if token == tokens[0] else proposed_value
                clip_predictions.append(Prediction(value, list(zip(tokens, values, strict=True)), weights))
