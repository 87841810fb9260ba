import psutil
import pytest

from observability_assets.operations import supervisor
from observability_assets.operations.supervisor import Part, Supervisor
from tests.servers import wait_for
from tests.services.stack import survivors

# It leaves a child, as the code server leaves a run.
WORKER = ["sh", "-c", "sleep 600 & echo $$ $! >> pids; exec sleep 600"]


@pytest.fixture
def said(monkeypatch):
    monkeypatch.setattr(supervisor, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(supervisor, "PROBE_SECONDS", 0)
    return []


def started(folder, times):
    """The process and its child, of that start."""
    path = folder / "pids"
    wait_for(lambda: path.exists() and path.read_text().count("\n") >= times)
    return [psutil.Process(int(pid)) for pid in path.read_text().splitlines()[times - 1].split()]


def supervised(folder, said, command=WORKER, **options):
    part = Part("worker", "The worker", command, lambda began: True, **options)
    return Supervisor([part], folder / "log", {}, lambda line: said.append(line.split(" ", 1)[1].split(";")[0]))


def test_a_part_that_dies_or_hangs_is_restarted_while_its_child_goes_on_until_the_stop(tmp_path, said, monkeypatch):
    monkeypatch.setattr(supervisor, "HUNG_SECONDS", 1)
    with (keeper := supervised(tmp_path, said)).running():
        first, child = started(tmp_path, 1)
        first.kill()
        second, _ = started(tmp_path, 2)
        wait_for(lambda: len(said) == 2)
        second.suspend()
        wait_for(lambda: len(said) == 4)
        keeper.replace("worker")
        last = started(tmp_path, 4)
        assert child.status() != psutil.STATUS_ZOMBIE
    assert said == [
        "The worker was killed by signal 9. Restarting it",
        "The worker is running again.",
        "The worker stopped answering. Restarting it",
        "The worker is running again.",
    ]
    assert survivors([first, child, second, *last]) == []


def test_a_part_that_cannot_be_started_is_failing_and_is_tried_again(tmp_path, said):
    def prepare():
        (tmp_path / "needed").read_text()

    with (keeper := supervised(tmp_path, said, prepare=prepare)).running():
        assert "could not be started" in wait_for(lambda: said)[0]
        assert keeper.states() == {"worker": False}
        (tmp_path / "needed").touch()
        wait_for(lambda: keeper.states()["worker"])


def test_a_long_log_is_set_aside(tmp_path, said, monkeypatch):
    monkeypatch.setattr(supervisor, "MAX_LOG_BYTES", 3)
    with (keeper := supervised(tmp_path, said, ["sh", "-c", "echo hello; exec sleep 600"])).running():
        wait_for((tmp_path / "log").read_text)
        keeper.look_after_itself()
    assert [(tmp_path / name).read_text() for name in ("log", "log.1")] == ["", "hello\n"]
