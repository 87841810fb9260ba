"""What a tenant's confirmed incidents have taught of each kind of signal, as the ranker reads it."""

from typing import Any

from pydantic import model_validator

from observability_assets.datasets.declaration import Input
from observability_assets.learning import versions
from observability_assets.learning.trial import Trial
from observability_assets.learning.versions import Learnt, Version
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

    @model_validator(mode="before")
    @classmethod
    def _with_a_version(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """An earlier release kept only its last weights, and not the cases behind them."""
        if "versions" in stored or not stored.get("promoted"):
            return stored
        scores = {"cases": stored["incidents"], "current": stored["default_score"], "candidate": stored["learnt_score"]}
        tried = Trial(measure="the mean reciprocal rank", gain=None, wins=0, losses=0, objection="", **scores)
        return {**stored, "versions": [Version(id="earlier", cases=[], trial=tried, weights=stored["lifts"])]}


def current_priors(reader: Reader) -> Priors | None:
    return versions.stored(reader, DATASET, Priors)


def promoted_lifts(reader: Reader) -> dict[str, float]:
    version = (current_priors(reader) or Priors()).in_use(versions.undone(reader, DATASET))
    return version.weights if version else {}
