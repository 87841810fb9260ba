import polars as pl


def status_of_code(code: pl.Expr) -> pl.Expr:
    """Our `status` from a column that mixes gRPC codes, HTTP codes and words."""
    number = code.str.strip_chars().cast(pl.Float64, strict=False)
    failed = number.is_between(1, 16) | (number >= 500)
    return pl.when(failed).then(pl.lit("error")).when(number.is_not_null()).then(pl.lit("ok")).otherwise(code)
