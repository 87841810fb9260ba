"""Opening DuckDB costs about as much as storing an alert, so its connections are used again."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from resources.lake.database import Database
from resources.lake.home import Home
from resources.lake.tenant import Lake, open_lake


class WarmLakes:
    def __init__(self) -> None:
        self._idle: list[tuple[ExitStack, Database]] = []

    @contextmanager
    def lend(self, home: Home) -> Iterator[Lake]:
        """To one thread at a time. After an error the connection is closed, since DuckDB may have given up on it."""
        try:
            stack, db = self._idle.pop()
        except IndexError:
            db = (stack := ExitStack()).enter_context(open_lake(home)).db
            db.run("SET threads = 1")
        with stack:
            yield Lake(home, db)
            self._idle.append((stack.pop_all(), db))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()
