"""The tables. Every release opens the databases of all earlier ones."""

from typing import NamedTuple

import sqlalchemy as sa

from setcat_bayes.errors import InputError

VERSION = 1

_metadata = sa.MetaData()

versions = sa.Table("setcat_schema", _metadata, sa.Column("version", sa.Integer, nullable=False))

tests = sa.Table(
    "setcat_tests",
    _metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("bank", sa.Text, nullable=False),  # a digest of its items and parameters
    sa.Column("settings", sa.Text, nullable=False),  # JSON
    sa.Column("owner", sa.Text, nullable=False),  # random, and new at every start
)

# No table holds a time of day: it could join an anonymous answer to whoever was online.
events = sa.Table(
    "setcat_events",
    _metadata,
    sa.Column("test", sa.Integer, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),  # 1, 2, ... within a test
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("session", sa.Text),
    sa.Column("body", sa.Text, nullable=False),  # JSON, in ASCII
    sqlite_with_rowid=False,
)

# All of a ratee's anonymous raters share one value. With a row each, the rows' order on disk
# and their transaction ids would tell who finished when.
ties = sa.Table(
    "setcat_ties",
    _metadata,
    sa.Column("test", sa.Integer, primary_key=True),
    sa.Column("ratee", sa.Text, primary_key=True),
    sa.Column("slots", sa.LargeBinary, nullable=False),
)


class Event(NamedTuple):
    """One row of a test's log."""

    number: int
    kind: str
    session: str | None
    body: str


def prepare(connection: sa.Connection, place: str) -> None:
    """Create the tables in a database that has none; refuse those of a later release."""
    if not sa.inspect(connection).has_table(versions.name):
        _metadata.create_all(connection)
        connection.execute(versions.insert().values(version=VERSION))
    found = connection.scalar(sa.select(versions.c.version))
    if found != VERSION:
        raise InputError(
            f"{place} has schema version {found}, and this release knows only up to {VERSION}. "
            "Upgrade setcat-bayes."
        )
