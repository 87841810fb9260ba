"""What the receivers can take, what they do at three times that, and what is there after kill -9. Then Jaeger."""

import argparse
import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import uvloop

from observability_assets.lake import deliveries
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests.alerts import alert, webhook
from tests.benchmarks.otlp_load import SPANS, Template
from tests.benchmarks.senders import TEMPLATES, Grpc, Http, Load
from tests.otlp import encoded, otlp_span, request
from tests.servers import free_port, wait_for
from tests.services import stack

EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
WARM_UP_SPANS = 200_000


def serve_alone(port):
    import dagster as dg

    from observability_assets.interfaces.web.app import FollowUp, serving

    # Under `ontoscope up`, an alert's incident is worked out in another process.
    FollowUp.catch_up = lambda self: None
    with serving(open_home(), socket.create_server(("127.0.0.1", port)), dg.DagsterInstance.ephemeral()):
        sys.stdin.read()


@contextmanager
def server(is_alone):
    """Yields its process and its web port."""
    if is_alone:
        code = f"from tests.benchmarks.receiving import serve_alone; serve_alone({(port := free_port())})"
        with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as process:
            wait_for(lambda: stack._answers(f"http://127.0.0.1:{port}/"))
            yield psutil.Process(process.pid), port
    else:
        with stack.up() as up:
            yield psutil.Process(up.process.pid), int(re.search(r":(\d+)/t$", up.receivers)[1])


def receivers_of(process):
    """The server and its writers, without Dagster's processes."""
    found = [process]
    for child in process.children():
        with suppress(psutil.Error):
            found += [child] if "web.writer" in " ".join(child.cmdline()) else []
    return found


