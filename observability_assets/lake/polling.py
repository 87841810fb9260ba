"""Asks a tenant's sources about an hour. One that fails costs coverage, and never the harvest."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from observability_assets.lake.deliveries import deliver
from observability_assets.lake.tables import TABLES
from resources.config.clock import HOUR, Window
from resources.config.errors import InputError
from resources.config.source_settings import Source
from resources.lake.partition import Partition, Poll
from resources.lake.scratch import scratch_folder
from resources.lake.tenant import Tenant
from resources.sources.pollers import POLLERS
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading, ReadOptions

# Sources take a while to index. Each poll of the open hour goes back this far, and one more covers the closed hour.
SETTLING = timedelta(minutes=4)


def poll(tenant: Tenant, partition: Partition) -> dict[str, Poll]:
    """What is known of each source for the hour, after asking those that may have more to say."""
    sources = {name: each for name, each in tenant.settings.sources.items() if not POLLERS[each.type].is_watched}
    if not sources or partition.hour >= datetime.now(UTC):
        return {}
    with partition.locked("polls"):
        known = partition.manifest().polls
        polls = {name: _poll(tenant, partition, name, source, known.get(name)) for name, source in sources.items()}
        with partition.editing() as manifest:
            manifest.polls = {name: each for name, each in polls.items() if each}
    return manifest.polls


def _poll(tenant: Tenant, partition: Partition, name: str, source: Source, last: Poll | None) -> Poll | None:
    now, hour, poller = datetime.now(UTC), partition.window, POLLERS[source.type]
    settings = hashlib.sha256(source.model_dump_json().encode()).hexdigest()[:12]
    until = last.until if last and last.settings == settings else hour.start
    recent = now < hour.end + HOUR
    if until >= hour.end + SETTLING or not (poller.has_history or recent):
        return last
    start = hour.start if now >= hour.end + SETTLING else min(max(hour.start, until - SETTLING), hour.end - SETTLING)
    stored = tenant.undated.file(f"source-{name}")
    remembered = stored.read_text(encoding="utf-8") if stored else "{}"
    with scratch_folder(tenant.home) as folder:
        memory = json.loads(remembered)
        options = ReadOptions(settings=tenant.settings)
        visit = Visit(Window(start, min(hour.end, now)), recent, tenant.home.first_hour(), folder, options, memory)
        rows, failure = _visit(tenant, name, source, visit, [partition.hour] if poller.by_the_hour else [])
    if memory != json.loads(remembered):
        tenant.undated.publish_text(f"source-{name}", json.dumps(memory), ".json", len(memory))
    tables = sorted({*poller.tables(source), *visit.tables})
    for table in (table for table in tables if TABLES[table].record and not failure):
        tenant.watch(table, visit.window if poller.has_history else Window(now, now + timedelta.resolution))
    note = failure or next(iter(visit.gaps), "")
    return Poll(
        tables=tables,
        settings=settings,
        # What was missed is asked for again.
        until=until if note else now,
        status="missing" if failure and not rows else "partial" if note else "ok",
        note=note[:300],
    )


def _visit(tenant: Tenant, name: str, source: Source, visit: Visit, only: list[datetime]) -> tuple[int, str | None]:
    rows = 0
    try:
        for reading in readings_of(name, source, visit):
            rows += _deliver(tenant, name, reading, visit, only)
    except Exception as error:  # noqa: BLE001
        return rows, cause_of(error, visit)
    return rows, None


def _deliver(tenant: Tenant, name: str, reading: Reading, visit: Visit, only: list[datetime]) -> int:
    try:
        receipt = deliver(tenant, name, reading, visit.options, only)
    except InputError as error:
        visit.gaps.append(cause_of(error, visit))
        return 0
    # A user's own file vouches for its hours, as it does when it is ingested.
    if not reading.label and receipt.hours and TABLES[reading.table].record:
        tenant.watch(reading.table, Window(receipt.hours[0], receipt.hours[-1] + HOUR))
    return receipt.rows


def readings_of(name: str, source: Source, visit: Visit) -> Iterator[Reading]:
    for reading in POLLERS[source.type].poll(source, visit):
        yield reading.labelled(f"a reply from {name}") if reading.path.is_relative_to(visit.folder) else reading


def cause_of(error: Exception, visit: Visit) -> str:
    text = str(error) if isinstance(error, InputError | OSError) else f"unexpected reply ({type(error).__name__})"
    return " ".join(text.replace(f"{visit.folder}/", "").split())
