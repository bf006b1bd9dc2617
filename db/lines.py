"""Queries on lines."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from more_itertools import chunked
from sqlalchemy import func, insert, select, update
from sqlalchemy.orm import Session, selectinload

from db.enums import LineRole, LineState
from db.tables import OUTDATED_REVISION, Line, Speaker

MAX_IDS_PER_QUERY = 5_000  # Both databases limit the number of parameters in a statement.
_OUTDATED_LINE_IDS = (
    select(Line.id).join(Speaker).where(Line.verdict_revision != Speaker.revision, Line.state != LineState.EMPTY)
)


class LineTextRow(NamedTuple):
    id: int
    speaker_id: int
    emotion: str
    role: str
    key: str
    text: str
    marked_text: str | None
    reading: str | None
    scripted: bool
    draft: bool
    imported_text: str | None
    state: str


class LineGroup(NamedTuple):
    """The lines of one speaker, emotion and role."""

    speaker_id: int
    emotion: str
    role: str
    first_line_id: int
    line_count: int
    scripted_count: int
    with_audio_count: int


def load_lines_with_takes(session: Session, line_ids: Iterable[int]) -> Sequence[Line]:
    """Also refreshes the objects that `session` has loaded before."""
    query = select(Line).where(Line.id.in_(list(line_ids))).order_by(Line.id)
    query = query.options(selectinload(Line.takes), selectinload(Line.speaker))
    session.flush()
    return session.scalars(query.execution_options(populate_existing=True)).all()


def list_line_ids(
    session: Session,
    role: str | None = None,
    state: str | None = None,
    speaker_id: int | None = None,
    emotion: str | None = None,
    limit: int | None = None,
) -> Sequence[int]:
    filters = {"role": role, "state": state, "speaker_id": speaker_id, "emotion": emotion}
    query = select(Line.id).filter_by(**{name: value for name, value in filters.items() if value is not None})
    return session.scalars(query.order_by(Line.id).limit(limit)).all()


def list_line_ids_with_review_reason(
    session: Session, reason: str, role: LineRole, speaker_id: int | None
) -> Sequence[int]:
    """Return the undecided lines that have `reason`; with no `speaker_id`, those of all speakers."""
    query = select(Line.id).where(Line.role == role, Line.state == LineState.OPEN)
    query = query.where((" " + Line.review_reasons + " ").contains(f" {reason} ", autoescape=True))
    query = query.where(Line.speaker_id == speaker_id) if speaker_id else query
    return session.scalars(query.order_by(Line.id)).all()


def has_lines(session: Session, speaker_id: int, emotion: str, role: str | None = None) -> bool:
    query = select(Line.id).filter_by(speaker_id=speaker_id, emotion=emotion, **({"role": role} if role else {}))
    return session.scalar(query.limit(1)) is not None


def list_line_texts(session: Session, speaker_ids: Iterable[int]) -> list[LineTextRow]:
    """Load rows and not ORM objects, so that a whole script can be matched against the ledger."""
    query = select(
        *(Line.id, Line.speaker_id, Line.emotion, Line.role, Line.key, Line.text, Line.marked_text, Line.reading),
        *(Line.scripted, Line.draft, Line.imported_text, Line.state),
    )
    return [LineTextRow._make(row) for row in session.execute(query.where(Line.speaker_id.in_(list(speaker_ids))))]


def list_emotions(session: Session) -> Sequence[str]:
    return session.scalars(select(Line.emotion).distinct().order_by(Line.emotion)).all()


def list_draft_line_ids(session: Session) -> Sequence[int]:
    """Omits the drafts that have no transcript yet."""
    return session.scalars(select(Line.id).where(Line.draft, Line.text != "")).all()


def insert_lines(session: Session, rows: Sequence[Mapping[str, object]]) -> None:
    """Each of `rows` has values by column name."""
    if rows:
        session.connection().execute(insert(Line), rows)


def list_line_groups(session: Session) -> list[LineGroup]:
    keys, first_id = (Line.speaker_id, Line.emotion, Line.role), func.min(Line.id)
    counts = func.count(), func.count().filter(Line.scripted), func.count().filter(Line.state != LineState.EMPTY)
    query = select(*keys, first_id, *counts).group_by(*keys).order_by(Line.speaker_id, first_id)
    return [LineGroup._make(row) for row in session.execute(query)]


def count_corpus_lines(session: Session) -> dict[str, int]:
    """Count by `LineState`. `heard` counts the approvals of heard takes, and `agreed` those of them that were picks."""
    query = select(Line.state, Line.agreed, func.count()).where(Line.role == LineRole.CORPUS)
    counts = dict.fromkeys([*(state.value for state in LineState), "heard", "agreed"], 0)
    for state, is_agreed, line_count in session.execute(query.group_by(Line.state, Line.agreed)):
        counts[state] += line_count
        counts["heard"] += line_count if is_agreed is not None else 0
        counts["agreed"] += line_count if is_agreed else 0
    return counts


def list_outdated_line_ids(session: Session, first_emotion: str, limit: int | None = None) -> Sequence[int]:
    """Return the lines with audio whose verdicts are outdated, starting with those of `first_emotion`."""
    return session.scalars(_OUTDATED_LINE_IDS.order_by(Line.emotion != first_emotion, Line.id).limit(limit)).all()


def filter_outdated_line_ids(session: Session, line_ids: Iterable[int]) -> list[int]:
    queries = (_OUTDATED_LINE_IDS.where(Line.id.in_(batch)) for batch in chunked(line_ids, MAX_IDS_PER_QUERY))
    return [line_id for query in queries for line_id in session.scalars(query)]


def mark_lines_outdated(session: Session, line_ids: Iterable[int]) -> None:
    session.execute(update(Line).where(Line.id.in_(list(line_ids))).values(verdict_revision=OUTDATED_REVISION))


def invalidate_line_group(session: Session, speaker_id: int, emotion: str, role: str) -> None:
    """Mark the lines' verdicts as outdated, and the lines as possibly needing new takes."""
    query = update(Line).filter_by(speaker_id=speaker_id, emotion=emotion, role=role)
    session.execute(query.values(verdict_revision=OUTDATED_REVISION, needs_scheduling=True))


def list_unplanned_line_ids(session: Session, limit: int | None = None) -> Sequence[int]:
    query = select(Line.id).where(Line.needs_scheduling == True)  # noqa: E712 (`IS true` would not use the index)
    return session.scalars(query.order_by(Line.id).limit(limit)).all()


def mark_speaker_planned(session: Session, speaker_id: int) -> None:
    """No takes are scheduled for the speaker's lines until a user requests them."""
    session.execute(update(Line).filter_by(speaker_id=speaker_id, needs_scheduling=True).values(needs_scheduling=False))


def mark_emotion_planned(session: Session, speaker_id: int, emotion: str) -> None:
    """No takes are scheduled for the speaker's lines of `emotion` until a user requests them."""
    session.execute(update(Line).filter_by(speaker_id=speaker_id, emotion=emotion).values(needs_scheduling=False))
