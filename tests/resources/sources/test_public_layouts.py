"""Made-up rows in the layouts of PetShop, RCAEval and OpenRCA."""

import pytest

from tests.telemetry import land_texts, stored

S, MS = 1647705600, 1647705600000
KPI = "timestamp,cmdb_id,kpi_name,value\n"


def land_folder(tenant, format_name, files):
    assert land_texts(tenant, format_name, files).rejected == 0


def test_petshop_gives_filled_cells_and_the_call_graph(tenant):
    metrics = f"microservice,a b,c\nmetric,latency,requests\nstatistic,p50,Sum\nunix_timestamp,,\n{S}.0,0.5,\n"
    land_folder(tenant, "petshop", {"test/issue_0/metrics.csv": metrics, "graph.csv": ",a b,c\na b,0.0,1.0\nc,0,0\n"})
    assert stored(tenant, "metrics").select("service", "metric", "value").rows() == [("a b", "latency p50", 0.5)]
    calls = stored(tenant, "catalogue")
    assert calls.select("name", "calls").rows() == [("a b", "c")]


def test_rcaeval_reads_one_metrics_file_a_case_with_its_traces_and_logs(tenant):
    files = {
        "any/depth/simple_metrics.csv": f"time,web_latency_p90,time.1\n{S},3,{S}\n",
        "any/depth/metrics.csv": f"time,web_other\n{S},4\n",
        "any/depth/logs.csv": f"time,timestamp,container_name,message\n16:00,{S}000000000,web,hello\n",
        "any/depth/traces.csv": "traceID,spanID,serviceName,operationName,startTime,duration,statusCode,parentSpanID\n"
        f"t,s,webservice,GET,{MS}000,186,14.0,\n",
    }
    land_folder(tenant, "rcaeval", files)
    assert stored(tenant, "metrics").select("service", "metric").rows() == [("web", "latency_p90")]
    assert stored(tenant, "spans").select("service", "duration_us", "failed").rows() == [("web", 186, True)]
    assert stored(tenant, "logs")["message"].to_list() == ["hello"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("metric_container", f"{KPI}{S},Tomcat04,CPU,1", ("Tomcat04", "Tomcat04", None, "CPU")),
        ("metric_container", f"{KPI}{S},node-6.ad2-0,fs./dev/vda,1", ("ad2-0", "ad", "node-6", "fs./dev/vda")),
        (
            "metric_container",
            f"Export\n{KPI}{S}, node-6.ad-0,cpu,1".replace(",", ";") + ",5",
            ("ad-0", "ad", "node-6", "cpu"),
        ),
        ("metric_mesh", f"{KPI}{S},ad-1.source.ad.redis,sent,1", ("ad-1", "ad", None, "sent source.ad.redis")),
        ("metric_runtime", f"{KPI}{S},ad.ts:8088,heap,1", ("ad.ts:8088", "ad", None, "heap")),
        ("metric_node", f"{KPI}{S},node-1,iowait,1", ("node-1", None, "node-1", "iowait")),
        ("metric_service", f"service,timestamp,mrt\nad-grpc,{S},1", ("ad", "ad", None, "mrt")),
        ("metric_app", f"timestamp,cnt,mrt,tc\n{S},1,,Test1", ("Test1", "Test1", None, "cnt")),
        ("metric_app", f"serviceName,startTime,succee_num\nosb_001,{MS},1", ("osb_001", "osb_001", None, "succee_num")),
        (
            "metric_node",
            f"name,bomc_id,timestamp,value,cmdb_id\nCPU,Z,{MS},1,os_017",
            ("os_017", None, "os_017", "CPU"),
        ),
    ],
)
def test_openrca_metrics(tenant, name, text, expected):
    land_folder(tenant, "openrca", {f"telemetry/day/metric/{name}.csv": text, "record.csv": "level,reason\n"})
    assert stored(tenant, "metrics").select("component", "service", "node", "metric").rows() == [expected]
    assert stored(tenant, "metrics")["time"][0].timestamp() == S


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"timestamp,cmdb_id,parent_id,span_id,trace_id,duration\n{MS},IG01,s,s,t,19", ("IG01", None, 19000, False)),
        (
            "callType,startTime,elapsedTime,success,traceId,id,pid,cmdb_id,dsName,serviceName\n"
            f"JDBC,{MS},2.0,False,t,s,None,docker_006,db_003,",
            ("db_003", None, 2000, True),
        ),
        (
            "timestamp,cmdb_id,span_id,trace_id,duration,type,status_code,operation_name,parent_span\n"
            f"{MS},ad2-0,s,t,498,rpc,Ok,Get,p",
            ("ad", "p", 498, False),
        ),
    ],
    ids=["Bank", "Telecom", "Market"],
)
def test_openrca_spans(tenant, text, expected):
    land_folder(tenant, "openrca", {"trace/trace_span.csv": text})
    assert stored(tenant, "spans").select("service", "parent_id", "duration_us", "failed").rows() == [expected]


def test_openrca_logs(tenant):
    text = f'log_id,timestamp,cmdb_id,log_name,value\nx,{S},ad-0,app,"severity: info, message: hi"'
    land_folder(tenant, "openrca", {"log/log_service.csv": text})
    assert stored(tenant, "logs").select("service", "message").rows() == [("ad", "severity: info, message: hi")]
