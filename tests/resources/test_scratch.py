import os
import signal
import subprocess
import sys

from resources.lake.home import open_home
from resources.lake.scratch import scratch_folder, sweep_scratch

KILLED = """
import os, signal, sys
from pathlib import Path
from resources.lake.home import open_home
from resources.lake.scratch import scratch_folder
with scratch_folder(open_home(Path(sys.argv[1]))) as folder:
    (folder / "rows").touch()
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_killed_process_loses_its_folder_and_a_slow_one_keeps_it(tmp_path):
    home, scratch = open_home(tmp_path), tmp_path / "scratch"
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=False).returncode == -signal.SIGKILL
    with scratch_folder(home) as slow:
        for each in scratch.iterdir():
            os.utime(each, (0, 1))
        sweep_scratch(home)
        assert {each.stem for each in scratch.iterdir()} == {slow.name}
        assert slow.is_dir()
    assert not any(scratch.iterdir())
