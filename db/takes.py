"""Queries on takes, their clips, measurements and verdicts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from more_itertools import chunked
from sqlalchemy import func, insert, literal, select, update
from sqlalchemy.orm import Session

from db import jobs
from db.enums import GateResult, LineRole, LineState, TakeDecision
from db.lines import MAX_IDS_PER_QUERY
from db.records import FeaturesRecord, FlagRecord, MatchRecord, MessageRecord, WordCheckRecord
from db.tables import Clip, Line, Measurement, Speaker, Take, Verdict
from db.upserts import create_insert


class VerdictColumns(TypedDict):
    """Every column of `Verdict` apart from its key, by attribute name."""

    match_cache_key: str | None
    match: MatchRecord | None
    transcript: str | None
    ratio: float | None
    tail: int | None
    pace: float | None
    rough: float | None
    room: float | None
    noisy: float | None
    flat: bool | None
    gate: GateResult
    reasons: list[MessageRecord]
    flags: list[FlagRecord]
    joined_flag_names: str
    stale: bool
    usable_measured_with: str | None
    baseline_speaker_id: int | None
    cosine: float | None
    expression: float | None
    rank: int | None
    feature_values: dict[str, float] | None
    decision: TakeDecision | None
    decision_id: int | None
    shared_audio_state: str | None
    has_all_features: bool | None
    is_word_check_complete: bool | None
    word_check: WordCheckRecord | None


class LineSummaryColumns(TypedDict):
    """The columns of `Line` that summarise its takes' verdicts, by attribute name."""

    state: LineState
    review_priority: float
    review_reasons: str
    flag_names: str
    agreed: bool | None
    preference_weights: dict[str, float] | None


class MeasurementRow(NamedTuple):
    digest: str
    transcript: str
    features: FeaturesRecord
    vectors: bytes
    word_evidence: Any | None


class ClipScript(NamedTuple):
    """The text of a line that has a take with the clip `digest`."""

    digest: str
    take_id: int
    text: str
    reading: str | None
    is_draft: bool


class LineTakeCounts(NamedTuple):
    line_id: int
    take_count: int
    pending_count: int


class AnchorUsage(NamedTuple):
    """Counts of the takes that were generated from an anchor and are not stale."""

    unapproved_take_count: int
    line_count: int  # Of the unapproved takes.
    approved_take_count: int


class TakeRow(NamedTuple):
    id: int
    line_id: int
    speaker_name: str  # Of the speaker.
    script_id: str | None
    emotion: str
    text: str
    role: LineRole
    draft: bool
    digest: str
    suffix: str
    seconds: float
    source: str | None
    seed: str | None
    parent_id: int | None
    direction: str | None
    warning: str | None
    transcript: str | None
    ratio: float | None
    tail: int | None
    gate: GateResult
    flags: list[FlagRecord]
    cosine: float | None
    expression: float | None
    rank: int | None
    decision: TakeDecision | None
    word_check: WordCheckRecord | None


def insert_takes(session: Session, rows: Sequence[Mapping[str, object]]) -> None:
    """Each of `rows` has values by column name."""
    if rows:
        session.connection().execute(insert(Take), rows)
        jobs.enqueue_new_takes(session)


def list_takes_by_ids(session: Session, take_ids: Iterable[int]) -> Sequence[Take]:
    return session.scalars(select(Take).where(Take.id.in_(list(take_ids))).order_by(Take.id)).all()


def insert_missing_clips(session: Session, clips: Iterable[Clip]) -> None:
    if rows := [{column.name: getattr(clip, column.name) for column in Clip.__table__.columns} for clip in clips]:
        session.connection().execute(create_insert(session, Clip).on_conflict_do_nothing(), rows)


def insert_identical_verdicts(
    session: Session, line_ids: Sequence[int], verdict: VerdictColumns, line_summary: LineSummaryColumns
) -> None:
    """Insert `verdict` for every take of `line_ids` that has audio, and mark those lines as up to date."""
    verdict_values = {getattr(Verdict, name): value for name, value in verdict.items() if value is not None}
    literals = [literal(value, column.type) for column, value in verdict_values.items()]
    line_values = {getattr(Line, name): value for name, value in line_summary.items()}
    line_values[Line.verdict_revision] = select(Speaker.revision).where(Speaker.id == Line.speaker_id).scalar_subquery()
    execute = session.connection().execute
    for batch in chunked(line_ids, MAX_IDS_PER_QUERY):
        rows = select(Take.id, *literals).where(Take.line_id.in_(batch), Take.digest.is_not(None))
        execute(insert(Verdict).from_select([Verdict.take_id, *verdict_values], rows))
        execute(update(Line).where(Line.id.in_(batch)).values(line_values))


