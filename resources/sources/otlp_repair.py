"""Protobuf that today's schema refuses or passes over: text that is not UTF-8, and scopes in their old place."""

from functools import cache
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

# OTLP 0.15 to 0.18 had `instrumentation_library_spans` and its like at this number, with the layout of a scope.
_OLD_SCOPES, _OLD_SCOPES_TAG = 1000, b"\xc2\x3e"
_POOL = DescriptorPool()


@cache
def lenient(kind: type[Message]) -> type[Message]:
    """The same message with bytes in place of text."""
    _add(kind.DESCRIPTOR.file)
    return GetMessageClass(_POOL.FindMessageTypeByName(kind.DESCRIPTOR.full_name))


@cache
def _add(file: Any) -> None:
    for dependency in file.dependencies:
        _add(dependency)
    schema = FileDescriptorProto.FromString(file.serialized_pb)
    for message in (each for outer in schema.message_type for each in (outer, *outer.nested_type)):
        for field in message.field:
            if field.type == FieldDescriptorProto.TYPE_STRING:
                field.type = FieldDescriptorProto.TYPE_BYTES
    _POOL.Add(schema)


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
    if _OLD_SCOPES_TAG not in encoded:
        return encoded
    try:
        request = lenient(kind).FromString(encoded)
    except DecodeError:
        return encoded
    for sender in (each for _, senders in request.ListFields() for each in senders):
        scopes = getattr(sender, sender.DESCRIPTOR.fields_by_number[2].name)
        old = [field.data for field in UnknownFieldSet(sender) if field.field_number == _OLD_SCOPES]
        # A sender that fills both places repeats itself.
        for scope in [] if scopes else old:
            scopes.add().ParseFromString(scope if isinstance(scope, bytes) else b"")
    return request.SerializeToString()
