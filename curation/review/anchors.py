"""Sets anchors without the listening room: from an audio file, from an existing take, or from the ranking."""

from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypedDict

from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.project import recipes
from curation.project.decision_log import DecisionContext, record_decision
from curation.project.lookup import find_speaker, find_take
from curation.project.project import Project
from curation.project.settings import Settings
from curation.review.decisions import TextMismatch, TextMismatchError, describe_take, find_mismatch
from curation.review.speakers import describe_file, store_reference
from curation.rules import emotions
from curation.rules.flags.registry import FlagName
from curation.rules.line_keys import build_line_key
from curation.rules.preference.features import Weights
from curation.rules.sanitizing import FIELD_SUBJECTS, sanitize_text
from curation.scoring import verdicts
from curation.scoring.line_ranking import list_ranking_flag_names, rank_stored_takes
from db import jobs, lines, speakers, takes
from db.enums import DecisionAction, JobPriority, LineRole, TakeDecision
from db.fault_acceptances import get_acceptances
from db.ledger import Session
from db.records import list_shared_names
from db.tables import Clip, Decision, Line, Take


class ReplacementCost(TypedDict):
    """The takes that were generated from an anchor."""

    stale: int  # The number of takes that would become stale.
    lines: int  # The number of lines that those takes are in.
    kept: int  # The number of approved takes, which stay valid.


class _AnchorAudio(NamedTuple):
    clip: Clip
    text: str
    source: str  # Stored as `Take.source`.
    description: Message  # Names the audio in an error.
    latent: list[float] | None = None


def set_anchor_from_file(project: Project, speaker: str, emotion: str, path: Path, text: str, reviewer: str) -> None:
    if not (text := sanitize_text(text)):
        raise TakeroomError(
            "review.anchor_text_required", "Give the words that are said in the clip; engines need them."
        )
    with store_reference(project, path) as clip:
        _set_anchor(project, speaker, emotion, _AnchorAudio(clip, text, path.name, describe_file(path)), reviewer)


def set_anchor_from_take(
    project: Project, speaker: str, emotion: str, take_id: int, reviewer: str, accept_mismatch: bool = False
) -> TextMismatch | None:
    """Create an anchor take with the audio of `take_id`. Return the mismatch that `accept_mismatch` allowed, if any."""
    verdicts.update_outdated_verdicts(project)
    with project.ledger.read() as session:
        take = find_take(session, take_id)
        if take.line.speaker.name != speaker:
            raise TakeroomError(
                "review.anchor_speaker_differs",
                'Take {take_id} is by "{actual_speaker}", not "{expected_speaker}".',
                take_id=take_id,
                actual_speaker=take.line.speaker.name,
                expected_speaker=speaker,
            )
        clip, latent, text = session.get_one(Clip, take.digest), take.latent, take.line.text
        if (mismatch := find_mismatch(take)) and take.verdict and take.verdict.stale:
            text = take.text or take.label_text or mismatch.spoken_text  # The line's text when the take was created.
    if mismatch and not accept_mismatch:
        raise TextMismatchError(
            "review.anchor_text_mismatch",
            "{mismatch} If it is right, approve it in the listening room first.",
            mismatch=mismatch.describe(),
        )
    if not text:
        raise TakeroomError(
            "review.anchor_take_has_no_text",
            "Take {take_id} has no text yet. Give its line one, or score it with `takeroom run`.",
            take_id=take_id,
        )
    anchor_audio = _AnchorAudio(clip, text, f"take {take_id}", describe_take(take_id), latent)
    _set_anchor(project, speaker, emotion, anchor_audio, reviewer)
    return mismatch and replace(mismatch, script_text=text)


def approve_best_anchors(project: Project, reviewer: str) -> list[Message]:
    """Approve, unheard, the top unflagged candidate for each missing anchor. Return one message per anchor."""
    verdicts.update_outdated_verdicts(project)
    context, messages = DecisionContext(reviewer), []
    with project.ledger.write() as session:
        settings = project.settings
        verdicts.update_outdated_verdicts_in_session(session, settings)
        anchor_ids = speakers.get_anchor_ids(session)
        for group in lines.list_line_groups(session):
            needs_anchor = group.role == LineRole.ANCHOR and emotions.needs_anchor(group.emotion)
            if not needs_anchor or (group.speaker_id, group.emotion) in anchor_ids:
                continue
            anchor_lines = _load_anchor_lines(session, group.speaker_id, group.emotion)
            if recipes.uses_anchors(anchor_lines[0].speaker, settings):
                messages.append(_approve_best_candidate(session, settings, context, anchor_lines))
    return messages


