"""A CSV of cases: `start,end,component`, and perhaps `case,reason,symptom,baseline_start,baseline_end,labelled_by`."""

from collections.abc import Mapping
from pathlib import Path

from observability_assets.exam.case import Case, Fault
from observability_assets.investigation.questions import COLUMNS, question_from
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.errors import InputError
from resources.sources.csv_file import read_records


def read(path: Path) -> list[Case]:
    return read_records(path, [*COLUMNS[:2], "component"], [*COLUMNS[2:], "case", "reason", "labelled_by"], _case)


def _case(row: Mapping[str, str]) -> Case:
    if row["reason"] and row["reason"].lower() not in allowed(RCA.reason):
        raise InputError(f"the reason {row['reason']!r} is not one of {', '.join(sorted(allowed(RCA.reason)))}")
    faults = [Fault(component=row["component"], reason=row["reason"].lower() or None)] if row["component"] else []
    name = row["case"] or row["start"]
    return Case(name=name, question=question_from(row), faults=faults, labelled_by=row["labelled_by"])
