"""Runs one of Dagster's programs with our tuning of SQLite. The arguments are its name, and then its own."""

import gc
import sys
from importlib.metadata import entry_points

from resources.orchestration import sqlite

if __name__ == "__main__":
    sqlite.tune()
    program = entry_points(group="console_scripts")[sys.argv.pop(1)].load()
    gc.freeze()
    program()
