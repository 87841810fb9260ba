"""One release's source, running on a home in a process of its own."""

import json
import multiprocessing
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
DRIVER = Path(__file__).with_name("driver.py")
STEP_SECONDS = 300


def unpack(release, folder):
    git = ["git", "-C", CHECKOUT]
    if subprocess.run([*git, "cat-file", "-e", f"{release.commit}^{{commit}}"], capture_output=True).returncode:
        pytest.skip(f"git lacks commit {release.commit}; run `git fetch --unshallow`")
    archive = subprocess.run([*git, "archive", release.commit], capture_output=True, check=True).stdout
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder.resolve()


@dataclass(frozen=True)
class Installation:
    connection: object
    stdout: object
    stderr: object

    def call(self, name, *arguments, **options):
        """A method of `driver.Driver`."""
        self.connection.send((name, arguments, options))
        assert self.connection.poll(STEP_SECONDS), f"{name} {arguments} hangs"
        try:
            value, error = self.connection.recv()
        except EOFError:
            value, error = None, self.stderr.read()
        assert error is None, f"{name} {arguments} failed:\n{error}"
        return value

    def json(self, *words):
        """What `ontoscope WORDS --json` prints. It must succeed."""
        self.stdout.read(), self.stderr.read()
        code = self.call("command", *map(str, words), "--json")
        assert code == 0, f"{words} exited with {code}:\n{self.stderr.read()}"
        return json.loads(self.stdout.read())


@contextmanager
def running(release, source, environment):
    ours, theirs = multiprocessing.Pipe()
    with tempfile.TemporaryDirectory() as folder, ours:
        stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
        with theirs, stdout.open("ab") as out, stderr.open("ab") as err:
            process = subprocess.Popen(
                [sys.executable, DRIVER, str(theirs.fileno()), release.home_module, release.settings_module],
                cwd=source,
                env={**environment, "PYTHONPATH": str(source)},
                pass_fds=[theirs.fileno()],
                stdout=out,
                stderr=err,
            )
        try:
            with stdout.open(encoding="utf-8") as out, stderr.open(encoding="utf-8") as err:
                yield Installation(ours, out, err)
        finally:
            with suppress(OSError, subprocess.TimeoutExpired):
                ours.send(None)
                process.wait(60)
            process.kill()
            process.wait()
