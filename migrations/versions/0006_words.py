"""Word evidence in measurements, word checks in verdicts, and a job priority for word checks."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("measurements", sa.Column("word_evidence", _JSON, nullable=True))
    op.add_column("verdicts", sa.Column("is_word_check_complete", sa.Boolean(), nullable=True))
    op.add_column("verdicts", sa.Column("word_check", _JSON, nullable=True))
    op.execute("UPDATE jobs SET priority = -4 WHERE priority = -3")  # Requested takes stay ahead of word checks.
    op.execute("UPDATE speakers SET revision = revision + 1")  # Rebuilding a verdict queues its word check.
