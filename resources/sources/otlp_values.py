"""OTLP's lists of keys and typed values become plain JSON, a column at a time."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from resources.sources.otlp_pairs import short_members

# Arrow's stubs cannot follow a tree whose types are known only when it is read.
Array: TypeAlias = Any
# A value inside a value arrives still encoded. This decodes a column of them, given the name of their message.
Decode = Callable[[Array, str], Array]
MAX_DEPTH = 16
_TEXT = pa.large_string()
# A list of attributes in compact JSON, whose keys and values are already written as they will be kept.
_STRING = r'"(?:[^"\\]|\\["\\nrt])*"'
_WHOLE = r"(?:0|-?[1-9][0-9]{0,17})"
_SCALAR = rf'"stringValue":{_STRING}|"intValue":(?:"{_WHOLE}"|{_WHOLE})|"boolValue":(?:true|false)'
_PAIR = rf'\{{"key":{_STRING},"value":\{{(?:{_SCALAR})\}}\}}'
_SIMPLE_LIST = rf"^\[{_PAIR}(?:,{_PAIR})*\]$"


def with_plain_values(array: Array, decode: Decode) -> Array:
    """The same tree, with each list of `attributes` as a JSON object, and each `body` as its `json` and `bytes`."""
    if isinstance(array, pa.ListArray | pa.LargeListArray):
        return _refilled(array, with_plain_values(array.values, decode), array.is_null())
    if not isinstance(array, pa.StructArray) or not array.type.num_fields:
        return array
    changes: dict[str, Callable[[Array, Decode], Array]] = {"attributes": _attributes, "body": _bodies}
    fields = {name: changes.get(name, with_plain_values)(field, decode) for name, field in _fields(array).items()}
    return pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=array.is_null())


def _refilled(lists: Array, items: Array, is_null: Array) -> Array:
    return type(lists).from_arrays(lists.offsets, items, mask=is_null)


def _fields(array: Array) -> dict[str, Array]:
    return {field.name.lower(): column for field, column in zip(array.type, array.flatten(), strict=True)}


def _decoded(array: Array, message: str, decode: Decode) -> dict[str, Array]:
    return _fields(array if isinstance(array, pa.StructArray) else decode(array, message))


def _bodies(bodies: Array, decode: Decode) -> Array:
    kinds = _decoded(bodies, "AnyValue", decode)
    texts = _values(kinds, decode, 0)
    if not isinstance(bodies, pa.StructArray):
        # Some senders write the body as it is, with no type around it.
        texts = texts.fill_null(pl.Series(bodies).replace("{}", None))
    return pa.StructArray.from_arrays([texts.to_arrow(), _base64(kinds["bytesvalue"]).to_arrow()], ["json", "bytes"])


def _attributes(lists: Array, decode: Decode) -> Array:
    if isinstance(lists, pa.ListArray | pa.LargeListArray):
        return _objects(lists, decode)
    if lists.null_count == len(lists):
        return pa.nulls(len(lists), _TEXT)
    texts = pl.Series(lists).replace("[]", None)
    is_simple = texts.str.contains(_SIMPLE_LIST)
    objects = _simple_objects(texts.set(~is_simple, None))
    if len(rows := (~is_simple).arg_true()):
        objects.scatter(rows, pl.Series(_objects(decode(texts.gather(rows).to_arrow(), "KeyValues"), decode)))
    return objects.to_arrow()


def _simple_objects(lists: pl.Series) -> pl.Series:
    """A quote inside a text is escaped, so none of what is replaced here can be part of one."""
    pairs = (
        lists.str.replace_all(',"value":{"stringValue":', ":", literal=True)
        .str.replace_all(r',"value":\{"(?:int|bool)Value":"?([-0-9a-z]+)"?', ":$1")
        .str.replace_all('}},{"key":', ",", literal=True)
    )
    return "{" + pairs.str.strip_prefix('[{"key":').str.strip_suffix("}]")


def _objects(lists: Array, decode: Decode, depth: int = 0) -> Array:
    if not len(lists.values):
        return pa.nulls(len(lists), _TEXT)
    if not pa.types.is_binary(lists.values.type):
        return joined(lists, _members(lists.values, decode, depth), "{}")
    # Most attributes repeat from one record to the next.
    coded = lists.values.dictionary_encode()
    parts, is_left = list(short_members(coded.dictionary)), np.ones(len(coded.dictionary), bool)
    for rows, _ in parts:
        is_left[rows] = False
    if len(rows := np.flatnonzero(is_left)):
        parts.append((rows, _members(coded.dictionary.take(rows), decode, depth)))
    places = np.empty(len(is_left), np.int64)
    places[np.concatenate([rows for rows, _ in parts])] = np.arange(len(places))
    members = pa.concat_arrays([texts for _, texts in parts])
    return joined(lists, members.take(places[coded.indices.to_numpy()]), "{}")


def _members(pairs: Array, decode: Decode, depth: int) -> Array:
    pairs = _decoded(pairs, "KeyValue", decode)
    values = _values(_decoded(pairs["value"], "AnyValue", decode), decode, depth)
    keys = _escaped(pl.Series(pairs["key"]).fill_null(""))
    return _concatenated('"', keys, '":', values.fill_null("null"))


def _arrays(lists: Array, decode: Decode, depth: int) -> Array:
    if not len(lists.values):
        return pa.nulls(len(lists), _TEXT)
    return joined(
        lists, _values(_decoded(lists.values, "AnyValue", decode), decode, depth).fill_null("null").to_arrow(), "[]"
    )


def joined(lists: Array, items: Array, brackets: str) -> Array:
    """Null for a list that is empty."""
    is_empty = pc.equal(lists.value_lengths().fill_null(0), pa.scalar(0))
    comma: Array = pa.scalar(",", _TEXT)
    return _concatenated(brackets[0], pc.binary_join(_refilled(lists, items, is_empty), comma), brackets[1])


def _concatenated(*parts: Array) -> Array:
    columns: list[Array] = [
        pa.scalar(part, _TEXT) if isinstance(part, str) else part.to_arrow() if isinstance(part, pl.Series) else part
        for part in (*parts, "")
    ]
    return pc.binary_join_element_wise(*columns)


def _values(kinds: dict[str, Array], decode: Decode, depth: int) -> pl.Series:
    texts = quoted(pl.Series(kinds["stringvalue"]))
    present = {name: column for name, column in kinds.items() if column.null_count < len(column)}
    for name, kind in (("intvalue", pl.Int64), ("doublevalue", pl.Float64), ("boolvalue", pl.Boolean)):
        if name in present:
            texts = texts.fill_null(_literals(pl.Series(present[name]), kind()))
    if "bytesvalue" in present:
        texts = texts.fill_null(quoted(_base64(present["bytesvalue"])))
    for name, as_json, empty in (("arrayvalue", _arrays, "[]"), ("kvlistvalue", _objects, "{}")):
        if name in present:
            lists = _fields(present[name])["values"]
            nested: Array = as_json(lists, decode, depth + 1).fill_null(empty) if depth < MAX_DEPTH else '"[too deep]"'
            texts = texts.fill_null(pl.Series(pc.if_else(present[name].is_valid(), nested, pa.scalar(None, _TEXT))))
    return texts


def _literals(given: pl.Series, kind: pl.DataType) -> pl.Series:
    """What JSON has no literal for, such as NaN, stays text."""
    texts = given.cast(pl.String)
    if kind == pl.Boolean:
        literals = texts.set(~texts.is_in(["true", "false"]), None)
    else:
        numbers = given.cast(kind, strict=False)
        literals = numbers.set(~numbers.is_finite(), None).cast(pl.String)
    return literals if literals.null_count() == texts.null_count() else literals.fill_null(quoted(texts))


def _base64(array: Array) -> pl.Series:
    given = pl.Series(array)
    return given.bin.encode("base64") if given.dtype == pl.Binary else given


def quoted(texts: pl.Series) -> pl.Series:
    return pl.Series(_concatenated('"', _escaped(texts), '"'))


def _escaped(texts: pl.Series) -> pl.Series:
    # Few texts need escaping, and it costs several times as much as looking.
    if not len(rows := texts.str.contains(r'["\\\x00-\x1f]').arg_true()):
        return texts
    encoded = texts.gather(rows).to_frame("v").to_struct().struct.json_encode()
    return texts.clone().scatter(rows, encoded.str.strip_prefix('{"v":"').str.strip_suffix('"}'))
