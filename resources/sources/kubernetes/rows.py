"""Objects as rows of the lake's table `objects`."""

import json
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import ValidationError

from resources.config.clock import iso
from resources.sources.kubernetes.objects import Event, Object, Pod, parse
from resources.sources.kubernetes.scrubbing import Scrubber, TooLarge

TABLE = "objects"
Row = dict[str, Any]


class Seen(StrEnum):
    """What a row says. The last three are about a kind, and have no name."""

    PRESENT = "present"
    DELETED = "deleted"
    # Every object of the kind in the namespace, or in all if none is given, has a row with this time.
    LISTED = "listed"
    # It could not be read, and the body says why.
    UNREADABLE = "unreadable"
    # The watch was up to date.
    WATCHED = "watched"


def kind_of(document: dict[str, Any]) -> str:
    """An add-on may have a `Service` or a `Node` of its own, so its kinds have their group after them."""
    group = str(document.get("apiVersion") or "").rpartition("/")[0]
    return f"{document['kind']}.{group}" if "." in group and not group.endswith(".k8s.io") else str(document["kind"])


def rows_of(documents: Iterable[tuple[int, Any]], scrubber: Scrubber) -> list[Row]:
    """One for each document, which comes with its line. They have no time yet."""
    copies = [(line, _copy(document, scrubber)) for line, document in documents]
    scrubber.finish()
    return [{"line": line, **({"problem": each} if isinstance(each, str) else _row(each))} for line, each in copies]


def mark(seen: Seen, kind: str, namespace: str = "", note: str = "") -> Row:
    return {"line": 0, "seen": seen.value, "kind": kind, "namespace": namespace, "body": note}


def _copy(document: Any, scrubber: Scrubber) -> dict[str, Any] | str:
    """Or what is wrong with it."""
    if not isinstance(document, dict) or not isinstance(document.get("kind"), str) or not document["kind"]:
        return "not a Kubernetes object: it has no kind"
    try:
        return scrubber.copy(document)
    except TooLarge as error:
        return str(error)


def _row(document: dict[str, Any]) -> Row:
    kind, body = kind_of(document), json.dumps(document, separators=(",", ":"), sort_keys=True)
    try:
        found = parse(kind, body)
    except ValidationError as error:
        first = error.errors()[0]
        return {"kind": kind, "problem": f"{kind}: {'.'.join(map(str, first['loc']))}: {first['msg']}"}
    owner, changed = found.controller, _changed(found)
    return {
        "seen": Seen.PRESENT.value,
        "kind": kind,
        "namespace": found.namespace,
        "name": found.name,
        "changed_at": changed and iso(changed),
        "owner_kind": owner and owner.kind,
        "owner": owner and owner.name,
        "node": found.spec.node_name if isinstance(found, Pod) else None,
        "body": body,
    }


def _changed(found: Object) -> datetime | None:
    time = found.last if isinstance(found, Event) else found.edited or found.created
    return time if time and 2000 <= time.year < 2200 else None
