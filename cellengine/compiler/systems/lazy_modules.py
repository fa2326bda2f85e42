"""The parts of the translator that few systems need. Each is imported at its first use."""

from types import ModuleType


def _column_values() -> ModuleType:
    from cellengine.compiler.systems import column_values

    return column_values


def _enum_members() -> ModuleType:
    from cellengine.compiler.systems import enum_members

    return enum_members


def _numpy_indexing() -> ModuleType:
    from cellengine.compiler.systems import numpy_indexing

    return numpy_indexing


def _list_fields() -> ModuleType:
    from cellengine.compiler.systems import list_fields

    return list_fields


def _math_calls() -> ModuleType:
    from cellengine.compiler.systems import math_calls

    return math_calls


def _numpy_calls() -> ModuleType:
    from cellengine.compiler.systems import numpy_calls

    return numpy_calls


def _random_calls() -> ModuleType:
    from cellengine.compiler.systems import random_calls

    return random_calls


def _tables() -> ModuleType:
    from cellengine.compiler.systems import tables

    return tables


def _tabulation() -> ModuleType:
    from cellengine.compiler.systems import tabulation

    return tabulation


def _text() -> ModuleType:
    from cellengine.compiler.systems import text

    return text


MODULES = {
    "columns": _column_values,
    "enums": _enum_members,
    "indexing": _numpy_indexing,
    "list fields": _list_fields,
    "math": _math_calls,
    "numpy": _numpy_calls,
    "random": _random_calls,
    "tables": _tables,
    "tabulation": _tabulation,
    "text": _text,
}
"""By the names that `lazy_kinds.module` takes."""
