"""Which version each service runs, and which variants its feature flags take, by minute."""

from collections.abc import Iterator

import polars as pl

from observability_assets.datasets.declaration import Dataset, Input
from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.lake.tables import TABLES
from observability_assets.rollups.extending import minutes_before, unchanged_until
from observability_assets.rollups.streaming import reaching
from resources.config.clock import MINUTE, floor, microseconds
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
    parts = [part for table in _REPORTS for part in _of_table(inputs, table)]
    return parts if any(map(len, parts)) else None


def _of_table(inputs: Inputs, table: str) -> Iterator[pl.DataFrame]:
    since, made = inputs.hour, inputs.version(DATASET, inputs.hour)
    if inputs.may_extend and made:
        since = max(since, floor(unchanged_until(inputs, table, [inputs.hour], made.inputs), MINUTE))
    yield from (pl.DataFrame(each).filter(source=table) for each in minutes_before(inputs, since))
    groups = reaching(inputs.files(table, [inputs.hour]), (microseconds(since), microseconds(inputs.window.end)))
    files = sorted({each.path for each in groups if each.has_any("resource", "attributes", "events")})
    if not files:
        return
    inputs.db.bind_files("reported", files, TABLES[table].schema)
    rows = inputs.db.frame(
        f"WITH reports AS (SELECT *, {_REPORTS[table]} FROM reported WHERE known_us >= $from_us) "
        f"FROM ({named_text(__package__, 'sql/release_minutes.sql')}) ORDER BY ALL",
        {
            **_PATTERNS,
            "from_us": microseconds(since),
            "versions": _VERSIONS,
            "variants": _VARIANTS,
            "relayed": table == "metrics",
            "max_length": MAX_LENGTH,
            "max_values": MAX_VALUES + 1,
        },
    )
    yield rows.with_columns(source=pl.lit(table))


ASSET = Dataset(
    DATASET,
    "The version that each service reports, and the variants of its feature flags, by minute.",
    group="rollups",
    inputs=tuple(Input(table).main() for table in _REPORTS),
    schema=Parquet(SCHEMA),
    kinds=("duckdb", "parquet"),
    build=build,
)
