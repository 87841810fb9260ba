"""The command, run as a user runs it."""

import json
import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest

ONTOSCOPE = str(Path(sys.executable).with_name("ontoscope"))
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not in ../shared/data")
_ONE_AT_A_TIME = threading.Lock()


@cache
def _forking():
    # -P keeps the tests' own modules off its path.
    script = [sys.executable, "-P", Path(__file__).with_name("forking.py")]
    return subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run(*arguments):
    """In a process of its own, with this one's folder and environment."""
    with _ONE_AT_A_TIME, NamedTemporaryFile("r") as out, NamedTemporaryFile("r") as err:
        request = [[*map(str, arguments)], str(Path.cwd()), dict(os.environ), [out.name, err.name]]
        print(json.dumps(request), file=_forking().stdin, flush=True)
        return subprocess.CompletedProcess(arguments, int(_forking().stdout.readline()), out.read(), err.read())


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
