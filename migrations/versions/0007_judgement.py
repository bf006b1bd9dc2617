"""Spot checks, and the learned preference: its input, its weights, and the choices that it is fitted on."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.create_table(
        "spot_check_takes",
        sa.Column("take_id", sa.Integer(), nullable=False),
        sa.Column("check_number", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("spoken_text", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["take_id"], ["takes.id"], name="fk_spot_check_takes_take_id"),
        sa.PrimaryKeyConstraint("take_id", name="pk_spot_check_takes"),
        sa.UniqueConstraint("check_number", "position", name="uq_spot_check_takes_check_number_position"),
    )

    op.add_column("verdicts", sa.Column("feature_values", _JSON, nullable=True))
    op.add_column("lines", sa.Column("preference_weights", _JSON, nullable=True))
    op.add_column("decisions", sa.Column("preference_weights", _JSON, nullable=True))
    op.add_column("decisions", sa.Column("choice", _JSON, nullable=True))
    has_choice = sa.column("choice").is_not(None)
    op.create_index("ix_decisions_choices", "decisions", ["id"], sqlite_where=has_choice, postgresql_where=has_choice)

    op.add_column("verdicts", sa.Column("has_all_features", sa.Boolean(), nullable=True))
    op.execute("UPDATE speakers SET revision = revision + 1")  # Rebuilding a verdict queues its completion job.
