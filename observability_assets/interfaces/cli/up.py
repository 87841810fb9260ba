from collections.abc import Callable
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import DEFAULT_PORT, Port, WebPort, err


def up(
    port: Port = DEFAULT_PORT,
    web_port: WebPort = None,
    web_host: Annotated[str, typer.Option(help="The web app's address. Off loopback it needs tokens.")] = "127.0.0.1",
) -> None:
    """Serve the incident pages, the receivers and the Dagster UI, and run its daemon, until Ctrl-C."""
    start(port, web_host, web_port or port + 1, lambda url: None)


def start(port: int, web_host: str, web_port: int, on_web: Callable[[str], None]) -> None:
    from observability_assets.interfaces.server import serve
    from resources.lake.home import open_home

    serve(open_home(), port, web_host, web_port, lambda text: err.print(text, soft_wrap=True), on_web)
