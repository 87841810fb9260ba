"""The installed command, run as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ONTOSCOPE = str(Path(sys.executable).with_name("ontoscope"))
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not in ../shared/data")


def run(*arguments):
    return subprocess.run([ONTOSCOPE, *map(str, arguments)], capture_output=True, text=True)


def json_lines(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def error_of(*arguments):
    """The one line that a user's mistake earns."""
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (1, "")
    (message,) = done.stderr.strip().splitlines()
    return message
