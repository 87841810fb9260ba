"""Our column names: what a user's own table may hold, and what every format translates to."""

from dataclasses import dataclass

DURATIONS = ("duration_s", "duration_ms", "duration_us", "duration_ns")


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
        ("service", "node", "parent_id", "operation", "kind", "status", "end_time", *DURATIONS),
    ),
    "logs": Columns(("time", "component", "message"), ("service", "node", "level", "trace_id", "span_id")),
    "metrics": Columns(("time", "component", "metric", "value"), ("service", "node")),
    "catalogue": Columns(("name", "kind"), ("calls",)),
}
