"""Queries over all of a speaker's corpus takes. They return tuples, not entities, since there may be 100,000."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypedDict, cast

from more_itertools import chunked
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from db.enums import GateResult, LineRole, LineState, TakeDecision
from db.lines import MAX_IDS_PER_QUERY
from db.records import WordCheckRecord, WordFaultRecord
from db.tables import Clip, Line, Measurement, Speaker, Take, Verdict

_MAX_TAKE_IDS = 10_000
# The fields of `curation.rules.bias_audit.GatedTake`, which this package cannot import.
GatedTakeRow = tuple[int, int, str, float | None, bool, float, int, int | None, str | None, bool]


class CorpusTake(NamedTuple):
    id: int
    line_id: int
    emotion: str
    seconds: float
    cosine: float | None
    expression: float | None
    pace: float | None
    rough: float | None
    room: float | None
    noisy: float | None
    flat: bool | None
    flag_names: str  # Separated by spaces.


class TakeSource(NamedTuple):
    """The engine of a generated take, or else the name of an imported take's speaker."""

    engine: str | None
    speaker: str | None


class TakeWordFaults(NamedTuple):
    source: TakeSource
    id: int
    line_id: int
    faults: list[WordFaultRecord]


class CheckedText(NamedTuple):
    """The takes of one source and text whose words have been checked."""

    source: TakeSource
    text: str
    take_count: int
    first_take_id: int


class StoredTrainedStyle(TypedDict):
    style: str
    clips: int
    cosine: float
    expression: float
    flat: bool


class TrainedVoiceHeader(TypedDict):
    source: str  # The name of the sample directory, or of the server's model.
    at: str  # ISO 8601, in UTC.
    neutral: str  # The style that is the baseline.
    band: Sequence[float] | None  # The cosine range of that style's clips.


class StoredTrainedVoice(TrainedVoiceHeader):
    """The JSON in `speakers.trained`."""

    styles: list[StoredTrainedStyle]


def get_trained_voice(speaker: Speaker) -> StoredTrainedVoice | None:
    return cast(StoredTrainedVoice | None, speaker.trained_voice)


def set_trained_voice(speaker: Speaker, trained_voice: StoredTrainedVoice) -> None:
    speaker.trained_voice = dict(trained_voice)


def has_approved_lines(session: Session) -> bool:
    query = select(Line.id).filter_by(role=LineRole.CORPUS, state=LineState.APPROVED)
    return session.scalar(query.limit(1)) is not None


def list_corpus_takes(session: Session, speaker_id: int, include_picks: bool) -> list[CorpusTake]:
    """List the approved takes and, with `include_picks`, the pick or the draft of each undecided line."""
    is_approved = Verdict.decision == TakeDecision.APPROVED
    is_pick = (Line.state == LineState.OPEN) & ((Verdict.rank == 1) | (Line.draft & Verdict.decision.is_(None)))
    columns = (
        *(Take.id, Take.line_id, Line.emotion, Clip.seconds, Verdict.cosine, Verdict.expression, Verdict.pace),
        *(Verdict.rough, Verdict.room, Verdict.noisy, Verdict.flat, Verdict.joined_flag_names),
    )
    query = _select_corpus_takes(speaker_id, columns).join(Clip, Clip.digest == Take.digest)
    query = query.where(is_approved | is_pick if include_picks else is_approved)
    return list(map(CorpusTake._make, session.connection().execute(query).all()))


def list_gated_takes(session: Session, speaker_id: int) -> Sequence[GatedTakeRow]:
    """List the takes that have a gate result, oldest first within each line."""
    columns = (
        *(Take.id, Take.line_id, Line.emotion, Verdict.expression, Verdict.gate == GateResult.PASS),
        *(Verdict.ratio, Verdict.tail, Verdict.rank, Verdict.decision, Verdict.usable_measured_with.is_(None)),
    )
    query = _select_corpus_takes(speaker_id, columns).where(Verdict.ratio.is_not(None))
    return cast(Sequence[GatedTakeRow], session.connection().execute(query).all())


def get_encoded_vectors(session: Session, take_ids: Iterable[int], measured_with: str) -> dict[int, bytes]:
    """Return `Measurement.vectors` by take id."""
    query = select(Take.id, Measurement.vectors).join(Measurement, Measurement.digest == Take.digest)
    query = query.where(Take.id.in_(list(take_ids)), Measurement.measured_with == measured_with)
    return dict(session.connection().execute(query).all())


def list_inserted_sounds(session: Session, take_ids: Sequence[int], fault_kind: str) -> list[str]:
    """List the text that was heard in each word fault of `fault_kind`, in the first `_MAX_TAKE_IDS` of `take_ids`."""
    checks = [check for _, check in iterate_word_checks(session, take_ids[:_MAX_TAKE_IDS]) if check]
    return [actual for check in checks for kind, _, actual, *_ in check["faults"] if kind == fault_kind]


def list_word_faults(session: Session, flag_name: str, min_ratio: float) -> list[TakeWordFaults]:
    """List the checked takes that have the flag `flag_name`, in line order."""
    query = _select_checked_takes(min_ratio, Take.id, Take.line_id, Verdict.word_check["faults"])
    query = query.where(Verdict.joined_flag_names.contains(flag_name, autoescape=True)).order_by(Take.line_id, Take.id)
    rows = session.connection().execute(query)
    return [TakeWordFaults(_get_source(engine, speaker), *values) for engine, speaker, *values in rows]


def list_checked_texts(session: Session, min_ratio: float) -> list[CheckedText]:
    query = _select_checked_takes(min_ratio, Line.text, func.count(), func.min(Take.id))
    rows = session.connection().execute(query.group_by(Take.engine, Speaker.name, Line.text))
    return [CheckedText(_get_source(engine, speaker), *values) for engine, speaker, *values in rows]


def iterate_word_checks(session: Session, take_ids: Iterable[int]) -> Iterator[tuple[int, WordCheckRecord | None]]:
    for batch in chunked(take_ids, MAX_IDS_PER_QUERY):
        query = select(Verdict.take_id, Verdict.word_check).where(Verdict.take_id.in_(batch))
        yield from session.connection().execute(query)


def get_speaker_ids_with_takes(session: Session) -> set[int]:
    query = select(Line.speaker_id).where(Line.role == LineRole.CORPUS, Line.state != LineState.EMPTY)
    return set(session.scalars(query.group_by(Line.speaker_id)))


def _select_corpus_takes(speaker_id: int, columns: Sequence[Any]) -> Select[Any]:
    query = select(*columns).select_from(Line).join(Take).join(Verdict).order_by(Line.id, Take.id)
    return query.where(Line.speaker_id == speaker_id, Line.role == LineRole.CORPUS, ~Verdict.stale)


def _select_checked_takes(min_ratio: float, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Select the engine, the speaker's name and `columns`. Stale and silent takes, and drafts, are excluded."""
    query = select(Take.engine, Speaker.name, *columns).select_from(Line).join(Speaker).join(Take).join(Verdict)
    query = query.where(Line.role == LineRole.CORPUS, Verdict.usable_measured_with.is_not(None))
    return query.where(Verdict.ratio >= min_ratio, Verdict.is_word_check_complete.is_(True))


def _get_source(engine: str | None, speaker_name: str) -> TakeSource:
    return TakeSource(engine, None) if engine else TakeSource(None, speaker_name)
