"""Dagster's code server, with the investigator in it. It has all the code loaded, which a second process would double.

The arguments are the investigator's socket, and then those of the `dagster` command.
"""

import gc
import runpy
import sys
from pathlib import Path

from resources.config.cores import give_way

# A run's process begins here. Its imports take seconds, which an alert's investigation must not wait for.
if __name__ == "__mp_main__":
    give_way()

if __name__ == "__main__":
    from observability_assets.operations import investigator

    investigator.start(Path(sys.argv.pop(1)))
    # What is loaded by now stays, so the collector need not go through it in the middle of an investigation.
    gc.freeze()
    runpy.run_module("dagster", run_name="__main__")
