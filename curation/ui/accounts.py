"""Reviewer accounts, their passwords and their login tokens."""

import hashlib
import secrets
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from curation.errors import TakeroomError
from curation.project.project import Project
from db import reviewers
from db.tables import Login, Reviewer

LOGIN_LIFETIME_SECONDS = 30 * 24 * 3600
_MIN_PASSWORD_LENGTH, _MAX_NAME_LENGTH = 8, 64


@dataclass(frozen=True)
class ActiveLogins:
    """A snapshot, so that a request is authenticated without a query."""

    has_reviewers: bool
    reviewers_by_digest: Mapping[str, str]

    def get_reviewer(self, token: str) -> str | None:
        return self.reviewers_by_digest.get(_hash_token(token))


def list_reviewer_names(project: Project) -> list[str]:
    with project.ledger.read() as session:
        return [reviewer.name for reviewer in reviewers.list_reviewers(session)]


def read_active_logins(project: Project) -> ActiveLogins:
    project.ledger.refresh_snapshot()
    with project.ledger.read() as session:
        return ActiveLogins(
            bool(reviewers.list_reviewers(session)), reviewers.get_logins_since(session, _get_expiry_cutoff())
        )


def set_password(project: Project, name: str, password: str) -> None:
    """Create the reviewer if `name` is new, and revoke all their logins."""
    if not 0 < len(name := _normalise_text(name).strip()) <= _MAX_NAME_LENGTH or not name.isprintable():
        raise TakeroomError(
            "ui.reviewer_name_invalid",
            "A name has 1 to {max_length} printable characters.",
            max_length=_MAX_NAME_LENGTH,
        )
    if len(password) < _MIN_PASSWORD_LENGTH:
        raise TakeroomError(
            "ui.password_too_short",
            "A password needs at least {min_length} characters.",
            min_length=_MIN_PASSWORD_LENGTH,
        )
    reviewer = Reviewer(name=name, password_hash=PasswordHasher().hash(_normalise_text(password)))
    with project.ledger.write() as session:
        reviewers.delete_reviewer_logins(session, name)
        session.merge(reviewer)


def remove_reviewer(project: Project, name: str) -> None:
    """Delete the reviewer and their logins, but not their decisions."""
    with project.ledger.write() as session:
        if (reviewer := session.get(Reviewer, _normalise_text(name).strip())) is None:
            raise TakeroomError(
                "ui.reviewer_not_found", 'There is no reviewer "{name}". `takeroom reviewer DIR` lists them.', name=name
            )
        reviewers.delete_reviewer_logins(session, reviewer.name)
        session.delete(reviewer)


def log_in(project: Project, name: str, password: str) -> str | None:
    """Return the token of a new login. The ledger stores only its digest."""
    with project.ledger.read() as session:
        reviewer = session.get(Reviewer, _normalise_text(name).strip())
    if reviewer is None:
        PasswordHasher().hash(password)  # Takes as long as a verification, so timing does not reveal names.
        return None
    try:
        PasswordHasher().verify(reviewer.password_hash, _normalise_text(password))
    except VerificationError:
        return None
    token = secrets.token_urlsafe(32)
    with project.ledger.write() as session:
        latest = session.get(Reviewer, reviewer.name)
        if latest is None or latest.password_hash != reviewer.password_hash:  # Changed during the verification.
            return None
        reviewers.delete_logins_before(session, _get_expiry_cutoff())
        session.add(Login(token_digest=_hash_token(token), reviewer=reviewer.name))
    return token


def log_out(project: Project, token: str) -> None:
    """Revoke `token`, but not the reviewer's other logins."""
    with project.ledger.write() as session:
        reviewers.delete_login(session, _hash_token(token))


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _get_expiry_cutoff() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=LOGIN_LIFETIME_SECONDS)


def _normalise_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text)  # An input method may produce full-width letters.
