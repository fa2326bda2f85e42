"""Carries each frame's columns to the GPU, with one copy and without waiting for the frame before."""

import ctypes
import os
from typing import Any

import moderngl
from numpy.typing import NDArray

from cellengine import CellEngineError, Problem

from ._gl_calls import Calls

FRAMES_IN_FLIGHT = 3

_ALIGNMENT = 64
_SMALLEST = 1 << 16
_ARRAY_BUFFER = 0x8892
_WRITE_PERSISTENT_COHERENT = 0x0002 | 0x0040 | 0x0080
_COMMANDS_COMPLETE, _FLUSH_COMMANDS, _TIMEOUT_EXPIRED = 0x9117, 0x0001, 0x911B
_WAIT_NANOSECONDS = 100_000_000


def padded(size: int) -> int:
    """The room that a column of this many bytes takes in a stream."""
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def open_stream(gl: moderngl.Context) -> "Ring | Orphans":
    """The mapped ring if the driver has buffer storage and CELLENGINE_GL_RING is not 0, and otherwise
    orphaned buffers.
    """
    able = gl.version_code >= 440 or "GL_ARB_buffer_storage" in gl.extensions
    return Ring(gl) if able and os.environ.get("CELLENGINE_GL_RING") != "0" else Orphans(gl)


class Orphans:
    """Streams by orphaning the buffer each frame, so that the driver can finish the last frame from the old
    storage.
    """

    name = "orphaned buffers"

    def __init__(self, gl: moderngl.Context) -> None:
        self.buffer = gl.buffer(reserve=_SMALLEST, dynamic=True)
        self._next = 0

    def begin(self, size: int) -> None:
        """Start a frame whose columns, each `padded`, take at most `size` bytes."""
        self.buffer.orphan(_room_for(size))
        self._next = 0

    def write(self, column: NDArray[Any]) -> int:
        """Copy a contiguous column into `buffer`, and return its offset."""
        offset, self._next = self._next, self._next + padded(column.nbytes)
        self.buffer.write(column, offset)
        return offset

    def end(self) -> None:
        """Call this after the frame's last draw call."""


class Ring:
    """One buffer that stays mapped, in three parts. A fence guards each until the GPU has read it."""

    name = "a mapped ring"

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl, self._calls = gl, Calls(gl)
        self._fences: list[int | None] = [None] * FRAMES_IN_FLIGHT
        self._part = self._next = 0
        self._name = ctypes.c_uint()
        self._allocate(_SMALLEST)

    def begin(self, size: int) -> None:
        if size > self._part_size:
            self._allocate(_room_for(size))
        self._part = (self._part + 1) % FRAMES_IN_FLIGHT
        self._next = self._part * self._part_size
        if (fence := self._fences[self._part]) is not None:
            while self._calls.glClientWaitSync(fence, _FLUSH_COMMANDS, _WAIT_NANOSECONDS) == _TIMEOUT_EXPIRED:
                pass
            self._fences[self._part] = None
            self._calls.glDeleteSync(fence)

    def write(self, column: NDArray[Any]) -> int:
        offset, size = self._next, column.nbytes
        self._next += padded(size)
        self._memory[offset : offset + size] = column.data.cast("B")
        return offset

    def end(self) -> None:
        self._fences[self._part] = self._calls.glFenceSync(_COMMANDS_COMPLETE, 0)

    def _allocate(self, part_size: int) -> None:
        calls, size, name = self._calls, part_size * FRAMES_IN_FLIGHT, ctypes.c_uint()
        calls.glGenBuffers(1, ctypes.byref(name))
        calls.glBindBuffer(_ARRAY_BUFFER, name)
        calls.glBufferStorage(_ARRAY_BUFFER, size, None, _WRITE_PERSISTENT_COHERENT)
        address = calls.glMapBufferRange(_ARRAY_BUFFER, 0, size, _WRITE_PERSISTENT_COHERENT)
        if not address:
            calls.glDeleteBuffers(1, ctypes.byref(name))
            raise CellEngineError(
                Problem(f"the GPU has no room for {size:,} bytes of sprites", "Draw fewer.")
            )
        # GL keeps the old storage until the frames that read it are drawn, and ignores the name 0.
        calls.glDeleteBuffers(1, ctypes.byref(self._name))
        self._name, self._part_size = name, part_size
        self._memory = memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")
        # moderngl can only draw from such a buffer: its `write`, `orphan` and `release` do not work.
        self.buffer: moderngl.Buffer = self._gl.external_buffer(name.value, size)


def _room_for(size: int) -> int:
    return max(1 << (size - 1).bit_length(), _SMALLEST)
