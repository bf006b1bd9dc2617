"""Reviewers who log in, and takes whose space was reclaimed."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("takes", sa.Column("reclaimed", sa.String(), nullable=True))
    op.create_index("ix_decisions_reviewer_id", "decisions", ["reviewer", "id"])
    op.create_table(
        "reviewers",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=False),
        sa.Column("cookie_key", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_reviewers"),
    )
