"""What the commands share: options, and output that keeps the user's text as text."""

import codecs
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from resources.config.clock import Window, parse_time_or_now
from resources.config.errors import InputError

TenantName = Annotated[str, typer.Option("--tenant", help="The team or system that the data belongs to.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Start = Annotated[str | None, typer.Option(help="Read only the hours from this time…")]
End = Annotated[str | None, typer.Option(help="…to this one.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The Dagster UI's port, on loopback.")]
WebPort = Annotated[int | None, typer.Option(min=1, max=65535, help="The web app's port. By default, --port plus one.")]
DEFAULT_PORT = 3000

# Output that goes to a file or a pipe is not folded to a terminal's width.
out = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def printable(text: str) -> str:
    """One line, with no control characters for the terminal to obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def print_table(rows: Sequence[Mapping[str, str]]) -> None:
    if not rows:
        out.print("No results.")
        return
    table = Table(*(Column(name, overflow="fold") for name in rows[0]), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(printable, row.values()))
    out.print(table)


@contextmanager
def progress() -> Iterator[Progress]:
    bars = Progress(
        TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), console=err
    )
    with bars:
        try:
            yield bars
        except InputError:
            # The error is to be the only line.
            for task in bars.task_ids:
                bars.remove_task(task)
            raise


def window_from(start: str | None, end: str | None, flags: str) -> Window | None:
    if (start is None) != (end is None):
        raise typer.BadParameter(f"give both {flags}")
    return None if start is None or end is None else Window(parse_time_or_now(start), parse_time_or_now(end))


def checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise InputError(f"there is no text encoding {name!r}; use a name such as utf-8, cp1252 or utf-16") from None
    return codecs.lookup(name).name
