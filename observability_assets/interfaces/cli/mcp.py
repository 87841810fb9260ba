import signal

from observability_assets.interfaces.cli.terminal import TenantName


def mcp(tenant: TenantName) -> None:
    """Serve one tenant to an assistant, over MCP on standard input and output."""
    from observability_assets.interfaces.mcp.server import serve
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        home = target.home.path
    # The SDK's thread that reads standard input cannot be interrupted, and Python would wait for it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(home, tenant)
