"""High-water marks: a record, outside the ledger, of the newest change that the ledger has committed.

A mark is an empty file whose name holds the data, so it is atomic and needs neither an fsync nor free space. It is
written after the commit and can only lag. A mark that the ledger does not contain remains, whatever is written
later, until `takeroom check --accept-ledger` removes it.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from curation.formats.atomic_io import list_entry_names, touch_file
from curation.messages.message import Message
from curation.project.audio_store import STATE_DIRECTORY
from db import revisions
from db.ledger import Session
from db.revisions import Revision

_MARK_NAME_PATTERN = re.compile(r"([0-9a-f-]{36})_([0-9a-f]*)_(\d+)_(\d+)_([0-9a-f]{8})")
NO_REVISION = Revision("", 0)


@dataclass(frozen=True)
class HighWaterMark:
    project_id: str
    revision: Revision
    decision_id: int  # The last decision's id, which also orders ledgers that predate revisions.
    decision_hash: str

    @property
    def file_name(self) -> str:
        return "_".join(map(str, (self.project_id, *self.revision, self.decision_id, self.decision_hash)))

    def is_in_ledger(self, session: Session) -> bool:
        return revisions.get_project_id(session) == self.project_id and self.is_in_history(session)

    def is_in_history(self, session: Session) -> bool:
        return revisions.has_revision(session, self.revision) and self.has_decisions_in(session)

    def has_decisions_in(self, session: Session) -> bool:
        return revisions.hash_decision(session, self.decision_id) == self.decision_hash


class LedgerMarks:
    def __init__(self, project_directory: Path) -> None:
        self.directory = project_directory / STATE_DIRECTORY / "marks"

    def read_marks(self) -> list[HighWaterMark]:
        """Call it before the ledger's read transaction starts, or a mark may be newer than that transaction."""
        matches = filter(None, map(_MARK_NAME_PATTERN.fullmatch, list_entry_names(self.directory)))
        return [
            HighWaterMark(match[1], Revision(match[2], int(match[3])), int(match[4]), match[5]) for match in matches
        ]

    def replace_marks(self, old_marks: Iterable[HighWaterMark], new_marks: Iterable[HighWaterMark]) -> None:
        new_names = {mark.file_name for mark in new_marks}
        for name in new_names:
            touch_file(self.directory / name)
        for name in {mark.file_name for mark in old_marks} - new_names:
            (self.directory / name).unlink(missing_ok=True)

    def advance_mark(self, old_marks: Iterable[HighWaterMark], new_mark: HighWaterMark) -> None:
        with suppress(OSError):  # The commit has succeeded, and a mark may lag.
            self.replace_marks(old_marks, [new_mark])


def create_mark(session: Session, revision: Revision = NO_REVISION) -> HighWaterMark:
    decision_id = revisions.get_last_decision_id(session)
    project_id = str(revisions.get_project_id(session))
    return HighWaterMark(project_id, revision, decision_id, revisions.hash_decision(session, decision_id))


def describe_lost_changes(session: Session, marks: Iterable[HighWaterMark]) -> list[Message]:
    """Return one message on what the ledger lacks, or none if it contains all `marks`."""
    if not (lost_marks := [mark for mark in marks if not mark.is_in_ledger(session)]):
        return []
    return [_describe_lost_mark(session, max(lost_marks, key=lambda mark: mark.decision_id))]


def _describe_lost_mark(session: Session, mark: HighWaterMark) -> Message:
    if (project_id := revisions.get_project_id(session)) != mark.project_id:
        return Message(
            "project.ledger_has_other_id",
            "It is new or another project's: its project id is {actual_id}, not {expected_id}.",
            actual_id=str(project_id),
            expected_id=mark.project_id,
        )
    if mark.has_decisions_in(session):
        return Message("project.ledger_lacks_changes", "It lacks later changes to lines, takes, speakers or reviewers.")
    if (last_decision_id := revisions.get_last_decision_id(session)) < mark.decision_id:
        return Message(
            "project.ledger_lacks_decisions",
            "It lacks later decisions: it has {actual_count}, and {expected_count} were saved.",
            actual_count=last_decision_id,
            expected_count=mark.decision_id,
        )
    return Message(
        "project.ledger_diverged",
        "It lacks decisions that were saved here, up to number {decision_id}.",
        decision_id=mark.decision_id,
    )
