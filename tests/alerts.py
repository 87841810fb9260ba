"""Alerts as Alertmanager's webhook sends them."""

from resources.config.clock import iso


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
