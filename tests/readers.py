"""What a reader yields, before it is typed or landed."""

import json

from resources import sources
from resources.sources.columns import JSON_LISTS, JSON_OBJECTS
from resources.sources.reading import ReadOptions


def rows_read(format_name, path):
    """With JSON parsed, and without the empty cells."""
    readings = sources.readings(format_name, [path], ReadOptions())
    rows = [row for reading in readings for chunk in reading.chunks for row in chunk.to_dicts()]
    return [
        {name: json.loads(cell) if name in JSON_OBJECTS + JSON_LISTS else cell for name, cell in row.items() if cell}
        for row in rows
    ]
