"""One job table for takes and pairs, and errors stored as message codes."""

import re
from itertools import starmap

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_JSON = sa.JSON(none_as_null=True)
_PAIR_PRIORITY = 1
# The English errors that earlier versions stored, by code. Each named group is a parameter.
_ERROR_PATTERNS = [
    ("worker.job_crashed", r"It kills the worker, which died (?P<count>\d+) times on it\."),
    ("worker.job_crashed", r"The worker died (?P<count>\d+) times on this pair\."),
    (
        "worker.take_crashed_in_isolation",
        r"It kills the worker, even in a process of its own \(exit status (?P<exit_status>-?\d+)\)\.",
    ),
    ("worker.reference_missing", r"Its reference, (?P<path>.+), is not there\."),
    ("worker.reference_source", r"Its reference"),
    ("worker.audio_unreadable", r"Its audio, (?P<path>.+[0-9a-f]{64}\.\w+), (?P<file_defect>.+)\."),
    ("audio.cannot_open", r"The file cannot be opened \((?P<reason>.+)\)\."),
    ("audio.too_large", r"The file is larger than the limit of (?P<megabytes>\d+) MB\."),
    ("audio.too_long", r"The file is longer than the limit of (?P<seconds>\d+) s\."),
    ("audio.empty", r"The file holds no audio\."),
    ("audio.not_finite", r"The file holds samples that are not numbers\."),
    ("project.speaker_has_no_engine", r'The speaker "(?P<speaker>.+)" has no engine, so nothing is generated for .+'),
    ("project.capabilities_undeclared", r'The engine "(?P<engine>.+)" has not said yet what it can do\. .+'),
    (
        "project.reference_required",
        r'The engine "(?P<engine>.+)" needs a reference for the speaker "(?P<speaker>.+)"\. .+',
    ),
    (
        "project.voice_or_reference_required",
        r'The engine "(?P<engine>.+)" needs a \w+ or a \w+ for the speaker "(?P<speaker>.+)"\. .+',
    ),
    (
        "project.reference_too_long",
        r"(?P<source>Its reference) is (?P<seconds>\d+\.?\d*) s long; "
        r"a reference may be at most (?P<max_seconds>\d+\.?\d*) .+",
    ),
    (
        "project.reference_out_of_range",
        r'(?P<source>Its reference) is (?P<seconds>\d+\.?\d*) s long, and the engine "(?P<engine>.+)" '
        r"takes references of (?P<min_seconds>\d+\.?\d*)–(?P<max_seconds>\d+\.?\d*) s\.",
    ),
    ("engine.http_error", r"(?P<url>http\S+) answered HTTP (?P<status>\d+): (?P<reason>.+)\."),
    ("engine.http_status", r"(?P<url>http\S+) answered HTTP (?P<status>\d+)\."),
    ("engine.timeout", r"(?P<url>http\S+) did not answer in time\."),
    ("engine.disconnected", r"(?P<url>http\S+) dropped the connection\."),
    ("engine.response_too_large", r"(?P<url>http\S+) sent more than (?P<megabytes>\d+) MB\."),
    ("engine.token_limit", r"The server cut the audio short at its token limit\. Raise max_new_tokens\."),
    ("engine.silent_audio", r"The engine answered with silence\."),
    ("engine.audio_too_short", r"The engine's audio is cut short: (?P<seconds>\d+\.?\d*) s cannot hold the text\."),
    ("engine.bad_audio", r"The engine's answer (?P<file_defect>.+)\."),
    ("engine.command_error", r'The engine "(?P<name>.+?)" says: (?P<reason>.+)'),
    ("engine.command_last_output", r'(?P<cause>The engine ".+?\.) Its last words: "(?P<output>.*)"'),
    ("engine.command_exited", r'The engine "(?P<name>.+)" stopped\.'),
    ("engine.command_timeout", r'The engine "(?P<name>.+)" did not answer within (?P<seconds>\d+\.?\d*) s\.'),
    ("engine.command_invalid_json", r'The engine "(?P<name>.+)" did not answer with a JSON object\.'),
    ("engine.command_output_unreadable", r'The file that "(?P<name>.+)" should have written (?P<file_defect>.+)\.'),
    ("engine.kokoro_no_phonemes", r"Kokoro finds nothing to say in this text\."),
    ("engine.kokoro_not_english", r'Kokoro cannot read "(?P<text>.+)" as English\.'),
    ("engine.kokoro_voice_invalid", r'"(?P<voice>.*)" is not a Kokoro voice\. Write a name, or a blend: .+'),
    ("engine.kokoro_voice_file_invalid", r'"(?P<path>.+)" is not a Kokoro voice file\.'),
]
_NUMERIC_PARAMETERS = ("count", "exit_status", "status", "megabytes", "seconds", "min_seconds", "max_seconds")


