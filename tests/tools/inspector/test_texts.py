"""Values survive being shown as text and typed back, and wrong text is never misread."""

import struct

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cellengine import CellEngineError
from cellengine.tools.inspector.texts import MOST_CHARACTERS, as_texts, edited


def spec(kind, *shape):
    return {"type": kind, "shape": list(shape)}


def typed_back(field, value):
    return edited(field, "kit.a", value, 0, as_texts(field, value)["texts"][0])


@given(st.floats(width=32, allow_nan=False), st.floats(allow_nan=False), st.integers(-(2**63), 2**64 - 1))
@example(-0.0, -0.0, 0)
def test_numbers_keep_their_bits(single, double, whole):
    assert np.float32(typed_back(spec("f32"), single)).tobytes() == np.float32(single).tobytes()
    assert struct.pack("d", typed_back(spec("f64"), double)) == struct.pack("d", double)
    assert typed_back(spec("i64"), whole) == whole
    assert typed_back(spec("u64", 20), [str(whole)] * 20) == [whole] * 20
    assert struct.pack("20d", *typed_back(spec("f64", 20), [double] * 20)) == struct.pack("d", double) * 20


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *[("f32", text) for text in ("", "1,5", "1_0", "0x10", "1e999", "1 2")],
        *[("i64", text) for text in ("", "1.5", "9007199254740993.0", "true")],
        *[("json", text) for text in ("", "{a: 1}", '{"a": 1, "a": 2}', "[1e999]", "[" * 5000)],
    ],
    ids=lambda text: text[:20],
)
def test_wrong_text_is_refused(kind, text):
    with pytest.raises(CellEngineError, match=r"kit\.a"):
        edited(spec(kind), "kit.a", 0, 0, text)


def test_long_text_is_marked_as_cut():
    assert as_texts(spec("str"), "x" * 10**6) == {"texts": ["x" * MOST_CHARACTERS], "cut": True}
