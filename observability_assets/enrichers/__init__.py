"""Enrichers turn tables into facts. Each file here that defines `ENRICHER` is one."""

import importlib
import pkgutil

from observability_assets.enrichers.enricher import Enricher

# These two are built on the list of enrichers.
_USERS = ("datasets", "coverage")
_modules = [
    importlib.import_module(f"{__name__}.{each.name}")
    for each in pkgutil.iter_modules(__path__)
    if each.name not in _USERS
]

ENRICHERS: list[Enricher] = [module.ENRICHER for module in _modules if hasattr(module, "ENRICHER")]
