"""What a direction was understood as, and the pairs behind triplets."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("takes", sa.Column("wish", sa.JSON(none_as_null=True), nullable=True))
    op.create_table(
        "pairs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("before_digest", sa.String(), nullable=True),
        sa.Column("after_digest", sa.String(), nullable=True),
        *(
            sa.Column(name, sa.JSON(none_as_null=True), nullable=True)
            for name in ("recipe", "embedding", "shift", "measured", "directions")
        ),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("leased_by", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["before_digest"], ["clips.digest"], name="fk_pairs_before_digest"),
        sa.ForeignKeyConstraint(["after_digest"], ["clips.digest"], name="fk_pairs_after_digest"),
        sa.PrimaryKeyConstraint("id", name="pk_pairs"),
        sa.UniqueConstraint("number", name="uq_pairs_number"),
    )
    op.create_index("ix_pairs_pending", "pairs", ["pending"])
