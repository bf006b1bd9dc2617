"""Queries on speakers, their anchors, and the takes from which their statistics and baselines are computed."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Subquery, func, select, update
from sqlalchemy.orm import Session

from db.records import FeaturesRecord
from db.tables import Anchor, Line, Measurement, Speaker, Take, Verdict


class SampleRow(NamedTuple):
    take_id: int
    digest: str
    emotion: str
    pace: float
    features: FeaturesRecord
    vectors: bytes


_SAMPLE_CANDIDATES = select(Take.id, Take.digest, Line.emotion, Verdict.pace).select_from(Line).join(Take).join(Verdict)


def list_speakers(session: Session) -> Sequence[Speaker]:
    return session.scalars(select(Speaker).order_by(Speaker.id)).all()


def get_speaker_by_name(session: Session, name: str) -> Speaker | None:
    return session.scalar(select(Speaker).where(Speaker.name == name))


def invalidate_all_verdicts(session: Session) -> None:
    session.execute(update(Speaker).values(revision=Speaker.revision + 1))


def get_anchor_ids(session: Session) -> dict[tuple[int, str], int]:
    """Return the take id of each anchor, by speaker id and emotion."""
    rows = session.execute(select(Anchor.speaker_id, Anchor.emotion, Anchor.take_id))
    return {(speaker_id, emotion): take_id for speaker_id, emotion, take_id in rows}


def get_anchor_take(session: Session, speaker_id: int, emotion: str) -> Take | None:
    anchor = session.get(Anchor, (speaker_id, emotion))
    return session.get(Take, anchor.take_id) if anchor else None


def set_anchor(session: Session, speaker_id: int, emotion: str, take_id: int | None) -> None:
    """Delete the anchor if `take_id` is None."""
    if take_id is None:
        session.delete(session.get_one(Anchor, (speaker_id, emotion)))
    else:
        session.merge(Anchor(speaker_id=speaker_id, emotion=emotion, take_id=take_id))
    session.flush()


def find_typical_neutral_take(session: Session, speaker_id: int) -> Take | None:
    """Return the baseline's take with the highest cosine."""
    query = select(Verdict.take_id).where(Verdict.baseline_speaker_id == speaker_id, Verdict.cosine.is_not(None))
    take_id = session.scalar(query.order_by(Verdict.cosine.desc()).limit(1))
    return session.get(Take, take_id) if take_id else None


def count_baseline_takes(session: Session, speaker_id: int) -> int:
    return session.scalar(select(func.count()).where(Verdict.baseline_speaker_id == speaker_id)) or 0


def list_baseline_sample(
    session: Session, speaker_id: int, measured_with: str, limit: int, excluded_line_ids: Collection[int]
) -> list[SampleRow]:
    """Return the `limit` takes with the lowest digests among those that count towards the speaker's baseline."""
    query = _SAMPLE_CANDIDATES.where(Verdict.baseline_speaker_id == speaker_id, Line.id.not_in(excluded_line_ids))
    return _list_sample_rows(session, query.order_by(Take.digest).limit(limit).subquery(), measured_with)


def list_stats_sample(
    session: Session, speaker_id: int, measured_with: str, limit_per_emotion: int, excluded_line_ids: Collection[int]
) -> list[SampleRow]:
    """Return the takes with the lowest digests among those that are measured and neither silent nor stale."""
    index = func.row_number().over(partition_by=Line.emotion, order_by=(Take.digest, Verdict.pace)).label("index")
    query = _SAMPLE_CANDIDATES.add_columns(index).where(
        Line.speaker_id == speaker_id, Line.id.not_in(excluded_line_ids)
    )
    candidates = query.where(Verdict.usable_measured_with == measured_with).subquery()
    sample = select(candidates).where(candidates.c["index"] <= limit_per_emotion).subquery()
    return _list_sample_rows(session, sample, measured_with)


def _list_sample_rows(session: Session, sample: Subquery, measured_with: str) -> list[SampleRow]:
    query = select(
        sample.c.id, sample.c.digest, sample.c.emotion, sample.c.pace, Measurement.features, Measurement.vectors
    )
    is_measurement = (Measurement.digest == sample.c.digest) & (Measurement.measured_with == measured_with)
    query = query.select_from(sample).join(Measurement, is_measurement).order_by(sample.c.id)
    return [SampleRow._make(row) for row in session.execute(query)]
