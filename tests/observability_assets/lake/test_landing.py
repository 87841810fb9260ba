import polars as pl
import pyarrow.parquet as pq
import pytest

from observability_assets.lake import compaction
from observability_assets.lake.compaction import RowAccount
from resources.config.errors import InputError
from resources.sources import csv_file
from tests.telemetry import T0, land, land_file, line, series, span, stored

MESSY = """time,component,message
2024-05-17T09:00:00Z,web,"two
lines"
2024-05-17T09:00:01Z,web,one,cell,too many
1999-12-31T23:59:59Z,web,too old
2024-05-17T09:00:02Z,,nobody
2024-05-17T09:00:03Z,web,fine
"""


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_rejects_keep_their_file_line_and_reason(tenant, tmp_path):
    (path := tmp_path / "l.csv").write_text(MESSY)
    land_file(tenant, "logs", path)
    assert pl.read_parquet(tenant.rejects_folder / "*.parquet").select("file", "line", "reason").rows() == [
        (str(path), 4, "5 cells, not 3"),
        (str(path), 5, 'time "1999-12-31T23:59:59Z" is before 2000'),
        (str(path), 6, "no component"),
    ]
    assert stored(tenant, "logs")["message"].to_list() == ["two\nlines", "fine"]
    assert compaction.account("logs", tenant, tenant.hours()[0]) == RowAccount(5, 2, 0, 3)
    assert path.read_text() == MESSY


def test_line_numbers_hold_across_chunks(tenant, tmp_path, monkeypatch):
    monkeypatch.setattr(csv_file, "CHUNK_BYTES", 256)
    rows = ["ragged" if n % 40 == 0 else f"{1715938200 + n},web,line {n}" for n in range(2, 202)]
    (tmp_path / "l.csv").write_text("\n".join(["time,component,message", *rows]))
    assert land_file(tenant, "logs", tmp_path / "l.csv").read == 200
    assert pl.read_parquet(tenant.rejects_folder / "*.parquet")["line"].to_list() == [40, 80, 120, 160, 200]


def test_landing_a_file_twice_changes_nothing(tenant, tmp_path):
    (tmp_path / "l.csv").write_text(MESSY)
    land_file(tenant, "logs", tmp_path / "l.csv")
    before = files_under(tenant.home.path)
    land_file(tenant, "logs", tmp_path / "l.csv")
    assert files_under(tenant.home.path) == before


def test_a_second_file_adds_to_its_hour_and_its_overlap_is_counted(tenant):
    land(tenant, metrics=series("web", "cpu", [1, 2]))
    land(tenant, metrics=series("web", "cpu", [None, 2, 3]))
    assert stored(tenant, "metrics")["value"].to_list() == [1, 2, 3]
    assert compaction.account("metrics", tenant, T0) == RowAccount(4, 3, 1, 0)


def test_identical_lines_all_count_within_a_file_but_not_across_files(tenant):
    land(tenant, logs=[line(0, "web", "retry")] * 3)
    land(tenant, logs=[*[line(0, "web", "retry")] * 2, line(1, "web", "done")])
    assert stored(tenant, "logs")["message"].to_list() == ["retry"] * 3 + ["done"]


def test_both_sides_of_a_shared_span_id_are_kept(tenant):
    sides = [span(0, "web", "s", 5, kind="client"), span(0, "cart", "s", 4, kind="server")]
    land(tenant, spans=[*sides, *sides])
    assert sorted(stored(tenant, "spans")["service"]) == ["cart", "web"]


def test_one_unreadable_file_lands_nothing(tenant, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text(MESSY)
    (tmp_path / "in/b.csv.gz").write_bytes(b"not gzip")
    with pytest.raises(InputError, match=r"b\.csv\.gz cannot be read"):
        land_file(tenant, "logs", tmp_path / "in")
    assert tenant.hours() == []


def test_a_lost_row_unbalances_the_account(tenant):
    land(tenant, metrics=series("web", "cpu", [1, 2]))
    stored(tenant, "metrics")
    path = tenant.file("metrics", T0)
    assert pq.read_metadata(path).row_group(0).column(0).compression == "ZSTD"
    pl.read_parquet(path).head(1).write_parquet(path)
    assert not compaction.account("metrics", tenant, T0).balances
