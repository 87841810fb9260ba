from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import DEFAULT_PORT, Port, err


def up(
    port: Port = DEFAULT_PORT,
    web_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The receivers' port. By default, the one after --port.")
    ] = None,
    web_host: Annotated[str, typer.Option(help="The receivers' address. Off loopback they need tokens.")] = "127.0.0.1",
) -> None:
    """Serve the receivers and the Dagster UI, and run its daemon, until Ctrl-C."""
    from observability_assets.interfaces.server import serve
    from resources.home import open_home

    serve(open_home(), port, web_host, web_port or port + 1, lambda text: err.print(text, soft_wrap=True))
