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
from resources.config.errors import InputError
from tests.commands import DATA, needs_data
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


@needs_data
@pytest.mark.parametrize("form", ["otlp", "jaeger", "zipkin", "prometheus", "alertmanager", "github", "backstage"])
@seeded
@given(st.data())
def test_a_mangled_export_lands_or_is_refused_in_one_line(lake, tmp_path, form, data):
    samples = sorted(
        path for path in (DATA / "formats" / form).rglob("*") if path.suffix in (".json", ".jsonl", ".yaml")
    )
    sample = data.draw(st.sampled_from(samples))
    text = sample.read_bytes()
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.sampled_from([0, 1, 5, 50, len(text)]))
    filling = data.draw(st.sampled_from([b"", b"null", b"-1e999", b'"', b"[]", b"\xff", b"\0", b"9" * 30]))
    (path := tmp_path / sample.name).write_bytes(text[:start] + filling + text[start + length :])
    tenant = lake.tenant_to_fill(f"t{next(NUMBERS)}")
    try:
        assert land_file(tenant, form, path).read > 0
    except InputError as error:
        assert ("\n" in str(error), tenant.hours()) == (False, [])


@settings(seeded, max_examples=500)
@given(st.lists(st.text(), min_size=2, max_size=5))
def test_an_iri_gives_back_the_very_names_that_it_was_minted_from(parts):
    assert [unquote(each) for each in mint(*parts).value.removeprefix("urn:ontoscope:id/").split("/")] == parts
