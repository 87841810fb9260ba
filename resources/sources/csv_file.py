"""CSV as chunks of text cells, each row with the line it starts on."""

import csv
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

import polars as pl
import pyarrow as pa
import pyarrow.csv

from resources.config.errors import InputError
from resources.sources.columns import DURATIONS
from resources.sources.text_file import CHUNK_BYTES, is_gzip, line_chunks, naming, open_text

Record = TypeVar("Record")

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 20
MAX_RECORDS = 100_000
RAGGED = pl.Schema({"line": pl.Int64(), "problem": pl.String(), "raw": pl.String()})


def plain(name: str) -> str:
    """A column's name without case or spacing."""
    return re.sub(r"\s+", "_", name.strip().lower())


@dataclass(frozen=True)
class Header:
    names: list[str]
    line: int
    delimiter: str
    # Whether a space follows each delimiter.
    is_padded: bool = False

    def cell(self, name: str) -> pl.Expr:
        """The named column of a chunk; nulls if the file has no such column."""
        names = [plain(each) for each in self.names]
        return pl.col(str(names.index(plain(name)))) if plain(name) in names else pl.lit(None, pl.String)

    @property
    def decimal_mark(self) -> str:
        """Spreadsheets separate with semicolons exactly where the comma is the decimal mark."""
        return "," if self.delimiter == ";" else "."

    def number(self, cell: pl.Expr) -> pl.Expr:
        return cell.str.replace(",", ".") if self.decimal_mark == "," else cell

    def ours(self, name: str, theirs: str) -> pl.Expr:
        """Their column, ready to be read as our column of that name."""
        cell = self.cell(theirs) if name == "message" else self.cell(theirs).str.strip_chars()
        return self.number(cell) if name in ("time", "value", *DURATIONS) else cell


def first_lines(path: Path, encoding: str) -> list[str]:
    with naming(path, encoding), open_text(path, encoding) as file:
        return [file.readline(CHUNK_BYTES) for _ in range(HEADER_SEARCH_LINES)]


def first_cells(path: Path, encoding: str) -> set[str]:
    """The plain names that a header near the top could hold, for telling layouts apart."""
    return {
        plain(cell.strip('" \r\n'))
        for line in first_lines(path, encoding)
        for cell in re.split(f"[{DELIMITERS}]", line)
    }


def find_header(path: Path, encoding: str, required: Collection[str]) -> Header:
    """The first line that names every required column. Title rows may stand above it."""
    lines = first_lines(path, encoding)
    if not "".join(lines).strip():
        raise InputError(f"{path} is empty")
    with naming(path, encoding):
        candidates = [
            Header(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []), number, delimiter)
            for number, line in enumerate(lines, 1)
            for delimiter in DELIMITERS
        ]

    def lacks(header: Header) -> list[str]:
        has = set(map(plain, header.names))
        return [name for name in required if plain(name) not in has]

    complete = (header for header in candidates if not lacks(header))
    best = next(complete, None) or min(candidates, key=lambda header: len(lacks(header)))
    if lacks(best):
        raise InputError(missing_columns(path, lacks(best), best.names))
    names = [plain(name) for name in best.names]
    if twice := [name for name in required if names.count(plain(name)) > 1]:
        raise InputError(f"{path}, line {best.line}: two columns are named {twice[0]!r}; rename one")
    return replace(best, is_padded=_is_padded(lines[best.line - 1 :], best.delimiter))


def _is_padded(lines: list[str], delimiter: str) -> bool:
    is_spaced = 0 < lines[0].count(f"{delimiter} ") == lines[0].count(delimiter)
    return is_spaced or any(re.search(f'[{delimiter}] +"[^"{delimiter}\n]', line) for line in lines)


def missing_columns(path: Path, missing: Collection[str], found: Collection[str]) -> str:
    return (
        f"{path} has no column {', '.join(missing)} (it has {', '.join(found)[:120]!r}); "
        "check --format, or map your columns in the settings"
    )


