"""The sources that a harvest polls. A new one is a file here, its settings, and a line in `POLLERS`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from resources.sources.pollers import alertmanager, cluster, folder, git, jaeger, loki, mediawiki, prometheus, tempo
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading


@dataclass(frozen=True)
class Poller:
    poll: Callable[[Any, Visit], Iterator[Reading]]
    # The lake tables whose coverage it answers for.
    tables: Callable[[Any], Sequence[str]]
    # Whether it can be asked about the past, and whether a row always turns up in the poll of its own hour.
    has_history: bool = True
    by_the_hour: bool = False
    # `ontoscope up` follows it all the time, so a harvest does not ask it.
    is_watched: bool = False


POLLERS = {
    "prometheus": Poller(prometheus.poll, lambda source: ["metrics"], by_the_hour=True),
    "loki": Poller(loki.poll, lambda source: ["logs"], by_the_hour=True),
    "jaeger": Poller(jaeger.poll, lambda source: ["spans"], by_the_hour=True),
    "tempo": Poller(tempo.poll, lambda source: ["spans"], by_the_hour=True),
    "alertmanager": Poller(alertmanager.poll, lambda source: ["alerts"], has_history=False),
    "folder": Poller(folder.poll, lambda source: [], has_history=False),
    "git": Poller(git.poll, lambda source: ["changes"]),
    "mediawiki": Poller(mediawiki.poll, mediawiki.tables),
    "kubernetes": Poller(cluster.poll, lambda source: ["objects"], is_watched=True),
}
