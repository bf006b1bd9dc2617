"""The third stage: the gate, and the flags that compare a take with its speaker's statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

from more_itertools import unique_everseen

from curation.messages.message import Message
from curation.rules import gate
from curation.rules.emotions import NEUTRAL
from curation.rules.features import MeasuredTake
from curation.rules.flags.registry import Flag, FlagName, is_damaged
from curation.rules.flags.warnings import build_duplicate_flag
from curation.rules.flags.words import build_word_flags
from curation.rules.speaker_stats import SpeakerStats
from curation.scoring import metrics
from curation.scoring.matching import MatchedTake
from db.enums import GateResult

_MAX_SIBLING_TAKES = 16  # Enough for a median; a line may have hundreds of takes.
_NOT_SCORED = Message("gate.not_scored", "It has not been scored yet.")
_DRAFT_TEXT = Message(
    "gate.draft_text",
    "Its text is Whisper's own draft, so there is nothing to check it against. Confirm or correct the text.",
)


@dataclass(frozen=True)
class FlaggedTake:
    matched: MatchedTake
    gate: GateResult
    gate_reasons: Sequence[Message]
    flags: Sequence[Flag]  # Without `flat`, which needs the baseline.

    @property
    def flag_names(self) -> list[FlagName]:
        return [flag.name for flag in self.flags]

    @property
    def can_be_picked(self) -> bool:
        matched = self.matched
        return self.gate is GateResult.PASS and not matched.decision_state.is_rejected and not matched.stale_reason

    @property
    def is_baseline_member(self) -> bool:
        take, state = self.matched.snapshot, self.matched.decision_state
        is_unapproved_retake = take.is_retake and not state.is_approved  # "Much higher" must not shift the baseline.
        is_neutral = take.is_named_neutral or (self.matched.line.emotion == NEUTRAL and not is_unapproved_retake)
        # A draft cannot pass the gate, but without drafts a corpus that has no text would have no baseline.
        is_usable = self.can_be_picked or (_DRAFT_TEXT in self.gate_reasons and not state.is_rejected)
        return is_neutral and is_usable and not is_damaged(self.flag_names)


def flag_line_takes(
    line_takes: Sequence[MatchedTake], stats: SpeakerStats, thresholds: gate.Thresholds
) -> list[FlaggedTake]:
    """`line_takes` are all the takes of one line."""
    sample = [
        take.recognition.measured_take
        for take in sorted(line_takes, key=lambda take: take.snapshot.digest)
        if take.recognition and take.counts_towards_stats
    ][:_MAX_SIBLING_TAKES]
    return [FlaggedTake(take, *_apply_gate(take, thresholds), _list_flags(take, stats, sample)) for take in line_takes]


def _apply_gate(take: MatchedTake, thresholds: gate.Thresholds) -> tuple[GateResult, list[Message]]:
    if (recognition := take.recognition) is None:
        return GateResult.UNCHECKED, [take.snapshot.error or _NOT_SCORED]
    if take.line.is_draft and not recognition.is_silent:
        return GateResult.UNCHECKED, [_DRAFT_TEXT]
    match = recognition.match
    reasons = gate.list_failure_reasons(match.ratio, match.tail, recognition.is_silent, thresholds)
    return GateResult.FAIL if reasons else GateResult.PASS, reasons


def _list_flags(take: MatchedTake, stats: SpeakerStats, line_sample: Sequence[MeasuredTake]) -> list[Flag]:
    flags = []
    if recognition := take.recognition:
        sibling_takes = [sibling for sibling in line_sample if sibling.take_id != take.snapshot.id]
        flags += metrics.compute_flags(recognition.measured_take, recognition.match, stats, sibling_takes)
        if not recognition.is_silent:
            word_flags = build_word_flags(recognition.word_check.faults)
            flags = list(unique_everseen([*word_flags, *flags], key=lambda flag: flag.name))
    if duplicate_take_id := take.decision_state.duplicate_take_id:
        flags.append(build_duplicate_flag(duplicate_take_id))
    if take.stale_reason:
        flags.append(Flag(FlagName.STALE, take.stale_reason))
    return flags
