"""The engine's own sin, exp, pow and the rest, which give the same bits on every platform.

They use only operations whose results IEEE 754 fixes, and choose between values in place of branching, so a
loop that calls them is vectorised. Each is within one unit in the last place. See docs/core/maths.md.
"""

ORDINARY = 2.0**23
"""Angles below this are reduced the quick way."""
