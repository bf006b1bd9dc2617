"""Copies a ledger from one database to another, at its current schema version."""

from sqlalchemy import JSON, Connection, Integer, MetaData, String, Table, Text, func, insert, inspect, select, text
from sqlalchemy.sql import column, table
from sqlalchemy.types import UserDefinedType

from db import schema_version
from db.tables import NulSafeString

_BATCH_SIZE = 2_000


class _UntypedText(UserDefinedType[str]):
    """Bound with no type, so that the database parses it as the type of its column."""

    cache_ok = True


def is_database_empty(connection: Connection) -> bool:
    return not inspect(connection).get_table_names()


def copy_database(source: Connection, target: Connection) -> None:
    schema_version.migrate_schema(target, str(schema_version.get_schema_version(source)))
    (schema := MetaData()).reflect(target)
    is_postgres = target.dialect.name == "postgresql"
    if not is_postgres:
        target.execute(text("PRAGMA defer_foreign_keys = ON"))
    for definition in schema.sorted_tables:
        if definition.name == "alembic_version":
            continue
        _copy_rows(source, target, definition)
        if is_postgres and "id" in definition.c and isinstance(definition.c.id.type, Integer):
            sequence_name = func.pg_get_serial_sequence(definition.name, "id")
            target.execute(select(func.setval(sequence_name, func.max(definition.c.id))))
    if is_postgres:
        target.execute(text("ANALYZE"))


def _copy_rows(source: Connection, target: Connection, definition: Table) -> None:
    """JSON is copied as text, which is several times faster than parsing it."""
    generic_types = {field.name: field.type.as_generic() for field in definition.c}
    types = {name: NulSafeString() if type(type_) is String else type_ for name, type_ in generic_types.items()}
    source_table = table(definition.name, *(column(name, type_) for name, type_ in types.items()))
    target_table = table(
        definition.name,
        *(column(name, _UntypedText() if isinstance(type_, JSON) else type_) for name, type_ in types.items()),
    )
    fields = [field.cast(Text).label(field.name) if isinstance(field.type, JSON) else field for field in source_table.c]
    # Primary key order satisfies self-references: a take refers only to earlier takes, an undo to earlier decisions.
    query = select(*fields).order_by(*(source_table.c[key.name] for key in definition.primary_key))
    for rows in source.execute(query, execution_options={"yield_per": _BATCH_SIZE}).mappings().partitions():
        target.execute(insert(target_table), [dict(row) for row in rows])
