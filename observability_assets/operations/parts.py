"""The processes of `ontoscope up`: how each is started, and how to tell that it is well."""

import sys
import time
from pathlib import Path

import dagster as dg
import grpc
import httpx
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc

from observability_assets.operations import code_server, hand_over
from observability_assets.operations.supervisor import POLL_SECONDS, Part
from resources.lake.home import Home
from resources.orchestration import launch, recovery

HOST = "127.0.0.1"
DAEMON, CODE_SERVER, UI = "daemon", "code_server", "ui"
ALERTS_SOCKET = "alerts"
LOCATION = "ontoscope"
ANSWER_SECONDS = 10
CODE_SERVER_WAIT_SECONDS = 120
# These of the daemon's threads report every 30 seconds. Others may be silent through a long piece of work.
_STEADY_THREADS = ("SENSOR", "QUEUED_RUN_COORDINATOR")
HEARTBEAT_SECONDS = 120


def parts_of(home: Home, instance: dg.DagsterInstance, port: int, private: Path) -> list[Part]:
    """`private` is a folder for their sockets. The daemon comes first, so that nothing is launched during a stop."""
    code, alerts, workspace = private / "code", private / ALERTS_SOCKET, private / "workspace.yaml"
    python, quiet = [sys.executable, "-m"], ["--log-level", "warning"]
    definitions = ["--module-name", "observability_assets.definitions", "--location-name", LOCATION]

    def prepare() -> None:
        # Each time, since the system may clear out its temporary files.
        private.mkdir(mode=0o700, exist_ok=True)
        location = {"grpc_server": {"socket": str(code), "location_name": LOCATION}}
        (draft := private / f"workspace-{time.monotonic_ns()}").write_text(yaml.safe_dump({"load_from": [location]}))
        draft.replace(workspace)

    def prepare_client() -> None:
        """One that finds no code server looks again only after many seconds."""
        prepare()
        deadline = time.monotonic() + CODE_SERVER_WAIT_SECONDS
        while not _code_server_answers(code) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)

    def prepare_daemon() -> None:
        prepare_client()
        if not home.settings.cluster:
            recovery.fail_unstarted_runs(instance)
            recovery.resume_backfills(instance, recent=False)

    def prepare_code_server() -> None:
        prepare()
        recovery.fail_warm_runs(instance)

    def investigator_answers() -> bool:
        return bool(home.settings.cluster) or hand_over.ask(alerts, seconds=ANSWER_SECONDS)

    return [
        Part(
            DAEMON,
            "Dagster's daemon",
            [*python, launch.__name__, "dagster-daemon", "run", "--workspace", str(workspace), *quiet],
            lambda began: _daemon_beats(instance, began),
            prepare_daemon,
        ),
        Part(
            CODE_SERVER,
            "Dagster's code server",
            [*python, code_server.__name__, str(alerts), "api", "grpc", "--socket", str(code), *definitions, *quiet],
            lambda began: _code_server_answers(code) and investigator_answers(),
            prepare_code_server,
        ),
        Part(
            UI,
            "The Dagster UI",
            [
                *python,
                launch.__name__,
                "dagster-webserver",
                "--workspace",
                str(workspace),
                "--host",
                HOST,
                "--port",
                str(port),
            ],
            lambda began: _ui_answers(port),
            prepare_client,
        ),
    ]


def _daemon_beats(instance: dg.DagsterInstance, began: float) -> bool:
    beats, since = instance.get_daemon_heartbeats(), max(began, time.time() - HEARTBEAT_SECONDS)
    steady = {*_STEADY_THREADS} & {*instance.get_required_daemon_types()}
    return all(name in beats and beats[name].timestamp > since for name in steady)


def _code_server_answers(socket: Path) -> bool:
    try:
        with grpc.insecure_channel(f"unix:{socket}", options=[("grpc.use_local_subchannel_pool", 1)]) as channel:
            request = health_pb2.HealthCheckRequest(service="DagsterApi")
            reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=ANSWER_SECONDS)
    except grpc.RpcError:
        return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)


def _ui_answers(port: int) -> bool:
    try:
        # Loading certificates, which plain HTTP has no use for, would be most of the cost.
        reply = httpx.get(f"http://{HOST}:{port}/server_info", timeout=ANSWER_SECONDS, trust_env=False, verify=False)
    except httpx.HTTPError:
        return False
    return reply.is_success
