import os
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import err
from resources.config.errors import InputError


def worker(runs: Annotated[int, typer.Option(min=1, help="How many runs it takes at once.")] = 1) -> None:
    """Carry out a cluster's runs on this machine, until Ctrl-C."""
    from resources.lake.home import open_home
    from resources.orchestration import cluster
    from resources.orchestration.instance import dagster_home

    home = open_home()
    if not home.settings.cluster:
        raise InputError(f"a worker needs a [cluster] section in {home.settings_file}")
    os.environ.update(DAGSTER_HOME=str(dagster_home(home)), ONTOSCOPE_HOME=str(home.path))
    err.print("Waiting for runs.")
    cluster.work(home.settings.cluster, runs)
