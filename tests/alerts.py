"""Alerts as Alertmanager's webhook sends them, or straight into the lake."""

from resources.config.clock import iso
from tests import building
from tests.telemetry import at, land


def alert(start, end=None, name="HighErrors", **labels):
    return {
        "status": "resolved" if end else "firing",
        "labels": {"alertname": name, **labels},
        "annotations": {},
        "startsAt": iso(start),
        "endsAt": iso(end) if end else "0001-01-01T00:00:00Z",
        "generatorURL": "",
    }


def webhook(*alerts):
    return {"version": "4", "status": alerts[0]["status"], "alerts": list(alerts)}


def fire(tenant, name, component, start, end=None):
    """Times are minutes of the usual hour, or else datetimes."""
    start, end = (at(each) if isinstance(each, int) else each for each in (start, end))
    labels = f'{{"alertname": "{name}", "service": "{component}"}}'
    row = {"time": start, "name": name, "component": component, "labels": labels}
    land(tenant, alerts=[row | ({"end_time": end} if end else {})])
    building.refresh(tenant, "alerts")
    return building.incidents(tenant)
