"""The metric names that only one format uses, each with the words that it stands for.

The lake keeps the short name. A stored row is known by its name, so a renamed one would land a second time.
"""

from resources.sources import openrca

ABBREVIATIONS = {**openrca.ABBREVIATIONS}
