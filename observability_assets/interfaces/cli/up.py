from observability_assets.interfaces.cli.terminal import DEFAULT_PORT, Port, err


def up(port: Port = DEFAULT_PORT) -> None:
    """Serve the Dagster UI and run its daemon, until Ctrl-C."""
    from observability_assets.interfaces.server import serve
    from resources.home import open_home

    err.print("Starting Dagster…")
    serve(open_home(), port, lambda url: err.print(f"The Dagster UI is at {url}. Ctrl-C stops it."))
