"""For formats made of JSON or YAML documents, which are few and small beside telemetry."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
import yaml
from pydantic import BaseModel, ValidationError

from resources.config.errors import InputError
from resources.sources.text_file import read_text

Row = Mapping[str, object]
Model = TypeVar("Model", bound=BaseModel)


def json_documents(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """Each with its line. A file may hold one document, several in a row, or a list of them."""
    for line, document, _ in documents_in(path, encoding):
        yield from ((line, each) for each in (document if isinstance(document, list) else [document]))


def json_items(path: Path, encoding: str, key: str) -> Iterator[tuple[int, Any]]:
    """What each document lists under `key`, or the document itself if it is one such item."""
    for line, document in json_documents(path, encoding):
        items = document.get(key) if isinstance(document, dict) else None
        yield from ((line, each) for each in (items if isinstance(items, list) else [document]))


def documents_in(path: Path, encoding: str) -> Iterator[tuple[int, Any, str]]:
    """Each document's line, value and text."""
    text, decoder = read_text(path, encoding), json.JSONDecoder()
    position, line, counted = 0, 1, 0
    while (position := _after_space(text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            document, position = decoder.raw_decode(text, position)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}") from None
        yield line, document, text[counted:position]


def yaml_documents(path: Path, encoding: str) -> list[Any]:
    try:
        return [document for document in yaml.safe_load_all(read_text(path, encoding)) if document is not None]
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def parsed(model: type[Model], line: int, document: object, rows_of: Callable[[Model], Iterable[Row]]) -> list[Row]:
    """The document's rows, or one rejected row if it is not of the expected shape."""
    try:
        return [{"line": line, **row} for row in rows_of(model.model_validate(document))]
    except ValidationError as error:
        first = error.errors()[0]
        return [{"line": line, "problem": f"{'.'.join(map(str, first['loc'])) or 'the record'}: {first['msg']}"}]


def chunk_of(rows: Iterable[Row]) -> Iterator[pl.DataFrame]:
    text = [{name: value if value is None else str(value) for name, value in row.items()} for row in rows]
    if text:
        yield pl.DataFrame(text, dict.fromkeys({name for row in text for name in row}, pl.String))


def _after_space(text: str, position: int) -> int:
    while position < len(text) and text[position].isspace():
        position += 1
    return position
