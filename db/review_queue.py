"""Queries that select and order lines for review."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, cast

from sqlalchemy import ColumnElement, case, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from db.enums import LineRole, LineState
from db.records import FlagRecord
from db.tables import Anchor, Line, Speaker, Take, Verdict


class StateFilter(StrEnum):
    OPEN = "open"
    APPROVED = "approved"
    UNHEARD = "unheard"  # Approved without being played.
    EMPTY = "empty"


@dataclass(frozen=True)
class QueueFilters:
    """Browsers store these fields by name."""

    speaker: int | None = None
    emotion: str | None = None
    state: StateFilter | None = None
    mark: str | None = None  # The name of a flag on any take, or of a review reason.
    search: str = ""
    in_script_order: bool = False


class QueueRow(NamedTuple):
    line_id: int
    text: str
    speaker_name: str
    emotion: str
    state: LineState
    review_reasons: str  # Separated by spaces, the most important first.


class UndecidedLine(NamedTuple):
    id: int
    text: str
    reading: str | None
    review_reasons: str
    preference_weights: dict[str, float] | None
    pick_id: int | None
    pick_flag_names: str | None  # Separated by spaces.
    is_pick_word_check_complete: bool | None
    has_pick_all_features: bool | None
    has_pending_takes: bool
    speaker_id: int
    pick_flags: list[FlagRecord] | None  # None if there is no flag, which saves decoding.


class AnchorGroup(NamedTuple):
    """The anchor lines of one speaker and emotion."""

    first_line_id: int
    speaker_name: str
    emotion: str
    take_count: int
    ranked_take_count: int
    anchor_id: int | None


def list_lines_in_queue_order(session: Session, filters: QueueFilters) -> Sequence[tuple[int, LineState]]:
    """List ids and states: open lines by descending review priority, then empty lines, then approved lines."""
    sort_key = case((Line.state == LineState.OPEN, -Line.review_priority), (Line.state == LineState.EMPTY, 1), else_=2)
    query = select(Line.id, Line.state).where(*_build_conditions(filters))
    query = query.order_by(*([] if filters.in_script_order else [sort_key]), Line.id)
    return cast(Sequence[tuple[int, LineState]], session.connection().execute(query).all())


def list_queue_rows(session: Session, line_ids: Iterable[int]) -> list[QueueRow]:
    query = select(Line.id, Line.text, Speaker.name, Line.emotion, Line.state, Line.review_reasons).join(Speaker)
    return [QueueRow._make(row) for row in session.connection().execute(query.where(Line.id.in_(list(line_ids))))]


def list_undecided_lines(session: Session, filters: QueueFilters) -> list[UndecidedLine]:
    pick_columns = (
        Take.line_id,
        Take.id,
        Verdict.joined_flag_names,
        Verdict.is_word_check_complete,
        Verdict.has_all_features,
        case((Verdict.joined_flag_names != "", Verdict.flags)).label("flags"),
    )
    picks = select(*pick_columns).join(Verdict).where(Verdict.rank == 1).subquery()
    line_take = aliased(Take)
    has_pending_takes = exists().where(line_take.line_id == Line.id, line_take.pending.is_(True))
    query = select(
        *(Line.id, Line.text, Line.reading, Line.review_reasons, Line.preference_weights),
        *(picks.c.id, picks.c.joined_flag_names, picks.c.is_word_check_complete, picks.c.has_all_features),
        *(has_pending_takes, Line.speaker_id, picks.c.flags),
    )
    query = query.outerjoin(picks, picks.c.line_id == Line.id)
    query = query.where(Line.state == LineState.OPEN, *_build_conditions(filters)).order_by(Line.id)
    return [UndecidedLine._make(row) for row in session.connection().execute(query)]


def list_anchor_groups(session: Session) -> list[AnchorGroup]:
    first_line_id = func.min(Line.id)
    counts = func.count(Verdict.take_id), func.count(Verdict.rank)
    query = select(first_line_id, Speaker.name, Line.emotion, *counts, func.max(Anchor.take_id))
    query = query.select_from(Line).join(Speaker).outerjoin(Take).outerjoin(Verdict).where(Line.role == LineRole.ANCHOR)
    query = query.outerjoin(Anchor, (Anchor.speaker_id == Line.speaker_id) & (Anchor.emotion == Line.emotion))
    query = query.group_by(Speaker.id, Line.emotion).order_by(Speaker.id, first_line_id)
    return [AnchorGroup._make(row) for row in session.execute(query)]


def _build_conditions(filters: QueueFilters) -> list[ColumnElement[bool]]:
    conditions = [Line.role == LineRole.CORPUS]
    if filters.speaker is not None:
        conditions.append(Line.speaker_id == filters.speaker)
    if filters.emotion is not None:
        conditions.append(Line.emotion == filters.emotion)
    if filters.state == StateFilter.UNHEARD:
        conditions += [Line.state == LineState.APPROVED, Line.agreed.is_(None)]
    elif filters.state:
        conditions.append(Line.state == LineState(filters.state))
    if filters.mark:
        marks = " " + Line.review_reasons + " " + Line.flag_names + " "
        conditions.append(marks.contains(f" {filters.mark} ", autoescape=True))
    for term in filters.search.split():
        forms = {term, unicodedata.normalize("NFKC", term)}  # An input method may produce full-width letters.
        columns = Line.text, Line.script_id
        conditions.append(or_(*(column.icontains(form, autoescape=True) for form in forms for column in columns)))
    return conditions
