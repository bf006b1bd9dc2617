"""The keys of a ledger's rows, in a form that can be compared across its copies and schema versions."""

from collections.abc import Hashable
from enum import Enum, auto

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from db.tables import Decision, Line, Pair, Speaker, Take


class RowKind(Enum):
    DECISION = auto()
    TAKE = auto()
    LINE = auto()
    SPEAKER = auto()
    PAIR = auto()


def get_inventory(session: Session, include_line_keys: bool) -> dict[RowKind, set[Hashable]]:
    """Return the keys of the rows that are never deleted. Takes and pairs that are only planned are excluded."""
    queries = {
        RowKind.DECISION: select(Decision.id, Decision.step),
        RowKind.TAKE: select(Take.id, Take.created_at).where(
            func.coalesce(Take.digest, Take.reclaimed_digest).is_not(None)
        ),
        RowKind.LINE: select(Line.id, Line.key) if include_line_keys else select(Line.id),
        RowKind.SPEAKER: select(Speaker.id),
        RowKind.PAIR: select(Pair.id).where(Pair.before_digest.is_not(None)),
    }
    return {kind: set(map(tuple, session.connection().execute(query))) for kind, query in queries.items()}


def get_take_digests(session: Session) -> set[str]:
    return set(filter(None, session.scalars(select(Take.digest))))
