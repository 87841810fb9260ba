import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from resources import sources
from resources.sources.reading import ReadOptions
from tests.telemetry import land_file, stored

ROW = {"time": "2024-05-17T09:30:00Z", "component": "cart", "message": "hello"}
BOTH = {"zone": "b", "http.Route": 'say "hi"\\'}


def attributes_in(path):
    (reading,) = sources.readings("logs", [path], ReadOptions())
    return [json.loads(text or "null") for chunk in reading.chunks for text in chunk["attributes"]]


def test_csv_mixes_an_object_with_columns(tmp_path):
    (path := tmp_path / "l.csv").write_text(
        "time,component,message,attributes,Attributes.http.Route,attributes.zone\n"
        '1,a,m,"{""zone"": ""a"", ""n"": 1}","say ""hi""\\",b\n1,a,m,,,c\n1,a,m,,,\n1,a,m,loose,,d\n'
    )
    assert attributes_in(path) == [{**BOTH, "n": 1}, {"zone": "c"}, None, {"attributes": "loose", "zone": "d"}]


def test_json_lines_mix_an_object_with_fields(tmp_path):
    rows = [
        {**ROW, "attributes": {"zone": "b"}, "attributes.http.Route": BOTH["http.Route"]},
        {"attributes.gone": None, **ROW, "attributes.n": 7, "other": 1},
        ROW,
    ]
    (path := tmp_path / "l.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert attributes_in(path) == [BOTH, {"n": 7}, None]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([{"zone": "b", "gone": None}]),
        pa.array([[("zone", "b")]], pa.map_(pa.string(), pa.string())),
        pa.array(['{"zone": "b"}']),
    ],
    ids=["struct", "map", "text"],
)
def test_parquet_mixes_an_object_with_columns(tmp_path, column):
    columns = {**{name: [cell] for name, cell in ROW.items()}, "resource": [b"\xff"], "attributes": column}
    pq.write_table(pa.table({**columns, "attributes.http.Route": [BOTH["http.Route"]]}), tmp_path / "l.parquet")
    assert attributes_in(tmp_path / "l.parquet") == [BOTH]


def test_a_metrics_unit_and_type_are_kept_and_unrelated_columns_are_not(tenant, tmp_path):
    (path := tmp_path / "m.csv").write_text(
        "time,component,metric,value,unit,type,resource\n1715938200,a,m,1,ms,Counter,disk\n1715938200,a,n,1,,prod,\n"
    )
    land_file(tenant, "metrics", path)
    rows = stored(tenant, "metrics").sort("metric").select("unit", "type", "dropped").rows()
    assert rows == [("ms", "counter", None), (None, None, None)]
