import gc
import os
import tempfile

import pytest

# For speed: files in memory need no flush, and few of the many objects that Dagster makes are garbage.
_memory = os.statvfs("/dev/shm") if os.access("/dev/shm", os.W_OK) else None
if _memory and _memory.f_bavail * _memory.f_frsize > 4 << 30 and not _memory.f_flag & os.ST_NOEXEC:
    tempfile.tempdir = os.environ.setdefault("TMPDIR", "/dev/shm")
gc.set_threshold(100_000)

# The partitions are defined from the home at import, which must not be the developer's own.
_import_home = tempfile.TemporaryDirectory()
os.environ["ONTOSCOPE_HOME"] = _import_home.name
# Nor may a test reach the developer's model.
os.environ.pop("LLM_BASE_URL", None)

from resources.lake.home import open_home  # noqa: E402
from resources.lake.tenant import open_lake  # noqa: E402
from tests.model import KEY, scripted  # noqa: E402


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ONTOSCOPE_HOME", str(tmp_path / "home"))
    return open_home()


@pytest.fixture
def model(monkeypatch):
    with scripted() as (script, url):
        for name, value in {"LLM_BASE_URL": url, "LLM_API_KEY": KEY, "LLM_MODEL": "scripted"}.items():
            monkeypatch.setenv(name, value)
        yield script


@pytest.fixture
def lake(home):
    with open_lake(home) as opened:
        yield opened


@pytest.fixture
def tenant(lake):
    return lake.tenant_to_fill("shop")
