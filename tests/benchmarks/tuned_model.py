"""Tunes a small model on simulated incidents, serves it with llama.cpp, and then asks it about Train Ticket.

It needs the extra `tuning`, and llama-server. Nothing of Train Ticket is in the home where the model is tuned.
"""

import argparse
import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import httpx

from observability_assets import on_demand
from observability_assets.detection.signal import comparison_of
from observability_assets.exam.keys import read_key
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.learning import statistics
from observability_assets.ranking.window import Question
from observability_assets.simulation.examples import BEFORE, built_example, land_scenario, scratch_tenant, shop_example
from observability_assets.simulation.scenario import scenario_for
from observability_assets.tuning.example import SIMULATED, land_simulated
from resources.config.clock import Window, iso
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests.commands import DATA, ONTOSCOPE
from tests.production import homes
from tests.production.faults import FAULTS
from tests.systems.cases import draw_case, land_tables

TENANT, UNTUNED = "bench", "untuned"
SHOPS, SYSTEMS, ESTATES, CONFIRMED = range(9), range(6000, 6063), range(6000, 6020), range(100, 109)
# Specialists would ask another model than the one that is measured.
PATIENT = '[model]\ntimeout_seconds = 600\ndeadline_seconds = 1800\nspecialists = "never"\n'


def system_example(seed):
    case, tables = draw_case(seed, healthy=False)
    with scratch_tenant() as tenant:
        land_tables(tenant, tables)
        return built_example(tenant, case.question, case.cause, None)


def estate_example(seed):
    with tempfile.TemporaryDirectory() as folder:
        landed = homes.land_case(Path(folder), seed, list(FAULTS)[seed % len(FAULTS)], "thin")
        cause, window = landed.expected.service or landed.expected.component, Window(landed.start, landed.end)
        with open_lake(open_home(Path(folder) / "home")) as lake:
            tenant = lake.tenant(homes.TENANT)
            return cause and built_example(tenant, Question(comparison_of(window)), cause, landed.expected.reason)


def ontoscope(home, *arguments):
    command = [ONTOSCOPE, *map(str, arguments), "--tenant", TENANT, "--json"]
    done = subprocess.run(command, env={**os.environ, "ONTOSCOPE_HOME": str(home)}, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def fill(home):
    """A simulated shop with an incident every ten days, each confirmed, and other simulated systems to learn from."""
    scenarios = [scenario_for(seed, BEFORE + timedelta(days=10 * place)) for place, seed in enumerate(CONFIRMED)]
    with open_lake(open_home(home)) as lake:
        tenant = lake.tenant_to_fill(TENANT)
        if tenant.file(SIMULATED):
            return
        for scenario in scenarios:
            land_scenario(tenant, scenario)
        with (key := home.with_name("confirmed.csv")).open("w") as file:
            rows = [(iso(each.window.start), iso(each.window.end), each.fault.service) for each in scenarios]
            csv.writer(file).writerows([("start", "end", "component"), *rows])
        ontoscope(home, "confirm", "--cases", key)
        made = [*map(shop_example, SHOPS), *map(system_example, SYSTEMS), *map(estate_example, ESTATES)]
        land_simulated(tenant, examples := [each for each in made if each])
        print(f"{len(examples)} simulated examples, from {len(made)} simulated incidents", flush=True)


def tuned(home, models, steps):
    """Returns the exported version."""
    (home / "ontoscope.toml").write_text(f"[tuning]\nsteps = {steps}\n" if steps else "")
    began, standing = time.monotonic(), ontoscope(home, "model", "tune")
    print(f"Tuning took {(time.monotonic() - began) / 60:.0f} minutes: {standing['last_trial']}", flush=True)
    if not standing["in_use"]:
        sys.exit("The candidate was held back, so there is nothing to serve.")
    exported = ontoscope(home, "model", "export", models)
    from resources.llm import gguf_file
    from resources.llm.local_model import LocalModel

    gguf_file.write(LocalModel(exported["base_model"]), models / f"{UNTUNED}.gguf")
    return exported["version"]


@contextmanager
def serving(program, models, threads):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        program,
        "--models-dir",
        models,
        "--port",
        port,
        "--threads",
        threads,
        "--ctx-size",
        8192,
        "--parallel",
        1,
    ]
    with (models.parent / "server.log").open("w") as log:
        server = subprocess.Popen([*map(str, command)], stdout=log, stderr=log)
    try:
        while server.poll() is None:
            with suppress(httpx.TransportError):
                httpx.get(f"http://127.0.0.1:{port}/health")
                break
            time.sleep(0.5)
        else:
            sys.exit(f"llama-server stopped; see {log.name}")
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()


