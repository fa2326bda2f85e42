"""Reads and writes the protocol's primitives, such as unsigned LEB128 numbers. Every read is checked."""

import struct
from typing import Any

_SMALL = [bytes([number]) for number in range(128)]


class MalformedError(Exception):
    """A peer broke the protocol. The message says how, and never quotes the peer."""


def varint(number: int) -> bytes:
    if number < 128:
        return _SMALL[number]
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
    return bytes(out)


def signed(number: int) -> bytes:
    return varint(number * 2 if number >= 0 else -number * 2 - 1)


def sized(data: bytes) -> bytes:
    return varint(len(data)) + data


class ByteReader:
    """Reads values from a message in order. Every method raises MalformedError on invalid bytes."""

    __slots__ = ("at", "data")

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    @property
    def left(self) -> int:
        return len(self.data) - self.at

    def byte(self) -> int:
        try:
            value = self.data[self.at]
        except IndexError:
            raise MalformedError("a message ends too soon") from None
        self.at += 1
        return value

    def varint(self) -> int:
        """Read a number below 2**56, so that the sum of a few still fits an int64."""
        value = self.byte()
        if value < 128:
            return value
        value &= 127
        for shift in range(7, 56, 7):
            byte = self.byte()
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise MalformedError("a number is longer than 8 bytes")

    def signed(self) -> int:
        value = self.varint()
        return -(value + 1 >> 1) if value & 1 else value >> 1

    def index(self, count: int, noun: str) -> int:
        if (value := self.varint()) >= count:
            raise MalformedError(f"there is no {noun} {value}")
        return value

    def take(self, count: int) -> bytes:
        if count > self.left:
            raise MalformedError("a message ends too soon")
        self.at += count
        return self.data[self.at - count : self.at]

    def sized(self) -> bytes:
        return self.take(self.varint())

    def text(self) -> str:
        try:
            return self.sized().decode()
        except UnicodeDecodeError:
            raise MalformedError("a text is not UTF-8") from None

    def unpack(self, layout: struct.Struct) -> tuple[Any, ...]:
        at, self.at = self.at, self.at + layout.size
        if self.at > len(self.data):
            raise MalformedError("a message ends too soon")
        return layout.unpack_from(self.data, at)

    def end(self) -> None:
        if self.left:
            raise MalformedError("a message goes on past its end")
