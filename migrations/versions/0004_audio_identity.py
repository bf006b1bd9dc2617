"""The identity of audio in any container, steps that concern no line, logins, and the sides of validation splits."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("clips", sa.Column("sample_digest", sa.String(), nullable=True))
    op.create_index("ix_clips_sample_digest", "clips", ["sample_digest"])
    op.add_column("measurements", sa.Column("revisions", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("verdicts", sa.Column("shared_audio_state", sa.String(), nullable=True))
    op.drop_column("reviewers", "cookie_key")
    _upgrade_takes()
    _upgrade_decisions()
    _record_language()
    op.create_table(
        "logins",
        sa.Column("token_digest", sa.String(), nullable=False),
        sa.Column("reviewer", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("token_digest", name="pk_logins"),
    )
    op.create_table(
        "split_assignments",
        sa.Column("reading", sa.String(), nullable=False),
        sa.Column("split_seed", sa.String(), nullable=False),
        sa.Column("validation_share", sa.Double(), nullable=False),
        sa.Column("is_validation", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("reading", "split_seed", "validation_share", name="pk_split_assignments"),
    )


def _upgrade_takes() -> None:
    op.add_column("takes", sa.Column("reclaimed_sample_digest", sa.String(), nullable=True))
    op.add_column("takes", sa.Column("label_text", sa.String(), nullable=True))
    op.create_index("ix_takes_reclaimed_sample_digest", "takes", ["reclaimed_sample_digest"])
    # The samples of reclaimed audio are gone, so the file digest stands in for them.
    op.execute("UPDATE takes SET reclaimed_sample_digest = reclaimed WHERE reclaimed IS NOT NULL")
    op.execute(
        "UPDATE takes SET label_text = (SELECT NULLIF(COALESCE(imported_text, text), '') FROM lines "
        "WHERE lines.id = takes.line_id AND NOT draft) WHERE source IS NOT NULL"
    )


def _upgrade_decisions() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.alter_column("decisions", "line_id", nullable=True)
    else:
        _make_line_id_nullable_in_sqlite()
    op.add_column("decisions", sa.Column("reading", sa.String(), nullable=True))
    op.add_column("decisions", sa.Column("after", sa.JSON(none_as_null=True), nullable=True))


def _make_line_id_nullable_in_sqlite() -> None:
    """Alembic's batch mode drops triggers, and cannot copy a self-referential table while foreign keys are on."""
    connection = op.get_bind()
    query = "SELECT sql FROM sqlite_master WHERE tbl_name = 'decisions' AND sql IS NOT NULL ORDER BY type != 'table'"
    create_table, *create_indexes_and_triggers = connection.exec_driver_sql(query).scalars()
    for statement in (
        "CREATE TABLE decisions_copy AS SELECT * FROM decisions",
        "DROP TABLE decisions",
        create_table.replace("line_id INTEGER NOT NULL", "line_id INTEGER"),
        *create_indexes_and_triggers,
        "INSERT INTO decisions SELECT * FROM decisions_copy ORDER BY id",
        "DROP TABLE decisions_copy",
    ):
        connection.exec_driver_sql(statement)


def _record_language() -> None:
    """The fact `judged_with` holds "WHISPER LANGUAGE VOICE_MODEL VERSION" as its second element."""
    connection = op.get_bind()
    if judged_with := connection.scalar(sa.text("SELECT value FROM facts WHERE name = 'judged_with'")):
        language = json.loads(judged_with)[1].split(" ")[-3]
        statement = "INSERT INTO facts (name, value) VALUES ('language', :code) ON CONFLICT DO NOTHING"
        connection.execute(sa.text(statement), {"code": language})
