import json
from datetime import UTC, datetime

import polars as pl
import pytest

from resources import sources
from resources.config.errors import InputError
from resources.sources.reading import ReadOptions
from tests.telemetry import land_file, stored

TIME = "2024-05-17T09:30:00Z"


@pytest.fixture
def read(tmp_path):
    def cells(table, name, content, *columns):
        (folder := tmp_path / "files").mkdir()
        (folder / "notes.txt").write_text("no table")
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (reading,) = sources.readings(table, [folder], ReadOptions())
        return pl.concat(reading.chunks, how="diagonal_relaxed").select(columns).rows()

    return cells


def test_formatted_values_come_to_one_unit_a_kind(read):
    expected = {
        "870 ms": (0.87, "s"),
        "1.5 mins": (90, "s"),
        "7.5%": (7.5, "%"),
        "2 KiB": (2048, "By"),
        "3 MB/s": (3e6, "By/s"),
        "1.2K req/s": (1200, "1/s"),
        "4 Mil": (4e6, None),
        '"1,234.5 ms"': (1.2345, "s"),
        "1e3": (1000, None),
        "3 apples": (None, None),
    }
    text = "time,component,metric,value\n" + "".join(f"{TIME},a,m,{cell}\n" for cell in expected)
    assert read("metrics", "m.csv", text, pl.col("value").cast(float, strict=False), "unit") == [*expected.values()]


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (";", ["2.750", "0,5", "1.234,5", "1 000", "2,750"], [2750, 0.5, 1234.5, 1000, 2.75]),
        (";", ["2.750", "0.5"], [2.75, 0.5]),
        (";", ["2.750", "2,750", "3"], [None, 2.75, 3]),
        (";", ["2.750", "0.5", "0,5"], [None, 0.5, 0.5]),
        (",", ["2.750", '"2,750"'], [2.75, None]),
        ("\t", ["2.750", "0,5"], [2750, 0.5]),
    ],
)
def test_a_mark_is_read_as_the_other_numbers_suggest_or_is_rejected(read, delimiter, cells, values):
    rows = [("time", "component", "metric", "value"), *((TIME, "a", "m", cell) for cell in cells)]
    value = pl.when(pl.col("problem").is_null()).then("value").cast(float)
    assert read("metrics", "m.csv", "\n".join(map(delimiter.join, rows)), value) == [(each,) for each in values]


@pytest.mark.parametrize(
    "content",
    [
        f'\ufeffsep=,\r\n"Time","cart","till"\r\n{TIME},1,\r\n{TIME},2,3\r\n',
        f'"Time"\t"cart"\t"till"\n{TIME}\t1\tundefined\n{TIME}\t2\t3\n'.encode("utf-16"),
        f"sep=;\nSeries;Time;Value\ncart;{TIME};1\ncart;{TIME};2\ntill;{TIME};3\n",
    ],
    ids=["for Excel", "UTF-16", "as rows"],
)
def test_a_legend_is_the_component_and_the_panel_is_the_metric(read, content):
    rows = read("metrics", "CPU-data-2024-05-17 09_31_00.csv", content, "component", "metric", "value")
    assert rows == [("cart", "CPU", "1"), ("cart", "CPU", "2"), ("till", "CPU", "3")]


def test_a_series_named_as_in_promql_is_placed_by_its_labels(tenant, tmp_path):
    (path := tmp_path / "panel.csv").write_text(
        f'Time,"lag{{app=""cart"", queue=""a,b""}}","{{__name__=""wait"", app=""till""}}"\n{TIME},4,5 ms\n{TIME},1\n'
    )
    land_file(tenant, "metrics", path)
    rows = stored(tenant, "metrics").sort("component").select("component", pl.col("metric").str.head(3), "value")
    assert rows.rows() == [("cart", "lag", 4), ("till", "wai", 0.005)]


def test_a_table_with_other_column_names_is_not_taken_for_series(read):
    with pytest.raises(InputError, match="map your columns"):
        read("metrics", "m.csv", f"time,host,load\n{TIME},db1,3\n")


