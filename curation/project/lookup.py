"""Looks up lines, takes and speakers by the id or name that a user gave."""

from collections.abc import Sequence

from curation.errors import TakeroomError
from curation.rules.emotions import needs_anchor
from db import lines, speakers
from db.enums import LineRole
from db.ledger import Session
from db.tables import MAX_ID, Line, Speaker, Take

_MAX_LISTED_SPEAKERS = 10


def find_line(session: Session, line_id: int) -> Line:
    if (line := session.get(Line, line_id) if 0 < line_id <= MAX_ID else None) is None:
        raise TakeroomError("project.line_not_found", "There is no line {line_id}.", line_id=line_id)
    return line


def find_take(session: Session, take_id: int) -> Take:
    """Return the take `take_id`. A take without audio counts as not found."""
    take = session.get(Take, take_id) if 0 < take_id <= MAX_ID else None
    if take is None or take.digest is None:
        raise TakeroomError(
            "project.take_not_found",
            "There is no take {take_id} with audio. `takeroom takes` lists them.",
            take_id=take_id,
        )
    return take


def find_speaker(session: Session, name: str) -> Speaker:
    if speaker := speakers.get_speaker_by_name(session, name):
        return speaker
    if names := [speaker.name for speaker in speakers.list_speakers(session)[:_MAX_LISTED_SPEAKERS]]:
        raise TakeroomError(
            "project.speaker_not_found", 'There is no speaker "{name}". Speakers: {names}.', name=name, names=names
        )
    raise TakeroomError(
        "project.no_speakers",
        'There is no speaker "{name}". The project has no speakers yet; import a script first.',
        name=name,
    )


def is_anchor_line(line: Line) -> bool:
    """Return False for a neutral line outside the corpus, whose takes only form the baseline."""
    return line.role == LineRole.ANCHOR and needs_anchor(line.emotion)


def get_competing_line_ids(session: Session, line: Line) -> Sequence[int]:
    """Return the lines whose takes compete for one approval: `line`, or all anchor lines of its speaker and emotion."""
    if is_anchor_line(line):
        return lines.list_line_ids(session, role=LineRole.ANCHOR, speaker_id=line.speaker_id, emotion=line.emotion)
    return [line.id]
