"""Finds, starts and stops the lab's programs."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from tests.lab.errors import LabError

SHOP = Path(__file__).with_name("shop")
SHOP_BIN = SHOP / ".venv" / "bin"
PACKAGES = {
    "nginx": "nginx",
    "prometheus": "prometheus",
    "redis-server": "redis-server",
    "postgres": "postgresql",
    "initdb": "postgresql",
}
START_SECONDS = 180
STOP_SECONDS = 25


def find(program):
    # Debian keeps nginx and PostgreSQL off a user's PATH.
    folders = [*os.get_exec_path(), "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(program, path=os.pathsep.join(folders))


def require_all():
    if missing := [program for program in PACKAGES if not find(program)]:
        packages = " ".join(sorted({PACKAGES[program] for program in missing}))
        raise LabError(f"The lab needs {', '.join(missing)}. On Debian or Ubuntu: sudo apt-get install {packages}")
    if not (SHOP_BIN / "opentelemetry-instrument").exists():
        raise LabError("The shop's Python packages are not installed. Run `make setup-lab`.")


class Program:
    """It has a process group of its own, so Ctrl-C reaches only the lab, which stops its programs in order."""

    def __init__(self, command, log, ready, stop_signal=signal.SIGTERM, **options):
        self.command, self.log, self.ready, self.stop_signal, self.options = command, log, ready, stop_signal, options
        self.process = None

    def start(self):
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(self.command, start_new_session=True, **streams, **self.options)

    def wait_until_ready(self):
        deadline = time.monotonic() + START_SECONDS
        while not self.ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                last_lines = "\n".join(self.log.read_text().splitlines()[-15:])
                raise LabError(f"{self.log.stem} did not start. The end of {self.log}:\n{last_lines}")
            time.sleep(0.1)

    def stop(self):
        if self.process is None:
            return
        self.process.send_signal(self.stop_signal)
        self.process.send_signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process = None
