"""Splits what kubectl writes into objects, the kinds that it lists, and the logs of `cluster-info dump`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from resources.sources.records import json_in, yaml_in
from resources.sources.text_file import UNDECODED, encoding_of, read_text

# 5,000 pods take about 70 MiB as kubectl indents them.
MAX_CHARACTERS = 256 << 20
_LOGS = re.compile(
    r"^==== START logs for container (\S+) of pod (\S+)/(\S+) ====\n(.*?)(?:==== END logs for .*?$|\Z)", re.M | re.S
)


@dataclass(frozen=True)
class Log:
    namespace: str
    pod: str
    container: str
    text: str


@dataclass
class Dump:
    # Each with its line in the file, or its place if it is in a list.
    documents: list[tuple[int, Any]] = field(default_factory=list)
    # The positions in `documents` of those that came in a whole list.
    listed: set[int] = field(default_factory=set)
    logs: list[Log] = field(default_factory=list)


def read_dump(path: Path, encoding: str) -> Dump:
    text = read_text(path, encoding_of(path, encoding), marking=True, most=MAX_CHARACTERS).replace(UNDECODED, "\ufffd")
    dump = Dump(
        logs=[Log(namespace, pod, container, lines) for container, namespace, pod, lines in _LOGS.findall(text)]
    )
    text = _LOGS.sub("", text) if dump.logs else text
    is_json = text.lstrip().startswith(("{", "["))
    for line, document in json_in(text, path) if is_json else enumerate(yaml_in(text, path), 1):
        for place, each, is_listed in _items(line, document):
            if is_listed:
                dump.listed.add(len(dump.documents))
            dump.documents.append((place, each))
    return dump


def _items(line: int, document: Any) -> Iterator[tuple[int, Any, bool]]:
    if isinstance(document, list):
        yield from ((place, each, True) for place, each in enumerate(document, 1))
    elif not isinstance(document, dict):
        yield line, document, False
    elif str(document.get("kind", "List")).endswith("List") and isinstance(document.get("items", 0), list | None):
        about = document.get("metadata")
        is_whole = not (isinstance(about, dict) and about.get("continue"))
        yield from ((place, each, is_whole) for place, each in enumerate(items_of(document), 1))
    else:
        yield line, document, False


def items_of(listing: dict[str, Any]) -> list[Any]:
    """The API leaves the kind out of a list's items."""
    kind = str(listing.get("kind", "")).removesuffix("List")
    implied = {"kind": kind, "apiVersion": listing.get("apiVersion")} if kind else {}
    return [{**implied, **each} if isinstance(each, dict) else each for each in listing.get("items") or []]
