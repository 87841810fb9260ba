"""An hour's ranking: the answer for its most troubled minutes."""

from itertools import groupby

from observability_assets.ranking.answer import Answer
from observability_assets.ranking.causes import rank
from observability_assets.ranking.topology import Topology
from observability_assets.ranking.window import Question, rank_window
from observability_assets.signals import sweep
from observability_assets.signals.signal import look_at
from observability_assets.signals.thresholds import SWEEP_WINDOW
from resources.clock import Window
from resources.lake import Tenant
from resources.partition import Partition

DATASET = "chain_ranking"


def build(tenant: Tenant, partition: Partition) -> Answer:
    by_minute = groupby(sweep.read(partition), key=lambda signal: signal.detected_at)
    trouble = {end: rank(list(signals), Topology())[0].score for end, signals in by_minute}
    end = max(trouble, key=trouble.__getitem__, default=None)
    answer = rank_window(tenant, Question(look_at(Window(end - SWEEP_WINDOW, end) if end else partition.window)))
    inputs = tenant.files(sweep.DATASET, [partition.hour])
    partition.publish_text(DATASET, answer.model_dump_json(), ".json", len(answer.causes), inputs)
    return answer
