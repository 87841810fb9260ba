"""Where the command starts. It imports almost nothing, so that Ctrl-C is quiet from the first moment."""

import signal
import sys

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    # A shell starts a background job with Ctrl-C ignored.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    try:
        from observability_assets.interfaces.cli import main as commands

        commands.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    # DuckDB, and native modules that are being imported, raise errors of their own in its place.
    except Exception:
        if not pressed:
            raise
        sys.exit(INTERRUPTED)
    finally:
        # Only the wait for threads is left, which another Ctrl-C may cut short.
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
