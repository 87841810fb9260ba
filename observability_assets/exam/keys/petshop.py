"""PetShop's `<split>/<issue>/target.json`, with the scenario's `noissue` period as its baseline."""

from datetime import datetime
from functools import cache
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from observability_assets.detection.signal import comparison_of
from observability_assets.exam.case import Case, Fault
from observability_assets.ranking.window import Question
from resources.config.clock import EPOCH, MINUTE, Window
from resources.config.errors import InputError
from resources.sources import readings
from resources.sources.reading import ReadOptions

SAMPLE = 5 * MINUTE


class _Node(BaseModel):
    node: str


class _Alarm(_Node):
    timestamp: datetime


class _Target(BaseModel):
    target: _Alarm
    root_cause: _Node


def read(file: Path) -> list[Case]:
    key = _Target.model_validate_json(file.read_bytes())
    # An issue's own samples run from a little before the alarm to a little after.
    window = Window(key.target.timestamp - SAMPLE, key.target.timestamp + 3 * SAMPLE)
    question = Question(comparison_of(window, _period(file.parents[2] / "noissue")), key.target.node)
    name = f"{file.parents[1].name}-{file.parent.name}"
    return [Case(name=name, question=question, faults=[Fault(component=key.root_cause.node)])]


@cache
def _period(folder: Path) -> Window:
    chunks = [chunk for reading in readings("petshop", [folder], ReadOptions()) for chunk in reading.chunks]
    seconds = pl.concat(chunks)["time"].cast(pl.Float64, strict=False).drop_nulls().sort()
    if seconds.is_empty():
        raise InputError(f"{folder} has no samples to serve as a baseline")
    return Window(EPOCH + seconds[0] / 60 * MINUTE, EPOCH + seconds[-1] / 60 * MINUTE + SAMPLE)
