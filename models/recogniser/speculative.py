"""Speculative greedy decoding, with the script as the draft.

The script is never a prompt. Its tokens are proposed after the accepted ones, and a proposed token is accepted only
if it equals the greedy token at its position. A correct proposal saves a pass; a wrong one changes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

_RESYNC_LOOKAHEAD = 8
_UNSYNCHRONISED_DRAFT_TOKENS = 2
_MAX_LOOP_PERIOD, _MIN_LOOP_REPETITIONS = 12, 3


@dataclass
class Hypothesis:
    draft: Sequence[int]
    token_limit: int
    end_token: int
    tokens: list[int] = field(default_factory=list)
    has_ended: bool = False  # Whether the end token was decoded, which `tokens` excludes.
    _draft_position: int = 0  # The estimated number of draft tokens that `tokens` covers.
    _is_synchronised: bool = True

    @property
    def is_finished(self) -> bool:
        return self.has_ended or len(self.tokens) >= self.token_limit

    def propose_tokens(self, max_draft_tokens: int) -> Sequence[int]:
        remaining_count = self.token_limit - len(self.tokens) - 1
        for period in range(1, min(_MAX_LOOP_PERIOD, len(self.tokens) // _MIN_LOOP_REPETITIONS) + 1):
            # A sob or a laugh can make Whisper repeat tokens up to the limit, so propose that the loop continues.
            if self.tokens[-period * _MIN_LOOP_REPETITIONS :] == self.tokens[-period:] * _MIN_LOOP_REPETITIONS:
                return (self.tokens[-period:] * len(self.tokens))[: min(len(self.tokens), remaining_count)]
        count = min(max_draft_tokens if self._is_synchronised else _UNSYNCHRONISED_DRAFT_TOKENS, remaining_count)
        return self.draft[self._draft_position : self._draft_position + count]

    def accept_tokens(self, proposed_tokens: Sequence[int], greedy_tokens: Sequence[int]) -> None:
        """`greedy_tokens[index]` is the model's token after `proposed_tokens[:index]`."""
        for index, token in enumerate(greedy_tokens):
            if token == self.end_token:
                self.has_ended = True
                return
            self.tokens.append(token)
            self._advance_draft(token)
            if index == len(proposed_tokens) or proposed_tokens[index] != token:
                break

    def _advance_draft(self, token: int) -> None:
        """After a mismatch, resynchronise at the next occurrence of `token` in the draft."""
        lookahead = list(self.draft[self._draft_position : self._draft_position + _RESYNC_LOOKAHEAD])
        self._is_synchronised = token in lookahead
        if self._is_synchronised:
            self._draft_position += lookahead.index(token) + 1


class ForcedHypothesis(Hypothesis):
    """Accepts its draft whatever the model predicts. It traces a transcript that another decoding produced."""

    def propose_tokens(self, max_draft_tokens: int) -> Sequence[int]:
        return self.draft[: self.token_limit]

    def accept_tokens(self, proposed_tokens: Sequence[int], greedy_tokens: Sequence[int]) -> None:
        self.tokens, self.has_ended = list(proposed_tokens), True
