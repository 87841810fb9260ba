"""What the ranker knows besides the signals."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from observability_assets.graph.topology import Topology
from observability_assets.ranking.accounts import Accounts
from observability_assets.ranking.changes import History


@dataclass(frozen=True)
class RankingContext:
    topology: Topology = field(default_factory=Topology)
    # Whether the window has spans.
    traced: bool = True
    # The services that report their CPU.
    metered: frozenset[str] = frozenset()
    # Those whose requests are measured.
    serving: frozenset[str] = frozenset()
    # The services that send spans of their own.
    traced_services: frozenset[str] = frozenset()
    # The service where the trouble was noticed.
    symptom: str | None = None
    # The services and nodes of other environments than the one in question, and whether the question named one.
    elsewhere: frozenset[str] = frozenset()
    is_directed: bool = False
    # Whether an alert has fired, which is grounds enough for a cause.
    alerted: bool = False
    accounts: Accounts = field(default_factory=dict)
    changes: History | None = None
    # What the tenant's confirmed incidents multiply each kind of signal by.
    priors: Mapping[str, float] = field(default_factory=dict)
    # And what they multiply each suspect's score by.
    lifts: Mapping[str, float] = field(default_factory=dict)
