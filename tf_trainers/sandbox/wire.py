"""Protobuf bytes by hand, so that the sandbox shares no schema with any trainer.

Like Unity's C# encoder, it leaves out fields that hold their default value.
"""

import struct
from collections.abc import Iterable
from typing import Any

Fields = dict[int, list[Any]]  # Field number -> its values in order: an int for a varint, else the raw bytes.

VARINT, DELIMITED, FIXED32 = 0, 2, 5
_BYTES = [bytes([value]) for value in range(0x80)]


def varint(value: int) -> bytes:
    if 0 <= value < 0x80:
        return _BYTES[value]
    value &= (1 << 64) - 1
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def message(field: int, payload: bytes) -> bytes:
    return varint(field << 3 | DELIMITED) + varint(len(payload)) + payload


def blob(field: int, payload: bytes) -> bytes:
    return message(field, payload) if payload else b""


def text(field: int, value: str) -> bytes:
    return blob(field, value.encode())


def integer(field: int, value: int) -> bytes:
    return varint(field << 3 | VARINT) + varint(value) if value else b""


def integers(field: int, values: Iterable[int]) -> bytes:
    return blob(field, b"".join(map(varint, values)))


def real(field: int, value: float) -> bytes:
    return varint(field << 3 | FIXED32) + struct.pack("<f", value) if value else b""


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
        shift += 7


def read_varints(data: bytes) -> list[int]:
    values, at = [], 0
    while at < len(data):
        value, at = read_varint(data, at)
        values.append(value)
    return values


def parse(data: bytes) -> Fields:
    fields: Fields = {}
    at = 0
    while at < len(data):
        key, at = read_varint(data, at)
        value: int | bytes
        if key & 7 == VARINT:
            value, at = read_varint(data, at)
        else:
            if key & 7 == DELIMITED:
                size, at = read_varint(data, at)
            else:
                size = 4 if key & 7 == FIXED32 else 8
            value = data[at : at + size]
            at += size
        fields.setdefault(key >> 3, []).append(value)
    return fields


def number(fields: Fields, field: int) -> int:
    return fields.get(field, [0])[-1]


def joined(fields: Fields, field: int) -> bytes:
    return b"".join(fields.get(field, ()))


def child(fields: Fields, field: int) -> Fields:
    return parse(joined(fields, field))
