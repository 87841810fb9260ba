"""Real programs on loopback: sources, stores, workers and `ontoscope up`."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from pyarrow.fs import S3FileSystem

from tests.commands import ONTOSCOPE
from tests.servers import free_port, wait_for

http = httpx.Client(trust_env=False, timeout=120)
LAUNCH = """mutation ($keys: [String!]) { launchPartitionBackfill(backfillParams: {partitionNames: $keys, selector: {
    partitionSetName: "harvest_partition_set",
    repositorySelector: {repositoryName: "__repository__", repositoryLocationName: "ontoscope"}
}}) { ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message } } }"""
STATUS = "query ($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"


def _answers(where):
    """A URL, or a port."""
    try:
        if isinstance(where, int):
            socket.create_connection(("127.0.0.1", where)).close()
        return isinstance(where, int) or http.get(where).is_success
    except (httpx.TransportError, ConnectionError):
        return False


@contextmanager
def _running(name, arguments, folder, ready):
    assert shutil.which(name), f"{name} is not installed; .ci/run shows where it comes from"
    with (path := folder / f"{Path(name).name}.log").open("w") as log:
        process = subprocess.Popen([name, *arguments], cwd=folder, stdout=log, stderr=log)
    try:
        wait_for(lambda: process.poll() is not None or _answers(ready))
        assert process.poll() is None, path.read_text()
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def alertmanager(folder, webhook=None):
    address = f"127.0.0.1:{free_port()}"
    config = {
        "route": {"receiver": "ontoscope", "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "ontoscope", "webhook_configs": [{"url": webhook}] if webhook else []}],
    }
    (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
    flags = ["--config.file=alertmanager.yml", "--storage.path=alertmanager", "--cluster.listen-address="]
    url = f"http://{address}"
    with _running("prometheus-alertmanager", [*flags, f"--web.listen-address={address}"], folder, f"{url}/-/ready"):
        yield url


@contextmanager
def prometheus(folder, target, rules=(), alertmanager_url=None):
    address = f"127.0.0.1:{free_port()}"
    managers = [{"static_configs": [{"targets": [httpx.URL(alertmanager_url).netloc.decode()]}]}] if rules else []
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "scrape_configs": [{"job_name": "shop", "static_configs": [{"targets": [target]}]}],
        "rule_files": ["rules.yml"],
        "alerting": {"alertmanagers": managers},
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    (folder / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "shop", "rules": list(rules)}]}))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=prometheus", f"--web.listen-address={address}"]
    with _running("prometheus", flags, folder, f"http://{address}/-/ready"):
        yield f"http://{address}"


@contextmanager
def jaeger(folder):
    """Yields the URL of its query API, and that to which Zipkin spans are posted."""
    with jaeger_at(folder) as at:
        yield f"http://{at['query.http-server']}", f"http://{at['collector.zipkin']}/api/v2/spans"


@contextmanager
def jaeger_at(folder, *options):
    """Yields the address of each of its listeners."""
    listeners = ["query.http-server", "query.grpc-server", "collector.zipkin", "admin.http", "http-server"]
    listeners += ["collector.http-server", "collector.grpc-server"]
    listeners += [f"processor.{each}" for each in ("jaeger-binary", "jaeger-compact", "zipkin-compact")]
    at = {name: f"127.0.0.1:{free_port()}" for name in listeners}
    flags = [f"--{name}.{'server-' * name.startswith('processor')}host-port={at[name]}" for name in listeners]
    with _running("jaeger-all-in-one", [*flags, *options], folder, f"http://{at['query.http-server']}/api/services"):
        yield at


@contextmanager
def nginx(folder, server):
    """`server` is the inside of a server block. Yields its URL."""
    port, kinds = free_port(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    http = f"access_log off; {scratch} server {{ listen 127.0.0.1:{port}; {server} }}"
    (folder / "nginx.conf").write_text(f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {http} }}")
    with _running("nginx", ["-p", str(folder), "-c", "nginx.conf", "-e", "stderr"], folder, port):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def oauth2_proxy(folder, flags):
    """People sign in against the folder's `htpasswd`. The provider that it insists on is itself, and is never used."""
    if not shutil.which("oauth2-proxy"):
        pytest.skip("oauth2-proxy is not installed; .ci/run shows where it comes from")
    url = f"http://127.0.0.1:{free_port()}"
    own = [f"--http-address={url}", "--htpasswd-file=htpasswd", f"--cookie-secret={'s' * 32}", "--cookie-secure=false"]
    own += ["--provider=github", "--client-id=unused", "--client-secret=unused", "--email-domain=*"]
    own += [f"--{each}-url={url}/ping" for each in ("login", "redeem", "validate")]
    with _running("oauth2-proxy", [*own, *flags], folder, f"{url}/ping"):
        yield url


