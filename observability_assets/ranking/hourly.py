"""An hour's ranking: the answer for its most troubled minutes."""

from itertools import groupby
from pathlib import Path

from observability_assets.ranking.causes import rank
from observability_assets.ranking.topology import Topology
from observability_assets.ranking.window import rank_window
from observability_assets.signals import sweep
from observability_assets.signals.signal import look_at
from observability_assets.signals.thresholds import SWEEP_WINDOW
from resources.clock import Window
from resources.lake import Tenant
from resources.partition import Partition

DATASET = "chain_ranking"


def build(tenant: Tenant, partition: Partition) -> Path | None:
    source = partition.file(sweep.DATASET)
    if not source:
        return None
    by_minute = groupby(sweep.read(partition), key=lambda signal: signal.detected_at)
    trouble = {end: rank(list(signals), Topology())[0].score for end, signals in by_minute}
    end = max(trouble, key=trouble.__getitem__, default=None)
    answer = rank_window(tenant, look_at(Window(end - SWEEP_WINDOW, end) if end else partition.window))
    return partition.publish_text(DATASET, answer.model_dump_json(), ".json", len(answer.causes), [source])
