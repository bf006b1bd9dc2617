"""Queries on the revisions at which models are pinned, which are rows of `facts`."""

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from db import metadata
from db.tables import LedgerMetadata, Measurement, Speaker


def get_pins(session: Session, namespace: str) -> dict[str, str]:
    """Return the pinned revision of each model, by name."""
    prefix = _get_prefix(namespace)
    rows = session.scalars(
        select(LedgerMetadata)
        .where(LedgerMetadata.name.startswith(prefix, autoescape=True))
        .order_by(LedgerMetadata.name)
    )
    return {row.name.removeprefix(prefix): row.value for row in rows if row.name.startswith(prefix)}


def set_pin(session: Session, namespace: str, model: str, revision: str) -> None:
    metadata.set_value(session, _get_prefix(namespace) + model, revision)
    session.flush()


def set_measurement_revisions(session: Session, measured_with: str, revisions: dict[str, str]) -> None:
    """Record `revisions` on all measurements, including those made before their models were pinned."""
    query = update(Measurement).where(Measurement.measured_with == measured_with)
    session.execute(query.values(revisions=revisions), execution_options={"synchronize_session": False})


def delete_measurements(session: Session, measured_with: str) -> None:
    """Also clear the speaker statistics and baselines that were derived from them."""
    session.execute(delete(Measurement).where(Measurement.measured_with == measured_with))
    session.execute(update(Speaker).values(baseline=None, stats=None))


def _get_prefix(namespace: str) -> str:
    return f"model revision [{namespace}] "
