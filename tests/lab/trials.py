"""A trial is one fault, the minutes for which it lasted, and what Ontoscope said about them."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.lab.deployment import ONTOSCOPE, TENANT
from tests.lab.errors import LabError
from tests.lab.faults import Fault

MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime

    def __str__(self):
        return f"{self.start:%H:%M} to {self.end:%H:%M} UTC"


@dataclass(frozen=True)
class Trial:
    fault: Fault
    window: Period
    baseline: Period

    def times(self):
        return {
            "start": self.window.start.isoformat(),
            "end": self.window.end.isoformat(),
            "baseline_start": self.baseline.start.isoformat(),
            "baseline_end": self.baseline.end.isoformat(),
        }


def next_minutes(count):
    """Whole minutes, because that is how the detectors count."""
    start = datetime.now(UTC).replace(second=0, microsecond=0) + MINUTE
    return Period(start, start + count * MINUTE)


def sleep_until(moment):
    time.sleep(max(0, moment.timestamp() - time.time()))


def write_answer_key(path, trials):
    faults = [
        {"name": trial.fault.name, "summary": trial.fault.summary, **trial.times()}
        | {"component": trial.fault.service, "service": trial.fault.service, "scopes": [trial.fault.scope]}
        for trial in trials
    ]
    path.write_text(json.dumps({"tenant": TENANT, "faults": faults}, indent=2) + "\n")


def ask(home, command, *options):
    arguments = [ONTOSCOPE, command, "--tenant", TENANT, "--json", *options]
    done = subprocess.run(arguments, env={**os.environ, "ONTOSCOPE_HOME": str(home)}, capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"`ontoscope {command}` failed: {done.stderr.strip()}")
    return json.loads(done.stdout)


def investigate(home, trial):
    return ask(home, "investigate", *(f"--{name.replace('_', '-')}={at}" for name, at in trial.times().items()))
