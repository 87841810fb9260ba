"""An hour's rankings: an answer for the worst minutes of each stretch of trouble."""

from datetime import datetime

from pydantic import TypeAdapter

from observability_assets.detection import sweep
from observability_assets.incidents.episodes import episodes
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.window import Question, rank_window
from resources.lake.reader import Reader

DATASET = "chain_ranking"
ANSWERS = TypeAdapter(list[Answer])


def build(reader: Reader, hour: datetime) -> list[Answer]:
    stretches = episodes(reader.files(sweep.DATASET, [hour]))
    return [rank_window(reader, Question(sweep.comparison_ending(each.peak), stage=each.stage)) for each in stretches]


def read(reader: Reader, hour: datetime) -> list[Answer]:
    path = reader.file(DATASET, hour)
    return ANSWERS.validate_json(path.read_bytes()) if path else []
