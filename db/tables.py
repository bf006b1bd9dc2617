"""The ledger's tables. A change here needs a revision in `migrations/`.

Where an attribute and its stored column have different names, the column's name is the first argument of
`mapped_column`. Raw SQL and Core statements, such as bulk inserts, use the column's name.
"""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    CheckConstraint,
    DateTime,
    Dialect,
    Double,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    String,
    TypeDecorator,
    UniqueConstraint,
    column,
    exists,
    select,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, column_property, mapped_column, relationship

from db.enums import (
    COMPLETION_PRIORITIES,
    PENDING_STATUSES,
    DecisionAction,
    GateResult,
    JobKind,
    JobStatus,
    LineRole,
    LineState,
    TakeDecision,
)
from db.pair_records import DirectionRecord, PairComparisonRecord, PairRecipeRecord
from db.records import (
    BaselineRecord,
    ChoiceRecord,
    FeaturesRecord,
    FlagRecord,
    MatchRecord,
    MessageRecord,
    SpeakerStatsRecord,
    WordCheckRecord,
)

MAX_ID = 2**31 - 1  # The maximum of PostgreSQL's `integer`.
OUTDATED_REVISION = -1  # Marks a line whose verdicts must be recomputed.
UNMEASURED_REVIEW_PRIORITY = -0.5  # Lower than that of any line with a measured take.
_JSON = JSON(none_as_null=True)
_HAS_CHOICE = column("choice").is_not(None)


def _get_utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _list_enum_values(enum_type: type[StrEnum]) -> list[str]:
    return [member.value for member in enum_type]


class NulSafeString(TypeDecorator[str]):
    """Replaces NUL, which PostgreSQL cannot store, with U+FFFD."""

    impl, cache_ok = String, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


class Base(DeclarativeBase):
    # SQLite can alter only named constraints.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: String().with_variant(NulSafeString(), "postgresql"),
        float: Double,
        datetime: DateTime,  # Always UTC.
        StrEnum: Enum(StrEnum, native_enum=False, length=None, values_callable=_list_enum_values),
    }


class LedgerMetadata(Base):
    """Key-value data about the ledger itself."""

    __tablename__ = "facts"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class Clip(Base):
    """A stored audio file, named by the SHA-256 of its bytes."""

    __tablename__ = "clips"

    digest: Mapped[str] = mapped_column(primary_key=True)
    suffix: Mapped[str]
    seconds: Mapped[float]
    rate: Mapped[int]
    # The SHA-256 of the decoded samples, which identifies the audio in any container.
    sample_digest: Mapped[str | None] = mapped_column(index=True)


class Measurement(Base):
    """The models' output for one clip. Takes with identical audio share a row."""

    __tablename__ = "measurements"

    digest: Mapped[str] = mapped_column(ForeignKey("clips.digest"), primary_key=True)
    measured_with: Mapped[str] = mapped_column(primary_key=True)
    transcript: Mapped[str]
    features: Mapped[FeaturesRecord] = mapped_column("signs", _JSON)
    vectors: Mapped[bytes]
    contour: Mapped[bytes]
    revisions: Mapped[dict[str, str] | None] = mapped_column(_JSON, deferred=True)  # The revision of each model.
    # `models.recogniser.result.WordEvidence`. None in a measurement from before ledger format 0006.
    word_evidence: Mapped[Any | None] = mapped_column(_JSON, deferred=True)


class Speaker(Base):
    __tablename__ = "speakers"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    scripted: Mapped[bool]  # Created by a script import, so the project's default engine applies.
    engine: Mapped[str | None]  # Overrides the project's default engine.
    voice: Mapped[str | None]
    reference_digest: Mapped[str | None] = mapped_column(ForeignKey("clips.digest"))
    reference_text: Mapped[str | None]
    # The next two are derived from the takes, and keyed by `measured_with`.
    baseline: Mapped[dict[str, BaselineRecord] | None] = mapped_column(_JSON)
    stats: Mapped[dict[str, SpeakerStatsRecord] | None] = mapped_column("usual", _JSON)
    # The latest measurement of a voice that was trained on this speaker's corpus.
    trained_voice: Mapped[dict[str, Any] | None] = mapped_column("trained", _JSON, deferred=True)
    revision: Mapped[int] = mapped_column(default=0)  # Incrementing it invalidates the verdicts of all its lines.

    reference: Mapped[Clip | None] = relationship()


