"""An hour's rankings: an answer for the worst minutes of each stretch of trouble."""

from datetime import datetime

from pydantic import TypeAdapter

from observability_assets.detection import sweep
from observability_assets.incidents.episodes import episodes, signals_of
from observability_assets.incidents.muting import is_muted
from observability_assets.incidents.recurrence import without_recurring
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.window import Question, rank_window
from resources.config.clock import MINUTE, ceil
from resources.lake.reader import Reader

DATASET = "chain_ranking"
ANSWERS = TypeAdapter(list[Answer])


def build(reader: Reader, hour: datetime) -> list[Answer]:
    signals = signals_of(reader, [hour]).remove(is_muted(reader.settings.mutes))
    if signals.head(1).collect().is_empty():
        return []
    stretches = episodes(without_recurring(reader, signals, [hour]))
    # A finding's time need not be the end of a minute.
    ends = (max(ceil(each.peak, MINUTE), hour + MINUTE) for each in stretches)
    questions = (
        Question(sweep.comparison_ending(end), stage=each.stage) for end, each in zip(ends, stretches, strict=True)
    )
    return [rank_window(reader, question) for question in questions]


def read(reader: Reader, hour: datetime) -> list[Answer]:
    path = reader.file(DATASET, hour)
    return ANSWERS.validate_json(path.read_bytes()) if path else []
