"""The identity of a ledger and of its history, which distinguish an outdated or diverged copy from the current one.

Each process that changes content keeps a counter in `facts`. Together the counters are a version vector: a ledger
descends from another if none of its counters is lower. Derived state, such as verdicts and jobs, is not counted.
"""

import hashlib
import uuid
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, event, func, insert, select, update
from sqlalchemy.orm import Session

from db.tables import Decision, LedgerMetadata, Take

_PROJECT_ID, _COUNTER_PREFIX = "project_id", "revision:"
# Any insert or delete in these tables changes content, as does an update of the listed columns.
_CONTENT_TABLES = {
    "decisions": (),
    "lines": ("speaker_id", "emotion", "role", "text", "marked_text", "reading"),
    "reviewers": ("password_hash",),
    "speakers": ("name", "engine", "voice", "reference_digest", "reference_text", "trained"),
}
# Planning and cancelling add and remove rows of these tables. A row is content once one of these columns is set.
_AUDIO_COLUMNS = {"takes": ("digest", "named_neutral"), "pairs": ("before_digest", "directions")}
# Built once, since every decision runs them.
_SELECT_FACT = select(LedgerMetadata.value).where(LedgerMetadata.name == bindparam("name"))
_SELECT_STEP = select(Decision.step).where(Decision.id == bindparam("decision_id"))
_SELECT_LAST_DECISION_ID = select(func.max(Decision.id))
_UPDATE_COUNTER = (
    update(LedgerMetadata)
    .where(LedgerMetadata.name == bindparam("counter_name"), LedgerMetadata.value == bindparam("old_value"))
    .values(value=bindparam("new_value"))
)


class Revision(NamedTuple):
    writer_id: str
    commit_count: int


class ChangeTracker:
    """Observes the statements of one transaction."""

    def __init__(self, connection: Connection) -> None:
        self.has_changed_rows = self.has_changed_content = False
        event.listen(connection, "after_cursor_execute", self._observe_statement, named=True)

    def _observe_statement(self, cursor: Any, context: Any, **_: Any) -> None:
        if self.has_changed_content or not (context.isinsert or context.isupdate or context.isdelete):
            return
        if cursor.rowcount == 0 and cursor.description is None:  # With RETURNING, the count is known only later.
            return
        self.has_changed_rows = True
        table_name, rows = context.compiled.statement.table.name, context.compiled_parameters
        if table_name in _CONTENT_TABLES:
            self.has_changed_content = not context.isupdate or any(
                name in rows[0] for name in _CONTENT_TABLES[table_name]
            )
        elif table_name in _AUDIO_COLUMNS:
            self.has_changed_content = any(row.get(name) for row in rows for name in _AUDIO_COLUMNS[table_name])


def get_project_id(session: Session) -> str | None:
    return session.connection().scalar(_SELECT_FACT, {"name": _PROJECT_ID})


def assign_project_id(session: Session, random_id: uuid.UUID) -> None:
    """A ledger with takes gets an id derived from its first take, so that all of its copies get the same id."""
    if get_project_id(session) is None:
        digest = func.coalesce(Take.digest, Take.reclaimed_digest)
        first_take = session.execute(
            select(Take.created_at, digest).where(digest.is_not(None)).order_by(Take.id).limit(1)
        )
        derived_id = next((uuid.uuid5(uuid.NAMESPACE_OID, f"{row[0]} {row[1]}") for row in first_take.all()), None)
        session.connection().execute(
            insert(LedgerMetadata).values(name=_PROJECT_ID, value=str(derived_id or random_id))
        )


def add_revision(session: Session, previous_revision: Revision | None) -> Revision:
    """Increment the counter of `previous_revision`, or start a new one if the ledger was replaced since."""
    execute = session.connection().execute
    if previous_revision:
        values = {
            "old_value": str(previous_revision.commit_count),
            "new_value": str(previous_revision.commit_count + 1),
        }
        if execute(_UPDATE_COUNTER, values | {"counter_name": _COUNTER_PREFIX + previous_revision.writer_id}).rowcount:
            return Revision(previous_revision.writer_id, previous_revision.commit_count + 1)
    revision = Revision(uuid.uuid4().hex[:16], 1)
    execute(insert(LedgerMetadata).values(name=_COUNTER_PREFIX + revision.writer_id, value="1"))
    return revision


def has_revision(session: Session, revision: Revision) -> bool:
    value = session.connection().scalar(_SELECT_FACT, {"name": _COUNTER_PREFIX + revision.writer_id})
    return int(value or 0) >= revision.commit_count


def get_revisions(session: Session) -> set[Revision]:
    rows = session.execute(
        select(LedgerMetadata.name, LedgerMetadata.value).where(LedgerMetadata.name.startswith(_COUNTER_PREFIX))
    )
    return {Revision(name.removeprefix(_COUNTER_PREFIX), int(value)) for name, value in rows}


def get_last_decision_id(session: Session) -> int:
    return session.connection().scalar(_SELECT_LAST_DECISION_ID) or 0


def hash_decision(session: Session, decision_id: int) -> str:
    """Distinguishes the decisions that diverged copies of a ledger stored under one id."""
    step = session.connection().scalar(_SELECT_STEP, {"decision_id": decision_id})
    return hashlib.sha256((step or "").encode()).hexdigest()[:8]
