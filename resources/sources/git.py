"""A git repository's commits, or the same as JSON Lines of `sha`, `committed`, `subject` and `files`."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.config.errors import InputError
from resources.sources.own_table import json_lines
from resources.sources.reading import Reading, ReadOptions, files_under

FIELDS = {
    "commit": "sha",
    "time": "committed",
    "summary": "subject",
    "author": "author",
    "files": "files",
    "bugs": "bugs",
}
_LOG = ["log", "--name-only", "--no-show-signature", "--format=%x1e%H%x1f%cI%x1f%s%x1f%an%x1f"]


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    if (path / ".git").exists() or (path / "HEAD").is_file():
        yield commits(path, ["HEAD"])
        return
    for file in files_under(path, [".jsonl", ".json"]):
        yield Reading(
            file,
            "changes",
            map(_from_json, json_lines(file, options.encoding, FIELDS, ["sha", "committed", "subject"])),
        )


def commits(repository: Path, selection: list[str]) -> Reading:
    log = run(repository, [*_LOG, *selection, "--"])
    return Reading(repository, "changes", _from_log(log, repository.resolve().name.removesuffix(".git")), content=log)


def run(repository: Path, arguments: list[str]) -> str:
    done = subprocess.run(["git", "-C", os.fspath(repository), *arguments], capture_output=True, check=False)
    if done.returncode:
        raise InputError(f"git cannot read {repository}: {done.stderr.decode(errors='replace').splitlines()[0]}")
    return done.stdout.decode(errors="replace")


def _from_log(log: str, repository: str) -> Iterator[pl.DataFrame]:
    # Oldest first, so that a commit keeps its number as the history grows.
    fields = pl.Series(log.split("\x1e")[:0:-1], dtype=pl.String).str.splitn("\x1f", 5)
    rows = fields.struct.rename_fields(list(FIELDS)[:5]).struct.unnest().with_row_index("line", 1)
    files = pl.col("files").str.replace_all(r"\s+", " ")
    yield rows.with_columns(files, kind=pl.lit("commit"), component=pl.lit(repository))


def _from_json(chunk: pl.DataFrame) -> pl.DataFrame:
    files, bugs = (pl.col(name).str.replace_all(r'[\[\]",\s]+', " ") for name in ("files", "bugs"))
    return chunk.with_columns(files, tickets=bugs, kind=pl.lit("commit"))


def last_commits(folder: Path) -> dict[str, tuple[str, str]]:
    """The hash and time of each file under the folder that is as it was committed. None if it is in no repository."""
    if not any((each / ".git").exists() for each in (folder.resolve(), *folder.resolve().parents)):
        return {}
    try:
        changed = run(folder, ["diff", "--relative", "--name-only", "-z", "HEAD", "--", "."]).split("\0")
    except InputError:
        return {}
    log = run(
        folder, ["log", "--relative", "--name-only", "-z", "--no-show-signature", "--format=%x1e%H %cI", "--", "."]
    )
    found: dict[str, tuple[str, str]] = {}
    for heading, *names in (entry.replace("\0\n", "\0").split("\0") for entry in log.split("\x1e")[:0:-1]):
        found |= dict.fromkeys(names, (heading.split()[0], heading.split()[1]))
    return {name: found[name] for name in found.keys() - changed}
