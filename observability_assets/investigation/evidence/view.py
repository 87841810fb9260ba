"""A tenant's evidence as of a window's end. Agents read this and nothing else."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from observability_assets.detection.signal import Component, Family
from observability_assets.ranking.answer import Evidence

Source = Literal[
    "metrics",
    "traces",
    "logs",
    "kubernetes",
    "changes",
    "alerts",
    "chat",
    "code",
    "owners",
    "neighbours",
    "knowledge",
    "gaps",
]
MAX_OF_A_SOURCE = 300


class Item(BaseModel, frozen=True):
    source: Source
    # Its key in an answer's evidence.
    key: str
    evidence: Evidence
    # The services and nodes that it concerns, and the reasons that it would bear out for them.
    about: list[str]
    reasons: list[str] = []
    # A detector's finding. Only these can show that a component is at fault.
    is_signal: bool = False
    # Words about the trouble, which the ranker cannot read: a remark in chat, or the commit that has just shipped.
    is_testimony: bool = False
    # The IRI of the commit that it is, or that it ships.
    commit: str = ""
    # A model copies a short id more surely than a key.
    id: str = ""


class Suspect(BaseModel, frozen=True):
    name: str
    reason: str
    probability: float


class View(BaseModel, frozen=True):
    start: datetime
    end: datetime
    symptom: str | None
    suspects: list[Suspect]
    # Every pod, service and node, with its service or node.
    components: dict[str, str]
    # Where each one's trouble can show next.
    reach: dict[str, list[str]]
    # Within a source, the most telling come first.
    items: list[Item]

    def of(self, *sources: Source, about: str | None = None) -> list[Item]:
        return [item for item in self.items if item.source in sources and (about is None or about in item.about)]


def note(kind: str, summary: str, at: datetime, on: Component | None = None, subject: str = "") -> Evidence:
    """Evidence that is no detector's signal."""
    return Evidence(
        summary=summary,
        component=on.name if on else "",
        service=on.service if on else None,
        detector=kind,
        family=Family.OTHER,
        subject=subject,
        onset=at,
        severity=0,
    )


def numbered(items: Iterable[Item]) -> list[Item]:
    counts, kept = Counter[Source](), list[Item]()
    for item in items:
        counts[item.source] += 1
        if counts[item.source] <= MAX_OF_A_SOURCE or item.source in ("owners", "neighbours"):
            kept.append(item.model_copy(update={"id": f"e{len(kept) + 1}"}))
    return kept
