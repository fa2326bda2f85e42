"""A system's class, checked against the game's cells and its line in game.yaml."""

import copy
import hashlib
import inspect
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any, ClassVar, Literal

from cellengine.core.attributes.remembered import attributes_used, names_read
from cellengine.core.attributes.system_attributes import AttributeRules
from cellengine.core.errors import CellEngineError, Problem, show, suggest
from cellengine.core.parsing.python_source import (
    class_location,
    own_classes,
    own_methods,
)
from cellengine.core.schedule.arguments import Arguments, bind_hook, bind_plugin_hook, bind_update
from cellengine.core.schedule.entry import SystemEntry, read_parameters
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.schema.cell import Cell, find_cell
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.query import Terms, names
from cellengine.core.store.store import Store

Phase = Literal["tick", "draw"]
METHODS = ("update", "update_all", "start", "on_enter", "on_exit")
_TERMS = ("cells", "without", "optional", "any_of", "changed")
_RESERVED = frozenset((*dir(BaseSystem), *BaseSystem.__annotations__, *METHODS))
Complain = Callable[[str, str, str], None]


@dataclass(frozen=True, eq=False)
class Definition:
    """One entry of `systems` or `draw`, with its class. To change it, use `dataclasses.replace`."""

    system: type[BaseSystem]
    """The class."""
    key: str
    """Its name in saves, which also seeds its random numbers: `Think`, or `Think#2` for a second entry."""
    phase: Phase
    """Whether it is listed under `systems` or under `draw`."""
    every: int
    """It runs once in this many ticks."""
    terms: Terms
    """The class's `cells`, `without`, `optional`, `any_of` and `changed`."""
    resources: tuple[str, ...]
    """The resources that the class lists."""
    services: tuple[str, ...]
    """The services that the class lists."""
    events: tuple[str, ...]
    """The events that the class lists, or names in a `self.read`."""
    parameters: Mapping[str, Any]
    """The checked values of its entry's `with`."""
    methods: Mapping[str, Arguments]
    """Internal: each of METHODS and of the plugins' hooks that the class has, and what to pass it."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """What its entry gives for the keys that plugins add, and what plugins have derived from those."""
    caches: tuple[str, ...] = ()
    """The attributes that are not saved."""
    was: tuple[str, ...] = ()
    """The class's former names."""
    shuffled: bool = False
    """Whether `update` visits the matches in a new random order at each run."""

    @property
    def name(self) -> str:
        """The class's name."""
        return self.system.__name__

    @cached_property
    def salt(self) -> int:
        """Internal: its part of the random seed. It comes from the first name, so a renaming keeps it."""
        key = (*self.former_keys, self.key)[0]
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8], "little")

    @property
    def per_entity(self) -> bool:
        """Whether `update` is called once for each match."""
        return "update" in self.methods and self.terms != Terms()

    @cached_property
    def attribute_rules(self) -> AttributeRules:
        """Internal: which attributes of the class's objects are saved."""
        given = (_RESERVED - {"dt"}).union(self.resources, self.services, self.methods)
        return AttributeRules(self.system, given, self.caches)

    @property
    def former_keys(self) -> tuple[str, ...]:
        """Internal: what older saves may have in place of `key`."""
        return tuple(name + self.key.removeprefix(self.name) for name in self.was)

    def new_object(self, store: Store, tick_rate: float) -> BaseSystem:
        """Internal: an object with its parameters, resources and `dt`, on which `__init__` has not run."""
        system = object.__new__(self.system)
        resources = {name: store.resources[name].row(0, NO_ENTITY) for name in self.resources}
        own = self.attribute_rules.own_copies() if self.phase == "tick" else {}
        given = {
            **own,
            **copy.deepcopy(self.parameters),
            **resources,
            "dt": self.every / tick_rate,
            "alpha": 1.0,
        }
        for name, value in given.items():
            setattr(system, name, value)
        return system

    def __repr__(self) -> str:
        return f"<{self.phase} system {self.key}>"


def define(
    system: type[BaseSystem],
    entry: SystemEntry,
    key: str,
    phase: Phase,
    cells: Mapping[str, Cell],
    broken_cells: frozenset[str],
    hooks: Mapping[str, Sequence[str]],
    problems: list[Problem],
) -> Definition:
    """Check a system's class and make its Definition. Mistakes are added to `problems`, and left out of the
    result.
    """

    def complain(member: str, cause: str, fix: str) -> None:
        problems.append(Problem(cause, fix, *class_location(system, member), f"{system.__name__}.{member}"))

    def known(member: str, kind: str) -> tuple[str, ...]:
        found = []
        for name in declared[member]:
            try:
                found.append(find_cell(cells, name, kind).name)
            except CellEngineError as failure:
                if name not in broken_cells:
                    complain(member, failure.problems[0].cause, failure.problems[0].fix)
        return tuple(found)

    declared = {
        member: _names(system, member, complain) for member in (*_TERMS, "resources", "services", "events")
    }
    terms = Terms(*(known(member, "cell") for member in _TERMS))
    resources, services = known("resources", "resource"), declared["services"]
    for member in ("resources", "services"):
        for name in _RESERVED.intersection(declared[member]):
            complain(member, f'"{name}" would hide self.{name}', "Give it another name.")
    for name in sorted(terms.filter.cells & terms.filter.without):
        complain("without", f'no entity can both have and lack "{name}"', "Take it out of one of the lists.")
    _check_shape(system, phase, hooks, complain)
    # Also subscribe to the events named in `self.read("...")`. The linter reports misspelt ones.
    written_out = (name for name in names_read(system) if getattr(cells.get(name), "kind", "") == "event")
    events = tuple(dict.fromkeys((*known("events", "event"), *written_out)))
    if events and phase == "draw":
        complain("events", "a draw system cannot read events", "Use a tick system, or world.subscribe().")

    # Checked against the names as written, so that one misspelt cell is one problem.
    written = Terms(*(declared[member] for member in _TERMS))
    methods = {}
    for member in (*METHODS, *hooks):
        if hasattr(system, member):
            try:
                bind = bind_update if member.startswith("update") else bind_hook
                offered = Terms() if member == "start" else written
                methods[member] = (
                    bind_plugin_hook(system, member, hooks[member])
                    if member in hooks
                    else bind(system, member, offered, resources, cells)
                )
            except CellEngineError as failure:
                if written == terms:
                    complain(member, failure.problems[0].cause, failure.problems[0].fix)
    parameters = _parameters(system, entry, {*declared["resources"], *services}, problems, complain)
    caches = tuple(
        name
        for base in own_classes(system)
        if "caches" in vars(base)
        for name in _names(base, "caches", complain)
    )
    was = _names(system, "was", complain) if "was" in vars(system) else ()
    shuffled = _is_shuffled(system, entry, written, complain)
    parts = entry.every, terms, resources, services, events, parameters, methods, entry.options
    return Definition(system, key, phase, *parts, caches=caches, was=was, shuffled=shuffled)


