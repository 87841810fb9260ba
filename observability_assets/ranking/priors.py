"""What a tenant's confirmed incidents have taught of each kind of signal, as the ranker reads it."""

from observability_assets.datasets.declaration import Input
from observability_assets.learning import versions
from observability_assets.learning.versions import Learnt
from resources.lake.reader import Reader

DATASET = "priors"
PRIORS = Input(DATASET).snapshot()


class Priors(Learnt, frozen=True):
    incidents: int = 0
    # For each kind of signal, what its weight is multiplied by, going by all the incidents.
    lifts: dict[str, float] = {}
    # Mean reciprocal rank of the confirmed cause, by cross-validation.
    default_score: float = 0
    learnt_score: float = 0
    # Whether a version was in use when this was built.
    promoted: bool = False


def current_priors(reader: Reader) -> Priors | None:
    return versions.stored(reader, DATASET, Priors)


def promoted_lifts(reader: Reader) -> dict[str, float]:
    priors = current_priors(reader) or Priors()
    if version := priors.in_use(versions.undone(reader, DATASET)):
        return version.weights
    # An earlier release kept no versions.
    return priors.lifts if priors.promoted and not priors.versions else {}
