import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import err, printable
from resources.config.clock import iso
from resources.config.errors import InputError

if TYPE_CHECKING:
    from observability_assets.operations.archive import Summary

PIPE = Path("-")


def backup(file: Annotated[Path, typer.Argument(help="A new tar file, or - for standard output.")]) -> None:
    """Copy the home into one file. `ontoscope up` may be running."""
    from observability_assets.operations.backup import back_up, back_up_to
    from resources.lake.home import Home, home_path

    if file == PIPE and sys.stdout.isatty():
        raise typer.BadParameter("send standard output to a file or a program")
    # So that one which is told to stop clears up after itself.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    home = Home(home_path())
    summary = back_up(home, sys.stdout.buffer) if file == PIPE else back_up_to(home, file)
    sys.stdout.flush()
    _report(summary, f"Backed up {home.path}")


def restore(file: Annotated[Path, typer.Argument(help="A backup, or - for standard input.")]) -> None:
    """Make a new home from a backup. It never replaces a home."""
    from observability_assets.operations import backup
    from resources.lake.home import Home, home_path

    if file != PIPE and (file.is_dir() or not file.exists()):
        raise InputError(f"there is no file {file}")
    home = Home(home_path())
    kept = " Its own ontoscope.toml was kept." if home.settings_file.exists() else ""
    with nullcontext(sys.stdin.buffer) if file == PIPE else file.open("rb") as stream:
        summary = backup.restore(home, stream, "standard input" if file == PIPE else str(file))
    _report(summary, f"Restored {home.path}", kept)


def _report(summary: "Summary", done: str, more: str = "") -> None:
    when, size = iso(summary.taken.replace(microsecond=0)), f"{summary.files:,} files, {summary.bytes / 1e6:,.1f} MB"
    err.print(printable(f"{done} as of {when}: {size}.{more}"), soft_wrap=True)
    if summary.damaged:
        raise InputError(
            f"the copy is complete, but {summary.damaged[0]} was damaged before the backup "
            f"(damaged files: {len(summary.damaged)}); run `ontoscope verify`"
        )
