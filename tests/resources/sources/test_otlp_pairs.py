import json

import pyarrow as pa
from hypothesis import example, given, settings
from hypothesis import strategies as st
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from resources.sources.otlp_pairs import short_members

TEXTS = st.text(max_size=5) | st.text("ab ", min_size=120, max_size=135)
VALUES = TEXTS | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.booleans()


def encoded(key, value):
    kind = {str: "string", int: "int", float: "double", bool: "bool"}[type(value)]
    return KeyValue(key=key, value=AnyValue(**{f"{kind}_value": value})).SerializeToString()


def read(pairs):
    parts = short_members(pa.array([b"skipped", *pairs], pa.binary())[1:])
    return {row: text for rows, texts in parts for row, text in zip(rows, texts.to_pylist(), strict=True)}


def test_usual_attributes_are_read_and_the_rest_are_left():
    usual = ["GET", "", 0, 300, 2**56 - 1, 1.0, True, False]
    pairs = [encoded("k", each) for each in [*usual, 2**56, -1, 'a"b', "é", "x" * 126, float("nan")]]
    assert read(pairs) == {row: f'"k":{json.dumps(value)}' for row, value in enumerate(usual)}


@settings(deadline=None)
@given(st.lists(st.tuples(TEXTS, VALUES, st.integers(0, 300), st.binary(max_size=2)), min_size=1, max_size=6))
@example([("k", 300, 6, b"\x01\x01")])
def test_whatever_is_read_of_whole_or_damaged_pairs_is_what_protobuf_reads(cases):
    pairs = [encoded(key, value) for key, value, _, _ in cases]
    pairs += [pair[:at] + put + pair[at + len(put or " ") :] for pair, (*_, at, put) in zip(pairs, cases, strict=True)]
    for row, text in read(pairs).items():
        pair = KeyValue.FromString(pairs[row])
        ((_, value),) = pair.value.ListFields()
        assert repr(json.loads(f"{{{text}}}")) == repr({pair.key: value})
