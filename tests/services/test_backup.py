import itertools
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import dagster as dg
import pytest

from resources.lake import inbox
from resources.lake.home import open_home
from resources.lake.incident_files import entries, outcomes
from resources.lake.tenant import open_lake
from resources.orchestration.instance import open_instance
from tests.alerts import alert, webhook
from tests.commands import ONTOSCOPE, json_lines, run
from tests.servers import wait_for
from tests.services import stack
from tests.services.test_kill import send_span, span_ids

pytestmark = pytest.mark.system


def test_a_backup_of_a_busy_server_is_restored_and_carries_on(tenant, tmp_path, monkeypatch):
    now, acknowledged, stop = datetime.now(UTC), [], threading.Event()

    def send(up):
        for number in itertools.takewhile(lambda _: not stop.wait(0.2), itertools.count(1)):
            send_span(up, now, number)
            acknowledged.append(number)

    with stack.up() as up, ThreadPoolExecutor() as pool, open_instance(tenant.home) as instance:
        sending = pool.submit(send, up)
        try:
            assert stack.http.post(f"{up.receivers}/shop/alertmanager", json=webhook(alert(now))).is_success
            (incident,) = wait_for(lambda: entries(tenant))
            assert run("incident", "note", "Looking", "--tenant", "shop", "--incident", incident.id).returncode == 0
            wait_for(lambda: instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])))
            promised, runs = list(acknowledged), instance.get_run_ids()
            content = subprocess.run([ONTOSCOPE, "backup", "-"], stdout=subprocess.PIPE, check=True).stdout
        finally:
            stop.set()
        sending.result()

    monkeypatch.setenv("ONTOSCOPE_HOME", str(new := tmp_path / "new"))
    subprocess.run([ONTOSCOPE, "restore", "-"], input=content, check=True)
    assert json_lines("verify")[0]["damaged"] == {}
    for path in new.rglob("*.db"):
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert "Looking" in run("incident", "history", "--tenant", "shop", "--incident", incident.id).stdout
    with open_lake(open_home(new)) as lake, open_instance(lake.home) as instance, stack.up():
        copy = lake.tenant("shop")
        assert set(runs) <= set(instance.get_run_ids())
        wait_for(lambda: outcomes(copy) and not inbox.waiting(copy) and len(span_ids(copy)) >= len(promised))
        assert span_ids(copy)[: len(promised)] == promised != []
