"""Reads a whole column's ordinary values at once, since a long table has little else."""

import re
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from cellengine.addons.tables.spreadsheet_values import CellReader
from cellengine.core.errors import MisfitError
from cellengine.core.parsing.tree import Node, Scalar
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, Field
from cellengine.core.schema.json_value import is_text

_WHOLE = r"0|-?[1-9][0-9]{0,14}"
_IS_WHOLE = re.compile(_WHOLE).fullmatch
_IS_NUMBER = re.compile(rf"{_WHOLE}|-?[0-9]{{1,15}}\.[0-9]{{1,30}}").fullmatch
_BOOLS = {case(str(each)): each for each in (True, False) for case in (str, str.lower, str.upper)}


def plain_values(
    column: Iterable[Node | str | None], field: Field, cells: CellReader, keys: Container[str]
) -> dict[Node | str | None, Any]:
    """What `read_value` would give for those that can mean only one thing, and fit. It leaves out the rest.

    `keys` are those of the table that the field refers to.
    """
    if field.shape or field.item:
        return {}
    is_number, texts = field.is_number, dict[Any, str]()
    for each in column:
        if type(each) is str:
            texts[each] = each
        elif type(each) is Scalar and (each.quoted is not is_number if each.json else not each.null):
            texts[each] = each.text
    if field.refers:
        return {each: text for each, text in texts.items() if text in keys}
    if field.type == "str":
        return texts if is_text("".join(texts.values())) else {}
    if field.type in ("enum", "bool"):
        meanings: dict[str, Any] = {name: name for name in field.values} or _BOOLS
        return {each: meanings[text] for each, text in texts.items() if text in meanings}
    if field.type not in (*INTEGER_TYPES, *FLOAT_TYPES):
        return {}
    is_real = field.type in FLOAT_TYPES
    fits = _IS_NUMBER if is_real else _IS_WHOLE
    texts = {each: text for each, text in texts.items() if fits(text)}
    if not cells.has_decimal_point:  # Then 1.250 may be over a thousand.
        texts = {each: text for each, text in texts.items() if text[-4:-3] != "."}
    try:
        numbers = field.check_numbers(np.array(list(map(float if is_real else int, texts.values()))))
    except MisfitError:
        return {}
    return dict(zip(texts, numbers.tolist(), strict=True))
