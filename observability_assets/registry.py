"""Every asset's declaration. It does not import Dagster, so a command can ask what is stale without that wait."""

from observability_assets.baselines import datasets as baselines
from observability_assets.datasets.graph import AssetGraph
from observability_assets.detection import datasets as detection
from observability_assets.enrichers import datasets as enrichers
from observability_assets.exam import datasets as exam
from observability_assets.feedback import datasets as feedback
from observability_assets.graph import datasets as graph
from observability_assets.incidents import datasets as incidents
from observability_assets.investigation import datasets as investigation
from observability_assets.knowledge import datasets as knowledge
from observability_assets.kubernetes import datasets as kubernetes
from observability_assets.lake import datasets as lake
from observability_assets.learning import datasets as learning
from observability_assets.operations import retention
from observability_assets.ranking import datasets as ranking
from observability_assets.remediation import datasets as remediation
from observability_assets.reports import datasets as reports
from observability_assets.reports.on_call import datasets as on_call
from observability_assets.rollups import datasets as rollups
from observability_assets.tuning import datasets as tuning

GRAPH = AssetGraph(
    [
        *learning.ASSETS,
        *lake.ASSETS,
        *rollups.ASSETS,
        *baselines.ASSETS,
        *detection.ASSETS,
        *kubernetes.ASSETS,
        *graph.ASSETS,
        *enrichers.ASSETS,
        *incidents.ASSETS,
        *knowledge.ASSETS,
        *ranking.ASSETS,
        *investigation.ASSETS,
        *remediation.ASSETS,
        *feedback.ASSETS,
        *reports.ASSETS,
        *on_call.ASSETS,
        *tuning.ASSETS,
        *exam.ASSETS,
        retention.ASSET,
    ]
)