@dataclass(frozen=True)
class Up:
    process: subprocess.Popen
    ui: str
    receivers: str
    said: str
    # What it has said since it was ready.
    later: list

    def health(self):
        return http.get(self.receivers.removesuffix("/t") + "/health")

    def backfill(self, keys):
        """Launches it. Returns a function that gives its status once it has ended, from this `up` or another."""
        name = (launched := self.graphql(LAUNCH, keys=keys)).get("backfillId")
        assert name, launched
        return lambda up=self: (status := up.graphql(STATUS, id=name)["status"]) != "REQUESTED" and status

    def graphql(self, query, **variables):
        reply = http.post(f"{self.ui}/graphql", json={"query": query, "variables": variables})
        return next(iter(reply.json()["data"].values()))


@contextmanager
def up(name="up"):
    port, web_port = free_port(), free_port()
    command = [ONTOSCOPE, name, "--port", str(port), "--web-port", str(web_port)]
    later, listening = [], None
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = list(takewhile(lambda line: f"127.0.0.1:{port}" not in line, process.stderr))
            assert process.poll() is None, said
            (listening := threading.Thread(target=lambda: [*map(later.append, process.stderr)])).start()
            yield Up(process, f"http://127.0.0.1:{port}", f"http://127.0.0.1:{web_port}/t", "".join(said), later)
        finally:
            process.send_signal(signal.SIGINT)
            if listening:
                listening.join()


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=5)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


@contextmanager
def postgres():
    """Yields its URL. It refuses to run as root, and another user cannot reach pytest's folders."""
    shared = shutil.which("pg_config") and subprocess.check_output(["pg_config", "--sharedir"], text=True).strip()
    if not shared or not Path(shared, "extension", "vector.control").exists():
        pytest.skip("PostgreSQL with pgvector is not installed; .ci/run shows where it comes from")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)

        def call(*command):
            subprocess.run([*command, "-D", "data"], cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--username=ontoscope", "--auth=trust", "--encoding=UTF8", "--no-sync")
        call("pg_ctl", "start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F")
        try:
            yield f"postgresql://ontoscope@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def redis(folder):
    port = free_port()
    with _running("redis-server", ["--port", str(port), "--bind", "127.0.0.1", "--save", ""], folder, port):
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def s3(folder, bucket):
    """SeaweedFS, which takes its one key from AWS's variables."""
    ports = {
        f"{name}.port{kind}": free_port() for name in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    flags = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port.iceberg=0", "-master.telemetry=false"]
    flags += [
        "-master.peers=none",
        "-master.volumeSizeLimitMB=64",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with _running("weed", ["server", f"-dir={folder}", *flags], folder, ports["s3.port"]):
        url = f"http://127.0.0.1:{ports['s3.port']}"
        S3FileSystem(endpoint_override=url, region="us-east-1", allow_bucket_creation=True).create_dir(bucket)
        yield url


@contextmanager
def oxigraph(folder):
    port, program = free_port(), str(Path(ONTOSCOPE).with_name("oxigraph"))
    with _running(program, ["serve", "--location", "index", "--bind", f"127.0.0.1:{port}"], folder, port):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def worker(home):
    """In a process group of its own, so that it can be lost whole."""
    with (home / "worker.log").open("a") as log:
        options = {"cwd": home, "env": {**os.environ, "ONTOSCOPE_HOME": str(home)}, "stdout": log, "stderr": log}
        process = subprocess.Popen([ONTOSCOPE, "worker"], start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
