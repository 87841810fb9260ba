import errno
import gzip
import io
import itertools
import json
import os
import sqlite3
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl
import pytest

from observability_assets import on_demand
from observability_assets.feedback.acting import ActionRequest, act
from observability_assets.incidents import history
from observability_assets.lake import deliveries
from observability_assets.operations import backup, snapshot, verify
from observability_assets.operations.backup import back_up, back_up_to
from resources import sources
from resources.config.errors import InputError
from resources.lake.home import Home, open_home
from resources.lake.tenant import open_lake
from resources.orchestration.instance import open_instance
from resources.sources.reading import ReadOptions
from resources.state import tables
from resources.state.connection import writing
from resources.telemetry import audit
from tests import building
from tests.alerts import fire
from tests.commands import ONTOSCOPE, error_of, json_lines, run
from tests.estate import files_in, landed, outcome
from tests.servers import wait_for
from tests.telemetry import at, land, line, series

NOT_KEPT = ("scratch", "*.db-wal", "*.db-shm", ".*")


def packed(home):
    back_up(home, stream := io.BytesIO())
    return stream.getvalue()


@contextmanager
def restored(content, path):
    backup.restore(Home(path), io.BytesIO(content), "the backup")
    with open_lake(open_home(path)) as lake:
        yield lake.tenant("shop")


def files_of(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if not any(Path(part).match(each) for part in path.parts for each in NOT_KEPT)}


def send(tenant, folder, number):
    pl.DataFrame([line(number % 2 * 60, "web", f"line {number}")]).write_csv(path := folder / f"{number}.csv")
    (reading,) = sources.readings("logs", [path], ReadOptions())
    deliveries.deliver(tenant, "receiver", reading.labelled("receiver"), ReadOptions())


def numbers_in(tenant):
    building.refresh(tenant, "logs")
    files = tenant.files("logs", tenant.hours())
    return sorted(int(each.split()[1]) for each in pl.read_parquet(files)["message"])


@pytest.fixture
def small(tenant):
    land(tenant, metrics=series("web", "cpu", [4] * 70))
    return packed(tenant.home)


@pytest.fixture
def new(tmp_path, monkeypatch, home):
    monkeypatch.setenv("ONTOSCOPE_HOME", str(tmp_path / "new"))
    return tmp_path / "new"


def test_a_restored_home_has_every_file_and_nothing_to_build_again(tenant, tmp_path, monkeypatch):
    land(landed(tenant, files_in(tmp_path / "files")), chat=[{"time": at(62), "author": "on-call", "message": "slow"}])
    building.harvest(tenant)
    (incident,) = on_demand.incidents(tenant)
    on_demand.act(tenant, incident.id, ActionRequest("note", "on-call", "It is the database"))
    tenant.home.settings_file.write_text("[tenants.shop]\n")
    assert run("backup", file := tmp_path / "shop.tar").returncode == 0
    monkeypatch.setenv("ONTOSCOPE_HOME", str(new := tmp_path / "new"))
    assert f"Restored {new}" in run("restore", file).stderr

    assert {Path("keys/shop.key"), Path("state.db"), Path("dagster/history/runs/index.db")} < files_of(new)
    assert files_of(new) == files_of(tenant.home.path)
    assert [path.stat().st_mode & 0o077 for path in (file, new / "keys")] == [0, 0]
    assert json_lines("verify")[0]["damaged"] == {}
    with open_lake(open_home(new)) as lake, open_instance(lake.home) as instance:
        copy = lake.tenant("shop")
        assert (outcome(copy), copy.identity) == (outcome(tenant), tenant.identity)
        assert [each.text for each in history.entries(copy)] == ["It is the database"]
        assert audit.latest(copy.home, None) == audit.latest(tenant.home, None) != []
        assert history.DATASET in [key.to_user_string() for key in instance.all_asset_keys()]
        building.harvest(copy)
        assert [copy.partition(at(n)).manifest() for n in (0, 60)] == [
            tenant.partition(at(n)).manifest() for n in (0, 60)
        ]