def upgrade() -> None:
    _create_job_table()
    _move_jobs(
        "takes",
        "take_id",
        kind="CASE WHEN digest IS NULL AND reclaimed IS NULL THEN 'generation' ELSE 'measurement' END",
        priority="priority",
        has_error="error > '' AND reclaimed IS NULL",
    )
    _move_jobs("pairs", "pair_id", kind="'pair'", priority=str(_PAIR_PRIORITY), has_error="error > ''")
    op.create_index("ix_jobs_priority_status_take_id_pair_id", "jobs", ["priority", "status", "take_id", "pair_id"])
    for index_name in ("ix_takes_pending_priority_id", "ix_takes_error", "ix_takes_leased_by", "ix_pairs_pending"):
        op.drop_index(index_name)
    op.drop_column("takes", "priority")
    for column_name in ("pending", "attempts", "error", "leased_by"):
        op.drop_column("takes", column_name)
        op.drop_column("pairs", column_name)

    op.execute("DELETE FROM workers")  # A worker of an earlier version cannot use this format.
    for column_name in ("activity", "error"):
        op.drop_column("workers", column_name)
        op.add_column("workers", sa.Column(column_name, _JSON, nullable=True))

    # Earlier verdicts contain English sentences. This invalidates them, so they are rebuilt before they are read.
    op.execute("UPDATE speakers SET revision = revision + 1")


def _create_job_table() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("take_id", sa.Integer(), nullable=True),
        sa.Column("pair_id", sa.Integer(), nullable=True),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("leased_by", sa.String(), nullable=True),
        sa.Column("error", _JSON, nullable=True),
        sa.CheckConstraint("(take_id IS NULL) <> (pair_id IS NULL)", name="ck_jobs_subject"),
        sa.ForeignKeyConstraint(["take_id"], ["takes.id"], name="fk_jobs_take_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["pair_id"], ["pairs.id"], name="fk_jobs_pair_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint("take_id", name="uq_jobs_take_id"),
        sa.UniqueConstraint("pair_id", name="uq_jobs_pair_id"),
        sqlite_autoincrement=True,
    )


def _move_jobs(table_name: str, id_column_name: str, kind: str, priority: str, has_error: str) -> None:
    """`kind`, `priority` and `has_error` are SQL expressions. A leased job is queued, as if its lease had expired."""
    status = f"CASE WHEN pending THEN 'queued' WHEN {has_error} THEN 'failed' ELSE 'done' END"
    op.execute(
        f"INSERT INTO jobs ({id_column_name}, kind, status, priority, attempts) "
        f"SELECT id, {kind}, {status}, {priority}, attempts FROM {table_name} ORDER BY id"
    )
    connection = op.get_bind()
    if rows := connection.execute(sa.text(f"SELECT id, error FROM {table_name} WHERE {has_error}")).all():
        statement = sa.text(f"UPDATE jobs SET error = :error WHERE {id_column_name} = :id")
        connection.execute(
            statement.bindparams(sa.bindparam("error", type_=_JSON)),
            [{"id": row.id, "error": _convert_error(row.error)} for row in rows],
        )


def _convert_error(text: str) -> dict[str, object]:
    for code, pattern in _ERROR_PATTERNS:
        if match := re.fullmatch(pattern, text):
            return {"code": code, "parameters": dict(starmap(_convert_parameter, match.groupdict().items()))}
    return {"code": "common.verbatim", "parameters": {"text": text}}


def _convert_parameter(name: str, value: str) -> tuple[str, object]:
    if name == "file_defect":  # A sentence fragment, which is now a nested message.
        return "cause", _convert_error(f"The file {value}.")
    if name in ("cause", "source"):
        return name, _convert_error(value)
    if name in _NUMERIC_PARAMETERS:
        return name, float(value) if "." in value else int(value)
    return name, value
