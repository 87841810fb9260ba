"""Finds the documents that tell of one incident."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from observability_assets.knowledge.document import Document
from observability_assets.knowledge.fields import SLACK


def first_accounts(documents: Sequence[Document]) -> list[int]:
    """For each, the position of the first account with its service, its rule if both name one, and its time."""
    firsts = list(range(len(documents)))
    dated = [
        (each.start, each.end, n)
        for n, each in enumerate(documents)
        if each.start and each.end and each.source_type != "runbook"
    ]
    ongoing: dict[str, list[tuple[datetime, int]]] = defaultdict(list)
    for start, end, number in sorted(dated):
        document = documents[number]
        for service in document.service:
            ongoing[service] = [(until, n) for until, n in ongoing[service] if start <= until + SLACK]
        earlier = (n for service in document.service for _, n in ongoing[service])
        firsts[number] = next((n for n in earlier if _may_be_one(documents[n], document)), number)
        for service in document.service if firsts[number] == number else ():
            ongoing[service].append((end, number))
    return firsts


def _may_be_one(one: Document, other: Document) -> bool:
    """Ontoscope's own incidents are already one each."""
    pairs = (one.alert_rule, other.alert_rule), (one.environment, other.environment)
    alike = all(
        not ours or not theirs or {*map(str.casefold, ours)} & {*map(str.casefold, theirs)} for ours, theirs in pairs
    )
    return alike and not one.source_type == other.source_type == "incident"
