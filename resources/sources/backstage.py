"""Backstage's `catalog-info.yaml` files."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, parsed, yaml_documents

KINDS = {"Component": "service", "Resource": "service", "System": "application", "API": "endpoint", "Group": "team"}


class _Metadata(BaseModel):
    name: str
    title: str | None = None


class _Spec(BaseModel):
    type: str | None = None
    owner: str | None = None
    system: str | None = None
    dependsOn: list[str] = []


class _Entity(BaseModel):
    kind: str
    metadata: _Metadata
    spec: _Spec = _Spec()


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".yaml", ".yml"]):
        documents = enumerate(yaml_documents(file, options.encoding), 1)
        ours = [
            (n, each)
            for n, each in documents
            if isinstance(each, dict) and "backstage.io" in str(each.get("apiVersion"))
        ]
        if ours:
            yield Reading(file, "catalogue", chunk_of(row for each in ours for row in parsed(_Entity, *each, _rows)))


def _rows(entity: _Entity) -> Iterator[Row]:
    spec = entity.spec
    # Users are people, and locations and templates do not run.
    if entity.kind not in KINDS:
        return
    about = {"name": entity.metadata.name, "kind": KINDS[entity.kind]}
    # An owner may be a person, whose name must not be stored.
    team = None if (spec.owner or "").startswith("user:") else _name(spec.owner)
    yield {
        **about,
        "team": team,
        "role": spec.type,
        "application": _name(spec.system),
        "aliases": entity.metadata.title,
    }
    yield from ({**about, "calls": _name(other)} for other in spec.dependsOn)


def _name(reference: str | None) -> str | None:
    """A reference is `[kind:][namespace/]name`."""
    return reference and reference.split(":")[-1].split("/")[-1]
