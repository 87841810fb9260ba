"""Where each of the soak's processes starts."""

import gc
from datetime import timedelta

from resources.lake.home import open_home
from tests.benchmarks.soak import clock

DAY = timedelta(days=1)
PRUNE = "prune"


def serve(numbers, start, orders):
    """An order is the number of a day to live through, PRUNE, or None to stop."""
    gc.set_threshold(100_000)
    with clock.simulated(start) as jump:
        # Dagster's partitions are defined at import, so the clock comes first.
        from tests.benchmarks.soak.server import Server
        from tests.web import served

        with served(open_home()) as web:
            server = Server(web, jump, numbers)
            for order in iter(orders.recv, None):
                orders.send(server.prune() if order == PRUNE else server.live(order, start + order * DAY))
