"""What a tenant's confirmed incidents have taught, as the ranker reads it: a versioned snapshot."""

from pydantic import BaseModel

from observability_assets.datasets.declaration import Input
from resources.lake.reader import Reader

DATASET = "priors"
PRIORS = Input(DATASET).snapshot()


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


def current_priors(reader: Reader) -> Priors | None:
    path = reader.file(DATASET)
    return Priors.model_validate_json(path.read_bytes()) if path else None


def promoted_lifts(reader: Reader) -> dict[str, float]:
    priors = current_priors(reader)
    return priors.in_use if priors else {}
