"""One upgrade for each release: it makes a home, and today's code takes that over. The tests compare what each said."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.commands import ONTOSCOPE
from tests.compatibility import shop
from tests.compatibility.installation import CHECKOUT, DRIVER, running, unpack
from tests.compatibility.releases import RELEASES, TODAY
from tests.model import KEY, blames, scripted
from tests.telemetry import at, line

PLAIN_DAGSTER = """
import json, runpy, sys, dagster
with dagster.DagsterInstance.from_config(sys.argv[2]) as instance:
    print(json.dumps(runpy.run_path(sys.argv[1])["history_of"](instance)))
"""


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.commit)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def folder(release, tmp_path_factory):
    return tmp_path_factory.mktemp(release.commit)


@pytest.fixture(scope="module")
def environment(folder):
    with scripted() as (script, url):
        script.plays(blames("db", onset=at(61).isoformat()))
        model = {"LLM_BASE_URL": url, "LLM_API_KEY": KEY, "LLM_MODEL": "scripted"}
        yield {**os.environ, **model, "ONTOSCOPE_HOME": str(folder / "home"), "SHOP_TOKEN": shop.TOKEN}


@pytest.fixture(scope="module")
def old(release, folder, environment):
    source, settings = unpack(release, folder / "source"), shop.settings_of(release, folder)
    # The partitions are defined at import, from the home's first day, so the settings come before the process.
    (folder / "home").mkdir()
    (folder / "home/ontoscope.toml").write_text(settings[0])
    with running(release, source, environment) as ontoscope:
        incident = shop.fill(ontoscope, folder)
        said = SimpleNamespace(
            source=source,
            incident=incident,
            answers=shop.work_out(ontoscope, incident),
            stored=shop.read(ontoscope, incident),
            names=ontoscope.call("names"),
            routes=ontoscope.call("routes"),
            settings={text: ontoscope.call("settings", text) for text in settings},
            settings_left_out=ontoscope.call("settings_left_out", settings),
            module_files=ontoscope.call("module_files"),
        )
    shutil.copytree(folder / "home/dagster", folder / "copied-dagster")
    return said


@pytest.fixture(scope="module")
def plain_dagster(old, folder, environment):
    """Dagster alone, on the dagster.yaml that the release wrote."""
    command = [sys.executable, "-c", PLAIN_DAGSTER, DRIVER, folder / "copied-dagster"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def restored(old, folder, environment):
    """A backup that today's code takes of the release's home, and what is read from the home that it makes."""
    elsewhere = {**environment, "ONTOSCOPE_HOME": str(folder / "restored")}
    subprocess.run([ONTOSCOPE, "backup", folder / "backup.tar"], env=environment, check=True)
    subprocess.run([ONTOSCOPE, "restore", folder / "backup.tar"], env=elsewhere, check=True)
    stamps = [json.loads((folder / name / "store.json").read_text()) for name in ("home", "restored")]
    with running(TODAY, CHECKOUT, elsewhere) as ontoscope:
        return SimpleNamespace(stamps=stamps, stored=shop.read(ontoscope, old.incident))


# It needs `plain_dagster` and `restored` only to come after them, as today's code may rewrite the home's files.
@pytest.fixture(scope="module")
def today(old, plain_dagster, restored, folder, environment):
    said, incident = SimpleNamespace(), f"/api/t/shop/incidents/{old.incident}"
    with running(TODAY, CHECKOUT, environment) as ontoscope:
        said.stored = {"untouched": shop.read(ontoscope, old.incident)}
        said.names = ontoscope.call("names")
        said.settings = {text: ontoscope.call("settings", text) for text in old.settings}
        late = [line(minute, "db", "fine") for minute in (45.5, 68.5)]
        said.ingest = shop.ingest(ontoscope, folder / "late.csv", "logs", late)
        # Read before investigating again, which would put back hypotheses that the ingest had lost.
        said.stored["after late rows"] = shop.read(ontoscope, old.incident)
        said.answers = shop.work_out(ontoscope, old.incident)
        said.stored["after investigating"] = shop.read(ontoscope, old.incident)
        correction = ("--component", "web", "--reason", "traffic", "--worked", "Shed the crawler", "--by", "reviewer")
        ontoscope.json("card", "correct", *shop.SHOP, "--incident", old.incident, *correction)
        said.corrected = ontoscope.call("request", "GET", incident, headers=shop.AUTHORIZED)["json"]["verdict"]
        said.new_lesson = ontoscope.json("memory", "search", *shop.SHOP, "shed the crawler")["hits"]
    done = subprocess.run([ONTOSCOPE, "verify", "--json"], env=environment, capture_output=True, text=True)
    said.last_verify = (done.returncode, json.loads(done.stdout or "{}").get("damaged"))
    return said