def get_replacement_cost(project: Project, anchor_id: int) -> ReplacementCost:
    with project.ledger.read() as session:
        usage = takes.count_takes_from_anchor(session, anchor_id)
    return {"stale": usage.unapproved_take_count, "lines": usage.line_count, "kept": usage.approved_take_count}


def list_ranked_takes(competing_lines: Sequence[Line], weights: Weights | None = None) -> list[Take]:
    """List the takes that can be picked, best first, across all of `competing_lines`."""
    return rank_stored_takes(
        [take for line in competing_lines for take in line.takes if take.verdict and take.verdict.rank], weights
    )


def _load_anchor_lines(session: Session, speaker_id: int, emotion: str) -> Sequence[Line]:
    line_ids = lines.list_line_ids(session, role=LineRole.ANCHOR, speaker_id=speaker_id, emotion=emotion)
    return lines.load_lines_with_takes(session, line_ids)


def _approve_best_candidate(
    session: Session, settings: Settings, context: DecisionContext, anchor_lines: Sequence[Line]
) -> Message:
    parameters = {"speaker": anchor_lines[0].speaker.name, "emotion": anchor_lines[0].emotion}
    accepted_names = {name for speaker_id, name in get_acceptances(session) if speaker_id == anchor_lines[0].speaker_id}
    candidates = list_ranked_takes(anchor_lines)
    take = next((take for take in candidates if _is_usable_reference(take, settings, accepted_names)), None)
    if take is None:
        return Message(
            "review.no_anchor_candidate",
            'No candidate for the anchor of "{speaker}", {emotion} is unflagged and of a length that the engine '
            "accepts. Run with more --seeds, or choose one yourself.",
            **parameters,
        )
    record_decision(session, context, take, DecisionAction.APPROVE)
    verdicts.update_verdicts(session, settings, [take.line_id])
    return Message(
        "review.anchor_approved",
        'Anchor for "{speaker}", {emotion}: take {take_id}, unheard.',
        take_id=take.id,
        **parameters,
    )


def _is_usable_reference(take: Take, settings: Settings, accepted_names: Set[str]) -> bool:
    assert take.clip and take.verdict, "only takes with audio are ranked"
    has_own_flag = any(name != FlagName.SHARED_FAULT for name in list_ranking_flag_names(take))
    has_unaccepted_fault = any(name not in accepted_names for name in list_shared_names(take.verdict.flags))
    if has_own_flag or has_unaccepted_fault or not take.verdict.is_measurement_complete:
        return False
    return not recipes.find_reference_problem(take.clip.seconds, describe_take(take.id), take.line.speaker, settings)


def _set_anchor(project: Project, speaker_name: str, emotion: str, audio: _AnchorAudio, reviewer: str) -> None:
    emotion = emotions.canonicalise_emotion(sanitize_text(emotion, FIELD_SUBJECTS["emotion"]))
    if not emotions.needs_anchor(emotion):
        raise TakeroomError(
            "review.anchor_emotion_required",
            "Name the anchor's emotion. Neutral needs none; set the speaker's base reference instead.",
        )
    with project.ledger.write() as session:
        speaker, settings, clip = find_speaker(session, speaker_name), project.settings, audio.clip
        recipes.check_reference(clip.seconds, audio.description, speaker, settings)
        line = _find_or_create_anchor_line(session, speaker.id, emotion, audio.text)
        identical_takes = (take for take in line.takes if take.clip and take.clip.sample_digest == clip.sample_digest)
        if (take := next(identical_takes, None)) is None:
            project.add_clips(session, [clip])
            take = Take(line=line, digest=clip.digest, source=audio.source, label_text=audio.text, latent=audio.latent)
            session.add(take)
            jobs.enqueue_new_takes(session, JobPriority.ANCHOR)
        session.flush()
        verdicts.update_verdicts(session, settings, [line.id])
        if take.verdict and take.verdict.decision == TakeDecision.REJECTED:
            raise TakeroomError(
                "review.anchor_audio_rejected",
                "This audio was rejected as take {take_id}. To use it, approve that take first.",
                take_id=session.get_one(Decision, take.verdict.decision_id).take_id,
            )
        record_decision(session, DecisionContext(reviewer), take, DecisionAction.APPROVE)
        verdicts.update_verdicts(session, settings, [line.id])


def _find_or_create_anchor_line(session: Session, speaker_id: int, emotion: str, text: str) -> Line:
    anchor_lines = _load_anchor_lines(session, speaker_id, emotion)
    if existing_line := next((line for line in anchor_lines if line.text == text and not line.draft), None):
        return existing_line
    key = build_line_key("", text)
    if any(line.key == key for line in anchor_lines):  # A line keeps its key when its text is edited.
        key += f":{len(anchor_lines)}"
    return Line(speaker_id=speaker_id, emotion=emotion, role=LineRole.ANCHOR, key=key, text=text, scripted=False)
