"""Queries on takes that have the same samples, in any container and under any label."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import String, bindparam, exists, func, select, union_all, update
from sqlalchemy.orm import Session

from db.tables import OUTDATED_REVISION, Clip, Decision, Line, Take, Verdict


class SharedAudioRow(NamedTuple):
    id: int  # Of the take.
    line_id: int
    digest: str | None  # None if the take was reclaimed.
    role: str
    speaker_id: int
    emotion: str
    text: str
    line_key: str
    has_decisions: bool
    sample_digest: str


_TAKE_ROWS = select(
    *(Take.id, Take.line_id, Take.digest, Line.role, Line.speaker_id, Line.emotion, Line.text, Line.key),
    exists().where(Decision.take_id == Take.id).label("has_decisions"),
).join(Line)
_DIGESTS = bindparam("digests", type_=String, expanding=True)
# Built once, since every decision runs it.
_TAKES_WITH_SAME_AUDIO = union_all(
    _TAKE_ROWS.add_columns(Clip.sample_digest)
    .join(Clip, Clip.digest == Take.digest)
    .where(Clip.sample_digest.in_(_DIGESTS)),
    _TAKE_ROWS.add_columns(Take.reclaimed_sample_digest).where(Take.reclaimed_sample_digest.in_(_DIGESTS)),
)


def list_takes_with_same_audio(session: Session, takes: Sequence[Take]) -> list[SharedAudioRow]:
    """The result includes `takes` and reclaimed takes. It is sorted by content, and not by the order of import."""
    # A take that was reclaimed under format 0003 has its file digest in place of a sample digest.
    sample_digests = {take.clip.digest: take.clip.sample_digest or take.clip.digest for take in takes if take.clip}
    reclaimed_digests = filter(None, (take.reclaimed_sample_digest for take in takes))
    digests = list({*sample_digests, *sample_digests.values(), *reclaimed_digests})
    rows = (
        SharedAudioRow._make((*columns, sample_digests.get(digest, digest)))
        for *columns, digest in session.connection().execute(_TAKES_WITH_SAME_AUDIO, {"digests": digests})
    )
    return sorted(rows, key=lambda row: (row.line_key, row.digest or "", row.id))


def invalidate_lines_in_other_state(session: Session, sample_digest: str, state: str) -> Sequence[int]:
    """Mark as outdated, and return, the lines whose takes of this audio have another `shared_audio_state`."""
    line_ids = select(Take.line_id).join(Clip, Clip.digest == Take.digest).join(Verdict)
    line_ids = line_ids.where(Clip.sample_digest == sample_digest, Verdict.shared_audio_state.is_distinct_from(state))
    statement = update(Line).where(Line.id.in_(line_ids), Line.verdict_revision != OUTDATED_REVISION)
    return session.scalars(statement.values(verdict_revision=OUTDATED_REVISION).returning(Line.id)).all()


def list_lines_with_shared_audio(session: Session) -> set[int]:
    """Return the lines with a take whose samples another take has too, or had until it was reclaimed."""
    line_ids = select(Take.line_id).join(Clip, Clip.digest == Take.digest)
    shared = line_ids.with_only_columns(Clip.sample_digest).group_by(Clip.sample_digest).having(func.count() > 1)
    reclaimed = select(Take.reclaimed_sample_digest).where(Take.reclaimed_sample_digest.is_not(None)).correlate(None)
    is_shared = Clip.sample_digest.in_(shared.correlate(None)) | Clip.sample_digest.in_(reclaimed)
    return set(session.scalars(line_ids.where(is_shared | Clip.digest.in_(reclaimed))))
