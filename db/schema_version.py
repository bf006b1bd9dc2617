"""The ledger's schema versions, which are Alembic revisions. Messages call them formats."""

from functools import cache
from importlib import resources

from sqlalchemy import Connection, inspect, text

_MIGRATIONS_DIRECTORY = resources.files("migrations")


@cache
def list_schema_versions() -> list[str]:
    """Read the versions from the migrations' file names, since importing Alembic is slow."""
    return sorted(file.name[:4] for file in (_MIGRATIONS_DIRECTORY / "versions").iterdir() if file.name[0].isdigit())


def get_schema_version(connection: Connection) -> str | None:
    has_version_table = inspect(connection).has_table("alembic_version")
    return connection.scalar(text("SELECT version_num FROM alembic_version")) if has_version_table else None


def migrate_schema(connection: Connection, target_version: str) -> None:
    """Migrate inside the transaction of `connection`, so that a crash leaves the old schema intact."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS_DIRECTORY).replace("%", "%%"))
    command.upgrade(config, target_version)
