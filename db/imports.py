"""Queries that compare an import with the ledger, and its bulk writes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, NamedTuple

from more_itertools import chunked
from sqlalchemy import ColumnDefault, ColumnElement, exists, func, insert, literal, literal_column, or_, select, update
from sqlalchemy.orm import Session, aliased

from db.enums import LineRole, LineState, TakeDecision
from db.tables import OUTDATED_REVISION, Clip, Decision, Line, Speaker, Take, Verdict

Labels = tuple[str, str, LineRole]  # The speaker's name, the emotion and the role.

_BATCH_SIZE = 5_000
_LINE_DEFAULTS: dict[str, ColumnElement[Any]] = {
    column.name: literal_column(str(literal(column.default.arg).compile(compile_kwargs={"literal_binds": True})))
    for column in Line.__table__.columns
    if isinstance(column.default, ColumnDefault) and column.default.is_scalar
}


@dataclass(slots=True, eq=False)
class TextColumns:
    """The columns of a line that come from the imported source. Each field has the name of a `Line` attribute."""

    text: str
    marked_text: str | None
    reading: str | None
    scripted: bool
    draft: bool
    imported_text: str | None

    def has_same_text_columns(self, other: "TextColumns") -> bool:
        return _get_text_values(self) == _get_text_values(other)


_get_text_values = attrgetter(*(field.name for field in fields(TextColumns)))


@dataclass(slots=True, eq=False)
class StoredLine(TextColumns):
    id: int
    key: str
    script_id: str | None
    has_takes: bool  # Including takes that are not generated yet.
    labels: Labels
    state: LineState

    @property
    def emotion(self) -> str:
        return self.labels[1]

    @property
    def role(self) -> LineRole:
        return self.labels[2]


class NewLine(NamedTuple):
    speaker_id: int
    emotion: str
    role: LineRole
    key: str
    script_id: str | None
    columns: TextColumns


class LineUpdate(NamedTuple):
    id: int
    emotion: str
    key: str
    columns: TextColumns


class NewTake(NamedTuple):
    line_id: int
    digest: str
    source: str
    seed: str | None
    label_text: str | None


class TakeUpdate(NamedTuple):
    id: int
    line_id: int
    label_text: str


class MatchingTake(NamedTuple):
    id: int
    line_id: int
    speaker: str
    source: str | None
    label_text: str | None
    decision: TakeDecision | None
    audio_key: str  # The sample digest if it is stored, otherwise `file_digest`.
    file_digest: str
    is_reclaimed: bool
    is_referenced: bool  # By a decision or a retake.


class TakeDigests(NamedTuple):
    id: int
    line_id: int
    file_digest: str
    sample_digest: str | None


def load_lines(session: Session, speaker_names: Collection[str]) -> dict[int, StoredLine]:
    """Return the lines of these speakers by id, oldest first. Equal labels share one tuple, to save memory."""
    query = select(
        *(Speaker.name, Line.emotion, Line.role, Line.state, *_get_text_values(Line)),
        *(Line.id, Line.key, Line.script_id, exists().where(Take.line_id == Line.id)),
    )
    query = query.join(Speaker).where(Speaker.name.in_(list(speaker_names))).order_by(Line.id)
    shared_labels: dict[Labels, Labels] = {}
    roles, states, lines = {role.value: role for role in LineRole}, {state.value: state for state in LineState}, {}
    rows: Iterable[Sequence[Any]] = session.connection().execute(query.execution_options(yield_per=_BATCH_SIZE))
    for speaker, emotion, role, state, *values in rows:
        labels = speaker, emotion, roles[role]
        values += shared_labels.setdefault(labels, labels), states[state]
        line = StoredLine(*values)
        lines[line.id] = line
    return lines


def list_takes_by_audio(session: Session, digests: Collection[str]) -> list[MatchingTake]:
    """Return the takes, including reclaimed ones, whose `audio_key` or `file_digest` is in `digests`; oldest first."""
    retake = aliased(Take)
    query = select(
        *(Take.id, Take.line_id, Speaker.name, Take.source, Take.label_text, Verdict.decision),
        func.coalesce(Clip.sample_digest, Take.reclaimed_sample_digest, Take.digest),
        func.coalesce(Take.digest, Take.reclaimed_digest),
        Take.reclaimed_digest.is_not(None),
        or_(exists().where(Decision.take_id == Take.id), exists().where(retake.parent_id == Take.id)),
    )
    query = query.select_from(Take).join(Line).join(Speaker).outerjoin(Verdict, Verdict.take_id == Take.id)
    query = query.outerjoin(Clip, Clip.digest == Take.digest)
    # One query for each column, since an OR across the joined tables would use no index.
    columns = Clip.sample_digest, Take.reclaimed_sample_digest, Take.digest, Take.reclaimed_digest
    rows_by_id = {
        row.id: row
        for batch in chunked(sorted(digests), _BATCH_SIZE)
        for column in columns
        for row in session.execute(query.where(column.in_(batch)))
    }
    return [MatchingTake._make(rows_by_id[take_id]) for take_id in sorted(rows_by_id)]


def iterate_take_digests(session: Session, line_ids: Collection[int]) -> Iterator[TakeDigests]:
    """Yield the takes of these lines that have audio, or had it before it was reclaimed."""
    file_digest = func.coalesce(Take.digest, Take.reclaimed_digest)
    query = select(Take.id, Take.line_id, file_digest, func.coalesce(Clip.sample_digest, Take.reclaimed_sample_digest))
    query = query.outerjoin(Clip, Clip.digest == Take.digest).where(file_digest.is_not(None))
    for batch in chunked(sorted(line_ids), _BATCH_SIZE):
        yield from map(TakeDigests._make, session.execute(query.where(Take.line_id.in_(batch))).all())


def count_imported_takes(session: Session, line_id: int) -> int:
    is_imported = Take.source.is_not(None), Take.digest.is_not(None)
    return session.scalar(select(func.count()).where(Take.line_id == line_id, *is_imported)) or 0


def insert_lines(session: Session, lines: Sequence[NewLine], return_ids: bool) -> dict[tuple[int, str, str, str], int]:
    """With `return_ids`, which is slower, return the new ids by speaker id, emotion, role and key."""
    # The keys are column names. Only a script requests generation ("unplanned"); imported audio does not.
    rows = [
        _encode_line(emotion, key, columns)
        | {"speaker_id": speaker_id, "role": str(role), "script_id": script_id, "unplanned": columns.scripted}
        for speaker_id, emotion, role, key, script_id, columns in lines
    ]
    # Binding parameters takes most of the time, so defaults are SQL literals and columns that are all NULL are omitted.
    null_names = [name for name in rows[0] if all(row[name] is None for row in rows)]
    for row in rows:
        for name in null_names:
            del row[name]
    query = insert(Line).values({name: value for name, value in _LINE_DEFAULTS.items() if name not in rows[0]})
    if not return_ids:
        session.connection().execute(query, rows)
        return {}
    returning = query.returning(Line.speaker_id, Line.emotion, Line.role, Line.key, Line.id)
    return {
        (row.speaker_id, row.emotion, row.role, row.key): row.id
        for row in session.connection().execute(returning, rows)
    }


def update_lines(session: Session, updates: Sequence[LineUpdate]) -> None:
    """Also mark the verdicts of the lines as outdated."""
    rows = [
        _encode_line(emotion, key, columns)
        | {"id": line_id, "verdict_revision": OUTDATED_REVISION, "needs_scheduling": columns.scripted}
        for line_id, emotion, key, columns in updates
    ]
    if rows:
        session.execute(update(Line), rows)


def insert_takes(session: Session, takes: Sequence[NewTake]) -> None:
    rows = [
        {"line_id": line_id, "digest": digest, "source": source, "seed": seed, "label_text": label_text}
        for line_id, digest, source, seed, label_text in takes
    ]
    if rows:
        session.connection().execute(insert(Take), rows)


def update_takes(session: Session, updates: Sequence[TakeUpdate]) -> None:
    if rows := [{"id": take_id, "line_id": line_id, "label_text": text} for take_id, line_id, text in updates]:
        session.execute(update(Take), rows)


def _encode_line(emotion: str, key: str, columns: TextColumns) -> dict[str, object]:
    return {
        "emotion": emotion,
        "key": key,
        "text": columns.text,
        "marked_text": columns.marked_text,
        "reading": columns.reading,
        "scripted": columns.scripted,
        "draft": columns.draft,
        "imported_text": columns.imported_text,
    }
