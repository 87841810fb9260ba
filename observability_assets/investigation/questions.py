"""A CSV of windows to investigate."""

from collections.abc import Mapping
from pathlib import Path

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question
from resources.config.clock import Window, parse_time
from resources.config.errors import InputError
from resources.sources.csv_file import read_records

COLUMNS = ("start", "end", "symptom", "baseline_start", "baseline_end")


def read_questions(path: Path, symptom: str | None = None, baseline: Window | None = None) -> list[Question]:
    """`symptom` and `baseline` serve the rows that give none of their own."""
    return read_records(path, COLUMNS[:2], COLUMNS[2:], lambda row: question_from(row, symptom, baseline))


def question_from(row: Mapping[str, str], symptom: str | None = None, baseline: Window | None = None) -> Question:
    if bool(row["baseline_start"]) != bool(row["baseline_end"]):
        raise InputError("give both baseline_start and baseline_end, or neither")
    if row["baseline_start"]:
        baseline = Window(parse_time(row["baseline_start"]), parse_time(row["baseline_end"]))
    window = Window(parse_time(row["start"]), parse_time(row["end"]))
    return Question(comparison_of(window, baseline), row["symptom"] or symptom)
