"""How well a tenant's knowledge is described, and whether anything in it looks like a secret."""

from collections.abc import Sequence

import polars as pl
from pydantic import BaseModel

from observability_assets.knowledge.document import SEVEN_FIELDS, Document
from observability_assets.knowledge.fields import TenantContext

MAX_NAMED = 20
# What the scrubber's patterns miss: a long random-looking word soon after one of these. Hashes have no capitals.
_SUSPECT = r"(?i:key|secret|token|passw|credential|auth)[^\n/]{0,30}?[\s=:\"']([A-Za-z0-9+_-]{24,})"


class Quality(BaseModel, frozen=True):
    # The share of documents that have each field, and that name a service or an alert rule.
    completeness: dict[str, float]
    placed: float
    unknown_services: list[str]
    # Where, and never what.
    leftover_secrets: list[str]


def quality_of(documents: Sequence[Document], units: pl.DataFrame, context: TenantContext) -> Quality:
    def share(*names: str) -> float:
        return round(sum(any(getattr(each, name) for name in names) for each in documents) / max(len(documents), 1), 3)

    word = pl.col("text").str.extract(_SUSPECT)
    suspect = units.filter(word.str.count_matches(r"\d") >= 3, word.str.contains("[a-z]"), word.str.contains("[A-Z]"))
    places = suspect.select("doc", "first_line", "last_line").head(MAX_NAMED).rows()
    services = {name for each in documents for name in each.service}
    return Quality(
        completeness={name.replace("start", "time_range"): share(name) for name in SEVEN_FIELDS},
        placed=share("service", "alert_rule"),
        unknown_services=sorted(name for name in services if not context.known(name))[:MAX_NAMED],
        leftover_secrets=[f"{documents[doc].name}, lines {first}–{last}" for doc, first, last in places],
    )
