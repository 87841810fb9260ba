"""A dagster.yaml of an earlier release names `EventLog` here. It is now Dagster's own SQLite event log."""

import tempfile

import dagster as dg

# Dagster exports that class under no public name.
with tempfile.TemporaryDirectory() as _folder, dg.DagsterInstance.local_temp(_folder) as _instance:
    EventLog = type(_instance.event_log_storage)
