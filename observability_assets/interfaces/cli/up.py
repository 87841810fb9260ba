from observability_assets.interfaces.cli.terminal import DEFAULT_PORT, Port, err


def up(port: Port = DEFAULT_PORT) -> None:
    """Serve the Dagster UI and run its daemon, until Ctrl-C."""
    from observability_assets.interfaces.server import serve
    from resources.home import open_home

    serve(open_home(), port, err.print)
