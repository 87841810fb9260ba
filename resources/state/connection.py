"""Opens the state database, migrating it if it is from an earlier release."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from resources.errors import InputError
from resources.home import Home

REVISION = "1"
BUSY_SECONDS = 5


@contextmanager
def reading(home: Home) -> Iterator[sa.Connection]:
    path = home.path / "state.db"
    try:
        with _engine(path).connect() as connection:
            yield connection
    except sa.exc.DBAPIError as error:
        raise InputError(f"{path} cannot be used: {error.orig}") from None


@contextmanager
def writing(home: Home) -> Iterator[sa.Connection]:
    """One writer at a time across processes, so what it has read stays true until it commits."""
    with reading(home) as connection:
        connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection
        connection.commit()


@lru_cache(maxsize=4)
def _engine(path: Path) -> sa.Engine:
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_SECONDS})
    with FileLock(path.with_name(".state.lock")), engine.connect() as connection:
        stamped = sa.inspect(connection).has_table("alembic_version")
        if not stamped or connection.scalar(sa.text("SELECT version_num FROM alembic_version")) != REVISION:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            _migrate(connection, path)
            connection.commit()
    return engine


def _migrate(connection: sa.Connection, path: Path) -> None:
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", f"{__package__}:migrations")
    try:
        command.upgrade(settings, REVISION)
    except util.CommandError:
        raise InputError(f"{path} is from a later release; upgrade Ontoscope") from None
