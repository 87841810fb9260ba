import os
import shutil
import signal
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import dagster as dg
import psutil
import psycopg
import pytest
from pyarrow import fs

from observability_assets.lake import deliveries
from observability_assets.operations import retention
from observability_assets.runs import materialize
from resources import sources
from resources.config.errors import InputError
from resources.graph import server
from resources.lake import inbox
from resources.lake.home import open_home
from resources.lake.incident_files import outcomes
from resources.lake.tenant import open_lake
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import key_of
from resources.sources.reading import ReadOptions
from tests import building
from tests.commands import json_lines, run
from tests.estate import files_in, landed, outcome
from tests.model import QUESTION, blames, busy_database
from tests.servers import wait_for
from tests.services import stack
from tests.telemetry import at, configured, land, prepare_for_ranking, select, series
from tests.web import served

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    if not (shutil.which("weed") and shutil.which("redis-server")):
        pytest.skip("SeaweedFS and Redis are not installed; .ci/run shows where they come from")
    folder = tmp_path_factory.mktemp("servers")
    with pytest.MonkeyPatch.context() as patched:
        for name, value in {
            "ACCESS_KEY_ID": "test",
            "SECRET_ACCESS_KEY": "test",
            "EC2_METADATA_DISABLED": "true",
        }.items():
            patched.setenv(f"AWS_{name}", value)
        with stack.postgres() as postgres, stack.redis(folder) as redis, stack.s3(folder, "lake") as s3:
            yield postgres, redis, s3


class Cluster:
    """A new database and prefix, and a home for each machine."""

    def __init__(self, servers, folder, monkeypatch, held):
        (self.postgres, redis, self.s3), self.name = servers, f"c{uuid.uuid4().hex}"
        self._folder, self._held = folder, held
        self.sql(f"CREATE DATABASE {self.name}")
        monkeypatch.setenv("POSTGRES_URL", f"{self.postgres.rpartition('/')[0]}/{self.name}")
        monkeypatch.setenv("REDIS_URL", redis)

    def sql(self, statement):
        with psycopg.connect(self.postgres, autocommit=True) as connection:
            connection.execute(statement)

    def machine(self, name, more=""):
        (path := self._folder / name).mkdir()
        settings = f'bucket = "s3://lake/{self.name}"\ns3_url = "{self.s3}"\nruns = 3\n'
        variables = 'postgres_env = "POSTGRES_URL"\nredis_env = "REDIS_URL"\n'
        (path / "ontoscope.toml").write_text(f"[cluster]\n{settings}{variables}{more}")
        return self._held.enter_context(open_lake(open_home(path)))


@pytest.fixture
def cluster(servers, tmp_path, monkeypatch):
    with ExitStack() as held:
        yield Cluster(servers, tmp_path, monkeypatch, held)


@pytest.mark.long
def test_two_workers_backfill_two_tenants_as_one_machine_does_although_one_is_lost(
    cluster, lake, tmp_path, monkeypatch
):
    files = {name: files_in(tmp_path / name, culprit) for name, culprit in {"shop": "db", "bank": "ledger"}.items()}
    alone = [landed(lake.tenant_to_fill(name), files[name]) for name in files]
    for tenant in alone:
        materialize(tenant, tenant.hours())
    head, first, second = (cluster.machine(name) for name in ("head", "first", "second"))
    tenants = [landed(head.tenant_to_fill(name), files[name]) for name in files]
    monkeypatch.setenv("ONTOSCOPE_HOME", str(head.home.path))
    with stack.up() as up, open_instance(head.home) as instance, stack.worker(second.home.path):

        def harvests(status):
            return instance.get_runs(dg.RunsFilter(job_name="harvest", statuses=[dg.DagsterRunStatus[status]]))

        def is_on(worker):
            runs = harvests("STARTED")
            steps = [step for run in runs for step in instance.all_logs(run.run_id, dg.DagsterEventType.STEP_SUCCESS)]
            return {step.dagster_event.pid for step in steps} & {
                each.pid for each in psutil.Process(worker.pid).children()
            }

        with stack.worker(first.home.path) as lost:
            ended = up.backfill([key_of(tenant.name, hour) for tenant in tenants for hour in tenant.hours()])
            wait_for(lambda: is_on(lost), pause=0.5)
            os.killpg(lost.pid, signal.SIGKILL)
        with stack.worker(first.home.path):
            wait_for(ended, seconds=600, pause=1)
            (killed,) = harvests("FAILURE")
            wait_for(
                lambda: killed.run_id in [each.parent_run_id for each in harvests("SUCCESS")], seconds=300, pause=1
            )
            wait_for(lambda: all(map(outcomes, tenants)), pause=1)
    assert [any(each.home.path.glob("cache/tenants/*/hours/*/*.parquet")) for each in (first, second)] == [True, True]
    newcomer = cluster.machine("newcomer")
    assert [outcome(newcomer.tenant(name)) for name in files] == [*map(outcome, alone)]
    assert [[each.likeliest for each in outcomes(tenant).values()] for tenant in tenants] == [["db"], ["ledger"]]


def test_a_home_copied_to_the_bucket_becomes_a_cluster(cluster, tenant, tmp_path, monkeypatch):
    building.harvest(landed(tenant, files_in(tmp_path / "files")))
    bucket = fs.S3FileSystem(endpoint_override=cluster.s3, region="us-east-1")
    fs.copy_files(str(tenant.home.path), f"lake/{cluster.name}", destination_filesystem=bucket)
    head = cluster.machine("head")
    monkeypatch.setenv("ONTOSCOPE_HOME", str(head.home.path))
    assert json_lines("verify", "--mend")[0]["damaged"] == {}
    assert (outcome(head.tenant("shop")), head.home.created) == (outcome(tenant), tenant.home.created)

    name = (cached := head.tenant("shop").partition(at(60)).file("spans")).relative_to(head.home.store.root)
    cached.write_bytes(b"a bad copy")
    assert outcome(head.tenant("shop")) == outcome(tenant)
    bucket.delete_file(f"lake/{cluster.name}/{name}")
    assert str(name) in run("verify").stdout


