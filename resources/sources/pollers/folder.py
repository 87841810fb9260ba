"""A folder whose new and changed files are landed."""

import time
from collections.abc import Iterator
from dataclasses import replace

from resources import sources
from resources.config.clock import zone_named
from resources.config.source_settings import Folder
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading

# A file that changed more lately than this may still be being written.
STILL_SECONDS = 5


def poll(source: Folder, visit: Visit) -> Iterator[Reading]:
    visit.options = replace(visit.options, timezone=zone_named(source.timezone))
    present = set()
    for reading in sources.format_named(source.format)(source.path, visit.options):
        visit.tables.add(reading.table)
        status, key = reading.path.stat(), f"{reading.table} {reading.path}"
        present.add(key)
        stamp = [status.st_size, status.st_mtime_ns]
        if visit.memory.get(key) != stamp and abs(time.time() - status.st_mtime) >= STILL_SECONDS:
            gaps = len(visit.gaps)
            yield reading
            # A file that could not be read is tried, and reported, until it is mended or removed.
            if len(visit.gaps) == gaps:
                visit.memory[key] = stamp
    for key in visit.memory.keys() - present:
        del visit.memory[key]
