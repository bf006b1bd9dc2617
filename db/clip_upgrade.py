"""Queries on the clips that were stored before ledger format 0004, which have no sample digest."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from db import jobs, metadata
from db.tables import Clip, LedgerMetadata, Measurement, Take, Verdict

_PLAYBACK_COPY_PREFIX = "playback_copy:"


def count_outdated_clips(session: Session) -> int:
    return session.scalar(select(func.count()).select_from(Clip).where(Clip.sample_digest.is_(None))) or 0


def list_outdated_clips(session: Session, limit: int) -> Sequence[Clip]:
    return session.scalars(select(Clip).where(Clip.sample_digest.is_(None)).limit(limit)).all()


def update_outdated_clip(session: Session, digest: str, sample_digest: str, seconds: float, rate: int) -> bool:
    """Return False if another process has updated the clip already."""
    query = update(Clip).where(Clip.digest == digest, Clip.sample_digest.is_(None))
    result = session.connection().execute(query.values(sample_digest=sample_digest, seconds=seconds, rate=rate))
    return bool(result.rowcount)


def discard_measurements(session: Session, digest: str) -> None:
    """Queue the clip's takes for measuring. Clearing `sounded_as` triggers an update of the speaker statistics."""
    execute = session.connection().execute
    execute(delete(Measurement).where(Measurement.digest == digest))
    jobs.requeue_measurements(session, digest, include_failed=False)
    execute(
        update(Verdict)
        .where(Verdict.take_id.in_(select(Take.id).filter_by(digest=digest)))
        .values(usable_measured_with=None)
    )


def require_playback_copy(session: Session, clip: Clip) -> None:
    metadata.set_value(session, _PLAYBACK_COPY_PREFIX + clip.digest, clip.suffix)


def list_playback_copies(session: Session) -> dict[str, str | None]:
    """Return the suffix of each clip that requires a playback copy, by digest; None for a deleted clip."""
    digest = func.substr(LedgerMetadata.name, len(_PLAYBACK_COPY_PREFIX) + 1)
    query = select(digest, Clip.suffix).select_from(LedgerMetadata).outerjoin(Clip, Clip.digest == digest)
    rows = session.execute(query.where(LedgerMetadata.name.startswith(_PLAYBACK_COPY_PREFIX, autoescape=True)))
    return {digest: suffix for digest, suffix in rows}  # noqa: C416  A result is not a mapping.
