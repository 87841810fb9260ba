from datetime import UTC, datetime

from tests.telemetry import land_file, stored

NOON = datetime(2023, 1, 30, 12, tzinfo=UTC)
POD = "cart-7d9f8c6b5-x2x4k"
FILES = {
    "trace/1_trace.csv": "TraceID,SpanID,ParentID,PodName,OperationName,StartTimeUnixNano,EndTimeUnixNano,Duration\n"
    f"t,s,root,{POD},GET,1675080000000000000,1675080000002000000,2000\n",
    "log/12_00_log.csv": "Timestamp,TimeUnixNano,Node,PodName,Container,TraceID,SpanID,Log\n"
    f'2023-01-30T12:00:00Z,-6795364578871345152,n1,{POD},c,t,s,"{{""log"":""boom\\n""}}"\n',
    "metric/cart_metric.csv": "Time,TimeStamp,PodName,CpuUsage(m),PodSuccessRate(%)\n"
    f"2023-01-30 12:00:00 +0000 UTC m=+0.4,1,{POD},7,NaN\n",
    "metric/dependency.csv": "Source,Target\na,b\n",
}


def test_a_day_folder_gives_all_three_tables(tenant, tmp_path):
    for name, text in FILES.items():
        (tmp_path / "day" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "day" / name).write_text(text)
    assert land_file(tenant, "nezha", tmp_path / "day").rejected == 0
    assert stored(tenant, "spans").select("time", "service", "parent_id", "duration_us").rows() == [
        (NOON, "cart", None, 2000)
    ]
    assert stored(tenant, "logs").select("time", "node", "message").rows() == [(NOON, "n1", "boom")]
    assert stored(tenant, "metrics").select("time", "metric", "value").rows() == [(NOON, "CpuUsage(m)", 7)]