def test_backups_taken_among_writers_hold_all_that_was_acknowledged_once(tenant, tmp_path):
    (incident,) = fire(tenant, "Down", "web", 1, 5)
    sent, said, stop = [], [], threading.Event()

    def repeat(work, done):
        with open_lake(open_home(tenant.home.path)) as lake:
            for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
                work(lake.tenant("shop"), number)
                done.append(number)

    writers = [
        (lambda shop, number: send(shop, tmp_path, number), sent),
        (lambda shop, number: act(shop, incident.id, ActionRequest("note", "on-call", str(number))), said),
        (lambda shop, number: building.refresh(shop, "logs"), []),
    ]
    taken = []
    with ThreadPoolExecutor() as threads:
        running = [threads.submit(repeat, *writer) for writer in writers]
        try:
            for count in range(2, 12, 2):
                wait_for(lambda: len(sent) >= count or any(each.done() for each in running), pause=0.01)  # noqa: B023
                taken.append((len(sent), len(said), packed(tenant.home)))
        finally:
            stop.set()
    assert [each.result() for each in running] == [None] * 3
    for number, (lines, notes, content) in enumerate(taken):
        with restored(content, tmp_path / f"copy-{number}") as copy:
            assert [damage for each in verify.partitions_of(copy) for damage in verify.damage_in(each)] == []
            assert numbers_in(copy)[:lines] == list(range(lines))
            assert [each.text for each in history.entries(copy)][:notes] == [*map(str, range(notes))]
            with closing(sqlite3.connect(copy.home.path / "state.db")) as state:
                assert state.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert len(audit.latest(copy.home, None, action="incident note")) >= notes


@pytest.mark.parametrize("folder", ["undated", "inbox", "hours"])
def test_rows_that_move_from_the_inbox_during_a_backup_are_there_once(tenant, tmp_path, monkeypatch, folder):
    fire(tenant, "Down", "web", 1, 5)
    send(tenant, tmp_path, 0)
    listing, moved = snapshot._listing, []

    def collecting_after(path):
        found = listing(path)
        if path.name == folder and not moved:
            moved.append(deliveries.collect(tenant, tenant.partition(at(0))))
        return found

    monkeypatch.setattr(snapshot, "_listing", collecting_after)
    with restored(packed(tenant.home), tmp_path / "copy") as copy:
        assert (moved, numbers_in(copy)) == ([1], [0])


def test_a_manifest_written_during_a_backup_comes_with_the_rows_that_were_polled_before_it(
    tenant, tmp_path, monkeypatch
):
    send(tenant, tmp_path, 0)
    listing = snapshot._listing

    def polling_before(path):
        if path.name == "hours":
            send(tenant, tmp_path, 2)
            with tenant.partition(at(0)).editing():
                pass
        return listing(path)

    monkeypatch.setattr(snapshot, "_listing", polling_before)
    with restored(packed(tenant.home), tmp_path / "copy") as copy:
        assert numbers_in(copy) == [0, 2]


def test_a_volume_without_hard_links_is_backed_up_too(tenant, small, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links here")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    with restored(packed(tenant.home), tmp_path / "copy") as copy:
        assert files_of(copy.home.path) == files_of(tenant.home.path)


def test_sessions_and_other_programs_files_are_left_out(home):
    with writing(home) as state:
        state.execute(tables.sessions.insert().values(cookie_hash="a-cookie", token_proof="a-proof", expires=9e9))
    (home.path / "kubeconfig").write_text("a-password")
    content = packed(home)
    assert b"token_proof" in content
    assert [word for word in (b"a-cookie", b"a-proof", b"a-password") if word in content] == []


def test_a_restore_replaces_nothing_but_may_join_settings(tenant, tmp_path, monkeypatch):
    land(tenant, metrics=series("web", "cpu", [4]))
    tenant.home.settings_file.write_text("# old\n")
    back_up_to(tenant.home, file := tmp_path / "shop.tar")
    assert "a restore replaces nothing" in error_of("restore", file)
    (tenant.home.path / "store.json").unlink()
    assert "has tenants already" in error_of("restore", file)
    assert tenant.hours() == [at(0)]

    monkeypatch.setenv("ONTOSCOPE_HOME", str(new := tmp_path / "new"))
    (new / "lost+found").mkdir(parents=True)
    (new / "ontoscope.toml").write_text("# new\n")
    assert "own ontoscope.toml was kept" in run("restore", file).stderr
    assert ((new / "ontoscope.toml").read_text(), open_home(new).hours("shop")) == ("# new\n", [at(0)])


def with_member(content, name, **fields):
    with tarfile.open(fileobj=(stream := io.BytesIO(content)), mode="a") as tar:
        tar.addfile(tarfile.TarInfo(name).replace(**fields))
    return stream.getvalue()


def before_summary(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        return content[: tar.getmember("backup.json").offset]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: b"", "cut short"),
        (lambda content: b"time,component\n", "not a backup"),
        (lambda content: content[: content.index(b"PAR1") + 10], "cut short"),
        (before_summary, "cut short"),
        (lambda content: gzip.compress(content)[:1000], "cut short"),
        (lambda content: content.replace(b"PAR1", b"PAR2", 1), "damaged or changed"),
        (lambda content: with_member(content, "tenants/more"), "damaged or changed"),
        (lambda content: with_member(content, "tenants/../../outside"), "not a backup"),
    ],
)
def test_a_bad_backup_restores_nothing(small, new, tmp_path, spoil, cause):
    with pytest.raises(InputError, match=cause):
        backup.restore(Home(new), io.BytesIO(spoil(small)), "the backup")
    assert [each.name for each in new.iterdir() if each.name != ".backup.lock"] == []


