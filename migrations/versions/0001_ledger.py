"""The first ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "clips",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("suffix", sa.String(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("rate", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_clips"),
    )
    op.create_table(
        "facts",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_facts"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("lease_ends", sa.Double(), nullable=False),
        sa.Column("device", sa.String(), nullable=True),
        sa.Column("activity", sa.String(), nullable=True),
        sa.Column("error", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    op.create_table(
        "measurements",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("measured_with", sa.String(), nullable=False),
        sa.Column("transcript", sa.String(), nullable=False),
        sa.Column("signs", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("vectors", sa.LargeBinary(), nullable=False),
        sa.Column("contour", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["digest"], ["clips.digest"], name="fk_measurements_digest"),
        sa.PrimaryKeyConstraint("digest", "measured_with", name="pk_measurements"),
    )
    op.create_table(
        "speakers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("scripted", sa.Boolean(), nullable=False),
        sa.Column("engine", sa.String(), nullable=True),
        sa.Column("voice", sa.String(), nullable=True),
        sa.Column("reference_digest", sa.String(), nullable=True),
        sa.Column("reference_text", sa.String(), nullable=True),
        sa.Column("baseline", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("usual", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("trained", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["reference_digest"], ["clips.digest"], name="fk_speakers_reference_digest"),
        sa.PrimaryKeyConstraint("id", name="pk_speakers"),
        sa.UniqueConstraint("name", name="uq_speakers_name"),
    )
    op.create_table(
        "lines",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("speaker_id", sa.Integer(), nullable=False),
        sa.Column("emotion", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("script_id", sa.String(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("marked_text", sa.String(), nullable=True),
        sa.Column("reading", sa.String(), nullable=True),
        sa.Column("draft", sa.Boolean(), nullable=False),
        sa.Column("imported_text", sa.String(), nullable=True),
        sa.Column("scripted", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("unplanned", sa.Boolean(), nullable=False),
        sa.Column("judged_revision", sa.Integer(), nullable=False),
        sa.Column("doubt", sa.Double(), nullable=False),
        sa.Column("doubts", sa.String(), nullable=False),
        sa.Column("flag_names", sa.String(), nullable=False),
        sa.Column("agreed", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(["speaker_id"], ["speakers.id"], name="fk_lines_speaker_id"),
        sa.PrimaryKeyConstraint("id", name="pk_lines"),
        sa.UniqueConstraint("speaker_id", "emotion", "role", "key", name="uq_lines_speaker_id_emotion_role_key"),
    )
    op.create_index("ix_lines_emotion", "lines", ["emotion"])
    op.create_index("ix_lines_role_id", "lines", ["role", "id"])
    op.create_index("ix_lines_role_state_agreed", "lines", ["role", "state", "agreed"])
    op.create_index("ix_lines_unplanned", "lines", ["unplanned"])
    op.create_table(
        "takes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("line_id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.String(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("named_neutral", sa.Boolean(), nullable=False),
        sa.Column("source", sa.String(), nullable=True),
        sa.Column("seed", sa.String(), nullable=True),
        sa.Column("engine", sa.String(), nullable=True),
        sa.Column("voice", sa.String(), nullable=True),
        sa.Column("text", sa.String(), nullable=True),
        sa.Column("anchor_id", sa.Integer(), nullable=True),
        sa.Column("reference_digest", sa.String(), nullable=True),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("latent", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("parent_id", sa.Integer(), nullable=True),
        sa.Column("direction", sa.String(), nullable=True),
        sa.Column("warning", sa.String(), nullable=True),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("leased_by", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["anchor_id"], ["takes.id"], name="fk_takes_anchor_id"),
        sa.ForeignKeyConstraint(["digest"], ["clips.digest"], name="fk_takes_digest"),
        sa.ForeignKeyConstraint(["line_id"], ["lines.id"], name="fk_takes_line_id"),
        sa.ForeignKeyConstraint(["parent_id"], ["takes.id"], name="fk_takes_parent_id"),
        sa.PrimaryKeyConstraint("id", name="pk_takes"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_takes_anchor_id", "takes", ["anchor_id"])
    op.create_index("ix_takes_digest", "takes", ["digest"])
    op.create_index("ix_takes_error", "takes", ["error"])
    op.create_index("ix_takes_leased_by", "takes", ["leased_by"])
    op.create_index("ix_takes_line_id", "takes", ["line_id"])
    op.create_index("ix_takes_parent_id", "takes", ["parent_id"])
    op.create_index("ix_takes_pending_priority_id", "takes", ["pending", "priority", "id"])
    op.create_index("ix_takes_warning", "takes", ["warning"])
    op.create_table(
        "anchors",
        sa.Column("speaker_id", sa.Integer(), nullable=False),
        sa.Column("emotion", sa.String(), nullable=False),
        sa.Column("take_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["speaker_id"], ["speakers.id"], name="fk_anchors_speaker_id"),
        sa.ForeignKeyConstraint(["take_id"], ["takes.id"], name="fk_anchors_take_id"),
        sa.PrimaryKeyConstraint("speaker_id", "emotion", name="pk_anchors"),
    )
    op.create_table(
        "decisions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("step", sa.String(), nullable=False),
        sa.Column("line_id", sa.Integer(), nullable=False),
        sa.Column("take_id", sa.Integer(), nullable=True),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("words", sa.String(), nullable=True),
        sa.Column("before", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("undoes", sa.Integer(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("heard", sa.Boolean(), nullable=False),
        sa.Column("was_pick", sa.Boolean(), nullable=False),
        sa.Column("reviewer", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["line_id"], ["lines.id"], name="fk_decisions_line_id"),
        sa.ForeignKeyConstraint(["take_id"], ["takes.id"], name="fk_decisions_take_id"),
        sa.ForeignKeyConstraint(["undoes"], ["decisions.id"], name="fk_decisions_undoes"),
        sa.PrimaryKeyConstraint("id", name="pk_decisions"),
    )
    op.create_index("ix_decisions_line_id", "decisions", ["line_id"])
    op.create_index("ix_decisions_step", "decisions", ["step"])
    op.create_index("ix_decisions_take_id", "decisions", ["take_id"])
    op.create_index("ix_decisions_undoes", "decisions", ["undoes"])
    op.create_table(
        "verdicts",
        sa.Column("take_id", sa.Integer(), nullable=False),
        sa.Column("matched", sa.String(), nullable=True),
        sa.Column("match", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("transcript", sa.String(), nullable=True),
        sa.Column("ratio", sa.Double(), nullable=True),
        sa.Column("tail", sa.Integer(), nullable=True),
        sa.Column("pace", sa.Double(), nullable=True),
        sa.Column("rough", sa.Double(), nullable=True),
        sa.Column("room", sa.Double(), nullable=True),
        sa.Column("noisy", sa.Double(), nullable=True),
        sa.Column("flat", sa.Boolean(), nullable=True),
        sa.Column("gate", sa.String(), nullable=False),
        sa.Column("reasons", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("flags", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("names", sa.String(), nullable=False),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.Column("sounded_as", sa.String(), nullable=True),
        sa.Column("baseline_of", sa.Integer(), nullable=True),
        sa.Column("cosine", sa.Double(), nullable=True),
        sa.Column("expression", sa.Double(), nullable=True),
        sa.Column("rank", sa.Integer(), nullable=True),
        sa.Column("decision", sa.String(), nullable=True),
        sa.Column("decision_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["baseline_of"], ["speakers.id"], name="fk_verdicts_baseline_of"),
        sa.ForeignKeyConstraint(["take_id"], ["takes.id"], name="fk_verdicts_take_id"),
        sa.PrimaryKeyConstraint("take_id", name="pk_verdicts"),
    )
    op.create_index("ix_verdicts_baseline_of", "verdicts", ["baseline_of"])
    op.create_index("ix_verdicts_baseline_of_cosine", "verdicts", ["baseline_of", "cosine"])
    on_postgres = op.get_bind().dialect.name == "postgresql"
    if on_postgres:
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'decisions are append-only'; END $$"
        )
    refusal = (
        "EXECUTE FUNCTION refuse_change()"
        if on_postgres
        else "BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END"
    )
    for change in ("UPDATE", "DELETE"):
        op.execute(f"CREATE TRIGGER decisions_refuse_{change.lower()} BEFORE {change} ON decisions {refusal}")
