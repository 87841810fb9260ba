"""Where a component runs. A part that no label gives is unknown, and fits any value."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache

_BEFORE_PRODUCTION = re.compile(
    r"(?<![a-z])(stag(e|ing)|stg|dev(el(op(ment)?)?)?|test(ing)?|qa|uat|pre-?prod(uction)?|non-?prod|preview|review"
    r"|pr-?\d+|sandbox|local|ci|integration|perf)(?![a-z])"
)
_PRODUCTION = ("production", "prod", "prd", "live")


@dataclass(frozen=True)
class Location:
    environment: str = ""
    cluster: str = ""
    # Kubernetes' own, and OpenTelemetry's `service.namespace`. One service may have both, with different values.
    namespace: str = ""
    service_namespace: str = ""
    # "job" for a pod that is meant to end.
    workload: str = ""
    # Of a machine, in a row that gives its name too.
    address: str = ""

    @property
    def text(self) -> str | None:
        """As the lake keeps it."""
        known = {name: value for name, value in vars(self).items() if value}
        return json.dumps(known, ensure_ascii=False, separators=(",", ":")) if known else None

    def fits(self, other: "Location") -> bool:
        """Whether the two may be in one environment and cluster."""
        is_near = not (self.environment and other.environment) or self.is_in(other.environment)
        return is_near and (not (self.cluster and other.cluster) or self.cluster == other.cluster)

    def is_in(self, environment: str) -> bool:
        ours, theirs = self.environment.lower(), environment.lower()
        return ours == theirs or (ours in _PRODUCTION and theirs in _PRODUCTION)

    def stage(self, own_environment: str) -> str:
        """Its environment, if that is one that comes before production. A namespace's or cluster's name may say so."""
        if self.environment:
            is_early = _BEFORE_PRODUCTION.search(self.environment.lower()) and not self.is_in(own_environment)
            return self.environment if is_early else ""
        found = _BEFORE_PRODUCTION.search(f"{self.namespace} {self.cluster}".lower())
        return found[0] if found and found[0] != own_environment.lower() else ""


ANYWHERE = Location()


@lru_cache(maxsize=4096)
def location_of(text: str | None) -> Location:
    return Location(**json.loads(text or "{}"))
