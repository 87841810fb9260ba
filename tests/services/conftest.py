import pytest

from resources.lake.home import open_home
from tests.commands import run


@pytest.fixture
def tenant(lake):
    assert run("init", "--tenant", "shop").returncode == 0
    with open_home().settings_file.open("a") as settings:
        settings.write("refresh_seconds = 10\n")
    return lake.tenant_to_fill("shop")
