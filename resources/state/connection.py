"""Opens the state database: SQLite in the home, or a cluster's PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from resources.config.errors import InputError
from resources.lake.home import Home
from resources.state import migrating, postgres

BUSY_SECONDS = 5


@contextmanager
def reading(home: Home) -> Iterator[sa.Connection]:
    if cluster := home.settings.cluster:
        with postgres.connection(postgres.url_from(cluster.postgres_env), "READ COMMITTED") as connection:
            yield connection
        return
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
        if home.settings.cluster:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{BUSY_SECONDS}s'")
            connection.execute(postgres.ONE_WRITER)
        else:
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection
        connection.commit()


@lru_cache(maxsize=4)
def _engine(path: Path) -> sa.Engine:
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_SECONDS})
    with FileLock(path.with_name(".state.lock")), engine.connect() as connection:
        if not migrating.is_current(connection):
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            migrating.migrate(connection, str(path))
            connection.commit()
    return engine
