"""Alertmanager's `/api/v2/alerts`, which lists only what is firing: an alert that has left the list has resolved."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from resources.config.clock import iso
from resources.config.source_settings import Alertmanager
from resources.sources import alertmanager
from resources.sources.pollers.client import connect
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading

# A firing alert is landed again this often, or it would be taken for abandoned.
REMIND_SECONDS = 6 * 3600


def poll(source: Alertmanager, visit: Visit) -> Iterator[Reading]:
    with connect(source) as client:
        listed = client.get("/api/v2/alerts", {"filter": source.matchers}).value
    firing = {json.dumps([alert["labels"], alert["startsAt"]], sort_keys=True): alert for alert in listed}
    known = visit.memory
    # Nobody is paged for a silenced or inhibited alert, but one that is silenced after it fired has not resolved.
    news = {
        key: alert
        for key, alert in firing.items()
        if (time.time() - known[key] > REMIND_SECONDS if key in known else alert["status"]["state"] != "suppressed")
    }
    gone = known.keys() - firing.keys()
    resolved = [
        {"labels": labels, "startsAt": start, "endsAt": iso(datetime.now(UTC)), "status": "resolved"}
        for labels, start in map(json.loads, sorted(gone))
    ]
    if news or resolved:
        reply = visit.save(json.dumps([*news.values(), *resolved]).encode())
        yield from alertmanager.read_live(reply, visit.options)
    known |= dict.fromkeys(news, time.time())
    for key in gone:
        del known[key]
