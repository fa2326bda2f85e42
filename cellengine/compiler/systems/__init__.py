"""Turns a system's per-entity update into a native loop.

The native code only does the ordinary cases. On anything else, such as an overflow, a division by zero or a
value that does not fit its field, it undoes what it did for that entity and *hands it back*: Python runs
`update` for it, and the loop resumes with the next. Errors and odd results therefore always come from Python
itself, and the native code only has to be right, never complete.
"""
