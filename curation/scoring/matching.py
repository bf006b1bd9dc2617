"""The first stage: what follows from one take's measurement and decisions, whatever the speaker's other takes are."""

import hashlib
import json
from dataclasses import dataclass, replace

from curation.messages.message import Message
from curation.rules.features import MeasuredTake
from curation.rules.flags.silence import detect_silence
from curation.rules.staleness import Recipe, get_stale_reason
from curation.rules.transcript_diff import Match
from curation.rules.word_check import WordCheck
from curation.scoring import metrics
from curation.scoring.approvals import DecisionState
from curation.scoring.snapshot import LineSnapshot, ScoringOptions, SpeakerSnapshot, TakeSnapshot
from curation.scoring.verdict_records import decode_match, decode_word_check
from curation.scoring.words import check_words
from db.enums import LineRole
from models.recogniser.result import get_evidence_transcript


@dataclass(frozen=True)
class Recognition:
    """The results for a take that has a measurement."""

    measured_take: MeasuredTake
    transcript: str
    match: Match
    word_check: WordCheck
    match_key: str  # A digest of the inputs of `match` and `word_check`, which are cached because readings are slow.
    is_silent: bool

    @property
    def has_all_features(self) -> bool:
        """Every feature that an earlier version lacks is stored together with `sound`."""
        return self.measured_take.features.sound is not None


@dataclass(frozen=True)
class MatchedTake:
    snapshot: TakeSnapshot
    line: LineSnapshot
    decision_state: DecisionState
    stale_reason: Message | None
    recognition: Recognition | None  # None until the take is measured.

    @property
    def counts_towards_stats(self) -> bool:
        return self.recognition is not None and not self.recognition.is_silent and self.stale_reason is None


def update_draft_text(line: LineSnapshot) -> LineSnapshot:
    """A draft is the transcript of the audible take with the lowest digest, whichever take was measured first."""
    if line.is_draft:
        for take in sorted(line.takes, key=lambda take: take.digest):
            if take.measurement and not detect_silence(take.measurement.decode_features()):
                return replace(line, text=take.measurement.transcript)
    return line


def match_take(
    take: TakeSnapshot,
    line: LineSnapshot,
    speaker: SpeakerSnapshot,
    state: DecisionState,
    options: ScoringOptions,
    rules_version: int,
) -> MatchedTake:
    stale_reason = _get_stale_reason(take, line, speaker, state, options.language)
    if take.measurement is None:
        return MatchedTake(take, line, state, stale_reason, None)
    features, transcript = take.measurement.decode_features(), take.measurement.transcript
    evidence, previous = take.measurement.word_evidence, take.previous
    match_inputs = [rules_version, options.measured_with, line.text, line.reading, line.is_draft, transcript, evidence]
    match_key = hashlib.sha1(json.dumps([*match_inputs, features.transcript_after_first_sound]).encode()).hexdigest()
    if previous.match and previous.word_check and previous.match_key == match_key:
        match, word_check = decode_match(previous.match), decode_word_check(previous.word_check)
    else:
        match = metrics.compute_match(line.text, line.reading, transcript, features, options.language)
        timed_text = get_evidence_transcript(evidence, transcript)
        script, reading = (timed_text, None) if line.is_draft else (line.text, line.reading)  # A draft is no script.
        word_check = check_words(script, reading, timed_text, evidence, options.language)
    measured_take = MeasuredTake(take.id, line.emotion, features, metrics.compute_pace(match, features))
    is_silent = bool(detect_silence(features))
    recognition = Recognition(measured_take, transcript, match, word_check, match_key, is_silent)
    return MatchedTake(take, line, state, stale_reason, recognition)


def _get_stale_reason(
    take: TakeSnapshot, line: LineSnapshot, speaker: SpeakerSnapshot, state: DecisionState, language: str
) -> Message | None:
    if state.lapsed_approval:
        return Message(
            "flag.stale_approval", 'It was approved for another text: "{text}".', text=state.lapsed_approval.text
        )
    if state.is_approved:
        return None
    if take.recipe:
        anchor_id = speaker.anchor_ids.get(line.emotion) if line.role == LineRole.CORPUS else None
        return get_stale_reason(take.recipe, Recipe(line.text, anchor_id, speaker.voice_key))
    if take.label_text is None or metrics.has_matching_reading(line.text, [take.label_text], language):
        return None
    # The line's text may have been edited because the label was wrong, in which case the transcript supports it.
    if take.measurement:
        transcript = take.measurement.transcript
        label_ratio = metrics.compute_match_ratio(take.label_text, transcript, language)
        ratio = metrics.compute_match_ratio(line.text, transcript, language)
        if ratio > label_ratio or metrics.has_matching_reading(line.text, [transcript], language):
            return None
    return Message("flag.stale_label_text", 'It was imported with another text: "{text}".', text=take.label_text)
