"""Dagster's SQLite event log, without a new engine for each statement, which is most of a backfill's overhead."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from dagster._core.storage.event_log.sqlite import sqlite_event_log as stock
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._serdes import ConfigurableClassData


class EventLog(stock.SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._engine = lru_cache(maxsize=8)(self._new_engine)
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]) -> "EventLog":
        return cls(config_value["base_dir"], inst_data)

    def dispose(self) -> None:
        self._engine(stock.INDEX_SHARD_NAME).dispose()
        super().dispose()

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sa.Connection]:
        with self._db_lock:
            if shard not in self._initialized_dbs:
                self._initdb(self._engine(shard))
                self._initialized_dbs.add(shard)
            with self._engine(shard).begin() as connection:
                yield connection

    def _new_engine(self, shard: str) -> sa.Engine:
        # The UI follows a run by watching its file, which changes only when a connection closes.
        pool = sa.QueuePool if shard == stock.INDEX_SHARD_NAME else sa.NullPool
        waiting = {"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
        return sa.create_engine(self.conn_string_for_shard(shard), poolclass=pool, connect_args=waiting)
