"""Alembic revisions of the ledger. Each file's name starts with its four-digit revision."""
