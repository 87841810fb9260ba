"""Our column names: what a user's own table may hold, and what every format translates to."""

from dataclasses import dataclass

DURATIONS = ("duration_s", "duration_ms", "duration_us", "duration_ns")

# Text that the lake keeps as it is given. A new such column needs only its name here.
KEPT = {
    "spans": ("resource", "attributes", "status_message", "events", "links"),
    "logs": ("resource", "attributes"),
    "metrics": ("resource", "attributes", "unit", "type", "temporality", "buckets"),
}
JSON_OBJECTS, JSON_LISTS = ("resource", "attributes"), ("events", "links", "buckets")


@dataclass(frozen=True)
class Columns:
    required: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.required + self.optional


COLUMNS = {
    "spans": Columns(
        ("time", "component", "trace_id", "span_id"),
        ("service", "node", "parent_id", "operation", "kind", "status", "end_time", *DURATIONS, *KEPT["spans"]),
    ),
    "logs": Columns(
        ("time", "component", "message"), ("service", "node", "level", "trace_id", "span_id", *KEPT["logs"])
    ),
    "metrics": Columns(("time", "component", "metric", "value"), ("service", "node", *KEPT["metrics"])),
    "changes": Columns(("time", "summary"), ("component", "kind", "known_at", "author", "commit", "files", "tickets")),
    "alerts": Columns(
        ("time", "name"), ("component", "status", "end_time", "severity", "summary", "labels", "known_at")
    ),
    "chat": Columns(("time", "message"), ("channel", "thread", "author")),
    "usage": Columns(("time", "component", "views"), ("audience",)),
    "reports": Columns(
        ("time", "report", "revision", "message"), ("end_time", "known_at", "entry_time", "title", "summary")
    ),
    "objects": Columns(
        ("time", "seen", "kind"), ("changed_at", "cluster", "namespace", "name", "owner_kind", "owner", "node", "body")
    ),
    "catalogue": Columns(
        ("name", "kind"),
        ("team", "aliases", "role", "cluster", "data_centre", "application", "calls", "valid_from", "valid_until"),
    ),
}
