"""Translates a system's `update`, and all that it calls, into one module."""

from cellengine.compiler.codegen.llvm_text import llvm_text
from cellengine.compiler.runtime import machine
from cellengine.compiler.systems import engine_calls, library, state, world_calls
from cellengine.compiler.systems.body import Body, Facts
from cellengine.compiler.systems.driver import finish_module
from cellengine.compiler.systems.errors import HandBackSite, Missing, Unreachable, Unsupported
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.helpers import Helpers
from cellengine.compiler.systems.inputs import SELF, Inputs, attribute_of
from cellengine.compiler.systems.kinds import Method, Outside, Value
from cellengine.compiler.systems.layout import BlockLayout, ColumnAddress, FrameWord, LogAddress
from cellengine.compiler.systems.observations import Observations
from cellengine.compiler.systems.registry import CallRegistry
from cellengine.compiler.systems.translation import OnlyPython, Translation
from cellengine.core.store.held_arrays import is_field_array

_BUILT_IN = CallRegistry(library.CALLS | engine_calls.CALLS | world_calls.CALLS)


def translate(observed: Observations, *, set_up: bool) -> tuple[Translation, str]:
    """Gives LLVM's text too, or raises Unsupported. It suits any system object that its inputs accept.

    Unless the object is `set_up`, anything that it lacks raises Missing. So does a line outside the subset,
    if setting up may cure it.
    """
    subject, system = observed.subject, observed.system
    facts, registry = Facts(strict=subject.strict), CallRegistry(subject.calls, _BUILT_IN)
    layout = BlockLayout()
    while True:
        facts.changed = False
        # Of the words that an earlier pass asked for, only the fields that it found to be watched are kept.
        watched, layout = [key for key in layout.words if isinstance(key, LogAddress)], BlockLayout()
        for key in watched:
            layout.word(key)
        body, inputs = Body(layout, facts), Inputs(observed, facts)
        helpers = Helpers(fields := Fields(body, subject), inputs, registry)
        try:
            finishes = _translate_update(helpers)
        except RecursionError:
            raise Unsupported("the code is nested too deeply to be compiled") from None
        missing = [each for each in facts.refused.values() if isinstance(each, Missing)]
        if not set_up and (missing or (facts.refused and _sets_itself_up(type(system)))):
            raise missing[0] if missing else Missing("it has not been set up yet")
        if not facts.changed:
            break
    if not finishes:
        if missing:
            raise missing[0]
        unsupported = tuple(site for site in body.hand_back_sites if site.unsupported)
        raise OnlyPython(unsupported, tuple(inputs.found.values()))
    if any(map(is_field_array, body.native_facts.links)):
        raise Unsupported("a native function that it calls has a query's array as a global")
    text, used = llvm_text(finish_module(fields)), body.frame_words
    inputs.guard(body.native_facts.reads)
    sites = tuple(helpers.context.engine.sites)
    has_loops = body.has_loops or FrameWord.TURNS in used
    translation = Translation(
        machine.cache_key(text),
        layout,
        tuple(inputs.found.values()),
        body.native_facts.links,
        sites,
        helpers.context.engine.record_width.constant,
        uses_undo=FrameWord.UNDO in used,
        has_loops=has_loops,
        hand_back_sites=tuple(body.hand_back_sites),
        missing=frozenset(HandBackSite(each.file or "", each.line or 0, "") for each in missing),
        unlogged=tuple(fields.unlogged),
        columns=tuple((key.cell, key.field) for key in layout.words if isinstance(key, ColumnAddress)),
        salt=subject.salt,
        saving=1.0 if has_loops or layout.bound else min(max(body.function.size / 1000, 1 / 16), 1.0),
    )
    return translation, text


def _sets_itself_up(system: type[object]) -> bool:
    return hasattr(system, "start") or system.__init__ is not object.__init__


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
        with state.replacing_attributes(context):
            helpers.call(update.function, [Value(SELF), *rows], {}, ())
    except Unreachable:
        return False
    return True
