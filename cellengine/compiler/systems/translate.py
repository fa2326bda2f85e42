"""Translates a system's `update`, and all that it calls, into one module."""

from dataclasses import dataclass
from typing import Any

from cellengine.compiler.codegen.llvm_text import llvm_text
from cellengine.compiler.subject import Subject
from cellengine.compiler.systems import engine_calls, library
from cellengine.compiler.systems.body import Body, Facts
from cellengine.compiler.systems.driver import finish_module
from cellengine.compiler.systems.engine_calls import Site
from cellengine.compiler.systems.errors import Unreachable, Unsupported
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.helpers import Helpers
from cellengine.compiler.systems.inputs import SELF, Inputs, LoopInput, attribute_of
from cellengine.compiler.systems.kinds import Method, Outside, Value
from cellengine.compiler.systems.layout import BlockLayout, FrameWord
from cellengine.compiler.systems.registry import CallRegistry
from cellengine.core.store.held_arrays import is_field_array

_BUILT_IN = CallRegistry(library.CALLS | engine_calls.CALLS)


@dataclass(frozen=True, eq=False)
class Translation:
    """A system as LLVM's text, and what is needed to run it. `links` are native functions' global arrays."""

    text: str
    layout: BlockLayout
    inputs: tuple[LoopInput, ...]
    links: list[Any]
    sites: tuple[Site, ...]
    record_width: int
    uses_random: bool
    uses_undo: bool
    has_loops: bool


def translate(subject: Subject, system: object) -> Translation:
    """Raises Unsupported. The result suits any system object that its inputs accept."""
    layout, facts, inputs = BlockLayout(), Facts(), Inputs(system)
    registry = CallRegistry(subject.calls, _BUILT_IN)
    while True:
        facts.changed = False
        body = Body(layout, facts)
        helpers = Helpers(fields := Fields(body, subject), inputs, registry)
        try:
            finishes = _translate_update(helpers)
        except RecursionError:
            raise Unsupported("the code is nested too deeply to be compiled") from None
        if not facts.changed:
            break
    if not finishes:
        raise Unsupported("for every entity it raises, or needs a value that only Python has")
    if any(map(is_field_array, body.native_facts.links)):
        raise Unsupported("a native function that it calls has a query's array as a global")
    text, used = llvm_text(finish_module(fields)), body.frame_words
    inputs.guard(body.native_facts.reads)
    sites = tuple(helpers.context.engine.sites)
    return Translation(
        text,
        layout,
        tuple(inputs.found.values()),
        body.native_facts.links,
        sites,
        helpers.context.engine.record_width.constant,
        uses_random=FrameWord.ROLLS in used,
        uses_undo=FrameWord.UNDO in used,
        has_loops=body.has_loops or FrameWord.TURNS in used,
    )


def _translate_update(helpers: Helpers) -> bool:
    """Whether any path reaches the end of `update`."""
    context, fields = helpers.context, helpers.context.fields
    update = context.inputs.lift(context.body, attribute_of(SELF, "update")).kind
    if not isinstance(update, Method) or not isinstance(update.function, Outside) or update.receiver != SELF:
        raise Unsupported("update is not a method")
    cells = fields.subject.cells
    rows = [
        fields.row(name) if cells[name].kind == "cell" else fields.resource(name)
        for name in fields.subject.arguments
    ]
    try:
        helpers.call(update.function, [Value(SELF), *rows], {}, ())
    except Unreachable:
        return False
    return True
