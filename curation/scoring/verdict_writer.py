"""Stores the results of the pipeline. No other module writes computed verdicts, speaker statistics or anchors.

Every change of a text reaches this module, so it also queues the jobs that complete the takes' measurements.
"""

from collections.abc import Mapping, Sequence

from curation.messages.message import encode_message
from curation.scoring import stats_store
from curation.scoring.line_ranking import LineVerdict, TakeVerdict
from curation.scoring.pipeline import SpeakerVerdicts, Verdicts
from curation.scoring.snapshot import SampledBaseline, SampledStats, Snapshot, SpeakerSnapshot
from curation.scoring.verdict_records import encode_flag, encode_match, encode_word_check
from db import jobs, lines, shared_audio, speakers, takes
from db.enums import JobPriority, LineRole, TakeDecision
from db.ledger import Session
from db.tables import OUTDATED_REVISION, Line, Speaker, Verdict
from db.takes import LineSummaryColumns, VerdictColumns


def write_verdicts(session: Session, loaded_lines: Sequence[Line], snapshot: Snapshot, verdicts: Verdicts) -> set[int]:
    """Update `loaded_lines`, of which `snapshot` is a copy. Return the other lines that shared audio has outdated."""
    lines_by_id, measured_with = {line.id: line for line in loaded_lines}, snapshot.options.measured_with
    for previous, result in zip(snapshot.speakers, verdicts.speakers, strict=True):
        _write_anchors(session, previous, result)
        speaker = session.get_one(Speaker, result.speaker_id)
        if result.stats is not previous.stats or result.baseline is not previous.baseline:
            write_speaker_stats(speaker, result.stats, result.baseline, measured_with)
        for line_verdict in result.lines:
            _write_line(lines_by_id[line_verdict.line.id], line_verdict, speaker.revision, measured_with)
    session.flush()
    all_takes = (take for speaker in verdicts.speakers for line in speaker.lines for take in line.takes)
    jobs.sync_completion_jobs(session, {take.take_id: _get_completion_priority(take) for take in all_takes})
    return {
        line_id
        for sample_digest, state in verdicts.shared_audio_states.items()
        for line_id in shared_audio.invalidate_lines_in_other_state(session, sample_digest, state)
    }


def write_speaker_stats(speaker: Speaker, stats: SampledStats, baseline: SampledBaseline, measured_with: str) -> None:
    """If either has changed, raise the speaker's revision, which outdates all of their lines."""
    records = stats_store.encode_stats(stats, measured_with), stats_store.encode_baseline(baseline, measured_with)
    if records != (speaker.stats, speaker.baseline):
        speaker.stats, speaker.baseline = records
        speaker.revision += 1


def write_identical_verdicts(session: Session, line_ids: Sequence[int], verdict: LineVerdict) -> None:
    """Give each of `line_ids` the result `verdict`, and all of their takes that of its one take, in bulk."""
    (take_verdict,) = verdict.takes
    takes.insert_identical_verdicts(session, line_ids, _encode_take(take_verdict, ""), _encode_line(verdict))


def _get_completion_priority(verdict: TakeVerdict) -> JobPriority | None:
    """Return None if the take needs no completion job."""
    matched = verdict.flagged.matched
    if (recognition := matched.recognition) is None or matched.stale_reason:
        return None
    if not recognition.word_check.is_complete:
        return JobPriority.BACKFILL if recognition.word_check.words is None else JobPriority.WORD_CHECK
    return None if recognition.has_all_features else JobPriority.BACKFILL


def _write_anchors(session: Session, previous: SpeakerSnapshot, result: SpeakerVerdicts) -> None:
    for emotion in sorted(previous.anchor_ids.keys() | result.anchor_ids.keys()):
        if (take_id := result.anchor_ids.get(emotion)) != previous.anchor_ids.get(emotion):
            speakers.set_anchor(session, result.speaker_id, emotion, take_id)
            lines.invalidate_line_group(session, result.speaker_id, emotion, LineRole.CORPUS)


def _write_line(line: Line, line_verdict: LineVerdict, speaker_revision: int, measured_with: str) -> None:
    takes_by_id = {take.id: take for take in line.takes}
    for take_verdict in line_verdict.takes:
        take, columns = takes_by_id[take_verdict.take_id], _encode_take(take_verdict, measured_with)
        if take.verdict:
            _set_changed_columns(take.verdict, columns)
        else:
            take.verdict = Verdict(**columns)
    _set_changed_columns(line, _encode_line(line_verdict))
    line.text = line_verdict.line.text  # It differs only for a draft.
    line.verdict_revision = speaker_revision if line_verdict.takes else OUTDATED_REVISION


def _set_changed_columns(row: Line | Verdict, columns: Mapping[str, object]) -> None:
    """Most columns are unchanged, and comparing is cheaper than the ORM's change tracking."""
    for name, value in columns.items():
        if getattr(row, name) != value:
            setattr(row, name, value)


def _encode_line(verdict: LineVerdict) -> LineSummaryColumns:
    return {
        "state": verdict.state,
        "review_priority": verdict.priority.score,
        "review_reasons": " ".join(verdict.priority.reasons),
        "flag_names": " ".join(sorted({name for take in verdict.takes for name in take.flag_names})),
        "agreed": verdict.is_pick_agreed,
        "preference_weights": dict(verdict.preference_weights) or None,
    }


def _encode_take(verdict: TakeVerdict, measured_with: str) -> VerdictColumns:
    flagged, matched = verdict.flagged, verdict.flagged.matched
    recognition, state = matched.recognition, matched.decision_state
    features = recognition.measured_take.features if recognition else None
    gated_match = recognition.match if recognition and not matched.line.is_draft else None
    decision = TakeDecision.APPROVED if state.is_approved else TakeDecision.REJECTED
    return {
        "match_cache_key": recognition.match_key if recognition else None,
        "match": encode_match(recognition.match) if recognition else None,
        "transcript": recognition.transcript if recognition else None,
        "ratio": gated_match.ratio if gated_match else None,
        "tail": gated_match.tail if gated_match else None,
        "pace": recognition.measured_take.pace if recognition else None,
        "rough": features.roughness_log_odds if features else None,
        "room": features.reverberation_log_odds if features else None,
        "noisy": features.noise_log_odds if features else None,
        "flat": None if verdict.expression is None else verdict.flat_flag is not None,
        "gate": flagged.gate,
        "reasons": [encode_message(reason) for reason in flagged.gate_reasons],
        "flags": [encode_flag(flag) for flag in verdict.flags],
        "joined_flag_names": " ".join(verdict.flag_names),
        "stale": matched.stale_reason is not None,
        "usable_measured_with": measured_with if matched.counts_towards_stats else None,
        "baseline_speaker_id": matched.line.speaker_id if flagged.is_baseline_member else None,
        "cosine": verdict.cosine,
        "expression": verdict.expression,
        "rank": verdict.rank,
        "feature_values": verdict.feature_values or None,
        "decision": decision if state.decision else None,
        "decision_id": state.decision.id if state.decision else None,
        "shared_audio_state": state.shared_audio_state,
        "has_all_features": recognition.has_all_features if recognition else None,
        "is_word_check_complete": recognition.word_check.is_complete if recognition else None,
        "word_check": encode_word_check(recognition.word_check) if recognition else None,
    }