def cpu_seconds(processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def megabytes(processes):
    return sum(each.memory_info().rss for each in processes) >> 20


def spread(seconds):
    if not len(seconds):
        return "none"
    middle, high, top = np.percentile(seconds, [50, 99, 100]) * 1000
    return f"median {middle:.0f} ms, 99th percentile {high:.0f} ms, longest {top:.0f} ms"


async def capacity(name, client, templates, processes, seconds, loads):
    loads += [warm_up := Load(templates), load := Load(templates)]
    # The writers start when they are needed.
    while warm_up.spans < WARM_UP_SPANS:
        await warm_up.flat_out(client, 2)
    began, cpu = time.monotonic(), cpu_seconds(processes())
    await load.flat_out(client, seconds)
    rate, cpu = load.spans / (time.monotonic() - began), cpu_seconds(processes()) - cpu
    print(f"{name}: {rate:,.0f} spans a second on disk, {load.spans / cpu:,.0f} a CPU-second")
    print(f"  {megabytes(processes())} MB; acknowledged in {spread(list(load.acknowledged.values()))}")
    await client.close()
    return rate


async def each_second(client, body, seconds):
    """How long each of these took. None may be refused."""
    times, end = [], time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        assert await client.send(body(len(times) + 1))
        times.append(time.monotonic() - began)
        await asyncio.sleep(1 - times[-1])
    return times


def bystanders(port, seconds):
    """The flooding tenant's alerts, and another tenant's spans. In a thread, they do not queue in the sender."""
    now = datetime.now(UTC)
    alerts, spans = Http(port, "/t/shop/alertmanager", "application/json"), Http(port, "/t/quiet/v1/traces")

    async def send():
        times = await asyncio.gather(
            each_second(alerts, lambda n: json.dumps(webhook(alert(now, service="cart", n=str(n)))).encode(), seconds),
            each_second(spans, lambda n: encoded(request("Spans", [otlp_span(now, n)]), "spans"), seconds),
        )
        await asyncio.gather(alerts.close(), spans.close())
        return times

    return asyncio.to_thread(lambda: asyncio.run(send()))


async def footprints(process, seconds):
    samples = []
    for _ in range(5):
        await asyncio.sleep(seconds / 5)
        samples.append((megabytes(receivers_of(process)), process.num_fds()))
    return samples


async def overload(client, rate, process, port, seconds, load):
    """It ends with kill -9, while requests are still being sent."""
    watching = asyncio.gather(bystanders(port, seconds - 2), footprints(process, seconds - 1))
    sending = await load.at_rate(client, rate, seconds)
    (alerts, others), samples = await watching
    errors = [each.exception() for each in sending if each.done() and each.exception()]
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    cut_off = sum(map(bool, await asyncio.gather(*sending, return_exceptions=True))) - len(errors)
    print(f"Offered {len(sending) * SPANS / seconds:,.0f} spans a second: {load.spans / seconds:,.0f} acknowledged")
    print(f"  acknowledged in {spread(list(load.acknowledged.values()))}")
    print(f"  {len(load.refusals):,} refused in {spread(load.refusals)}; {len(errors)} failed {errors[:1] or ''}")
    print(f"  alerts: {spread(alerts)}\n  another tenant's span: {spread(others)}")
    print(f"  MB and descriptors at each fifth: {samples}\n  killed with {cut_off} requests under way")


async def ours(process, port, grpc_port, options):
    templates, loads = [Template(n) for n in range(TEMPLATES)], []
    clients = {
        "http": lambda: Http(port, "/t/shop/v1/traces"),
        "grpc": lambda: Grpc(f"127.0.0.1:{grpc_port}", EXPORT, [("x-scope-orgid", "shop")]),
    }
    rates = {
        name: await capacity(name, client(), templates, lambda: receivers_of(process), options.seconds, loads)
        for name, client in clients.items()
    }
    alerts, others = await bystanders(port, 5)
    print(f"With nothing else sent\n  alerts: {spread(alerts)}\n  another tenant's span: {spread(others)}")
    loads.append(Load(templates))
    await overload(clients[options.flood](), 3 * rates[options.flood], process, port, options.seconds, loads[-1])
    return {number for load in loads for number in load.acknowledged}, rates["grpc"]


def check_lake(acknowledged):
    with open_lake(open_home()) as lake:
        tenant, cpu = lake.tenant("shop"), time.process_time()
        collected = sum(deliveries.collect(tenant, tenant.partition(hour)) for hour in tenant.hours())
        cpu = time.process_time() - cpu
        files = [tenant.segment_file(each, hour) for hour in tenant.hours() for each in tenant.segments("spans", hour)]
        ids = pl.concat(pl.scan_parquet(file).select("trace_id", "span_id") for file in files)
        batch = pl.col("trace_id").str.slice(-15).str.to_integer(base=16)
        counts = dict(ids.group_by(batch).agg(pl.col("span_id").n_unique()).collect().rows())
    missing = sum(SPANS - counts.get(number, 0) for number in acknowledged)
    print(f"Of {len(acknowledged) * SPANS:,} acknowledged spans, {missing} are missing from the lake")
    print(f"  moving the last {collected:,} from the inbox took {cpu:.1f} CPU-seconds")
    assert not missing


def saved_by_jaeger(at):
    metrics = stack.http.get(f"http://{at['admin.http']}/metrics").text
    return sum(map(float, re.findall(r'^jaeger_spans_saved_by_svc_total\{.*result="ok".*\} (\S+)', metrics, re.M)))


async def jaeger(folder, storage, rate, seconds):
    """It answers before it stores, and drops what does not fit its queue. So it is sent what we took."""
    os.environ["SPAN_STORAGE_TYPE"] = storage
    on_disk = ["--badger.ephemeral=false", "--badger.directory-key=keys", "--badger.directory-value=values"]
    flags = ["--collector.queue-size=50000", *(on_disk if storage == "badger" else ["--memory.max-traces=100000"])]
    load = Load([Template(n, for_jaeger=True) for n in range(TEMPLATES)])
    with stack.jaeger_at(folder, *flags) as at:
        (process,) = (each for each in psutil.Process().children() if each.name().startswith("jaeger"))
        client = Grpc(at["collector.grpc-server"], "/jaeger.api_v2.CollectorService/PostSpans")
        # First at a rate that leaves it time to store, since taking in what it then drops costs it too.
        for offered in (rate / 16, rate / 4, rate / 2, rate):
            before, began, cpu, answered = saved_by_jaeger(at), time.monotonic(), cpu_seconds([process]), load.spans
            await asyncio.gather(*await load.at_rate(client, offered, seconds / 2))
            saved, elapsed = saved_by_jaeger(at) - before, time.monotonic() - began
            assert saved
            print(
                f"Jaeger, {storage}, offered {offered:,.0f} a second: {(load.spans - answered) / elapsed:,.0f} "
                f"acknowledged, {saved / elapsed:,.0f} stored, {saved / (cpu_seconds([process]) - cpu):,.0f} "
                f"a CPU-second; {megabytes([process])} MB"
            )
            if offered == rate / 16:
                found = stack.http.get(f"http://{at['query.http-server']}/api/traces?service=service1&limit=1").json()
                assert len(found["data"][0]["spans"][0]["tags"]) >= 15
        await client.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="of each load")
    parser.add_argument("--alone", action="store_true", help="without Dagster, whose builds share the cores")
    parser.add_argument("--flood", choices=["http", "grpc"], default="http")
    parser.add_argument("--no-jaeger", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONTOSCOPE_HOME"], grpc_port = f"{folder}/home", free_port()
        open_home().settings_file.write_text(f"server.grpc_port = {grpc_port}\n[tenants]\nshop = {{}}\nquiet = {{}}")
        with server(options.alone) as (process, port):
            acknowledged, rate = uvloop.run(ours(process, port, grpc_port, options))
        check_lake(acknowledged)
        if not shutil.which("jaeger-all-in-one"):
            print("jaeger-all-in-one is not installed; .ci/run shows where it comes from")
        elif not options.no_jaeger:
            for storage in ("badger", "memory"):
                uvloop.run(jaeger(Path(folder), storage, rate, options.seconds))


if __name__ == "__main__":
    main()
