"""The few GL functions that moderngl does not wrap, loaded from its context."""

import ctypes
import sys
from ctypes import c_int, c_ssize_t, c_uint, c_uint64, c_void_p
from typing import Any

import moderngl

if sys.platform == "win32":
    _prototype = ctypes.WINFUNCTYPE
else:
    _prototype = ctypes.CFUNCTYPE

# The result's type, then the arguments'.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "glBindBuffer": (None, c_uint, c_uint),
    "glBufferStorage": (None, c_uint, c_ssize_t, c_void_p, c_uint),
    "glClientWaitSync": (c_uint, c_void_p, c_uint, c_uint64),
    "glDeleteBuffers": (None, c_int, c_void_p),
    "glDeleteSync": (None, c_void_p),
    "glFenceSync": (c_void_p, c_uint, c_uint),
    "glGenBuffers": (None, c_int, c_void_p),
    "glMapBufferRange": (c_void_p, c_uint, c_ssize_t, c_ssize_t, c_uint),
    "glTexImage2D": (None, c_uint, c_int, c_int, c_int, c_int, c_int, c_uint, c_uint, c_void_p),
}
_TEXTURE_2D, _RGBA, _BGRA, _UNSIGNED_BYTE = 0x0DE1, 0x1908, 0x80E1, 0x1401


class Calls:
    """GL functions as attributes, loaded on first use. Loaders return an address for any name, so check the
    extension first.
    """

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl: Any = gl

    def __getattr__(self, name: str) -> Any:
        address = self._gl.mglo._context.load_opengl_function(name)  # noqa: SLF001 (moderngl has no public loader)
        function = _prototype(*_SIGNATURES[name])(address)
        setattr(self, name, function)
        return function


def color_texture(gl: moderngl.Context, size: tuple[int, int]) -> moderngl.Texture:
    """An RGBA texture. On llvmpipe, the driver is nudged to store it as BGRA.

    Mesa's software rasteriser has a path for plain textured rectangles that is much quicker than its
    general one. Version 22 takes it only if both the texture and the target are stored so.
    """
    texture = gl.texture(size, 4)
    texture.repeat_x = texture.repeat_y = False
    if "llvmpipe" in gl.info["GL_RENDERER"]:
        texture.use(0)
        Calls(gl).glTexImage2D(_TEXTURE_2D, 0, _RGBA, *size, 0, _BGRA, _UNSIGNED_BYTE, None)
    return texture
