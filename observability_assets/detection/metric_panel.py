"""The metrics' minutes as a panel, with what each series measures."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import polars as pl

from observability_assets.detection.histograms import with_means
from observability_assets.detection.metric_names import meaning_of
from observability_assets.detection.panel import Panel
from observability_assets.lake.tables import OVERFLOW
from resources.config.settings import FamilyName

_MEANING = pl.Schema(
    {
        "metric": pl.String(),
        "family": pl.String(),
        "direction": pl.Float64(),
        "floor": pl.Float64(),
        "percent": pl.Boolean(),
        "counter": pl.Boolean(),
        "about_node": pl.Boolean(),
    }
)


def metric_panel(minutes: pl.DataFrame, patterns: Mapping[FamilyName, Sequence[str]]) -> Panel:
    rows = with_means(minutes.filter(pl.col("series").ne_missing(OVERFLOW)))
    keys = ["component", "service", "metric", "series"]
    panel = Panel(rows, keys, ["service", "metric"], ["mean", "last", "last_us"])
    panel.add_rate()
    meanings = [{"metric": name, **asdict(meaning_of(name, patterns))} for name in panel.keys["metric"].unique()]
    panel.keys = panel.keys.join(pl.DataFrame(meanings, _MEANING), on="metric", maintain_order="left")
    return panel