def test_kubectl_lines_with_no_time_go_on_from_their_own_container(read):
    text = (
        f"Defaulted container\n[pod/a-0/app] {TIME} boom\n\tat one\n[pod/b-0/app] {TIME} fine\n[pod/a-0/app] \tat two\n"
    )
    pod = pl.col("resource").str.json_path_match("$['k8s.pod.name']")
    assert read("logs", "all.log", text, pod, "time", "message") == [
        (None, None, "Defaulted container"),
        ("a-0", TIME, "boom\n\tat one\n\tat two"),
        ("b-0", TIME, "fine"),
    ]


def test_kubectl_logs_with_no_prefix_are_named_by_their_file(read):
    assert read("logs", "cart.log", f"{TIME} up, at last\n", "component", "message") == [("cart", "up, at last")]


def test_a_space_may_follow_each_comma(read):
    text = f'time, "component", message\n{TIME}, "a", "one, ""two"", \n three"\n{TIME}, b, a 5" disk\n'
    rows = read("logs", "l.csv", text, "line", "component", "message")
    assert rows == [(2, "a", 'one, "two", \n three'), (4, "b", 'a 5" disk')]


def test_a_json_list_is_read_despite_half_an_emoji(read):
    records = [{"time": TIME, "component": "a", "message": text} for text in ("cut \ud83d", "😀 \\ud83d")]
    rows = read("logs", "l.json", json.dumps([*records, 7], indent=1), "message", pl.col("problem").is_null())
    assert rows == [("cut ", True), ("😀 \\ud83d", True), (None, False)]


def test_a_bad_json_line_costs_only_itself(read):
    good = json.dumps({"time": TIME, "component": "a", "message": "ok"}).encode()
    lines = [b"[1]", good[:-9], good.replace(b"ok", b"\xf0\x9f"), b"[" * 5000, good]
    assert read("logs", "l.jsonl", b"\n".join(lines), pl.col("problem").is_null()) == [(False,)] * 4 + [(True,)]


@pytest.mark.parametrize(
    "times",
    [
        {"2024-Dec-20": "12-20T00:00", "2024-MAY-6 21:15:00 +0200": "05-06T19:15", "2024-Maybe-06": None},
        {"2024-12-20 9:15 PM": "12-20T21:15", "2024/05/06 12:15:00am": "05-06T00:15", "2024-20-12 9:15 PM": None},
    ],
    ids=["a month's name", "a 12-hour clock"],
)
def test_a_date_that_begins_with_its_year_has_its_month_next(tenant, tmp_path, times):
    times = times | {"2024-05-06T09:15:00+01:00": "05-06T08:15", "2024-05-06 09:15": "05-06T09:15"}
    pl.DataFrame({"time": list(times), "component": "a", "message": list(times)}).write_csv(tmp_path / "l.csv")
    land_file(tenant, "logs", tmp_path / "l.csv")
    expected = {text: datetime.fromisoformat(f"2024-{time}Z") for text, time in times.items() if time}
    assert dict(stored(tenant, "logs").select("message", "time").rows()) == expected


def test_a_date_is_read_only_if_it_can_mean_one_thing(tenant, tmp_path):
    clear = [
        *("17 May 2024 21:30", "May 17, 2024 9:30 PM", "May 17th, 2024 @ 21:30:00.000", "17-MAY-2024 21:30:00"),
        *("Fri, 17 May 2024 23:30:00 +0200", "Fri, 17 May 2024 21:30:00 GMT", "[17/May/2024:14:30:00 -0700]"),
        *("Fri May 17 21:30:00 UTC 2024", "17.05.2024 21:30", "5/17/2024 21:30"),
    ]
    unclear = ["05/06/2024 21:30", "17 May 24", "17 May 2024 21:30 IST", "31 April 2024", "17 Maybe 2024", "May 2024"]
    times = [*clear, *unclear, "Sept 3, 2024"]
    pl.DataFrame({"time": times, "component": "a", "message": times}).write_csv(tmp_path / "l.csv")
    land_file(tenant, "logs", tmp_path / "l.csv")
    assert dict(stored(tenant, "logs").select("message", "time").rows()) == {
        **dict.fromkeys(clear, datetime(2024, 5, 17, 21, 30, tzinfo=UTC)),
        "Sept 3, 2024": datetime(2024, 9, 3, tzinfo=UTC),
    }
