from observability_assets.datasets.declaration import Action, Asset, Input, Scope
from observability_assets.datasets.formats import Json
from observability_assets.datasets.versions import hashed
from observability_assets.identity.directory import CATALOGUE, HOST_NAMING
from observability_assets.lake import pagerduty_incidents
from observability_assets.reports.on_call import clicks, notes, threads
from observability_assets.reports.on_call.summary import SUMMARY_INPUTS
from resources.lake.reader import Reader

GROUP = "incidents"


def due(reader: Reader) -> str:
    """A hash of what Slack and PagerDuty have yet to be told. Empty if there is nothing."""
    updates = [*threads.due(reader), *notes.due(reader)]
    return hashed(updates) if updates else ""


# They are a tenant's and not an incident's, as a thread outlives the merging and splitting of incidents.
ASSETS = [
    Asset(
        pagerduty_incidents.DATASET,
        "When each of PagerDuty's incidents was triggered, resolved and reopened, as its webhooks have said.",
        group=GROUP,
        scope=Scope.TENANT,
        schema=Json(dict[str, pagerduty_incidents.Page]),
    ),
    Action(
        threads.DATASET,
        "Keeps one Slack thread for each incident up to date.",
        group=GROUP,
        scope=Scope.TENANT,
        parts=(clicks.STORED,),
        inputs=SUMMARY_INPUTS,
        settings=("slack", "web"),
        schema=Json(dict[str, threads.Thread]),
        kinds=("slack",),
        run=lambda tenant, place, may_poll: threads.update(tenant),
    ),
    Action(
        notes.DATASET,
        "Adds the answer to an incident in PagerDuty as a note, and again when it changes.",
        group=GROUP,
        scope=Scope.TENANT,
        inputs=(*SUMMARY_INPUTS, Input(pagerduty_incidents.DATASET), CATALOGUE),
        settings=("pagerduty", "web", *HOST_NAMING),
        schema=Json(dict[str, notes.Noted]),
        kinds=("pagerduty",),
        run=lambda tenant, place, may_poll: notes.update(tenant),
    ),
]