class Line(Base):
    __tablename__ = "lines"
    __table_args__ = (
        UniqueConstraint("speaker_id", "emotion", "role", "key"),
        Index(None, "role", "state", "agreed"),
        Index(None, "emotion"),
        Index(None, "role", "id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    speaker_id: Mapped[int] = mapped_column(ForeignKey("speakers.id"))
    emotion: Mapped[str]
    role: Mapped[LineRole]
    key: Mapped[str]
    script_id: Mapped[str | None]
    text: Mapped[str]
    marked_text: Mapped[str | None]  # The text with its emoji, if it had any.
    reading: Mapped[str | None]
    draft: Mapped[bool] = mapped_column(default=False)  # `text` is an unconfirmed transcript, or still empty.
    imported_text: Mapped[str | None]  # The text in the user's file, if `text` was edited after the import.
    scripted: Mapped[bool]  # False for a line that only groups imported takes.
    state: Mapped[LineState] = mapped_column(default=LineState.EMPTY.value)
    # A person has requested takes, and the scheduler has not processed the line yet.
    needs_scheduling: Mapped[bool] = mapped_column("unplanned", default=True, index=True)
    # The `Speaker.revision` at which the verdicts were computed.
    verdict_revision: Mapped[int] = mapped_column("judged_revision", default=OUTDATED_REVISION)

    # Derived from the verdicts. The review queue sorts and filters by these.
    review_priority: Mapped[float] = mapped_column("doubt", default=0)
    review_reasons: Mapped[str] = mapped_column("doubts", default="")  # Space-separated.
    flag_names: Mapped[str] = mapped_column(default="")  # Space-separated.
    agreed: Mapped[bool | None]  # Whether a reviewer who listened approved the pick.
    preference_weights: Mapped[dict[str, float] | None] = mapped_column(_JSON)  # None for the default ranking.

    speaker: Mapped[Speaker] = relationship()
    takes: Mapped[list["Take"]] = relationship(back_populates="line", order_by="Take.id")


class Job(Base):
    """The work on one take or pair; each has exactly one row. `db.jobs.transition_jobs` changes its state."""

    __tablename__ = "jobs"
    __table_args__ = (
        # `priority` comes first, so that SQLite does not choose this index for a lookup by id and status.
        Index(None, "priority", "status", "take_id", "pair_id"),
        CheckConstraint("(take_id IS NULL) <> (pair_id IS NULL)", "ck_jobs_subject"),
        {"sqlite_autoincrement": True},  # A worker may still refer to a cancelled job, so its id is never reused.
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    take_id: Mapped[int | None] = mapped_column(ForeignKey("takes.id", ondelete="CASCADE"), unique=True)
    pair_id: Mapped[int | None] = mapped_column(ForeignKey("pairs.id", ondelete="CASCADE"), unique=True)
    kind: Mapped[JobKind]
    status: Mapped[JobStatus]
    priority: Mapped[int]  # A `JobPriority`.
    attempts: Mapped[int]  # Leases that were not released, the current one included.
    leased_by: Mapped[str | None]  # A `Worker.id`, while the job is running.
    error: Mapped[MessageRecord | None] = mapped_column(_JSON)


class Take(Base):
    """Inserted when it is scheduled. It has no clip until it is generated."""

    __tablename__ = "takes"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    line_id: Mapped[int] = mapped_column(ForeignKey("lines.id"), index=True)
    digest: Mapped[str | None] = mapped_column(ForeignKey("clips.digest"), index=True)
    created_at: Mapped[datetime] = mapped_column(default=_get_utc_now)
    named_neutral: Mapped[bool] = mapped_column(default=False)
    reclaimed_digest: Mapped[str | None] = mapped_column(
        "reclaimed"
    )  # The former `digest`, once the audio is reclaimed.
    reclaimed_sample_digest: Mapped[str | None] = mapped_column(index=True)

    # Provenance. An imported take has only `source`, `label_text` and optionally `seed`.
    source: Mapped[str | None]
    label_text: Mapped[str | None]  # The text that it was imported with, if any.
    seed: Mapped[str | None]  # A string, since JavaScript rounds 63-bit integers.
    engine: Mapped[str | None]
    voice: Mapped[str | None]
    text: Mapped[str | None]
    anchor_id: Mapped[int | None] = mapped_column(ForeignKey("takes.id"), index=True)
    reference_digest: Mapped[str | None]
    settings: Mapped[dict[str, Any] | None] = mapped_column(_JSON, deferred=True)  # The engine defines the keys.
    latent: Mapped[list[float] | None] = mapped_column(_JSON, deferred=True)
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("takes.id"), index=True)
    direction: Mapped[str | None]
    requested_change: Mapped[dict[str, float] | None] = mapped_column(
        "wish", _JSON
    )  # `direction`, as steps by impression axis.
    warning: Mapped[str | None] = mapped_column(index=True)  # From the engine.

    # Read-only views of the job. As subqueries, they load without constructing a `Job` for each take.
    pending: Mapped[bool] = column_property(
        exists()
        .where(Job.take_id == id, Job.status.in_(PENDING_STATUSES), Job.priority.not_in(COMPLETION_PRIORITIES))
        .correlate_except(Job)
    )
    error: Mapped[MessageRecord | None] = column_property(
        select(Job.error).where(Job.take_id == id).correlate_except(Job).scalar_subquery()
    )

    line: Mapped[Line] = relationship(back_populates="takes")
    clip: Mapped[Clip | None] = relationship(lazy="joined")
    verdict: Mapped["Verdict | None"] = relationship(lazy="joined", cascade="all, delete-orphan")
    job: Mapped[Job] = relationship(viewonly=True)


class Verdict(Base):
    """Derived from measurements, settings and decisions. It can be rebuilt without running a model."""

    __tablename__ = "verdicts"
    __table_args__ = (Index(None, "baseline_of", "cosine"),)

    take_id: Mapped[int] = mapped_column(ForeignKey("takes.id"), primary_key=True)
    match_cache_key: Mapped[str | None] = mapped_column(
        "matched"
    )  # The cache key of `match` and `word_check`, which are slow to compute.
    match: Mapped[MatchRecord | None] = mapped_column(_JSON)
    transcript: Mapped[str | None]
    ratio: Mapped[float | None]
    tail: Mapped[int | None]
    pace: Mapped[float | None]
    rough: Mapped[float | None]  # `rough`, `room` and `noisy` are copied from the measurement, for the report.
    room: Mapped[float | None]
    noisy: Mapped[float | None]
    flat: Mapped[bool | None]  # Set on every take, whereas `flags` has `flat` only where it affects the pick.
    gate: Mapped[GateResult]
    reasons: Mapped[list[MessageRecord]] = mapped_column(_JSON)
    flags: Mapped[list[FlagRecord]] = mapped_column(_JSON)
    joined_flag_names: Mapped[str] = mapped_column("names", default="")  # The names in `flags`, space-separated.
    stale: Mapped[bool]
    # The measurement's `measured_with`, or None if the take is silent or stale.
    usable_measured_with: Mapped[str | None] = mapped_column("sounded_as")
    # The speaker whose baseline may include the take.
    baseline_speaker_id: Mapped[int | None] = mapped_column("baseline_of", ForeignKey("speakers.id"), index=True)
    cosine: Mapped[float | None]
    expression: Mapped[float | None]
    rank: Mapped[int | None]
    feature_values: Mapped[dict[str, float] | None] = mapped_column(_JSON)  # The input of the learned preference.
    decision: Mapped[TakeDecision | None]
    decision_id: Mapped[int | None]  # A rejection may refer to another take with the same audio.
    shared_audio_state: Mapped[str | None]  # The state of the takes with the same audio, when this was computed.
    has_all_features: Mapped[bool | None]  # False until an earlier version's measurement has been completed.
    is_word_check_complete: Mapped[bool | None]  # Copied from `word_check`, for queries.
    word_check: Mapped[WordCheckRecord | None] = mapped_column(_JSON)  # None until the take is measured.

    @property
    def flag_names(self) -> list[str]:
        return [flag["name"] for flag in self.flags]

    @property
    def is_measurement_complete(self) -> bool:
        return bool(self.is_word_check_complete and self.has_all_features)


class Decision(Base):
    """Append-only: triggers refuse updates and deletes."""

    __tablename__ = "decisions"
    __table_args__ = (
        Index(None, "reviewer", "id"),
        Index("ix_decisions_choices", "id", sqlite_where=_HAS_CHOICE, postgresql_where=_HAS_CHOICE),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    step: Mapped[str] = mapped_column(index=True)  # Shared by decisions that are undone together.
    line_id: Mapped[int | None] = mapped_column(ForeignKey("lines.id"), index=True)
    take_id: Mapped[int | None] = mapped_column(ForeignKey("takes.id"), index=True)
    action: Mapped[DecisionAction]
    # A note, the reason for a rejection, the name of a speaker or setting, or the number of a spot check.
    detail: Mapped[str | None] = mapped_column("words")
    before: Mapped[dict[str, Any] | None] = mapped_column(_JSON)  # The replaced values.
    after: Mapped[dict[str, Any] | None] = mapped_column(_JSON)  # The new values of a speaker or the settings.
    undone_decision_id: Mapped[int | None] = mapped_column("undoes", ForeignKey("decisions.id"), index=True)
    text: Mapped[str]  # The line's text at the time of the decision.
    reading: Mapped[str | None]  # The line's reading at that time: empty if it had none, None if not recorded.
    heard: Mapped[bool]
    was_pick: Mapped[bool] = mapped_column(default=False)
    # For an approval: the weights that ordered its line, and what the preference learns from it, unless it is in bulk.
    preference_weights: Mapped[dict[str, float] | None] = mapped_column(_JSON)
    choice: Mapped[ChoiceRecord | None] = mapped_column(_JSON, deferred=True)
    reviewer: Mapped[str]
    created_at: Mapped[datetime] = mapped_column("at", default=_get_utc_now)


class SpotCheckTake(Base):
    """A take that was approved unheard when a spot check first started. A row is never changed or deleted."""

    __tablename__ = "spot_check_takes"
    __table_args__ = (UniqueConstraint("check_number", "position"),)

    take_id: Mapped[int] = mapped_column(ForeignKey("takes.id"), primary_key=True)
    check_number: Mapped[int]
    position: Mapped[int]  # In the random order of the check's draws.
    spoken_text: Mapped[str]  # The line's reading at that time, or else its text.


class Anchor(Base):
    """The approved take among a speaker's anchor lines of one emotion. Derived from the decisions."""

    __tablename__ = "anchors"

    speaker_id: Mapped[int] = mapped_column(ForeignKey("speakers.id"), primary_key=True)
    emotion: Mapped[str] = mapped_column(primary_key=True)
    take_id: Mapped[int] = mapped_column(ForeignKey("takes.id"))


class Pair(Base):
    """Two clips of one text, and directions that lead from the first to the second. Each direction is a triplet."""

    __tablename__ = "pairs"

    id: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int | None] = mapped_column(unique=True)  # The seed of a pseudo pair; None for an imported pair.
    before_digest: Mapped[str | None] = mapped_column(ForeignKey("clips.digest"))
    after_digest: Mapped[str | None] = mapped_column(ForeignKey("clips.digest"))
    recipe: Mapped[PairRecipeRecord | None] = mapped_column(_JSON)  # Language, voice, text and sampled controls.
    embedding: Mapped[list[float] | None] = mapped_column(_JSON)  # Of the first clip, in the engine's space.
    shift: Mapped[list[float] | None] = mapped_column(_JSON)
    # The change of impression, the voice similarity and the rate ratio.
    comparison: Mapped[PairComparisonRecord | None] = mapped_column("measured", _JSON)
    directions: Mapped[list[DirectionRecord] | None] = mapped_column(_JSON)

    # Read-only views of the job, as in `Take`.
    pending: Mapped[bool] = column_property(
        exists().where(Job.pair_id == id, Job.status.in_(PENDING_STATUSES)).correlate_except(Job)
    )
    error: Mapped[MessageRecord | None] = column_property(
        select(Job.error).where(Job.pair_id == id).correlate_except(Job).scalar_subquery()
    )

    before: Mapped[Clip | None] = relationship(foreign_keys=before_digest, lazy="joined")
    after: Mapped[Clip | None] = relationship(foreign_keys=after_digest, lazy="joined")
    job: Mapped[Job] = relationship(viewonly=True)


class Reviewer(Base):
    """An account that can log in."""

    __tablename__ = "reviewers"

    name: Mapped[str] = mapped_column(primary_key=True)
    password_hash: Mapped[str]


class Login(Base):
    """A browser's login session."""

    __tablename__ = "logins"

    token_digest: Mapped[str] = mapped_column(primary_key=True)
    reviewer: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=_get_utc_now)


class SplitAssignment(Base):
    """Whether a text was first exported in the validation split or the training split."""

    __tablename__ = "split_assignments"

    reading: Mapped[str] = mapped_column(primary_key=True)
    split_seed: Mapped[str] = mapped_column(primary_key=True)  # A string, since it may exceed `MAX_ID`.
    validation_fraction: Mapped[float] = mapped_column("validation_share", primary_key=True)
    is_validation: Mapped[bool]


class Worker(Base):
    """A running worker. Its jobs stay leased for as long as it renews this row."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    lease_expires_at: Mapped[float] = mapped_column("lease_ends")  # Unix time, by the database's clock.
    device: Mapped[str | None]
    activity: Mapped[MessageRecord | None] = mapped_column(_JSON)
    error: Mapped[MessageRecord | None] = mapped_column(_JSON)
