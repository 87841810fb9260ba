"""A script that imports what commands need once, and forks for each command. Imports take longer than most do."""

import json
import os
import sys

# None of these reads the home or the environment as it is imported.
import dagster  # noqa: F401
import dagster_duckdb  # noqa: F401

import observability_assets.on_demand  # noqa: F401
from observability_assets.interfaces.cli.main import main


def serve():
    """Returns only in a child, which is then set up for its command."""
    for line in sys.stdin:
        arguments, folder, environment, outputs = json.loads(line)
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        for descriptor, path in enumerate([os.devnull, *outputs]):
            os.dup2(os.open(path, os.O_RDWR), descriptor)
        sys.argv = ["ontoscope", *arguments]
        return
    sys.exit()


if __name__ == "__main__":
    serve()
    main()
