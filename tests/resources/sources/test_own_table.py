import gzip
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from resources.config.errors import InputError
from tests.telemetry import configured, land_file, stored

CLEAN = "time,component,metric,value\n2024-05-17T09:30:00Z,café,cpu,1.5\n"
ROW = (datetime(2024, 5, 17, 9, 30, tzinfo=UTC), "café", "cpu", 1.5)


def rows_of(tenant, path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    land_file(tenant, "metrics", path, **options)
    return stored(tenant, "metrics").select("time", "component", "metric", "value").rows()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", CLEAN),
        ("m.csv", CLEAN.replace("é", "e\u0301")),
        ("m.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("m.csv", "Export of 17 May\n\n" + CLEAN + "\n,,,\n"),
        ("m.csv", " Time , COMPONENT,Metric,Value\n2024-05-17 11:30:00+02:00, café ,cpu, 1.5"),
        ("m.csv", "time;component;metric;value\n1715938200;café;cpu;1,5\n"),
        ("m.tsv", "value\tmetric\tcomponent\ttime\n1.5\tcpu\tcafé\t1715938200000\n"),
        ("m.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("m.jsonl", '{"time": 1715938200000000000, "Component": "café", "metric": "cpu", "value": 1.5}\n\n'),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(tenant, tmp_path, name, content):
    assert rows_of(tenant, tmp_path / name, content) == [ROW]


def test_another_encoding_must_be_named(tenant, tmp_path):
    with pytest.raises(InputError, match="--encoding"):
        rows_of(tenant, tmp_path / "m.csv", CLEAN.encode("cp1252"))
    assert rows_of(tenant, tmp_path / "m.csv", CLEAN.encode("cp1252"), encoding="cp1252") == [ROW]


def test_a_time_with_no_zone_is_in_the_zone_given(tenant, tmp_path):
    local = CLEAN.replace("T09:30:00Z", " 17:30:00")
    assert rows_of(tenant, tmp_path / "m.csv", local, timezone=ZoneInfo("Asia/Shanghai")) == [ROW]


def test_columns_can_be_mapped_in_the_settings(tenant, tmp_path):
    mapped = configured(tenant, 'columns.metrics.component = "host"')
    assert rows_of(mapped, tmp_path / "m.csv", CLEAN.replace("component", "host")) == [ROW]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN.splitlines()[0], "has no rows"),
        (CLEAN.replace("value", "reading"), "no column value"),
        (CLEAN.replace("2024-05-17T09:30:00Z", "05/06/2024 09:30"), "line 2: time .* is neither ISO 8601"),
    ],
)
def test_an_unusable_file_says_why(tenant, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        rows_of(tenant, tmp_path / "m.csv", content)
    assert tenant.hours() == []


@pytest.mark.parametrize(("column", "value"), [("duration_s", 0.25), ("duration_ms", 250), ("duration_ns", 25e7)])
def test_a_duration_is_stored_in_microseconds(tenant, tmp_path, column, value):
    row = {"time": ROW[0], "component": "a", "trace_id": "t", "span_id": "s", column: value}
    pl.DataFrame([row]).write_parquet(tmp_path / "s.parquet")
    land_file(tenant, "spans", tmp_path / "s.parquet")
    assert stored(tenant, "spans")["duration_us"].to_list() == [250_000]


def test_a_duration_with_no_unit_is_not_guessed(tenant, tmp_path):
    (tmp_path / "s.csv").write_text("time,component,trace_id,span_id,duration\n1715938200,a,t,s,250\n")
    with pytest.raises(InputError, match="has no unit"):
        land_file(tenant, "spans", tmp_path / "s.csv")