def get_measurements(session: Session, digests: Iterable[str], measured_with: str) -> dict[str, Measurement]:
    """Return them by digest."""
    query = select(Measurement).where(Measurement.digest.in_(list(digests)), Measurement.measured_with == measured_with)
    return {measurement.digest: measurement for measurement in session.scalars(query)}


def list_measurement_rows(session: Session, digests: Iterable[str], measured_with: str) -> list[MeasurementRow]:
    """Load only the columns that verdicts depend on, which is faster than `get_measurements`."""
    query = select(
        Measurement.digest, Measurement.transcript, Measurement.features, Measurement.vectors, Measurement.word_evidence
    )
    query = query.where(Measurement.digest.in_(list(digests)), Measurement.measured_with == measured_with)
    return [MeasurementRow._make(row) for row in session.execute(query)]


def set_word_evidence(session: Session, digest: str, measured_with: str, word_evidence: object) -> None:
    query = update(Measurement).filter_by(digest=digest, measured_with=measured_with)
    session.execute(query.values(word_evidence=word_evidence))


def list_clip_scripts(session: Session, digests: Iterable[str]) -> list[ClipScript]:
    """Return one row for each take that has one of the clips."""
    query = select(Take.digest, Take.id, Line.text, Line.reading, Line.draft).join(Take.line).order_by(Take.id)
    return [ClipScript._make(row) for row in session.execute(query.where(Take.digest.in_(list(digests))))]


def has_generated_takes(session: Session) -> bool:
    return session.scalar(select(Take.id).where(Take.engine.is_not(None)).limit(1)) is not None


def count_takes_by_line(session: Session, line_ids: Iterable[int]) -> list[LineTakeCounts]:
    query = select(Take.line_id, func.count(), func.count().filter(Take.pending)).group_by(Take.line_id)
    return [LineTakeCounts._make(row) for row in session.execute(query.where(Take.line_id.in_(list(line_ids))))]


def count_takes_from_anchor(session: Session, anchor_id: int) -> AnchorUsage:
    is_unapproved = Verdict.decision.is_distinct_from(TakeDecision.APPROVED)
    query = select(
        func.count().filter(is_unapproved),
        func.count(Take.line_id.distinct()).filter(is_unapproved),
        func.count().filter(~is_unapproved),
    )
    query = query.select_from(Take).join(Verdict).where(Take.anchor_id == anchor_id, ~Verdict.stale)
    return AnchorUsage._make(session.execute(query).one())


def list_uninterpreted_retakes(session: Session, retake: Take) -> Sequence[Take]:
    """Return the planned takes with the parent and the direction of `retake` whose direction is not yet parsed."""
    query = select(Take).filter_by(parent_id=retake.parent_id, direction=retake.direction, digest=None)
    return session.scalars(query.where(Take.requested_change.is_(None))).all()


def iterate_take_rows(session: Session) -> Iterator[TakeRow]:
    """Yield every take that has audio. Rows load several times faster than ORM objects."""
    query = select(
        *(Take.id, Take.line_id, Speaker.name, Line.script_id, Line.emotion, Line.text, Line.role, Line.draft),
        *(Clip.digest, Clip.suffix, Clip.seconds, Take.source, Take.seed, Take.parent_id, Take.direction, Take.warning),
        *(Verdict.transcript, Verdict.ratio, Verdict.tail, Verdict.gate, Verdict.flags),
        *(Verdict.cosine, Verdict.expression, Verdict.rank, Verdict.decision, Verdict.word_check),
    )
    query = query.select_from(Take).join(Line).join(Speaker).join(Clip, Clip.digest == Take.digest)
    query = query.join(Verdict, Verdict.take_id == Take.id).order_by(Take.line_id, Take.id)
    yield from map(TakeRow._make, session.connection().execute(query))
