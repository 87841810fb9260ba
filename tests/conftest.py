import os
import tempfile

import pytest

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
