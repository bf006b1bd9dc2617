"""`INSERT ... ON CONFLICT`, which SQLAlchemy offers separately for each dialect."""

from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from db.tables import Base


def create_insert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    return (postgresql if session.get_bind().dialect.name == "postgresql" else sqlite).insert(table)
