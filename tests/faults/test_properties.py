import csv
import json
from datetime import timedelta
from itertools import count
from urllib.parse import unquote

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ontology.iri import mint
from tests.telemetry import T0, land_file, stored

seeded = settings(
    max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
# What CSV and JSON must escape, and nothing that the scrubber would take for a secret.
TEXT = st.text(",;|\t\"'\\\n #%/<>xyzé漢🙂0", max_size=12)
ROWS = st.lists(st.tuples(st.integers(0, 7200 * 10**6), st.sampled_from(["web", "db 1", 'é,"x']), TEXT), min_size=1)
NUMBERS = count()


def as_csv(rows, path, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        (writer := csv.DictWriter(file, rows[0], **dialect)).writeheader()
        writer.writerows(rows)


WRITERS = {
    "commas.csv": as_csv,
    "semicolons.csv": lambda rows, path: as_csv(rows, path, delimiter=";", quoting=csv.QUOTE_ALL),
    "tabs.tsv": lambda rows, path: as_csv(rows, path, delimiter="\t", lineterminator="\n"),
    "lines.jsonl": lambda rows, path: path.write_text("\n".join(map(json.dumps, rows))),
    "table.parquet": lambda rows, path: pl.DataFrame(rows).write_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(ROWS)
def test_what_was_written_is_what_lands(lake, tmp_path, name, rows):
    rows, tenant = (
        [(T0 + timedelta(microseconds=us), *rest) for us, *rest in rows],
        lake.tenant_to_fill(f"t{next(NUMBERS)}"),
    )
    WRITERS[name](
        [{"time": at.isoformat(), "component": who, "message": text} for at, who, text in rows], tmp_path / name
    )
    land_file(tenant, "logs", tmp_path / name)
    assert stored(tenant, "logs").select("time", "component", "message").rows() == sorted(rows)


@settings(seeded, max_examples=500)
@given(st.lists(st.text(), min_size=2, max_size=5))
def test_an_iri_gives_back_the_very_names_that_it_was_minted_from(parts):
    assert [unquote(each) for each in mint(*parts).value.removeprefix("urn:ontoscope:id/").split("/")] == parts
