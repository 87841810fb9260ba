"""The metrics' minutes as a panel, with what each series measures."""

import polars as pl

from observability_assets.detection.histograms import with_means
from observability_assets.detection.limits import limits_for
from observability_assets.detection.metric_names import OwnFamilies, meaning_of
from observability_assets.detection.panel import Panel
from observability_assets.lake.tables import OVERFLOW
from resources.lake.database import as_text
from resources.sources.abbreviations import abbreviations_among

_DESCRIPTION = ["metric", "unit", "type"]
_MEANING = pl.Schema(
    {
        **dict.fromkeys(("family", "own_family"), pl.String()),
        **dict.fromkeys(("direction", "floor", "min_spread", "full", "seconds"), pl.Float64()),
        **dict.fromkeys(("counter", "about_node"), pl.Boolean()),
    }
)


def metric_panel(minutes: pl.DataFrame, families: OwnFamilies) -> Panel:
    """Leaves out the metrics that are not judged."""
    rows = with_means(minutes.filter(pl.col("series").ne_missing(OVERFLOW)))
    described = rows.select(_DESCRIPTION).unique()
    in_full = abbreviations_among(set(described["metric"]))
    found = [vars(meaning_of(name, families, unit, type_, in_full.get(name))) for name, unit, type_ in described.rows()]
    meanings = described.hstack(pl.DataFrame(found, _MEANING)).drop_nulls("family")
    if len(meanings) < len(described):
        rows = rows.join(meanings, on=_DESCRIPTION, how="semi", nulls_equal=True)
    keys = ["component", "service", "metric", "series", "unit", "type"]
    panel = Panel(rows, keys, ["service", "metric"], ["mean", "last", "last_us"])
    panel.add_rate()
    panel.keys = panel.keys.join(as_text(meanings), on=_DESCRIPTION, nulls_equal=True, maintain_order="left")
    panel.keys = panel.keys.with_columns(
        full=limits_for(panel.keys, minutes).fill_null(panel.keys["full"]),
        untyped=pl.col("type").is_null(),
        # Numbers for the series of one name, for those of one name with any labels, and for those of one service.
        name_group=pl.col("metric").rank("dense"),
        bare_group=pl.col("metric").str.replace(r"\{.*", "").rank("dense"),
        owner_group=pl.coalesce("service", "component").rank("dense"),
    )
    return panel
