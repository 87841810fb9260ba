"""The `kubernetes` format. Files that are ingested together are one snapshot, until an object comes up again."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from resources.config.clock import iso, parse_time
from resources.config.errors import InputError
from resources.lake.files import digest
from resources.sources.kubernetes.dump import Log, read_dump
from resources.sources.kubernetes.rows import TABLE, Row, Seen, mark, rows_of
from resources.sources.kubernetes.scrubbing import Scrubber
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import chunk_of

# A dump's lines have no times, so only each container's last can be taken for recent.
LINES_KEPT = 200
_TIMED = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]+Z) (.*)")


@dataclass
class _File:
    path: Path
    rows: list[Row]
    # The kinds that it lists, each with a namespace.
    listed: set[tuple[str, str]]
    logs: list[Log]
    times: set[str]


@dataclass
class _Snapshot:
    files: list[_File] = field(default_factory=list)
    bodies: dict[tuple[str, str, str], str] = field(default_factory=dict)


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    return read_together([path], options)


def read_together(paths: Sequence[Path], options: ReadOptions) -> Iterator[Reading]:
    files = []
    for path in paths:
        found = [
            each for each in files_under(path, [".json", ".jsonl", ".yaml", ".yml", ".txt"]) if _is_dumped(each, path)
        ]
        if not found:
            raise InputError(f"{path} holds no kubernetes data; check the path and --format")
        files += [_read(each, options) for each in found]
    for snapshot in _snapshots(files):
        at = options.at or _latest(snapshot)
        marked = set[tuple[str, str]]()
        # An object that could not be read must not look deleted.
        doubtful = {row.get("kind") for file in snapshot.files for row in file.rows if "problem" in row}
        for file in snapshot.files:
            marks = [mark(Seen.LISTED, *each) for each in sorted(file.listed - marked) if each[0] not in doubtful]
            marked |= file.listed
            content = f"{digest(file.path)} {iso(at)}"
            rows = [{**row, "time": iso(at)} for row in (*file.rows, *marks)]
            yield Reading(file.path, TABLE, chunk_of(rows), content)
            if file.logs:
                yield Reading(file.path, "logs", chunk_of(log_rows(file.logs, at)), content)


def log_rows(logs: Iterable[Log], at: datetime) -> Iterator[Row]:
    for log in logs:
        about = {"k8s.namespace.name": log.namespace, "k8s.pod.name": log.pod, "k8s.container.name": log.container}
        for line, text in enumerate(log.text.splitlines()[-LINES_KEPT:], 1):
            time, message = timed.groups() if (timed := _TIMED.fullmatch(text)) else (iso(at), text)
            if message.strip():
                yield {"line": line, "time": time, "message": message, "resource": json.dumps(about)}


def _is_dumped(file: Path, given: Path) -> bool:
    return file == given or ".txt" not in file.suffixes or file.name.startswith("logs.")


def _read(path: Path, options: ReadOptions) -> _File:
    dump, scrubber = read_dump(path, options.encoding), Scrubber()
    rows = rows_of(dump.documents, scrubber)
    listed = {(row["kind"], row["namespace"]) for n, row in enumerate(rows) if n in dump.listed and "name" in row}
    return _File(path, rows, listed, dump.logs, scrubber.times)


def _snapshots(files: Iterable[_File]) -> list[_Snapshot]:
    found = [_Snapshot()]
    for file in files:
        bodies = {(row["kind"], row["namespace"], row["name"]): row["body"] for row in file.rows if "name" in row}
        if any(found[-1].bodies.get(key, body) != body for key, body in bodies.items()):
            found.append(_Snapshot())
        found[-1].files.append(file)
        found[-1].bodies |= bodies
    return found


def _latest(snapshot: _Snapshot) -> datetime:
    times = []
    for text in {text for file in snapshot.files for text in file.times}:
        with suppress(InputError):
            times.append(parse_time(text))
    if times:
        return max(times)
    path, rows = snapshot.files[0].path, [row for file in snapshot.files for row in file.rows]
    if snapshot.bodies:
        raise InputError(f"{path} has no time in it; say when the snapshot was taken with --at")
    raise InputError(f"{path}, line {rows[0]['line']}: {rows[0]['problem']}" if rows else f"{path} has no objects")
