"""Runs a real shop, causes faults in it, and prints what Ontoscope names as the cause of each."""

import argparse
import signal
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from tests.lab import programs
from tests.lab.deployment import ONTOSCOPE, deployed
from tests.lab.errors import LabError
from tests.lab.faults import FAULTS, HEALTHY
from tests.lab.traffic import customers
from tests.lab.trials import Trial, ask, investigate, next_minutes, sleep_until, write_answer_key

# The services send their metrics every 15 seconds.
DELIVERY = timedelta(seconds=20)
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main():
    options = parse_options()
    sys.stdout.reconfigure(line_buffering=True)
    for stop in STOPS:
        signal.signal(stop, interrupt_once)
    try:
        programs.require_all()
        folder = empty_folder(options.folder)
    except LabError as error:
        sys.exit(str(error))
    try:
        print(f"Starting the lab in {folder}. Ctrl-C stops it.")
        with deployed(folder) as deployment, customers(deployment.at["nginx"], options.rate) as traffic:
            try:
                show_addresses(deployment.at)
                run_trials(deployment, traffic, options)
            finally:
                ignore_stops()
                print("\nStopping the lab.")
    except LabError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
    print(f"To open the recording: ONTOSCOPE_HOME={folder / 'home'} {ONTOSCOPE} up")


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description=__doc__)
    names = [fault.name for fault in FAULTS]
    parser.add_argument("--fault", choices=names, action="append", help="may be repeated (default: all of them)")
    parser.add_argument("--baseline-minutes", type=positive, default=5, help="healthy minutes first (default: 5)")
    parser.add_argument("--fault-minutes", type=positive, default=2, help="how long each fault lasts (default: 2)")
    parser.add_argument("--rate", type=positive, default=5, help="customers' requests a second (default: 5)")
    parser.add_argument("--folder", type=Path, help="where the recording is kept (default: a new temporary folder)")
    return parser.parse_args()


def positive(text):
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def empty_folder(path):
    path = (path or Path(tempfile.mkdtemp(prefix="ontoscope-lab-"))).resolve()
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise LabError(f"{path} is not an empty folder. Name another with --folder.")
    return path


def interrupt_once(*_):
    ignore_stops()
    raise KeyboardInterrupt


def ignore_stops():
    """A second Ctrl-C must not cut the cleanup short."""
    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)


def show_addresses(at):
    print(f"  Incidents   http://{at['ontoscope']}")
    print(f"  Dagster     http://{at['dagster']}")
    print(f"  Prometheus  http://{at['prometheus']}")
    print(f"  The shop    curl -H 'X-Customer: acme' http://{at['nginx']}/products/1")


def run_trials(deployment, traffic, options):
    faults = [fault for fault in FAULTS if not options.fault or fault.name in options.fault]
    baseline = next_minutes(options.baseline_minutes)
    print(f"\nRecording a healthy baseline, {baseline}.")
    sleep_until(baseline.end - timedelta(seconds=1))
    trials, right = [], 0
    for fault in faults:
        trial = Trial(fault, next_minutes(options.fault_minutes), baseline)
        print(f"\n{fault.name}, {trial.window}: {fault.summary}")
        sleep_until(trial.window.start)
        with fault.cause(deployment, traffic):
            sleep_until(trial.window.end)
        trials.append(trial)
        write_answer_key(deployment.folder / "faults.json", trials)
        sleep_until(trial.window.end + DELIVERY)
        right += judge(deployment.home, trial)
    print(f"\n{right} of {len(trials)} answers were right.")


def judge(home, trial):
    answer = investigate(home, trial)
    cause = answer["causes"][0] if answer["verdict"] == "cause_found" else None
    right = trial.fault.is_named_by(answer)
    print(f"  Expected  {described(trial.fault.service, trial.fault.scope) if trial.fault.service else 'no_anomaly'}")
    if cause:
        print(f"  Named     {described(cause['service'] or cause['component'], cause.get('scope', {}))}")
        for evidence in cause["evidence"][:1]:
            print(f"  Evidence  {answer['evidence'][evidence]['summary']}")
    else:
        print(f"  Named     {answer['verdict']}")
    if trial.fault is HEALTHY:
        opened = ask(home, "incidents")
        print(f"  Incidents {len(opened)}")
        right = right and not opened
    print("  Right" if right else "  Wrong")
    return right


def described(service, scope):
    return ", ".join([service, *(f"{key}={value}" for key, value in scope.items())])


if __name__ == "__main__":
    main()
