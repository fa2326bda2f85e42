"""Builds the numbers that are named in capitals into the code, for as long as they do not change.

With `SIZE` known, a loop over `range(SIZE)` needs no test of its indexes and can be vectorised, and
`x // TILE` needs no division. If one changes, the system is compiled once more, and is then passed them all.
"""

from typing import Any
from weakref import WeakSet

from cellengine.compiler.subject import Subject
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.kinds import Outside, Value

_SEEN_TO_CHANGE: WeakSet[Subject] = WeakSet()


def named_constant(context: Context, source: Outside) -> Value | None:
    """None unless the global is one."""
    subject = context.fields.subject
    if not source.label.isupper() or subject in _SEEN_TO_CHANGE:
        return None
    number = context.inputs.peek(source)
    if type(number) not in (int, float) or not abs(number) < 2**63:
        return None

    def is_unchanged(now: Any) -> bool:
        if not (same := type(now) is type(number) and repr(now) == repr(number)):
            _SEEN_TO_CHANGE.add(subject)
        return same

    context.inputs.expect(source, is_unchanged)
    return kinds.constant(number)
