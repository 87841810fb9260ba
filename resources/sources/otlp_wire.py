"""OTLP protobuf without today's schema: its records unparsed, text that is not UTF-8, and scopes in their old place."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

_SENDERS, _SCOPES, _RECORDS = 1, 2, 2
# OTLP 0.15 to 0.18 had `instrumentation_library_spans` and its like at this number, with the layout of a scope.
_OLD_SCOPES = 1000
_FieldTest = Callable[[FieldDescriptorProto], bool]
_POOLS: dict[_FieldTest, DescriptorPool] = defaultdict(DescriptorPool)


def records(request: bytes) -> Iterator[bytes]:
    for sender in _parts(request, _SENDERS):
        for scope in _parts(sender, _SCOPES) or _parts(sender, _OLD_SCOPES):
            yield from _parts(scope, _RECORDS)


def _parts(encoded: bytes, number: int) -> list[bytes]:
    fields: Any = UnknownFieldSet(Empty.FromString(encoded))
    return [field.data for field in fields if field.field_number == number and isinstance(field.data, bytes)]


def lenient(kind: type[Message]) -> type[Message]:
    """The same message with bytes in place of text."""
    return _with_bytes(kind, _is_text)


def shallow(kind: type[Message]) -> type[Message]:
    """The same message with each attribute left encoded, so that one which repeats need be decoded only once."""
    return _with_bytes(kind, _is_attribute)


def _is_text(field: FieldDescriptorProto) -> bool:
    return field.type == FieldDescriptorProto.TYPE_STRING


def _is_attribute(field: FieldDescriptorProto) -> bool:
    return field.name == "attributes"


def _with_bytes(kind: type[Message], where: _FieldTest) -> type[Message]:
    _add(kind.DESCRIPTOR.file, where)
    return GetMessageClass(_POOLS[where].FindMessageTypeByName(kind.DESCRIPTOR.full_name))


@cache
def _add(file: Any, where: _FieldTest) -> None:
    for dependency in file.dependencies:
        _add(dependency, where)
    schema = FileDescriptorProto.FromString(file.serialized_pb)
    for message in (each for outer in schema.message_type for each in (outer, *outer.nested_type)):
        for field in filter(where, message.field):
            field.type = FieldDescriptorProto.TYPE_BYTES
            field.ClearField("type_name")
    _POOLS[where].Add(schema)


def repaired(encoded: bytes, kind: type[Message]) -> bytes:
    """With a replacement character for what is not UTF-8. It is slow, and only for what could not be decoded."""
    try:
        message = lenient(kind).FromString(encoded)
    except DecodeError:
        return encoded
    _repair(message, kind.DESCRIPTOR)
    return message.SerializeToString()


def _repair(message: Message, strict: Any) -> None:
    for field, value in message.ListFields():
        declared = strict.fields_by_number[field.number]
        if declared.message_type:
            for each in [value] if isinstance(value, Message) else value:
                _repair(each, declared.message_type)
        elif declared.type == FieldDescriptorProto.TYPE_STRING and isinstance(value, bytes):
            setattr(message, field.name, value.decode(errors="replace").encode())


def upgraded(encoded: bytes, kind: type[Message]) -> bytes:
    """An export request with its scopes where they are today."""
    try:
        old = [_parts(sender, _OLD_SCOPES) for sender in _parts(encoded, _SENDERS)]
        if not any(old):
            return encoded
        ((_, senders),) = (request := lenient(kind).FromString(encoded)).ListFields()
        for sender, old_scopes in zip(senders, old, strict=True):
            scopes = getattr(sender, sender.DESCRIPTOR.fields_by_number[_SCOPES].name)
            # A sender that fills both places repeats itself.
            for scope in [] if scopes else old_scopes:
                scopes.add().ParseFromString(scope)
    except DecodeError:
        return encoded
    return request.SerializeToString()
