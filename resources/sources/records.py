"""For formats made of JSON or YAML documents, which are few and small beside telemetry."""

import json
import re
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
# Half of a character, as when a sender cuts text in the middle of an emoji. UTF-8 cannot hold it.
_SURROGATE, _ESCAPED_SURROGATE = re.compile("[\ud800-\udfff]"), re.compile(r"\\u[dD][89a-fA-F]")
_DEEP = re.compile(r"(?:[\[{][^\[\]{}]*+){100}|(?:[-?] ){100}| {1000}")


class _BrokenLine(str):
    """A line of JSON Lines that is not JSON."""


def json_documents(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """Each with its line. A file may hold one document, several in a row, or a list of them."""
    for line, document in json_in(read_text(path, encoding), path):
        yield from ((line, each) for each in (document if isinstance(document, list) else [document]))


def json_in(text: str, path: Path) -> list[tuple[int, Any]]:
    try:
        return [(line, document) for line, document, _ in _documents(text, path)]
    except InputError:
        documents = [(line, _from_line(each)) for line, each in enumerate(text.split("\n"), 1) if each.strip()]
        # In JSON Lines, a broken line costs only itself.
        if not any(isinstance(document, dict) for _, document in documents[:2]):
            raise
        return documents


def json_items(path: Path, encoding: str, key: str) -> Iterator[tuple[int, Any]]:
    """What each document lists under `key`, or the document itself if it is one such item."""
    for line, document in json_documents(path, encoding):
        items = document.get(key) if isinstance(document, dict) else None
        yield from ((line, each) for each in (items if isinstance(items, list) else [document]))


def documents_in(path: Path, encoding: str) -> Iterator[tuple[int, Any, str]]:
    """Each document's line, value and text."""
    return _documents(read_text(path, encoding), path)


def _documents(text: str, path: Path) -> Iterator[tuple[int, Any, str]]:
    decoder, position, line, counted = json.JSONDecoder(), 0, 1, 0
    while (position := _after_space(text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            document, position = decoder.raw_decode(text, position)
            document = _with_whole_characters(document, text[counted:position])
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}") from None
        yield line, document, text[counted:position]


def yaml_documents(path: Path, encoding: str) -> list[Any]:
    return yaml_in(read_text(path, encoding), path)


def yaml_in(text: str, path: Path) -> list[Any]:
    # The C parser is ten times as fast, but deep nesting overflows its stack.
    loader = yaml.SafeLoader if _DEEP.search(text) else yaml.CSafeLoader
    try:
        return [document for document in yaml.load_all(text, loader) if document is not None]
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def parsed(model: type[Model], line: int, document: object, rows_of: Callable[[Model], Iterable[Row]]) -> list[Row]:
    """The document's rows, or one rejected row if it is not of the expected shape."""
    if isinstance(document, _BrokenLine):
        return [{"line": line, "problem": "not valid JSON"}]
    try:
        return [{"line": line, **row} for row in rows_of(model.model_validate(document))]
    except ValidationError as error:
        first = error.errors()[0]
        return [{"line": line, "problem": f"{'.'.join(map(str, first['loc'])) or 'the record'}: {first['msg']}"}]


def chunk_of(rows: Iterable[Row]) -> Iterator[pl.DataFrame]:
    text = [{name: value if value is None else _whole(str(value)) for name, value in row.items()} for row in rows]
    if text:
        yield pl.DataFrame(text, dict.fromkeys({name for row in text for name in row}, pl.String))


def _from_line(text: str) -> Any:
    try:
        return _with_whole_characters(json.loads(text), text)
    except (ValueError, RecursionError):
        return _BrokenLine(text)


def _with_whole_characters(document: Any, text: str) -> Any:
    return json.loads(_whole(json.dumps(document, ensure_ascii=False))) if _ESCAPED_SURROGATE.search(text) else document


def _whole(text: str) -> str:
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def _after_space(text: str, position: int) -> int:
    while position < len(text) and text[position].isspace():
        position += 1
    return position
