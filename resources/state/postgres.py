"""A cluster's state database. Its tables have a schema of their own, beside Dagster's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import sqlalchemy as sa

from resources.config.errors import InputError
from resources.config.source_settings import secret
from resources.state import migrating

# Not plain `ontoscope`: a role of that name would find it first on its search path, and so would Dagster.
SCHEMA = "ontoscope_state"
# Keepalives let the server notice a machine that has vanished, and free its locks, within a minute.
_OPTIONS = f"-c search_path={SCHEMA} -c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3"
ONE_WRITER = sa.text("SELECT pg_advisory_xact_lock(hashtext('ontoscope state'))")


def url_from(variable: str) -> sa.URL:
    try:
        return sa.make_url(secret(variable)).set(drivername="postgresql+psycopg")
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(f"{variable} is not like postgresql://user:password@host/database") from None


@contextmanager
def connection(url: sa.URL, isolation: str = "AUTOCOMMIT") -> Iterator[sa.Connection]:
    with naming_faults(), _engine(url).connect() as opened:
        yield opened.execution_options(isolation_level=isolation)


@contextmanager
def naming_faults() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sa.exc.PendingRollbackError) as error:
        cause = str(getattr(error, "orig", "the connection was lost")).splitlines()[0]
        raise InputError(f"the cluster's PostgreSQL cannot be used: {cause}") from None


@lru_cache(maxsize=4)
def _engine(url: sa.URL) -> sa.Engine:
    try:
        arguments = {"options": _OPTIONS, "connect_timeout": 10}
        engine = sa.create_engine(url, connect_args=arguments, pool_size=2, max_overflow=-1, pool_pre_ping=True)
    except ImportError:
        raise InputError("[cluster] needs the extra `cluster`; install ontoscope[cluster]") from None
    with engine.begin() as opened:
        if not migrating.is_current(opened):
            opened.execute(ONE_WRITER)
            opened.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
            migrating.migrate(opened, "the cluster's PostgreSQL")
    return engine
