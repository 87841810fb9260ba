"""A rotated JSON Lines log of what went into and came out of each step."""

import json
import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from traceback import format_tb

from filelock import FileLock

from resources.config.clock import iso
from resources.lake.home import Home
from resources.lake.scrubbing import scrub
from resources.telemetry import tracing
from resources.telemetry.harmless import harmless

MAX_FIELD = 2000
FILE_BYTES = 10 << 20
OLD_FILES = 4
LOCK_SECONDS = 2


class _Appender(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        # The default prints a traceback.
        raise


@harmless("the log")
def write(home: Home, /, event: str, **fields: str) -> None:
    cut = {name: _cut(scrub(text)) for name, text in fields.items()}
    line = json.dumps({"at": iso(datetime.now(UTC)), "trace_id": tracing.trace_id(), "event": event, **cut})
    _path(home).parent.mkdir(exist_ok=True)
    # Opened for each line, since another process may have rotated it.
    with (
        FileLock(_path(home).with_name(".lock"), timeout=LOCK_SECONDS),
        closing(_Appender(_path(home), maxBytes=FILE_BYTES, backupCount=OLD_FILES)) as file,
    ):
        file.emit(logging.makeLogRecord({"msg": line}))


def failure(home: Home, event: str, error: Exception) -> None:
    write(home, event, error=f"{type(error).__name__}: {error}", where="".join(format_tb(error.__traceback__, -3)))


def read(home: Home, trace_id: str) -> Iterator[dict[str, str]]:
    for path in _path(home).parent.glob(_path(home).name + "*"):
        with path.open("rb") as file:
            for line in (line for line in file if trace_id.encode() in line[:100]):
                # A crash may have cut a line short.
                with suppress(ValueError):
                    yield json.loads(line)


def _cut(text: str) -> str:
    return text if len(text) <= MAX_FIELD else f"{text[:MAX_FIELD]}… ({len(text) - MAX_FIELD} more)"


def _path(home: Home) -> Path:
    return home.path / "logs" / "ontoscope.jsonl"
