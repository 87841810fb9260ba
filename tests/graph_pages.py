"""Small estates for the pages about components, documents and provenance."""

from observability_assets.knowledge import documents
from tests import building
from tests.knowledge import WORDS_ONLY, page, reindexed, write
from tests.model import with_settings
from tests.telemetry import at, land_texts, prepare_for_ranking, series
from tests.web import SCRIPT, reported

POD = "cart-7d9f8c6b5-x2x4k"
DEPLOY = f"Deploy cart 2.0 {SCRIPT}"


def noisy_deploy(tenant):
    """Cart is deployed at minute 30. Then 55 metrics of its pod soar, and it alerts from 33 to 38. Returns the id.

    Three added folders each have a README.md, and that of `shop` is the runbook for the alert.
    """
    tenant = with_settings(tenant, WORDS_ONLY)
    land_texts(tenant, "changes", {"deploys.csv": f"time,component,kind,summary\n{at(30)},cart,deployment,{DEPLOY}\n"})
    prepare_for_ranking(
        tenant,
        metrics=[row for n in range(55) for row in series(POD, f"step{n}_latency_ms", [4] * 31 + [900] * 7)],
        alerts=[
            {"time": at(minute), "end_time": at(38), "name": name, "component": "cart"}
            for minute, name in ((33, "CartSlow"), (36, "CartDown"))
        ],
        catalogue=[{"name": "cart", "kind": "service", "team": "buying"}],
    )
    building.refresh(tenant, "signals_graph")
    readmes = {
        "bank": page("# Ledger\n\n## Fix\n\n- Replay the ledger", service="ledger"),
        "shop": page("# Cart is slow\n\n## Fix\n\n- Roll cart back", service="cart", alert="CartSlow"),
        "zoo": page("# Feeder\n\n## Fix\n\n- Refill the feeder", service="feeder"),
    }
    for name, text in readmes.items():
        documents.add(tenant, write(tenant.home.path.parent / name / "docs", {"README.md": text}))
    reindexed(tenant)
    (incident,) = building.incidents(tenant)
    reported(tenant, incident.id)
    return tenant, incident.id
