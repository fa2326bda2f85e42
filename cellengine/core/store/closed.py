"""What is left in a store that a hot reload has replaced."""

from typing import NoReturn

from cellengine.core.errors import error


class Closed:
    """Raises on any use, so that old queries and rows fail without a check of their own on each read."""

    def _refuse(self, *_: object) -> NoReturn:
        raise error("this was taken from the world before a reload", "Ask the world for it again.")

    __getattr__ = __setattr__ = __getitem__ = __setitem__ = __call__ = __iter__ = __len__ = _refuse
    __bool__ = __index__ = __hash__ = __eq__ = __lt__ = __gt__ = __add__ = __radd__ = _refuse
