"""The native code of one system, shared by all of a game's worlds."""

from collections.abc import Callable
from types import CodeType
from typing import Any

from cellengine.compiler.fallback.rewrite import Rewritten, rewrite
from cellengine.compiler.subject import Subject
from cellengine.compiler.systems.ir import Unsupported
from cellengine.compiler.systems.kernel import Kernel
from cellengine.compiler.systems.translate import Translation, translate
from cellengine.core.store.store import Store

MAX_KEPT = 16


class Programs:
    """Usually one. There are more where an input changed its kind, such as an int that became a float."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._known: list[tuple[Translation, Callable[[int], int]]] = []
        self._rewritten: tuple[CodeType | None, Rewritten | None] = None, None

    def rewritten(self, system: Any) -> Rewritten | None:
        """The quick Python form of the system's present `update`, if it has one."""
        update = getattr(system.update, "__func__", None)
        code = getattr(update, "__code__", None)
        if self._rewritten[0] is not code:
            self._rewritten = code, rewrite(update, type(system), self.subject)
        return self._rewritten[1]

    def find(self, store: Store, system: object) -> Kernel | None:
        """A kernel that is ready for this system object as it is now, if one was compiled before."""
        kernels = (Kernel(*program, store, system) for program in self._known)
        return next((kernel for kernel in kernels if kernel.ready()), None)

    def compile(self, store: Store, system: object) -> Kernel:
        """Raises Unsupported."""
        translation = translate(self.subject, system)
        from cellengine.compiler.runtime.machine import native_function  # Loads LLVM.

        program = translation, native_function(translation.text)
        self._known = [program, *self._known[: MAX_KEPT - 1]]
        kernel = Kernel(*program, store, system)
        if not kernel.ready():
            raise Unsupported(f"{kernel.stale} is different each time that it is read")
        return kernel
