"""Queries on the rows of `facts` that supplement the settings file, such as engines' declared capabilities."""

from collections.abc import Collection

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from db import metadata
from db.tables import LedgerMetadata

VERDICT_INPUTS_KEY = "judged_with"  # Its value is the rules version and settings of the stored verdicts.
_DECLARATION_PREFIX = "engine_capabilities:"


def get_engine_capabilities(session: Session, keys: Collection[str]) -> dict[str, str]:
    """Return the capabilities, as JSON, for each of `keys` that has one."""
    query = select(LedgerMetadata.name, LedgerMetadata.value)
    rows = session.connection().execute(
        query.where(LedgerMetadata.name.in_([_DECLARATION_PREFIX + key for key in keys]))
    )
    return {name.removeprefix(_DECLARATION_PREFIX): value for name, value in rows}


def set_declaration(session: Session, key: str, declaration: str) -> None:
    metadata.set_value(session, _DECLARATION_PREFIX + key, declaration)


def delete_declaration(session: Session, key: str) -> None:
    session.execute(delete(LedgerMetadata).where(LedgerMetadata.name == _DECLARATION_PREFIX + key))


def delete_verdict_inputs(session: Session) -> None:
    """Make the next operation rebuild every verdict, as if the settings had changed."""
    session.execute(delete(LedgerMetadata).where(LedgerMetadata.name == VERDICT_INPUTS_KEY))
