"""Many entities' values of a field that numpy cannot hold as numbers: enums, text and json."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import Problem, UnknownFieldError
from cellengine.core.schema.json_value import freeze
from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.column import Column, PerEntity
from cellengine.core.store.column_array import ColumnArray
from cellengine.core.store.held_arrays import HeldArray
from cellengine.core.store.json_containers import JsonDict, JsonList
from cellengine.core.store.table import Table


class Labels(Sequence[Any]):
    """An enum or str field over many entities. It indexes, compares and assigns like an array of names.

    Comparing with one name, or assigning one, runs at the speed of the small integers underneath. If
    the field names rows of a table, each column is an attribute, which gives an array of their values.
    """

    __array_priority__ = 1

    def __init__(self, column: Column, codes: NDArray[Any], held: HeldArray | None = None) -> None:
        self._column, self._array, self._held = column, codes, held

    def _codes(self) -> NDArray[Any]:
        held = self._held
        codes: NDArray[Any] = (
            ColumnArray.of(self._array, None, held, True) if held and held.arrays.copies else self._array
        )
        return codes

    @property
    def codes(self) -> NDArray[Any]:
        """Each entity's index into `names`, read-only. Those of a str field may change between runs."""
        if self._held and self._held.arrays.needs_sync:
            self._held.arrays.sync()
        codes = self._array.view()
        codes.flags.writeable = False
        return codes

    @property
    def names(self) -> Sequence[str]:
        """The text that each code stands for."""
        return self._column.field.values or self._column.store.strings.texts

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array: the number of entities, then the field's own shape."""
        return self._array.shape

    def __len__(self) -> int:
        return len(self._array)

    def _decode(self, codes: Any) -> Any:
        if np.ndim(codes) == 0:
            return self._column.decode(codes)
        field, strings = self._column.field, self._column.store.strings
        names = np.array(field.values, object)[codes] if field.values else strings.decode(codes)
        names = field.refers.rows(names) if field.refers else names
        names.flags.writeable = False
        return names

    if not TYPE_CHECKING:  # So that a misspelt name fails there too.

        def __getattr__(self, name: str) -> NDArray[Any]:
            if name.startswith("_") or not self._column.field.refers:
                raise AttributeError(f"'Labels' object has no attribute {name!r}")
            return self._of_rows(name)

    def _of_rows(self, name: str) -> NDArray[Any]:
        """For a field that names rows of a table, each row's value in a column."""
        codes, field = self.codes, self._column.field
        numbers = np.zeros(int(codes.max(initial=0)) + 1, np.intp)
        numbers[codes] = 1
        used = numbers.nonzero()[0]
        rows, numbers[used] = self._decode(used).tolist(), np.arange(len(used))
        if not all(rows):
            table = getattr(field.refers, "table", "")
            fix = f'Write tables.{table}.gather({field.path}, "{name}", default=0).'
            raise UnknownFieldError(
                Problem(f"it is empty for some, so they have no {name}", fix, field=field.path)
            )
        values = [getattr(row, name) for row in rows]
        numeric = all(isinstance(each, int | float) for each in values)
        found: NDArray[Any] = (np.array(values) if numeric else np.fromiter(values, object))[numbers[codes]]
        found.flags.writeable = False
        return found

    def __getitem__(self, key: Any) -> Any:
        return self._decode(np.asarray(self._codes()[key]))

    def __setitem__(self, key: Any, value: Any) -> None:
        column, codes = self._column, self._codes()
        if column.store.read_only:
            raise column.store.refusal()
        if isinstance(value, str) or not (names := np.asarray(value, object)).ndim:
            codes[key] = column.stored(column.field.check_element(value))
        else:
            codes[key] = column.encode_elements(names, names.shape)
        column.store.tidy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        names: NDArray[Any] = self[...]
        return names.astype(dtype or object) if copy or dtype else names

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def tolist(self) -> list[Any]:
        """The names as they are now, in a list."""
        names: list[Any] = self[...].tolist()
        return names

    def copy(self) -> NDArray[np.object_]:
        """The names as they are now, in an ordinary array."""
        return np.array(self)

    def isin(self, names: Iterable[str]) -> NDArray[np.bool_]:
        """Which entities have one of these names."""
        found = np.zeros(self.shape, np.bool_)
        for name in [names] if isinstance(names, str) else names:
            found |= self == name
        return found

    def __eq__(self, other: object) -> NDArray[np.bool_]:  # type: ignore[override]
        if isinstance(other, str):
            code = (self._column.field.codes or self._column.store.strings.codes).get(other)
            equal = np.zeros(self.shape, np.bool_) if code is None else self.codes == code
        else:
            equal = self[...] == np.asarray(other, object)
        return np.asarray(equal)

    def __ne__(self, other: object) -> NDArray[np.bool_]:  # type: ignore[override]
        return ~(self == other)

    def __repr__(self) -> str:
        return f"Labels({np.array2string(self[...], separator=', ')})"


class JsonValues(Sequence[Any]):
    """A json field over many entities, as a sequence of values that can be changed in place.

    An entity that is dead or lacks the cell reads as the default, and ignores writes.
    """

    def __init__(self, table: Table, column: Column, ids: Ids) -> None:
        self._table, self._column, self._ids = table, column, ids

    def __len__(self) -> int:
        return len(self._ids)

    def _slot(self, entity: int) -> int:
        slot = self._table.store.allocator.slot(entity)
        return slot if self._table.has_one(slot) else 0

    def __getitem__(self, key: Any) -> Any:
        ids = self._ids[key]
        if ids.ndim:
            return JsonValues(self._table, self._column, ids)
        slot = self._slot(int(ids))
        return self._column.read(slot) if slot else self._column.default.thaw()

    def __setitem__(self, key: Any, value: Any) -> None:
        column, ids = self._column, self._ids[key]
        if column.store.read_only:
            raise column.store.refusal()
        if ids.ndim:
            slots = column.store.allocator.slots(ids)
            write_json(column, slots * self._table.has(slots), value)
        elif slot := self._slot(int(ids)):
            column.write(slot, value)

    def tolist(self) -> list[Any]:
        return PerEntity(self)

    def copy(self) -> list[Any]:
        """The values as they are now, sharing nothing with the world."""
        column, slots = self._column, map(self._slot, self._ids.tolist())
        return PerEntity(freeze(column.cells[slot] if slot else column.default).thaw() for slot in slots)

    def __repr__(self) -> str:
        return f"JsonValues({self.tolist()!r})"


def write_json(column: Column, slots: Slots, values: Any) -> None:
    """Write a json field at `slots`, skipping slot 0: a copy of one value for all, or one value each. Every
    value is checked before any is written.
    """
    if isinstance(values, JsonValues):
        values = values.tolist()
    if not column.is_per_entity(values):
        as_many = type(values) is list and 0 < len(values) == len(slots)
        if as_many and all(isinstance(value, list | dict) for value in values):
            raise column.field.misfit(
                f"a list of {len(values)} for as many entities may be one value for all, or one for each",
                "For one each, pass np.fromiter(values, object). For one for all, pass tuple(values).",
            )
        column.data[slots[slots > 0]] = column.encode(values)
        return
    checked = column.encode_many(values, len(slots))
    for slot, value, frozen in zip(slots.tolist(), values, checked, strict=True):
        # Rewriting an equal value would detach the lists and dicts that game code holds from the field.
        if slot and (isinstance(value, JsonList | JsonDict) or frozen != freeze(column.cells[slot])):
            column.write(slot, value)
