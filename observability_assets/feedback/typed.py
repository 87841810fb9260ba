"""What a person types, made fit to keep."""

import polars as pl

from resources.config.errors import InputError
from resources.lake.scrubbing import scrub_column

MAX_NAME = 200
MAX_NOTE = 4000


def name(text: str, what: str = "your name") -> str:
    """It is not scrubbed, as it may well be an email address."""
    tidy = " ".join("".join(each for each in text if each.isprintable() or each.isspace()).split())
    if not 0 < len(tidy) <= MAX_NAME:
        raise InputError(f"give {what}, in 1 to {MAX_NAME} characters")
    return tidy


def note(text: str) -> str:
    tidy = text.replace("\r\n", "\n").strip().encode(errors="replace").decode()
    if not 0 < len(tidy) <= MAX_NOTE:
        raise InputError(f"a note has from 1 to {MAX_NOTE:,} characters")
    return str(scrub_column(pl.Series([tidy])).item())
