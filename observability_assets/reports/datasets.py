from observability_assets.datasets.declaration import Dataset, Input, Markdown, Metadata, Scope, Url
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.identity.pods import POD_NAMING
from observability_assets.investigation import bundle, live
from observability_assets.ranking.window import EXAMINE_SETTINGS, examine_inputs
from observability_assets.remediation import card
from observability_assets.reports import composing, notifying
from observability_assets.reports.links import incident_url
from observability_assets.reports.rendering import as_markdown
from observability_assets.reports.report import DATASET, Report, stored_report
from resources.lake.incident_files import REGISTER


def _describe(inputs: Inputs) -> Metadata:
    report, url = stored_report(inputs, inputs.incident_id), incident_url(inputs, inputs.incident_id)
    assert report
    return {"summary": Markdown(as_markdown("summary.md", report)), "page": url and Url(url)}


ASSETS = [
    Dataset(
        DATASET,
        "What the incident's page shows: the answer, its charts and examples, the call graph and the timeline.",
        group="incidents",
        scope=Scope.INCIDENT,
        inputs=(
            Input(card.DATASET).main(),
            Input(live.DATASET),
            bundle.BUNDLE,
            Input(REGISTER),
            *examine_inputs(lambda each: each),
        ),
        settings=(*EXAMINE_SETTINGS, *POD_NAMING, "web"),
        version="2",
        period=bundle.period_bundled,
        schema=Json(Report),
        kinds=("duckdb",),
        build=composing.build,
        describe=_describe,
    ),
    Dataset(
        notifying.DATASET,
        "Tells the tenant's webhook of a new incident, and again only when the answer changes.",
        group="incidents",
        scope=Scope.INCIDENT,
        inputs=(Input(DATASET).main(), Input(REGISTER)),
        settings=("notify", "web"),
        schema=Json(notifying.Sent),
        kinds=("python",),
        build=notifying.notify,
        always=True,
    ),
]
