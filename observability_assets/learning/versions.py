"""The promoted versions of something learnt, and which of them is in use."""

import hashlib
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Self, TypeVar

from pydantic import BaseModel, TypeAdapter

from observability_assets.datasets.declaration import Input
from observability_assets.learning.trial import Trial
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

UNDONE = "undone_versions"
# Whatever uses a learnt dataset reads this too, so that undoing a version needs no build.
UNDOING = Input(UNDONE).snapshot()
VERSIONS_KEPT = 5


class Version(BaseModel, frozen=True):
    # Unless it is given one, the same cases always give the same id.
    id: str
    # The key of each case that it learnt from.
    cases: list[str]
    trial: Trial
    weights: dict[str, float] = {}
    # The later cases, of the last candidate that failed to replace it.
    outlasted: list[str] = []


class Learnt(BaseModel, frozen=True):
    """The schema of a learnt dataset is this, or extends it."""

    # Oldest first.
    versions: list[Version] = []
    last_trial: Trial | None = None

    def unseen(self, key: str, undone: Collection[str] = ()) -> bool:
        """Only such a case may judge a candidate. So what is undone comes back only on new evidence."""
        return not any(key in each.cases or (each.id in undone and key in each.outlasted) for each in self.versions)

    def after(
        self,
        trial: Trial,
        cases: Iterable[str],
        undone: Collection[str],
        weights: dict[str, float] | None = None,
        id: str = "",
    ) -> Self:
        """With the candidate as its latest version, if it won. One that was undone is the first to be forgotten."""
        if not trial.cases and self.versions:
            return self
        keys, used = sorted(set(cases)), self.in_use(undone)
        if trial.objection:
            versions = [
                each.model_copy(update={"outlasted": sorted({*keys} - {*each.cases})}) if each is used else each
                for each in self.versions
            ]
            return self.model_copy(update={"versions": versions, "last_trial": trial})
        new = Version(id=id or key_of(*keys), cases=keys, trial=trial, weights=weights or {})
        kept = sorted(self.versions, key=lambda each: each.id not in undone)[1 - VERSIONS_KEPT :]
        versions = [*(each for each in self.versions if each in kept), new]
        return self.model_copy(update={"versions": versions, "last_trial": trial})

    def in_use(self, undone: Collection[str]) -> Version | None:
        return next((each for each in reversed(self.versions) if each.id not in undone), None)


class Undoing(BaseModel, frozen=True):
    asset: str
    version: str
    at: datetime
    # False if it puts the version back.
    undone: bool = True


Kind = TypeVar("Kind", bound=Learnt)
_LOG = TypeAdapter(list[Undoing])


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]


def stored(reader: Reader, asset: str, kind: type[Kind]) -> Kind | None:
    path = reader.file(asset)
    return kind.model_validate_json(path.read_bytes()) if path else None


def undone(reader: Reader, asset: str) -> set[str]:
    """The ids of its versions that people have taken out of use."""
    last = {each.version: each.undone for each in _log(reader) if each.asset == asset}
    return {version for version, is_undone in last.items() if is_undone}


def record(tenant: Tenant, asset: str, version: Version, is_undone: bool) -> None:
    with tenant.undated.locked():
        log = [*_log(tenant), Undoing(asset=asset, version=version.id, at=datetime.now(UTC), undone=is_undone)]
        tenant.undated.publish_text(UNDONE, _LOG.dump_json(log).decode(), ".json", len(log))
    tenant.journal.note("version undone" if is_undone else "version put back", asset, version=version.id)


def _log(reader: Reader) -> list[Undoing]:
    path = reader.file(UNDONE)
    return _LOG.validate_json(path.read_bytes()) if path else []
