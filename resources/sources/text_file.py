"""Opening a user's file, plain or gzip, so that its faults become one clear line."""

import csv
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from resources.errors import InputError

CHUNK_BYTES = 16 << 20


@contextmanager
def naming(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(_wrong_encoding(path, encoding)) from None
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        if "invalid UTF8" in str(error):
            raise InputError(_wrong_encoding(path, encoding)) from None
        if "straddl" in str(error):
            raise InputError(f"{path} has a row over {CHUNK_BYTES >> 20} MiB; look for an unclosed quote") from None
        raise InputError(f"{path} cannot be read: {str(error).splitlines()[0]}") from None


def _wrong_encoding(path: Path, encoding: str) -> str:
    return f"{path} is not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16"


def open_text(path: Path, encoding: str) -> TextIO:
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    return gzip.open(path, "rt", encoding=codec) if is_gzip(path) else path.open(encoding=codec)


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