def _is_shuffled(system: type, entry: SystemEntry, terms: Terms, complain: Complain) -> bool:
    """An `order` that the class's own code reads, or that game.yaml sets as a parameter, is the game's."""
    order, written = entry.order, getattr(system, "order", None)
    if (
        order is None
        and isinstance(written, str)
        and not (entry.parameters and "order" in entry.parameters.entries)
        and not any("order" in attributes_used(system, name) for name, _ in own_methods(system))
    ):
        order = written
        if order != "random" and order.lower().startswith(("rand", "shuffl")):
            complain("order", f"{show(order)} is not an order", 'Write order = "random".')
    if order == "random" and not (hasattr(system, "update") and terms != Terms()):
        complain("order", "only an update with cells has an order of entities", "Remove the order.")
        return False
    return order == "random"


def _names(system: type, member: str, complain: Complain) -> tuple[str, ...]:
    value = getattr(system, member)
    if isinstance(value, str | list | tuple) and all(isinstance(name, str) for name in value):
        return tuple(dict.fromkeys(names(value)))
    complain(member, f"{show(value)} is not a list of names", f'Write {member} = ["name", ...].')
    return ()


def _check_shape(system: type[BaseSystem], phase: Phase, hooks: Collection[str], complain: Complain) -> None:
    methods = (*METHODS, *hooks)
    if hasattr(system, "update") and hasattr(system, "update_all"):
        complain("update_all", "a system has update or update_all, not both", "Split it into two systems.")
    if not any(hasattr(system, member) for member in methods):
        own = [name for name in vars(system) if not name.startswith("_") and callable(getattr(system, name))]
        fix = suggest(own[0], methods, "methods it may have") if own else "Define update(self, ...)."
        complain(own[0] if own else "update", "the system has no update, update_all or hook", fix)
    if system.compiled not in (None, True, False):
        complain("compiled", f"{show(system.compiled)} is not True or False", "Or leave it out.")
    elif system.compiled and not hasattr(system, "update"):
        complain("compiled", "only an update can be compiled", "Remove compiled = True.")
    for member in ("on_enter", "on_exit", *hooks) if phase == "draw" else ():
        if hasattr(system, member):
            complain(member, "a draw system cannot have this hook", "List it under systems in game.yaml.")


def parameter_types(
    system: type[BaseSystem], given: Collection[str], taken: Collection[str], complain: Complain
) -> dict[str, Any]:
    """The annotation of each parameter, evaluated if it is `given`. Resources and services are `taken`."""
    annotations: dict[str, Any] = {}
    for base in reversed(system.__mro__):
        for name, annotation in inspect.get_annotations(base).items():
            if name in _RESERVED or name in taken or name.startswith("_"):
                continue
            if name in given:
                try:
                    holder = type(
                        "_", (), {"__annotations__": {name: annotation}, "__module__": base.__module__}
                    )
                    annotation = typing.get_type_hints(holder, include_extras=True)[name]
                except Exception as failure:
                    complain(name, f"its annotation cannot be evaluated: {failure}", "Import what it names.")
                    annotation = Any
            if ClassVar not in (annotation, typing.get_origin(annotation)):
                annotations[name] = annotation
    for name in given:
        if name not in annotations and name not in _RESERVED and hasattr(system, name):
            complain(
                name, "game.yaml sets it, but it has no annotation", f"Write {name}: float = ..., or so."
            )
            annotations[name] = Any
    return annotations


def _parameters(
    system: type[BaseSystem], entry: SystemEntry, taken: set[str], problems: list[Problem], complain: Complain
) -> dict[str, Any]:
    annotations = parameter_types(
        system, entry.parameters.entries if entry.parameters else (), taken, complain
    )
    # An annotation with no value may also just declare what `__init__` or `start` will assign.
    assigned = {
        name
        for method in ("__init__", "start")
        for name, stored in attributes_used(system, method).items()
        if stored
    }
    required = [name for name in annotations if not hasattr(system, name) and name not in assigned]
    return read_parameters(entry, annotations, required, problems)