def test_a_copy_of_the_bucket_and_a_dump_of_the_database_restore_a_cluster(cluster, servers, tmp_path, monkeypatch):
    building.harvest(tenant := landed(cluster.machine("old").tenant_to_fill("shop"), files_in(tmp_path / "files")))
    dump = subprocess.check_output(["pg_dump", os.environ["POSTGRES_URL"]])
    with ExitStack() as held:
        new, bucket = (
            Cluster(servers, tmp_path, monkeypatch, held),
            fs.S3FileSystem(endpoint_override=cluster.s3, region="us-east-1"),
        )
        fs.copy_files(f"lake/{cluster.name}", f"lake/{new.name}", bucket, bucket)
        subprocess.run(["psql", "-v", "ON_ERROR_STOP=1", os.environ["POSTGRES_URL"]], input=dump, check=True)
        assert outcome(new.machine("new").tenant("shop")) == outcome(tenant)


def test_rows_received_on_one_machine_are_collected_on_another_and_expire_on_all(cluster, tmp_path):
    here, there = (cluster.machine(name, "[tenants.shop]\nretention_days = 1").tenant("shop") for name in "ab")
    (reading,) = sources.readings("alerts", [files_in(tmp_path / "files")["alerts"]], ReadOptions())
    deliveries.deliver(here, "webhook", reading, ReadOptions())
    assert [each.hour for each in inbox.waiting(there)] == there.hours() == [at(60)]
    assert (deliveries.collect(there, there.partition(at(60))), inbox.waiting(here)) == (1, [])
    building.refresh(here, "alerts")
    path = here.file("alerts", at(60))
    assert (retention.expire(there), here.hours(), inbox.waiting(here)) == (1, [], [])
    assert here.home.store.files(path.parent, "*") == {}


def test_machines_landing_at_once_lose_nothing_and_one_that_has_lost_its_lock_cannot_write(cluster):
    tenants = [cluster.machine(name).tenant_to_fill("shop") for name in "abc"]
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda n: [land(tenants[n], metrics=series(f"m{n}", "cpu", [k])) for k in range(4)], range(3)))
    partition = tenants[0].partition(at(0))
    with pytest.raises(InputError, match="PostgreSQL cannot be used"), partition.editing() as manifest:
        manifest.segments = []
        cluster.sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{cluster.name}'")
    assert len(partition.manifest().segments) == 12


def test_the_models_cache_ledger_and_trace_are_shared(cluster, model, monkeypatch):
    busy_database((machine := cluster.machine("a")).tenant_to_fill("shop"))
    model.plays(blames("db"))
    window = (
        "--start",
        QUESTION.comparison.window.start.isoformat(),
        "--end",
        QUESTION.comparison.window.end.isoformat(),
    )
    for each in (machine, cluster.machine("b")):
        monkeypatch.setenv("ONTOSCOPE_HOME", str(each.home.path))
        (answer,) = json_lines("investigate", "--tenant", "shop", *window)
    assert (answer["method"], len(model.requests), json_lines("spending")[0][0]["calls"]) == ("model", 1, 1)
    assert "chat scripted" in run("trace", answer["trace_id"]).stdout
    assert not (machine.home.path / "state.db").exists()


def test_the_oxigraph_server_answers_as_the_files_do_after_any_change(lake, tenant, tmp_path):
    everything = "SELECT ?s ?p ?o { ?s ?p ?o FILTER (isIRI(?s) && !isBlank(?o)) }"

    def agree():
        served = [tuple(term.value for term in row) for row in server.query(tenant, everything, None, None)]
        return sorted(served) == select(tenant, everything)

    building.harvest(landed(tenant, files_in(tmp_path / "files")))
    with stack.oxigraph(tmp_path) as url:
        tenant = configured(tenant, f'oxigraph_url = "{url}"\n[tenants.bank]\noxigraph_url = "{url}"')
        assert agree()
        prepare_for_ranking(tenant, metrics=series("late", "cpu", [4]))
        tenant.home.store.drop(tenant.partition(at(60)).folder)
        assert agree()
        assert json_lines("query", "--tenant", "shop", 'ASK { [] ops:name "late" }')[0]["boolean"]
        assert '"late"' in run("query", "--tenant", "shop", "CONSTRUCT WHERE { ?s ops:name ?name }").stdout
        assert "holds another tenant" in run("query", "--tenant", "bank", "ASK {}").stderr
        stack.http.post(f"{url}/update", data={"update": "DROP ALL"}).raise_for_status()
        assert agree()


def test_a_session_that_one_server_started_ends_on_all_when_another_signs_it_out(cluster, monkeypatch):
    monkeypatch.setenv("SHOP", "shop-token")
    homes = [cluster.machine(name, '[tenants.shop]\ntoken_env = "SHOP"').home for name in ("first", "second")]
    own_page = {"Sec-Fetch-Site": "same-origin"}
    with served(homes[0]) as first, served(homes[1]) as second:
        cookie = first.post("/sign-in", data={"token": "shop-token"}, headers=own_page).cookies["ontoscope-shop"]
        held = {"Cookie": f"ontoscope-shop={cookie}"}
        assert [each.get("/api/tenants", headers=held).status_code for each in (first, second)] == [200, 200]
        second.post("/sign-out", headers=own_page | held)
        assert [each.get("/api/tenants", headers=held).status_code for each in (first, second)] == [401, 401]
