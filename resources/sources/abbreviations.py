"""The metric names that only one format uses, each with the words that it stands for.

The lake keeps the short name. A stored row is known by its name, so a renamed one would land a second time.
"""

from resources.sources import openrca


def abbreviations_among(metrics: set[str]) -> dict[str, str]:
    """A stored row does not say which reader it came from. A format is known by having all of its names together."""
    return openrca.ABBREVIATIONS if openrca.ABBREVIATIONS.keys() <= metrics else {}
