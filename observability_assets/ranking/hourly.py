"""An hour's rankings: an answer for the worst minutes of each stretch of trouble."""

from pydantic import TypeAdapter

from observability_assets.detection import sweep
from observability_assets.enrichers import topology
from observability_assets.incidents.episodes import episodes
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.window import Question, rank_window
from resources.config.clock import HOUR
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant

DATASET = "chain_ranking"
ANSWERS = TypeAdapter(list[Answer])


def build(tenant: Tenant, partition: Partition) -> list[Answer]:
    inputs = tenant.files(sweep.DATASET, [partition.hour])
    # In a backfill the hour before may belong to another run.
    if (before := tenant.partition(partition.hour - HOUR)).exists():
        topology.ENRICHER.keep_up(tenant, before)
    answers = [rank_window(tenant, Question(sweep.comparison_ending(episode.peak))) for episode in episodes(inputs)]
    partition.publish_text(DATASET, ANSWERS.dump_json(answers).decode(), ".json", len(answers), inputs)
    return answers


def read(partition: Partition) -> list[Answer]:
    path = partition.file(DATASET)
    return ANSWERS.validate_json(path.read_bytes()) if path else []
