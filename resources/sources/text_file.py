"""Opening a user's file, plain or gzip, so that its faults become one clear line."""

import codecs
import csv
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import polars as pl
import pyarrow as pa

from resources.config.errors import InputError

CHUNK_BYTES = 16 << 20
WHOLE_FILE_CHARACTERS = 64 << 20
# Stands for bytes that are not text, for a reader that would rather lose a line than its file. No real text has it.
UNDECODED = "\uffff"
codecs.register_error("mark", lambda error: (UNDECODED, getattr(error, "end", 0)))


@contextmanager
def naming(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path} is {wrong_encoding(encoding)}") from None
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        if "invalid UTF8" in str(error):
            raise InputError(f"{path} is {wrong_encoding(encoding)}") from None
        if "straddl" in str(error):
            raise InputError(f"{path} has a row over {CHUNK_BYTES >> 20} MiB; look for an unclosed quote") from None
        raise InputError(f"{path} cannot be read: {str(error).splitlines()[0]}") from None


def wrong_encoding(encoding: str) -> str:
    return f"not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16"


def open_text(path: Path, encoding: str, marking: bool = False) -> TextIO:
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    errors = "mark" if marking else "strict"
    if is_gzip(path):
        return gzip.open(path, "rt", encoding=codec, errors=errors)
    return path.open(encoding=codec, errors=errors)


def encoding_of(path: Path, named: str) -> str:
    """PowerShell and Grafana's export for Excel write UTF-16, which says so in its first bytes."""
    with naming(path, named), gzip.open(path) if is_gzip(path) else path.open("rb") as file:
        is_marked = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return "utf-16" if is_marked and named == "utf-8" else named


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_text(path: Path, encoding: str, marking: bool = False, most: int | None = None) -> str:
    """For formats that must be read whole."""
    most = most or WHOLE_FILE_CHARACTERS
    with naming(path, encoding), open_text(path, encoding, marking) as file:
        text = file.read(most + 1)
    if len(text) > most:
        raise InputError(f"{path} is over {most >> 20} MiB, the limit for its format; split it")
    return text


def line_chunks(path: Path, encoding: str, marking: bool = False) -> Iterator[pl.DataFrame]:
    """Columns `line` and `text`."""
    with naming(path, encoding), open_text(path, encoding, marking) as stream:
        first = 1
        while text := stream.read(CHUNK_BYTES):
            if len(rest := stream.readline(WHOLE_FILE_CHARACTERS)) == WHOLE_FILE_CHARACTERS:
                raise InputError(f"{path} has a line over {WHOLE_FILE_CHARACTERS >> 20} MiB; split it")
            lines = (text + rest).removesuffix("\n").split("\n")
            yield pl.DataFrame({"text": lines}).with_row_index("line", first)
            first += len(lines)
