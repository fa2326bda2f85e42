"""The functions of `math` and `bisect` that are written in the subset itself."""

from cellengine.compiler.systems import kinds, math_routines
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Value
from cellengine.compiler.systems.lazy_kinds import call_python


def call(context: Context, name: str, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if not hasattr(math_routines, name):
        raise Unsupported(f"a call of {name}() cannot be compiled")
    return call_python(context, kinds.fixed(getattr(math_routines, name)), arguments, keywords)
