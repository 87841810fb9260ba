"""Enrichers turn an hour's tables into facts. A new one is a file here and a line in `ENRICHERS`."""

from observability_assets.enrichers import signals, topology

ENRICHERS = (topology.ENRICHER, signals.ENRICHER)
