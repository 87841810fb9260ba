"""An incident on db, investigated, with its card."""

from observability_assets.feedback import reviewing
from observability_assets.remediation.card import Notes, stored_card
from tests import building
from tests.building import materialize
from tests.knowledge import WORDS_ONLY, indexed
from tests.model import busy_database, with_settings
from tests.telemetry import at, investigated


def incident_with(tenant, files, settings="", labels="{}"):
    tenant = with_settings(tenant, f"{WORDS_ONLY}[tenants.shop]\n{settings}")
    alert = {"time": at(33), "end_time": at(38), "name": "DbSlow", "component": "db", "labels": labels}
    busy_database(tenant, alerts=[alert], chat=[{"time": at(33), "message": "db is rebuilding an index"}])
    indexed(tenant, files)
    (incident,) = building.incidents(tenant)
    return tenant, incident.id


def card_of(tenant, incident):
    investigated(tenant, incident)
    materialize(tenant, "fix_card", incident)
    return stored_card(tenant, incident)


def judge(tenant, card, action="approved", notes=None, **more):
    request = reviewing.ReviewRequest(action, "on-call", Notes(**notes or {}), card.id, **more)
    review = reviewing.judge(tenant, card.incident, request)
    building.refresh(tenant, "confirmed_causes")
    return review