def answers(home, cases, settings=""):
    (home / "ontoscope.toml").write_text(PATIENT + settings)
    with open_lake(open_home(home)) as lake:
        on_demand.evidence_for(tenant := lake.tenant(TENANT), [case.question for case in cases])
        return [investigate_window(tenant, case.question) for case in cases]


def place_of(case, answer):
    names = [each.owner for each in answer.causes] if answer.likeliest else []
    return names.index(cause) + 1 if (cause := case.faults[0].component) in names else float("inf")


def show(name, cases, plain, given):
    asked = [(case, each) for case, each in zip(cases, given, strict=True) if each.method != "deterministic"]
    fallbacks = [each.method == "fallback" for _, each in asked]
    share = statistics.share(fallbacks)
    places, before = ([*map(place_of, cases, each)] for each in (given, plain))
    cells = [
        name,
        f"{sum(fallbacks)} of {len(asked)} ({share.low:.0%}–{share.high:.0%})" if share else "",
        sum(each.method == "model" and not each.rejected for _, each in asked),
        sum(any(said.component == case.faults[0].component for said in each.hypotheses) for case, each in asked),
        f"{sum(each == 1 for each in places)} / {sum(each <= 3 for each in places)}",
        sum(now > then for now, then in zip(places, before, strict=True)),
        dict(sum((Counter(each.rejected) for each in given), Counter())),
        dict(Counter(each.fallback.cause for each in given if each.fallback)),
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(options, root):
    os.environ.pop("LLM_BASE_URL", None)
    fill(root / "tuning")
    version = tuned(root / "tuning", root / "models", options.steps)
    ontoscope(home := root / "trainticket", "ingest", "--format", "nezha", options.data / "trainticket")
    os.environ["ONTOSCOPE_HOME"] = str(home)
    cases = read_key(options.data / "cases" / "trainticket.csv")
    plain = answers(home, cases)
    print(
        "| Model | Fell back | Passed at once | Named the cause | First / top three | Ranked worse | Rejected | Why |"
    )
    print("|---" * 8 + "|")
    show("None", cases, plain, plain)
    with serving(options.llama_server, root / "models", options.threads) as url:
        os.environ.update(LLM_BASE_URL=url, LLM_MODEL=UNTUNED)
        # Where the ranker abstains, the product asks the untuned model in this row too.
        show("Tuned", cases, plain, answers(home, cases, f'[tenants.{TENANT}]\ntuned_model = "{version}"'))
        show("Untuned", cases, plain, answers(home, cases))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-server", default="llama-server", metavar="PROGRAM")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for llama-server")
    parser.add_argument("--steps", type=int, help="of training, if not the default")
    parser.add_argument("--data", type=Path, default=DATA, metavar="DIR", help="the public data sets")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the homes and models here, and reuse them")
    options = parser.parse_args()
    if not shutil.which(options.llama_server) or not (options.data / "trainticket").is_dir():
        parser.error(f"it needs {options.llama_server}, and {options.data / 'trainticket'}")
    with tempfile.TemporaryDirectory() as folder:
        main(options, (options.keep or Path(folder)).resolve())
