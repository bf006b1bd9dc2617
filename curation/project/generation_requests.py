"""Requests for generation. `Line.needs_scheduling` records that a person asked for a line's takes."""

from curation.project import recipes
from curation.project.settings import Settings
from db import lines, speakers
from db.ledger import Session


def drop_requests_without_engine(session: Session, settings: Settings) -> None:
    """Clear `Line.needs_scheduling` for speakers without an engine, so that setting one later starts no generation."""
    for speaker in speakers.list_speakers(session):
        if recipes.get_engine_name(speaker, settings) is None:
            lines.mark_speaker_planned(session, speaker.id)
