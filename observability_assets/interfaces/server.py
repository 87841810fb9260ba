"""Runs the web app with its receivers, and all that does the work behind it, until it is told to stop."""

import contextlib
import signal
import socket
from collections.abc import Callable, Iterator

import httpx
from filelock import FileLock, Timeout

from observability_assets.interfaces.web.access import is_loopback
from observability_assets.interfaces.web.app import serving
from observability_assets.operations.cluster_watch import watching_clusters
from observability_assets.operations.parts import HOST
from observability_assets.operations.service import open_service
from observability_assets.operations.supervisor import STOPS
from resources.config.errors import InputError
from resources.config.source_settings import secret
from resources.lake.home import Home
from resources.orchestration.instance import dagster_home, open_instance


def serve(
    home: Home, port: int, web_host: str, web_port: int, say: Callable[[str], None], on_web: Callable[[str], None]
) -> None:
    """`on_web` hears the web app's URL as soon as it answers."""
    _check_tokens(home, web_host)
    scheme = "https" if home.settings.server.tls else "http"
    url, web_url = f"http://{HOST}:{port}", str(httpx.URL(scheme=scheme, host=web_host, port=web_port))
    _listen(HOST, port, "--port").close()
    for stop in STOPS:
        signal.signal(stop, _interrupt)
    with (
        contextlib.suppress(KeyboardInterrupt),
        _alone(home),
        _listen(web_host, web_port, "--web-port") as listener,
        open_instance(home) as instance,
        open_service(home, instance, port, web_url, say) as service,
        serving(home, listener, instance, url, service),
        watching_clusters(home),
    ):
        on_web(web_url)
        if grpc_port := home.settings.server.grpc_port:
            say(f"OTLP over gRPC is on port {grpc_port}.")
        say(f"Incidents are at {web_url}, and the receivers at {web_url}/t/<tenant>/. Starting Dagster…")
        service.run(lambda: say(f"The Dagster UI is at {url}. Ctrl-C stops it."))


def _interrupt(*_: object) -> None:
    """Only once, so that a second signal does not cut the stop short."""
    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt


def _check_tokens(home: Home, host: str) -> None:
    settings, proxy = home.settings, home.settings.web.proxy
    tokens = [token.token_env for tenant in settings.tenants.values() for token in tenant.all_tokens.values()]
    variables: dict[str, str] = {}
    for variable in filter(None, [*tokens, settings.self_telemetry.token_env, proxy.secret_env if proxy else None]):
        if other := variables.get(value := secret(variable)):
            raise InputError(f"the same token is set twice, by {other} and by {variable}; give each use its own")
        variables[value] = variable
    if not tokens and not proxy and not is_loopback(host):
        raise InputError(f"on {host}, a tenant needs a token; set its token_env in {home.settings_file}")


@contextlib.contextmanager
def _alone(home: Home) -> Iterator[None]:
    lock = FileLock(dagster_home(home) / "up.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"`ontoscope up` is already running for {home.path}") from None
    try:
        yield
    finally:
        lock.release()


def _listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(error).split("] ")[-1].split(" (")[0]
        raise InputError(f"port {port} cannot be used on {host} ({cause}); choose one with {flag}") from None
