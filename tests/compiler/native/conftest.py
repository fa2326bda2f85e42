"""Writes native functions to a file and imports it, as a game does."""

import importlib.util
import itertools
import textwrap

import pytest

HEAD = """\
import enum, math
from typing import NamedTuple
import numpy as np
from cellengine import Array, f32, f64, i8, i32, i64, native, u8, u32, u64
from cellengine.compiler.native.function import kernel
"""


@pytest.fixture(scope="session")
def define(tmp_path_factory):
    """The module that this source makes. `place(text)` is the file and line where text first stands."""
    base, counter = tmp_path_factory.mktemp("native"), itertools.count()

    def load(source):
        file, text = base / f"loops{next(counter)}.py", HEAD + textwrap.dedent(source)
        file.write_text(text, "utf-8")
        spec = importlib.util.spec_from_file_location(file.stem, file)
        module = importlib.util.module_from_spec(spec)
        exec(compile(text, str(file), "exec"), vars(module))
        module.place = lambda part: f"{file}:{text[: text.index(part)].count(chr(10)) + 1}"
        return module

    return load


@pytest.fixture(scope="session")
def function(define):
    """A module whose native function `f` has these parameters and this body."""
    return lambda parameters, body, outside="", decorator="native": define(
        f"{textwrap.dedent(outside)}\n@{decorator}\ndef f({parameters}):\n"
        + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    )