def test_a_killed_restore_leaves_a_home_that_does_not_open_until_it_is_run_again(small, new, tmp_path):
    with subprocess.Popen([ONTOSCOPE, "restore", "-"], stdin=subprocess.PIPE) as process:
        process.stdin.write(before_summary(small))
        process.stdin.flush()
        wait_for(lambda: any(new.rglob("manifest.json")))
        (file := tmp_path / "shop.tar.gz").write_bytes(gzip.compress(small))
        assert "running already" in error_of("restore", file)
        process.kill()
    # As if it had come as far as moving things into place.
    (new / ".restoring" / "tenants").rename(new / "tenants")
    assert "has not finished" in error_of("incidents", "--tenant", "shop")
    assert run("restore", file).returncode == 0
    assert (open_home(new).hours("shop"), json_lines("verify")[0]["damaged"]) == ([at(0), at(60)], {})


def test_a_backup_that_fails_leaves_no_file_and_one_that_exists_is_kept(small, home, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    (home.path / "state.db").write_text("not a database, but long enough to have a header " * 9)
    assert "state.db cannot be copied" in error_of("backup", folder / "shop.tar")
    assert (list(folder.iterdir()), (home.path / "scratch/backup").exists()) == ([], False)
    assert "there is no folder" in error_of("backup", folder / "other" / "shop.tar")
    (folder / "shop.tar").write_text("last night's")
    assert "exists already" in error_of("backup", folder / "shop.tar")


def test_a_damaged_home_is_still_backed_up_but_not_in_silence(tenant, small, tmp_path, monkeypatch):
    (segment,) = tenant.segments("metrics", at(0))
    tenant.segment_file(segment, at(0)).write_text("rot")
    backed_up = run("backup", tmp_path / "shop.tar")
    monkeypatch.setenv("ONTOSCOPE_HOME", str(tmp_path / "new"))
    for done in (backed_up, run("restore", tmp_path / "shop.tar")):
        assert (done.returncode, f"{segment.file} was damaged before the backup" in done.stderr) == (1, True)
    assert open_home().hours("shop") == [at(0), at(60)]


def test_the_format_stays_as_it_is_and_a_later_one_is_refused(home, tmp_path, monkeypatch):
    def stamp(version):
        text = json.dumps({"format_version": version, "created": "2024-01-01T00:00:00Z"})
        (home.path / "store.json").write_text(text)
        return text

    old = stamp(1)
    backup.restore(Home(tmp_path / "old"), io.BytesIO(packed(home)), "the backup")
    assert [(each / "store.json").read_text() for each in (home.path, tmp_path / "old")] == [old, old]
    stamp(99)
    with monkeypatch.context() as later:
        later.setattr("resources.lake.home.FORMAT_VERSION", 99)
        content = packed(home)
    with pytest.raises(InputError, match="format 99"):
        backup.restore(Home(tmp_path / "later"), io.BytesIO(content), "the backup")


def test_no_home_and_a_cluster_are_refused(new, tmp_path):
    assert "there is no home" in error_of("backup", tmp_path / "shop.tar")
    assert not new.exists()
    assert "there is no file" in error_of("restore", tmp_path / "shop.tar")
    new.mkdir()
    cluster = '[cluster]\nbucket = "s3://lake/shop"\npostgres_env = "POSTGRES_URL"\nredis_env = "REDIS_URL"\n'
    (new / "ontoscope.toml").write_text(cluster)
    for arguments in (("backup", tmp_path / "shop.tar"), ("restore", os.devnull)):
        assert "in its bucket and PostgreSQL" in error_of(*arguments)
