"""What a tenant's confirmed incidents have taught, as the ranker reads it: a versioned snapshot."""

from pydantic import BaseModel

from resources.lake.tenant import Tenant

DATASET = "priors"


class Priors(BaseModel, frozen=True):
    incidents: int
    # For each kind of signal, what its weight is multiplied by.
    lifts: dict[str, float]
    # Mean reciprocal rank of the confirmed cause, by cross-validation.
    default_score: float
    learnt_score: float
    promoted: bool

    @property
    def in_use(self) -> dict[str, float]:
        return self.lifts if self.promoted else {}


def current_priors(tenant: Tenant) -> Priors | None:
    path = tenant.undated.file(DATASET)
    return Priors.model_validate_json(path.read_bytes()) if path else None


def promoted_lifts(tenant: Tenant) -> dict[str, float]:
    priors = current_priors(tenant)
    return priors.in_use if priors else {}
