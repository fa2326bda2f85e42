"""Fields' values as the text that a page shows and edits, so that JavaScript never rounds a number."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from cellengine.core.errors import error, show

MOST_BOXES = 16
"""An array with more elements is edited as one text."""
MOST_CHARACTERS = 20_000
_WHOLE = re.compile(r"[-+]?[0-9]{1,100}")
_NUMBER = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)
_CHANNELS = re.compile(r"[(\[]?\s*[0-9]{1,9}([\s,]+[0-9]{1,9}){2,3}\s*[)\]]?")
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}

Spec = Mapping[str, Any]
"""A field, as `browse.schema` describes it."""


def is_one_text(spec: Spec) -> bool:
    return bool(spec["type"] in ("json", "list") or math.prod(spec["shape"]) > MOST_BOXES)


def as_texts(spec: Spec, value: Any) -> dict[str, Any]:
    """A text for each of the field's boxes. If one is `cut` short, the page does not offer to edit it."""
    if spec["type"] == "json":
        texts = [json.dumps(value, ensure_ascii=False)]
    elif is_one_text(spec):
        texts = [_list_text(spec.get("of", spec["type"]), value)]
    else:
        texts = [element_text(spec["type"], each) for each in np.array(value, object).flat]
    cut = any(len(text) > MOST_CHARACTERS for text in texts)
    return {"texts": [text[:MOST_CHARACTERS] for text in texts], "cut": cut}


def element_text(kind: str, value: Any) -> str:
    """For a float, the shortest text that reads back as the same bits."""
    if kind in ("f32", "f64"):
        with np.errstate(over="ignore"):
            text = repr(float(str(np.float32(value))) if kind == "f32" else float(value))
        return _NOT_FINITE.get(text, text.removesuffix(".0"))
    return json.dumps(value) if kind == "bool" else str(value)


def edited(spec: Spec, path: str, value: Any, box: int, text: str) -> Any:
    """`value` with `text` in one of its boxes. Whether that fits the field is for the engine to say."""
    if is_one_text(spec):
        return _json(path, text)
    elements = np.array(value, object)
    if not 0 <= box < elements.size:
        raise error(f"it has no element {box}", field=path)
    elements.flat[box] = _element(spec["type"], path, text)
    return elements.tolist()


def _list_text(kind: str, value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_list_text(kind, each) for each in value)}]"
    quoted = kind in ("str", "enum", "color")
    text = json.dumps(value, ensure_ascii=False) if quoted else element_text(kind, value)
    return "-0.0" if text == "-0" else text  # JSON reads -0 as a whole number, which has no sign.


def _element(kind: str, path: str, text: str) -> Any:
    if kind in ("str", "enum"):
        return text
    text = text.strip()
    if kind == "color":
        return [int(each) for each in re.findall("[0-9]+", text)] if _CHANNELS.fullmatch(text) else text
    if kind == "bool":
        return {"true": True, "false": False}.get(text, text)
    if kind == "entity":
        text = text.removeprefix("#") or "0"
    if kind in ("f32", "f64") and _NUMBER.fullmatch(text):
        return _float(path, text)
    if _WHOLE.fullmatch(text):
        return int(text)
    wanted = {"f": "a number", "e": "an entity's id"}.get(kind[0], "a whole number")
    raise error(f"{show(text)} is not {wanted}", f"Give {wanted}, in digits.", field=path)


def _float(path: str, text: str) -> float:
    number = float(text)
    if math.isinf(number) and "inf" not in text.lower():
        raise error(f"{show(text)} is too large", "Keep it smaller, or write Infinity.", field=path)
    return number


def _json(path: str, text: str) -> Any:
    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise error("a key is given twice", "Remove one.", field=path)
        return found

    try:
        return json.loads(text, object_pairs_hook=table, parse_float=lambda number: _float(path, number))
    except (ValueError, RecursionError) as failure:
        raise error(f"this is not JSON ({failure})", "Put text in double quotes.", field=path) from None
