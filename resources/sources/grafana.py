"""Metrics as Grafana exports them: one column a series, or a column `Series` that names each row's."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.config.errors import InputError
from resources.sources.csv_file import Header, find_header, first_lines, plain, read_cells
from resources.sources.table_attributes import keys_among

_PLACES = ("component", "service", "node")
_NO_SAMPLE = ["", "null", "undefined", "nan", "-", "n/a"]
_NUMERIC = re.compile(r"[-+]?([.,]?\d|inf|∞)")
_LABEL = r'([\w.]+)\s*=\s*"((?:[^"\\]|\\.)*)"'
_SERIES = re.compile(rf"([\w:.]*)\s*\{{((?:\s*{_LABEL}\s*,?)*)\s*\}}")
_NAMED = pl.Schema(dict.fromkeys(("series", "component", "metric", "resource", "attributes"), pl.String()))


def header_of(file: Path, encoding: str, time: str) -> Header | None:
    """None unless the file is in one of these layouts."""
    try:
        header = find_header(file, encoding, [time])
    except InputError:
        return None
    names = set(map(plain, header.names))
    if names == {"series", plain(time), "value"}:
        return header
    if names & {"metric", "value", "attributes"} or keys_among(names) or not (series := _series(header, time)):
        return None
    # A column of words means a table whose columns have other names than ours.
    lines = first_lines(file, encoding)[header.line :]
    rows = [row for row in csv.reader(lines, delimiter=header.delimiter) if len(row) == len(header.names)]
    cells = ({row[int(position)].strip(' "').lower() for row in rows} - set(_NO_SAMPLE) for position in series)
    return header if all(not column or any(map(_NUMERIC.match, column)) for column in cells) else None


def samples(file: Path, encoding: str, header: Header, time: str) -> Iterator[pl.DataFrame]:
    places = {name: header.ours(name, name) for name in _PLACES if name in map(plain, header.names)}
    for chunk in read_cells(file, encoding, header):
        yield chunk.filter(pl.col("problem").is_not_null()).select("line", "problem", "raw", value=pl.lit(""))
        rows = chunk.filter(pl.col("problem").is_null()).with_columns(time=header.ours("time", time), **places)
        shared = ["line", "problem", "time", *places]
        if "value" in map(plain, header.names):
            rows = rows.select(*shared, series=header.cell("series"), value=header.cell("value"))
        else:
            series = _series(header, time)
            rows = rows.unpivot(list(series), index=shared, variable_name="series")
            rows = rows.with_columns(pl.col("series").replace(series))
        rows = rows.with_columns(pl.col("value").str.strip_chars())
        rows = rows.filter(~pl.col("value").str.to_lowercase().is_in(_NO_SAMPLE))
        if "component" in places:
            yield rows.rename({"series": "metric"})
        else:
            named = pl.DataFrame([_named(each, _panel(file)) for each in rows["series"].unique()], _NAMED, orient="row")
            yield rows.join(named, on="series", maintain_order="left").drop("series")


def _series(header: Header, time: str) -> dict[str, str]:
    """Each series' name, by the position of its column."""
    others = (plain(time), *_PLACES, "")
    return {str(position): name for position, name in enumerate(header.names) if plain(name) not in others}


def _panel(file: Path) -> str:
    """Grafana names the file `<panel>-data-<time>.csv`."""
    return re.sub(r"(?i)(-data-.*|\.\w+(\.gz)?)$", "", file.name)


def _named(series: str, panel: str) -> tuple[str, str | None, str, str | None, str | None]:
    """A legend is taken for a component. A series with no legend is written as in PromQL."""
    if not (found := _SERIES.fullmatch(series.strip())):
        return series, series, panel, None, None
    labels = {key: re.sub(r'\\(["\\])', r"\1", value) for key, value in re.findall(_LABEL, found[2])}
    metric = labels.pop("__name__", None) or found[1] or panel
    return series, None, metric, "{}", json.dumps(labels, ensure_ascii=False, separators=(",", ":"))
