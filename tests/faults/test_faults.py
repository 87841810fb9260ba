import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.incidents import register
from observability_assets.operations import verify
from observability_assets.ranking.window import Question, rank_window
from observability_assets.runs import materialize
from resources.config.clock import iso
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests import building
from tests.commands import ONTOSCOPE, error_of, json_lines, run
from tests.estate import files_in, landed, outcome
from tests.telemetry import at, roll_up, series, window

pytestmark = pytest.mark.system

INVESTIGATE = "investigate", "--tenant", "shop", "--start", iso(at(61)), "--end", iso(at(64.5))
SHARES = 4


@contextmanager
def shop_in(path):
    with open_lake(open_home(path)) as lake:
        yield lake.tenant_to_fill("shop")


@pytest.fixture
def files(tmp_path):
    return files_in(tmp_path / "files")


@pytest.fixture
def clean(tenant, files):
    building.harvest(landed(tenant, files))
    return outcome(tenant)


@pytest.mark.parametrize("share", [0, *(pytest.param(n, marks=pytest.mark.long) for n in range(1, SHARES))])
def test_a_rerun_mends_a_kill_at_any_write(tenant, files, tmp_path, monkeypatch, share):
    """A copy of the home, taken as a rename is about to happen, is what kill -9 would leave then."""
    rename, homes, writes = Path.replace, [], iter(range(10**6))

    def copy_and_rename(draft, target):
        if next(writes) % SHARES == share:
            homes.append(shutil.copytree(tenant.home.path, tmp_path / f"killed-{len(homes)}"))
        return rename(draft, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", copy_and_rename)
        building.harvest(landed(tenant, files))
    expected = outcome(tenant), register.stored(tenant)
    assert len(homes) > 15
    for home in homes:
        with shop_in(home) as killed:
            assert [each for partition in verify.partitions_of(killed) for each in verify.damage_in(partition)] == []
            building.harvest(landed(killed, files))
            assert (outcome(killed), register.stored(killed)) == expected, home


@pytest.mark.parametrize("room", [100, 3000, 40_000], ids=["a manifest", "a segment", "Dagster's database"])
def test_a_full_disk_is_one_line_and_a_rerun_mends_it(lake, files, room):
    """No file may grow past `room` bytes, so a write fails part way, as it does on a full disk."""
    ingest = "ingest", "--tenant", "shop", "--format", "spans", files["spans"]
    done = subprocess.run(
        [ONTOSCOPE, *ingest],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "error: the disk is full; make room, and run this again",
    )
    assert "Traceback" not in done.stderr
    assert json_lines(*ingest)[0]["hours"] == 2
    assert json_lines(*INVESTIGATE)[0]["causes"][0]["service"] == "db"


@pytest.mark.parametrize("dataset", ["spans", "topology_graph"])
def test_a_truncated_file_is_named_and_the_next_harvest_mends_it(tenant, clean, dataset):
    path = tenant.partition(at(60)).file(dataset)
    # At the end of a line, so that N-Quads would still parse.
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2].rpartition(b"\n")[0] + b"\n")
    assert f"{path} is missing or cut short" in error_of(*INVESTIGATE)
    materialize(tenant, tenant.hours())
    assert outcome(tenant) == clean


def test_verify_finds_a_flipped_bit_and_a_broken_manifest_and_mends_them(tenant, clean):
    assert run("verify").returncode == 0
    path, earlier = tenant.partition(at(60)).file("signals_graph"), tenant.partition(at(0))
    path.write_bytes(path.read_bytes().replace(b"cpu", b"bpu"))
    earlier.manifest_path.write_text("{")
    (old := path.with_name(".draft-old")).touch()
    os.utime(old, (0, 1))
    (young := path.with_name(".draft-young")).touch()
    found = run("verify")
    assert (found.returncode, path.name in found.stdout, "manifest.json" in found.stdout) == (1, True, True)
    (mended,) = json_lines("verify", "--mend")
    assert (mended["damaged"], len(mended["mended"]), old.exists(), young.exists()) == ({}, 2, False, True)
    assert outcome(tenant) == clean


def test_a_damaged_segment_names_the_file_to_ingest_again(tenant, files, clean):
    partition = tenant.partition(at(60))
    partition.path(partition.manifest().segments_of("logs")[0]).unlink()
    done = run("verify", "--mend")
    assert (done.returncode, f"ingest {files['logs']} again" in done.stdout) == (1, True)
    assert json_lines("ingest", "--tenant", "shop", "--format", "logs", files["logs"])
    assert (run("verify").returncode, outcome(tenant)) == (0, clean)


def test_two_runs_on_one_partition_give_what_one_does(clean, files, tmp_path, monkeypatch):
    monkeypatch.setenv("ONTOSCOPE_HOME", str(tmp_path / "busy"))
    with shop_in(tmp_path / "busy") as busy, ThreadPoolExecutor() as threads:
        landed(busy, files)
        # Either of them materializes what the other's table feeds too.
        harvest = "from observability_assets.runs import *; from resources.lake.tenant import *\n"
        harvest += "with open_tenant('shop') as tenant: materialize(tenant, tenant.hours())"
        python = Path(ONTOSCOPE).with_name("python")
        assert [*threads.map(lambda _: subprocess.run([python, "-c", harvest]).returncode, range(2))] == [0, 0]
        assert outcome(busy) == clean


def test_an_investigation_during_an_ingest_answers_and_ends_up_as_a_clean_one(tenant, clean):
    question, answers = Question(comparison_of(window(61, 64.5))), []

    def ingest_late_rows():
        with shop_in(tenant.home.path) as same:
            for number in range(6):
                roll_up(same, metrics=series(f"late{number}", "cpu", [None] * 45 + [4] * 21))

    before = rank_window(tenant, question).causes
    with ThreadPoolExecutor() as threads:
        ingesting = threads.submit(ingest_late_rows)
        while not ingesting.done():
            answers.append(rank_window(tenant, question))
    ingesting.result()
    assert {each.likeliest for each in answers} == {"db"}
    assert rank_window(tenant, question).causes == before


@pytest.mark.long
def test_an_hour_built_before_the_one_it_leans_on_comes_out_the_same(clean, files, tmp_path, monkeypatch):
    monkeypatch.setenv("ONTOSCOPE_HOME", str(tmp_path / "backwards"))
    with shop_in(tmp_path / "backwards") as backwards:
        for hour in landed(backwards, files).hours()[::-1]:
            materialize(backwards, [hour])
        assert outcome(backwards) == clean
