"""Numbers as people and dashboards write them: with thousands marks, decimal commas or units."""

import polars as pl

_DECIMAL = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTP", 1)}
_SIZES = {"B": "By", "B/s": "By/s", "Bs": "By/s", "b": "bit", "b/s": "bit/s", "bps": "bit/s", "p/s": "1/s"}
_COUNTS = {"": 1, "K": 1e3, "k": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}
_PER_SECOND = ("req/s", "ops/s", "c/s", "rd/s", "wr/s", "io/s", "evt/s", "msg/s", "rec/s", "rows/s", "reqps", "rps")
_PER_MINUTE = ("req/m", "req/min", "ops/m", "ops/min", "c/m", "rd/m", "wr/m", "evt/m", "msg/m")
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1, "h": 3600, "d": 86_400}
_PERIODS = {"sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
# What follows a number, without spaces: its factor, and the base unit as OpenTelemetry spells it.
_SUFFIXES: dict[str, tuple[float, str | None]] = {
    **{
        prefix + size: (factor, unit)
        for prefix, factor in {**_DECIMAL, **_BINARY}.items()
        for size, unit in _SIZES.items()
    },
    **{prefix + rate: (factor, "1/s") for prefix, factor in _COUNTS.items() for rate in _PER_SECOND},
    **{prefix + rate: (factor / 60, "1/s") for prefix, factor in _COUNTS.items() for rate in _PER_MINUTE},
    **{name: (factor, "s") for name, factor in _SECONDS.items()},
    **{
        name + plural: (factor, "s")
        for name, factor in {**_PERIODS, "year": 31_536_000}.items()
        for plural in ("", "s")
    },
    **{name: (factor, None) for name, factor in {"K": 1e3, "k": 1e3, "Mil": 1e6, "Bil": 1e9, "Tri": 1e12}.items()},
    **{prefix: (factor, "By") for prefix, factor in _BINARY.items()},
    "%": (1, "%"),
    "°C": (1, "Cel"),
}
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def without_marks(chunk: pl.DataFrame, name: str, usual_mark: str) -> pl.DataFrame:
    """Rewrites a column's numbers with a decimal point. `1.500` is read as the column's other numbers suggest."""
    if usual_mark == "." and not chunk[name].str.contains(r",|\d[\s'\u2019]\d|\..*\.").any():
        return chunk
    parts = chunk[name].str.extract_groups(r"^([-+]?\d{1,3}(?:[\s'\u2019]\d{3})+\b[.,\d]*|[-+]?[\d.,]+)(.*)$")
    digits, rest = parts.struct[0].str.replace_all(r"[\s'\u2019]", ""), parts.struct[1]
    is_either = digits.str.contains(_EITHER)
    fits = {mark: digits.str.contains(_written_with(mark)) for mark in ".,"}
    shown = [mark for mark, other in (".,", ",.") if (fits[mark] & ~fits[other]).any()]
    # With nothing to go by, only the file's usual mark is read.
    is_unclear = (
        is_either & ~digits.str.contains(usual_mark, literal=True) if not shown else is_either & (len(shown) > 1)
    )
    by_comma = fits[","] & (~fits["."] | ((shown or [usual_mark]) == [","]))
    number = (
        pl.when(by_comma)
        .then(digits.str.replace_all(".", "", literal=True).str.replace(",", "."))
        .when(fits["."])
        .then(digits.str.replace_all(",", ""))
    )
    problem = pl.format(f"{name} {{}} may have a decimal mark or a thousands mark; write it without the latter", name)
    return chunk.with_columns(
        pl.when(~is_unclear).then(number + rest).fill_null(pl.col(name)).alias(name),
        problem=pl.col("problem").fill_null(pl.when(is_unclear).then(problem)),
    )


def _written_with(decimal_mark: str) -> str:
    thousands = "," if decimal_mark == "." else "."
    return rf"^[-+]?(\d*|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)([{decimal_mark}]\d*)?$"


def in_base_units(chunk: pl.DataFrame) -> pl.DataFrame:
    """A dashboard picks a unit for each value, so `950 ms` and `1.2 s` must be brought to one."""
    if chunk["value"].cast(pl.Float64, strict=False).null_count() == chunk["value"].null_count():
        return chunk
    parts = chunk["value"].str.extract_groups(r"^\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)(.*)$")
    suffix = parts.struct[1].str.replace_all(r"\s", "")
    factor = suffix.replace_strict({k: float(v[0]) for k, v in _SUFFIXES.items()}, default=None)
    unit = suffix.replace_strict({k: v[1] for k, v in _SUFFIXES.items()}, default=None)
    value = (parts.struct[0].cast(pl.Float64, strict=False) * factor).round_sig_figs(15).cast(pl.String)
    return chunk.with_columns(value=value.fill_null(chunk["value"]), unit=pl.coalesce(unit, "^unit$"))
