"""Fields that depend on another field's value, such as the two that a timed enum adds."""

import dataclasses
from collections.abc import Mapping

from cellengine.core.schema.field import Field

TICKS, COUNTED = "_ticks", "_counted"


def companions(field: Field) -> tuple[Field, Field]:
    """The two fields that a timed enum adds: its time in state, and the value that this time was counted for.

    Both are renamed when the enum is.
    """

    def named(suffix: str) -> Field:
        was = tuple(former + suffix for former in field.was)
        return dataclasses.replace(field, name=field.name + suffix, was=was, timed=False)

    ticks = dataclasses.replace(
        named(TICKS), type="i64", default=0, values=(), doc=f"How many ticks {field.name} has had its value."
    )
    doc = f"Set by the engine: the value that {ticks.name} speaks of."
    return ticks, dataclasses.replace(named(COUNTED), doc=doc)


def companions_of(fields: Mapping[str, Field], ticks: str) -> tuple[str, str] | None:
    """If `ticks` is a time in state, the names of its enum and of the value that it was counted for."""
    if ticks.endswith(TICKS) and (state := fields.get(ticks.removesuffix(TICKS))) and state.timed:
        return state.name, state.name + COUNTED
    return None


def outdated_by(fields: Mapping[str, Field], name: str) -> tuple[str, str] | None:
    """The names of two fields that must be equal for this field to be valid, or None. While they differ, this
    one reads as 0 or false.
    """
    if name == "finished" and name in fields and fields[name].cell == "animation":
        return "clip", "playing"
    return companions_of(fields, name)
