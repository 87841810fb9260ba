"""What is asked of the memory, and what comes back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from observability_assets.knowledge.document import Document

MAX_QUERY = 20_000
Method = Literal["hybrid", "bm25", "vectors"]


@dataclass(frozen=True)
class Query:
    text: str
    # Filters. A document passes with any one of a field's values, or with none at all.
    service: list[str] = field(default_factory=list)
    alert_rule: list[str] = field(default_factory=list)
    severity: list[str] = field(default_factory=list)
    region: list[str] = field(default_factory=list)
    source_type: list[str] = field(default_factory=list)
    # By default the tenant's.
    environment: str | None = None
    as_of: datetime | None = None
    verified_only: bool = False
    # Weights. The period is by default that of `as_of`.
    category: list[str] = field(default_factory=list)
    period: list[str] = field(default_factory=list)
    top: int = 5
    # The filters that may be dropped, in turn, while nothing is found.
    may_relax: tuple[str, ...] = ("severity", "alert_rule", "region", "service")


class Hit(Document, frozen=True):
    score: float
    # Of the unit that matches best.
    lines: tuple[int, int]
    path: str
    text: str
    # The fields in which it names just what was asked for.
    matches: list[str]
    # Other accounts of the same incident.
    also: list[str] = []

    @property
    def citation(self) -> str:
        commit = f" at {self.commit[:7]}" if self.commit else ""
        return self.name if self.source_type == "incident" else "{}:{}-{}".format(self.name, *self.lines) + commit


class Found(BaseModel, frozen=True):
    hits: list[Hit]
    method: Method
    # What the ontology added, the filters that were dropped, and the hits that failed validation, by cause.
    widened: dict[str, list[str]] = {}
    relaxed: list[str] = []
    dropped: dict[str, int] = {}
    notes: list[str] = []
    # The version of the retrieval adapter that put the hits in order.
    tuned: str | None = None
