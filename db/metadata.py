"""Reads and writes single rows of `facts`."""

from sqlalchemy.orm import Session

from db.tables import LedgerMetadata


def get_value(session: Session, name: str) -> str | None:
    row = session.get(LedgerMetadata, name)
    return row.value if row else None


def set_value(session: Session, name: str, value: str) -> None:
    session.merge(LedgerMetadata(name=name, value=value))
