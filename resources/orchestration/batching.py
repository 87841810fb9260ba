"""Dagster's SQLite event log, for a command that reports thousands of partitions.

Dagster makes a new engine for each statement, compiles the statement anew, and commits it alone. This log keeps its
connections, and stores a step's events about partitions together, before anything else is written or read.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import dagster as dg
from sqlalchemy import Connection, NullPool, create_engine

from resources.orchestration.event_log import EventLog

_KINDS = dg.DagsterEventType
_BATCHED = (_KINDS.ASSET_MATERIALIZATION, _KINDS.ASSET_MATERIALIZATION_PLANNED, _KINDS.ASSET_CHECK_EVALUATION)
# Other processes cannot write while a batch is stored.
MAX_BATCH = 200
BUSY_SECONDS = 30


class BatchingEventLog(EventLog):  # type: ignore[misc]
    def __init__(self, base_dir: str, inst_data: object = None) -> None:
        self._lock = threading.RLock()
        self._connections: dict[str, Connection] = {}
        self._waiting: list[dg.EventLogEntry] = []
        self._tables: set[str] = set()
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: object, config_value: dict[str, str]) -> "BatchingEventLog":
        return cls(config_value["base_dir"], inst_data)

    def store_event(self, event: dg.EventLogEntry) -> None:
        if event.dagster_event_type not in _BATCHED:
            super().store_event(event)
            return
        with self._lock:
            self._waiting.append(event)
            if len(self._waiting) >= MAX_BATCH:
                self._flush()

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    def dispose(self) -> None:
        with self._lock:
            self._flush()
            while self._connections:
                self._connections.popitem()[1].close()
        super().dispose()

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        with self._lock:
            self._flush()
            if shard not in self._connections:
                # Dagster creates the tables.
                with super()._connect(shard) as own:
                    options = {"timeout": BUSY_SECONDS, "check_same_thread": False}
                    engine = create_engine(own.engine.url, poolclass=NullPool, connect_args=options)
                self._connections[shard] = engine.connect()
            connection = self._connections[shard]
            with nullcontext() if connection.in_transaction() else connection.begin():
                yield connection

    def _flush(self) -> None:
        by_run = defaultdict(list)
        for event in self._waiting:
            by_run[event.run_id].append(event)
        self._waiting = []
        for run_id, events in by_run.items():
            self._store(run_id, events)

    def _store(self, run_id: str, events: Sequence[dg.EventLogEntry]) -> None:
        insert, rows = self.prepare_insert_event(events[0]).table.insert(), [*map(self._event_to_row, events)]
        with self.run_connection(run_id) as connection:
            connection.execute(insert, rows)
        with self.index_connection() as connection:
            # An asset's own row holds only the last event of each kind.
            latest, of_assets = {}, []
            for event, row in zip(events, rows, strict=True):
                (number,) = connection.execute(insert, row).inserted_primary_key
                if event.dagster_event_type is _KINDS.ASSET_CHECK_EVALUATION:
                    self.store_asset_check_event(event, number)
                else:
                    of_assets.append((event, number))
                    latest[row["asset_key"], event.dagster_event_type] = event, number
            if of_assets:
                self.store_asset_event_tags(*map(list, zip(*of_assets, strict=True)))
            for event, number in sorted(latest.values(), key=lambda pair: pair[1]):
                self.store_asset_event(event, number)
