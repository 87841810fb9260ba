from concurrent.futures import ThreadPoolExecutor
from time import sleep

from resources.lake.storage.locks import is_locked, locked


def test_one_thread_at_a_time_holds_a_lock_and_no_file_is_left(tmp_path):
    count, path = [0], tmp_path / "locks" / ".lock"

    def add(_):
        with locked(path):
            seen = count[0]
            sleep(0.0001)
            count[0] = seen + 1

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(add, range(200)))
    assert (count[0], list(path.parent.iterdir())) == (200, [])


def test_its_holder_may_take_it_again_and_keeps_it_until_the_first_block_ends(tmp_path):
    with locked(path := tmp_path / ".lock"):
        with locked(path):
            pass
        assert is_locked(path)
    assert not is_locked(path)


def test_the_file_of_a_killed_process_locks_nothing(tmp_path):
    (path := tmp_path / ".lock").touch()
    assert not is_locked(path)
    with locked(path):
        assert is_locked(path)
