"""Dagster's own SQLite event log. A dagster.yaml of an earlier release names `EventLog` here."""

from importlib import import_module

import dagster as dg

# Dagster exports that class under no public name, but its default settings name it.
_default = dg.DagsterInstance.from_ref.__annotations__["instance_ref"].config_defaults("")["event_log_storage"]
EventLog = getattr(import_module(_default.module_name), _default.class_name)
