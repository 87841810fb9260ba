"""Enrichers turn an hour's tables into facts. A new one is a file here and a line in `ENRICHERS`."""

from observability_assets.enrichers import catalogue, signals, topology

ENRICHERS = (catalogue.ENRICHER, topology.ENRICHER, signals.ENRICHER)
