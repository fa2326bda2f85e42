"""Builds the numbers that are named in capitals into the code, for as long as they do not change.

With `SIZE` known, a loop over `range(SIZE)` needs no test of its indexes and can be vectorised, and
`x // TILE` needs no division. If one changes, the system is compiled once more, and is then passed them all.
"""

from functools import partial

from cellengine.compiler.systems import kinds, sources
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.kinds import Outside, Value

_CONSTANTS = "a name in capitals"


def named_constant(context: Context, source: Outside) -> Value | None:
    """None unless the global is one."""
    changed = context.fields.subject.changed
    if not source.label.isupper() or _CONSTANTS in changed:
        return None
    number = context.inputs.peek(source)
    if type(number) not in (int, float) or not abs(number) < 2**63:
        return None
    is_same = partial(sources.has_repr, type(number), repr(number))
    context.inputs.expect(source, partial(sources.noting_change, changed, _CONSTANTS, is_same))
    return kinds.constant(number)
