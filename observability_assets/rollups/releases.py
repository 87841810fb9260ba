"""Which version each service runs, and which variants its feature flags take, by minute."""

from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from observability_assets.datasets.declaration import Dataset, Input
from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.lake.tables import TABLES
from resources.lake.database import named_text

DATASET = "release_minutes"
SCHEMA = {
    # In which the row could first be known. For a span it is that of its end, which may be in the next hour.
    "minute": pl.Int32,
    **dict.fromkeys(("component", "service", "location"), pl.String),
    # The flag's name, which is empty for the service's version. Then its value, and the attribute that held that.
    **dict.fromkeys(("flag", "value", "key"), pl.String),
    "first_seen": pl.Datetime("us", "UTC"),
    # In how many of the minute's seconds it was seen. Counting rows would make one large request look like many.
    "seconds": pl.Int32,
    "source": pl.String,
}
# With more values than this, it is not a choice among variants.
MAX_VALUES = 20
MAX_LENGTH = 200

# Prometheus and Loki turn dots into underscores.
_VERSIONS = ["service.version", "service_version"]
# Beside `feature_flag.key`. The first that is there is used.
_VARIANTS = ["feature_flag.result.variant", "feature_flag.variant", "feature_flag.result.value"]
# A span has room for only one flag under those keys, so a flag's name is often made part of its key.
_PREFIX = r"(?:app\.)?(?:feature[_.-]?flags?|flags?|ff|toggles?)\."
_RESERVED = r"^feature_flag\.(key|variant|version|provider_name|(result|provider|context|set|evaluation|error)\..*)$"
_KEY = rf'"(?:service[._]version"|{_PREFIX})'
_PATTERNS = {
    "key": _KEY,
    "pair": rf'"(?:service[._]version|{_PREFIX}[^"\\]+)"\s*:\s*(?:"(?:[^"\\]|\\.)*"|true|false|-?\d[\d.eE+-]*)',
    "flag": rf"^{_PREFIX}(.+)",
    "reserved": _RESERVED,
}
_AT_ONCE = "epoch_us(time) AS known_us, NULL::VARCHAR AS events"
# As in the other rollups, a span that lasts over an hour is counted after an hour.
_AT_ITS_END = "epoch_us(time) + least(coalesce(duration_us, 0), 3600000000) AS known_us"
_REPORTS = {"spans": _AT_ITS_END, "logs": _AT_ONCE, "metrics": _AT_ONCE}


def build(inputs: Inputs) -> list[pl.DataFrame] | None:
    db, parts = inputs.db, []
    for table, columns in _REPORTS.items():
        if not any(map(_has_labels, files := inputs.files(table, [inputs.hour]))):
            continue
        db.bind_files("reported", files, TABLES[table].schema)
        rows = db.frame(
            f"WITH reports AS (SELECT *, {columns} FROM reported) "
            f"FROM ({named_text(__package__, 'sql/release_minutes.sql')}) ORDER BY ALL",
            {
                **_PATTERNS,
                "versions": _VERSIONS,
                "variants": _VARIANTS,
                "relayed": table == "metrics",
                "max_length": MAX_LENGTH,
                "max_values": MAX_VALUES + 1,
            },
        )
        parts.append(rows.with_columns(source=pl.lit(table)))
    return parts if any(map(len, parts)) else None


def _has_labels(path: Path) -> bool:
    """Planning the query takes longer than all else that a small hour needs, and plain tables have no use for it."""
    file = pq.read_metadata(path)
    columns = [number for number, name in enumerate(file.schema.names) if name in ("resource", "attributes", "events")]
    chunks = (file.row_group(group).column(number) for group in range(file.num_row_groups) for number in columns)
    return any(not each.statistics or each.statistics.null_count != each.num_values for each in chunks)


ASSET = Dataset(
    DATASET,
    "The version that each service reports, and the variants of its feature flags, by minute.",
    group="rollups",
    inputs=tuple(Input(table).main() for table in _REPORTS),
    schema=Parquet(SCHEMA),
    kinds=("duckdb", "parquet"),
    build=build,
)
