"""Queries on reviewer accounts and their logins."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from db.tables import Login, Reviewer


def list_reviewers(session: Session) -> Sequence[Reviewer]:
    return session.scalars(select(Reviewer).order_by(Reviewer.name)).all()


def get_logins_since(session: Session, cutoff: datetime) -> dict[str, str]:
    """Return the reviewer's name for each token digest created at or after `cutoff`."""
    query = select(Login.token_digest, Login.reviewer).where(Login.created_at >= cutoff)
    return dict(session.execute(query).all())


def delete_login(session: Session, token_digest: str) -> None:
    session.execute(delete(Login).filter_by(token_digest=token_digest))


def delete_reviewer_logins(session: Session, reviewer: str) -> None:
    session.execute(delete(Login).filter_by(reviewer=reviewer))


def delete_logins_before(session: Session, cutoff: datetime) -> None:
    session.execute(delete(Login).where(Login.created_at < cutoff))