def read_cells(path: Path, encoding: str, header: Header) -> Iterator[pl.DataFrame]:
    """Rows below the header, in columns named by position. Blank rows are not rows."""
    cells = [str(position) for position in range(len(header.names))]
    breaks = pl.sum_horizontal(pl.col(*cells, "raw").str.count_matches("\n", literal=True))
    filled = pl.any_horizontal(pl.col(*cells).str.contains(r"\S"), pl.col("raw").str.contains(r"[^\s,;|]"))
    earlier_breaks = 0
    with naming(path, encoding), _unpadded(path, encoding, header) as source:
        for chunk, has_breaks in _records(*source, header, cells):
            # A quoted cell may hold line breaks, which push every later row down.
            own = chunk.select(breaks).to_series().cast(pl.Int64) if has_breaks else pl.Series([0])
            chunk = chunk.with_columns(line=chunk["line"] + earlier_breaks + own.cum_sum() - own)
            earlier_breaks += int(own.sum())
            yield chunk if chunk["0"].str.contains(r"\S").all(ignore_nulls=False) else chunk.filter(filled)


def read_columns(
    path: Path, encoding: str, required: Mapping[str, str], optional: Mapping[str, str] | None = None
) -> Iterator[pl.DataFrame]:
    """The columns that the mappings' values name, under their keys."""
    header = find_header(path, encoding, required.values())
    cells = {ours: header.ours(ours, theirs) for ours, theirs in {**required, **(optional or {})}.items()}
    for chunk in read_cells(path, encoding, header):
        yield chunk.select("line", "problem", "raw", **cells)


def read_records(
    path: Path, required: Sequence[str], optional: Sequence[str], parse: Callable[[dict[str, str]], Record]
) -> list[Record]:
    """A small CSV that must be right throughout. An absent cell is an empty text."""
    records: list[Record] = []
    for chunk in read_columns(path, "utf-8", {name: name for name in required}, {name: name for name in optional}):
        if len(records) + len(chunk) > MAX_RECORDS:
            raise InputError(f"{path} has over {MAX_RECORDS:,} rows; split it")
        for row in chunk.with_columns(pl.col(*required, *optional).fill_null("")).to_dicts():
            try:
                if row["problem"]:
                    raise InputError(row["problem"])
                records.append(parse(row))
            except InputError as error:
                raise InputError(f"{path}, line {row['line']}: {error}") from None
    if not records:
        raise InputError(f"{path} has no rows")
    return records


@contextmanager
def _unpadded(path: Path, encoding: str, header: Header) -> Iterator[tuple[Path, str]]:
    """A file and its encoding. Arrow takes a quotation mark after a space for text, so it is given a copy."""
    if not header.is_padded:
        yield path, encoding
        return
    cell_start = f'(?m)([{header.delimiter}]|^) *("(?:[^"]|"")*")?'
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder) / "unpadded.csv").open("w", encoding="utf-8") as file:
            for lines in line_chunks(path, encoding):
                file.write(lines["text"].str.join("\n").str.replace_all(cell_start, "${1}${2}").item() + "\n")
        yield copy, "utf-8"


def _records(path: Path, encoding: str, header: Header, cells: list[str]) -> Iterator[tuple[pl.DataFrame, bool]]:
    """Chunks, each with whether a cell may hold a line break."""
    ragged: list[tuple[int | None, str, str]] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> Literal["skip"]:
        ragged.append((row.number, f"{row.actual_columns} cells, not {row.expected_columns}", row.text))
        return "skip"

    with pa.input_stream(path, compression="gzip" if is_gzip(path) else "detect") as stream:
        reader = pyarrow.csv.open_csv(
            stream,  # type: ignore[arg-type]
            # The header is read as a row: Arrow refuses to skip a file's only line. One thread numbers the rows.
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=CHUNK_BYTES,
                skip_rows=header.line - 1,
                column_names=cells,
                encoding=encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(cells, pa.string())),
        )
        following = header.line
        for batch in reader:
            skipped = pl.DataFrame(ragged, RAGGED, orient="row")
            numbers = pl.int_range(following, following + len(batch) + len(skipped), eager=True)
            numbers = numbers.filter(~numbers.is_in(skipped["line"].implode()))[: len(batch)] if ragged else numbers
            following = numbers[-1] + 1 if len(batch) else following
            passed = skipped.filter(pl.col("line") < following)
            del ragged[: len(passed)]
            rows = pl.concat([pl.DataFrame(batch).with_columns(line=numbers), passed], how="diagonal")
            rows = (rows.sort("line") if len(passed) else rows).filter(pl.col("line") > header.line)
            yield rows, len(passed) > 0 or any(b"\n" in bytes(each.buffers()[-1] or b"") for each in batch.columns)
    if ragged:
        rows = pl.DataFrame(ragged, RAGGED, orient="row")
        yield rows.with_columns(pl.lit(None, pl.String).alias(cell) for cell in cells), True
