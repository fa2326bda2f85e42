"""The quick `dataclass` makes the classes that the standard one does."""

import copy
import dataclasses
import inspect
import itertools

import pytest

from cellengine.core.schema.quick_dataclass import dataclass


def behaviour(decorator, count, options):
    names = ["a", "b", "c"][:count]
    members = {"__annotations__": dict.fromkeys([*names, "note"], int)}
    members["note"] = dataclasses.field(default=0, compare=False, repr=False)
    kind = decorator(**options)(type("Thing", (), members))
    first, twin, other = kind(*[1] * count), kind(*[1] * count, note=5), kind(*[2] * count)
    shown = repr(first) if options["repr"] else kind.__repr__ is object.__repr__
    hashed = kind.__hash__ and (kind.__hash__ is object.__hash__ or hash(first))
    return shown, first == twin, first == other, first == (1,) * count, hashed


@pytest.mark.parametrize("count", [0, 1, 3])
def test_it_compares_hashes_and_shows_alike(count):
    for values in itertools.product([False, True], repeat=4):
        options = dict(zip(("frozen", "eq", "repr", "slots"), values, strict=True))
        assert behaviour(dataclass, count, options) == behaviour(dataclasses.dataclass, count, options)


def test_a_class_keeps_its_own_methods():
    @dataclass(frozen=True)
    class Own:
        a: int

        def __repr__(self):
            return "own"

        def __hash__(self):
            return 7

    assert (repr(Own(1)), hash(Own(1)), Own(1) == Own(1)) == ("own", 7, True)


def test_a_plain_frozen_class_is_made_and_guarded_alike():
    def seen(decorator):
        @decorator(frozen=True)
        class Thing:
            store: int
            b: str = "b"

        @decorator(frozen=True)
        class More(Thing):
            c: int = 3

        thing, loose, errors = Thing(1), type("Loose", (Thing,), {})(b="x", store=2), []
        loose.extra = 1
        for mistake in Thing, lambda: setattr(thing, "z", 1), lambda: delattr(loose, "b"):
            with pytest.raises((TypeError, dataclasses.FrozenInstanceError)) as failure:
                mistake()
            errors.append(str(failure.value).rpartition(".")[2])
        made = thing, loose, dataclasses.replace(thing, b="c"), More(4), copy.deepcopy(thing)
        return list(map(vars, made)), errors, inspect.signature(Thing), Thing.__match_args__

    assert seen(dataclass) == seen(dataclasses.dataclass)
