"""Runs one of Dagster's programs with our tuning of SQLite. The arguments are its module, and then its own."""

import gc
import runpy
import sys

from resources.orchestration import sqlite

if __name__ == "__main__":
    sqlite.tune()
    gc.freeze()
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
