"""Backstage's `catalog-info.yaml` files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from resources.config.errors import InputError
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, parsed, yaml_documents
from resources.sources.text_file import read_text

KINDS = {"component": "service", "resource": "service", "system": "application", "api": "endpoint", "group": "team"}
_API_VERSION = re.compile(r"apiVersion\W*[\w.]*backstage\.io")


class _Metadata(BaseModel, coerce_numbers_to_str=True):
    name: str
    title: str | None = None


class _Spec(BaseModel):
    type: str | None = None
    owner: str | None = None
    system: str | None = None
    dependsOn: list[str] | None = None
    dependencyOf: list[str] | None = None
    providesApis: list[str] | None = None
    consumesApis: list[str] | None = None


class _Entity(BaseModel):
    kind: str
    metadata: _Metadata
    spec: _Spec = _Spec()


class _Catalog:
    """The entities that are ingested together. They refer to each other across files."""

    def __init__(self, documents: Iterable[object]) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)
        self._providers: dict[str, list[str]] = defaultdict(list)
        for document in documents:
            with suppress(ValidationError):
                entity = _Entity.model_validate(document)
                self._names[entity.kind.lower()].add(entity.metadata.name.lower())
                for api in entity.spec.providesApis or []:
                    self._providers[_name(api).lower()].append(entity.metadata.name)

    def rows(self, entity: _Entity) -> Iterator[Row]:
        name, kind, spec = entity.metadata.name, entity.kind.lower(), entity.spec
        # Users are people, and locations and templates do not run. An API named after its service is that service.
        if kind not in KINDS or (kind == "api" and name.lower() in self._names["component"]):
            return
        if "{{" in name:
            yield {"problem": "its name is a template's placeholder"}
            return
        about = {"name": name, "kind": KINDS[kind]}
        yield {
            **about,
            "team": self._team(spec.owner),
            "role": spec.type,
            "application": spec.system and _name(spec.system),
            "aliases": entity.metadata.title,
        }
        apis = map(_name, spec.consumesApis or [])
        providers = [each for api in apis for each in self._providers.get(api.lower(), [api]) if each != name]
        yield from ({**about, "calls": other} for other in [*map(_name, spec.dependsOn or []), *providers])
        for other in spec.dependencyOf or []:
            yield {"name": _name(other), "kind": KINDS.get(_kind(other), "service"), "calls": name}

    def _team(self, owner: str | None) -> str | None:
        """An owner may be a person, whose name must not be stored."""
        if not owner or _kind(owner) == "user" or "@" in owner:
            return None
        name = _name(owner)
        is_user = name.lower() in self._names["user"] and name.lower() not in self._names["group"]
        return None if is_user and not _kind(owner) else name


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    found, errors = dict[Path, list[tuple[int, Any]]](), dict[Path, InputError]()
    for file in files_under(path, [".yaml", ".yml"]):
        try:
            found[file] = _entities(file, options.encoding)
        except InputError as error:
            errors[file] = error
    if errors and not any(found.values()):
        raise next(iter(errors.values()))
    catalog = _Catalog(document for documents in found.values() for _, document in documents)
    for file, documents in found.items():
        if documents:
            rows = (row for each in documents for row in parsed(_Entity, *each, catalog.rows))
            yield Reading(file, "catalogue", chunk_of(rows))
    for file, problem in errors.items():
        if _is_meant_for_backstage(file):
            yield Reading(file, "catalogue", chunk_of([{"line": 1, "problem": problem}]))


def _entities(file: Path, encoding: str) -> list[tuple[int, Any]]:
    documents = enumerate(yaml_documents(file, encoding), 1)
    return [
        (n, each) for n, each in documents if isinstance(each, dict) and "backstage.io" in str(each.get("apiVersion"))
    ]


def _is_meant_for_backstage(file: Path) -> bool:
    """A repository has other tools' YAML too, with their own tags and templates."""
    with suppress(InputError):
        if _API_VERSION.search(read_text(file, "latin-1")):
            return True
    return file.name.startswith("catalog-info.")


def _name(reference: str) -> str:
    """A reference is `[kind:][namespace/]name`."""
    return reference.split(":")[-1].split("/")[-1]


def _kind(reference: str) -> str:
    return reference.rpartition(":")[0].strip().lower()
