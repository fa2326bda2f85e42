"""The C function through which Python calls every native function. It is itself compiled, once.

It is bound to a tuple of *plans*. A plan lists the exact types of some arguments, and the machine code for
them. The first plan that fits is run. Everything else, such as a new type or a mistake, goes to Python.
"""

import math

import numpy as np

from cellengine.compiler.native import frame
from cellengine.compiler.native.definition import routine
from cellengine.compiler.native.objects import CLASS, DATA, DTYPE, FLAGS, ITEMS, LENGTH, NDIM, SHAPE, STRIDES
from cellengine.compiler.native.raw_memory import call_c, peek, poke, stack_words

# The tuple that the C function is bound to, and a plan, which is a tuple too.
PLANS, ON_MISFIT, ON_KEYWORDS = range(3)
TABLE, GUARDS, ON_FAILURE = range(3)

# A plan's table starts with these words. Then come rows of ROW words: the arguments', and the result's.
RUN, PARAMETERS, ARGUMENT_ROWS, RESULT_ROWS, RELEASES_GIL, LINKS, POLL, FREE_BLOCK = range(8)
DICT_TYPE, ARRAY_TYPE, NEW_ARRAY, SET_BASE, HEADER = range(8, 13)

# A row. An argument is item INDEX of the tuple in row PARENT, counted from 1, or of the call's if that is 0.
KIND, PARENT, INDEX, TYPE, OTHER_TYPE, FIRST, SECOND, THIRD, ROW = range(9)
SIGNED, UNSIGNED, REAL, TRUTH, NOTHING, ARRAY, TUPLE, OPTIONAL = range(8)
"""The kinds. What FIRST, SECOND and THIRD hold for each is in `plans`."""

_SCALAR_TYPE = LENGTH
"""The first word after a dtype's head."""
_CONTIGUOUS, _WRITABLE = 0x1, 0x400
_EQUAL = 2


@routine
def call(this: int, arguments: int, count: int, keywords: int) -> int:
    words, objects = stack_words(frame.FRAME_WORDS), stack_words(frame.FRAME_WORDS)
    plans, fallback = peek(this, ITEMS + PLANS), ON_MISFIT
    for number in range(peek(plans, LENGTH)):
        plan = peek(plans, ITEMS + number)
        table = peek(peek(plan, ITEMS + TABLE), DATA)
        if keywords or count != peek(table, PARAMETERS):
            fallback = ON_KEYWORDS
            break
        poke(objects, 0, arguments)
        if _unpack(table, objects, words) and _unchanged(peek(plan, ITEMS + GUARDS), table):
            return _run(plan, table, words, objects)
    return int(call_c("PyObject_Vectorcall", peek(this, ITEMS + fallback), arguments, count, keywords))


@routine
def poll() -> int:
    state = call_c("PyGILState_Ensure", returns=np.int32)
    raised = call_c("PyErr_CheckSignals", returns=np.int32)
    call_c("PyGILState_Release", state)
    return int(raised != 0)


@routine
def free_block(capsule: int) -> None:
    call_c("PyMem_RawFree", call_c("PyCapsule_GetPointer", capsule, 0))


def _raised() -> bool:
    """Whether Python's last function raised. The exception is dropped."""
    if not call_c("PyErr_Occurred"):
        return False
    call_c("PyErr_Clear")
    return True


def _equal(a: int, b: int) -> bool:
    result = call_c("PyObject_RichCompareBool", a, b, _EQUAL, returns=np.int32)
    return bool(result > 0 or (result < 0 and not _raised()))


def _unpack(table: int, items: int, words: int) -> bool:
    """Put the arguments in the frame, if they fit. `items` has the address of each tuple's items, by row."""
    at = frame.ARGUMENTS
    for number in range(peek(table, ARGUMENT_ROWS)):
        row = table + 8 * (HEADER + ROW * number)
        value, kind = peek(peek(items, peek(row, PARENT)), peek(row, INDEX)), peek(row, KIND)
        if peek(value, CLASS) != peek(row, TYPE) and peek(value, CLASS) != peek(row, OTHER_TYPE):
            return False
        if kind == ARRAY:
            at = _unpack_array(row, value, words, at)
            if not at:
                return False
        elif kind == TUPLE:
            if peek(value, LENGTH) != peek(row, FIRST):
                return False
            poke(items, number + 1, value + 8 * ITEMS)
        elif kind != NOTHING:
            if not _unpack_number(row, value, words + 8 * at):
                return False
            at += 1
    return True


def _unpack_number(row: int, value: int, place: int) -> bool:
    kind = peek(row, KIND)
    if kind == REAL:
        real = call_c("PyFloat_AsDouble", value, returns=float)
        poke(place, 0, real)
        return not (real == -1 and _raised()) and not peek(row, FIRST, float) <= abs(real) < math.inf
    if kind == TRUTH:
        whole = int(call_c("PyObject_IsTrue", value, returns=np.int32))
    elif kind == SIGNED:
        whole = call_c("PyLong_AsLongLong", value)
    else:
        plain = call_c("PyNumber_Index", value)
        whole = call_c("PyLong_AsUnsignedLongLong", plain) if plain else -1
        call_c("Py_DecRef", plain)
    poke(place, 0, whole)
    return not (whole == -1 and _raised()) and bool(peek(row, FIRST) <= whole <= peek(row, SECOND))


def _unpack_array(row: int, array: int, words: int, at: int) -> int:
    """Returns the next word of the frame, or 0 if the array does not fit."""
    ndim, flags, dtype = peek(array, NDIM, np.int32), peek(array, FLAGS, np.int32), peek(array, DTYPE)
    wanted = peek(row, FIRST)
    if ndim != peek(row, SECOND) or flags & _CONTIGUOUS != peek(row, THIRD):
        return 0
    if dtype != wanted and (
        peek(dtype, _SCALAR_TYPE) != peek(wanted, _SCALAR_TYPE) or not _equal(dtype, wanted)
    ):
        return 0
    poke(words, at, peek(array, DATA))
    poke(words, at + 1, array if flags & _WRITABLE else array | frame.READ_ONLY)
    at, axis = at + 2, 0
    count = ndim if flags & _CONTIGUOUS else 2 * ndim
    while axis < count:
        poke(
            words,
            at + axis,
            peek(peek(array, SHAPE), axis) if axis < ndim else peek(peek(array, STRIDES), axis - ndim),
        )
        axis += 1
    return int(at + count)


def _unchanged(guards: int, table: int) -> bool:
    """Whether the globals that the code was made from are still the same. See `OutsideReads.guards`."""
    for number in range(peek(guards, LENGTH)):
        guard = peek(guards, ITEMS + number) + 8 * ITEMS
        holder, key, before = peek(guard, 0), peek(guard, 1), peek(guard, 2)
        if peek(holder, CLASS) == peek(table, DICT_TYPE):
            now = call_c("PyObject_GetItem", holder, key)
        else:
            now = call_c("PyObject_GetAttr", holder, key)
        if not now:
            return not _raised()
        same = now == before
        if not same and peek(now, CLASS) == peek(before, CLASS):
            same = call_c("PyObject_IsTrue", peek(guard, 3), returns=np.int32) != 0 and _equal(now, before)
        call_c("Py_DecRef", now)
        if not same:
            return False
    return True


def _run(plan: int, table: int, words: int, stack: int) -> int:
    poke(words, frame.HEAP, 0)
    poke(words, frame.DEPTH, 0)
    poke(words, frame.TURNS, frame.TURNS_BETWEEN_POLLS)
    poke(words, frame.POLL, peek(table, POLL))
    poke(words, frame.LINKS, peek(table, LINKS))
    thread = call_c("PyEval_SaveThread") if peek(table, RELEASES_GIL) else 0
    failed = call_c(peek(table, RUN), words)
    if thread:
        call_c("PyEval_RestoreThread", thread)
    result = 0
    if not failed:
        result = _pack(plan, table, words + 8 * frame.ARGUMENTS, stack)
    elif peek(words, frame.SITE):
        report = call_c("PyBytes_FromStringAndSize", words, 8 * (frame.VALUES + frame.MAX_VALUES))
        if report:
            poke(stack, 0, report)
            result = call_c("PyObject_Vectorcall", peek(plan, ITEMS + ON_FAILURE), stack, 1, 0)
            call_c("Py_DecRef", report)
    block = peek(words, frame.HEAP)
    while block:
        older, capsule = peek(block, frame.OLDER), peek(block, frame.CAPSULE)
        if capsule:
            call_c("Py_DecRef", capsule)
        else:
            call_c("PyMem_RawFree", block)
        block = older
    return result


def _pack(plan: int, table: int, parts: int, stack: int) -> int:
    """The result as a Python object, or 0 after an exception. A tuple's row comes after its items'."""
    row = table + 8 * (HEADER + ROW * peek(table, ARGUMENT_ROWS))
    end, height = row + 8 * ROW * peek(table, RESULT_ROWS), 0
    while row < end:
        kind, first, second, made = peek(row, KIND), peek(row, FIRST), peek(row, SECOND), 0
        if kind == OPTIONAL and peek(parts, 0, np.uint8) & 1:
            row, parts = row + 8 * ROW, parts + 8
            continue
        if kind == TUPLE:
            made = call_c("PyTuple_New", first)
            if made:
                height -= first
                for index in range(first):
                    poke(made, ITEMS + index, peek(stack, height + index))
            if made and peek(row, TYPE):
                items, made = made, call_c("PyObject_CallObject", peek(row, TYPE), made)
                call_c("Py_DecRef", items)
        elif kind == ARRAY:
            made = _pack_array(plan, table, row, parts)
            parts += 8 * (2 + second * (2 - peek(row, THIRD)))
        elif kind in (NOTHING, OPTIONAL):
            made = peek(row, TYPE)
            call_c("Py_IncRef", made)
            row, parts = row + 8 * ROW * first, parts + 8 * second
        else:
            made, parts = _pack_number(kind, first, parts), parts + 8
        if not made:
            for index in range(height):
                call_c("Py_DecRef", peek(stack, index))
            return 0
        poke(stack, height, made)
        row, height = row + 8 * ROW, height + 1
    return int(peek(stack, 0))


def _pack_number(kind: int, bits: int, place: int) -> int:
    """Only the low `bits` of the word have been written."""
    if kind == REAL:
        return int(
            call_c("PyFloat_FromDouble", peek(place, 0, np.float32) if bits == 32 else peek(place, 0, float))
        )
    spare = 64 - bits
    if kind == SIGNED:
        return int(call_c("PyLong_FromLongLong", peek(place, 0) << spare >> spare))
    whole = peek(place, 0, np.uint64) << spare >> spare
    return int(
        call_c("PyBool_FromLong", whole) if kind == TRUTH else call_c("PyLong_FromUnsignedLongLong", whole)
    )


def _pack_array(plan: int, table: int, row: int, parts: int) -> int:
    """A numpy array over the same memory, which keeps the memory's owner alive."""
    owner, ndim = peek(parts, 1), peek(row, SECOND)
    base = owner & ~frame.OWNER_FLAGS or plan
    if owner & frame.IN_BLOCK:
        if not peek(base, frame.CAPSULE):
            poke(base, frame.CAPSULE, call_c("PyCapsule_New", base, 0, peek(table, FREE_BLOCK)))
        base = peek(base, frame.CAPSULE)
        if not base:
            return 0
    strides, flags = (
        0 if peek(row, THIRD) else parts + 8 * (2 + ndim),
        0 if owner & frame.READ_ONLY else _WRITABLE,
    )
    # Numpy takes over a reference to the dtype, and one to the base.
    call_c("Py_IncRef", peek(row, FIRST))
    array = call_c(
        peek(table, NEW_ARRAY),
        peek(table, ARRAY_TYPE),
        peek(row, FIRST),
        ndim,
        parts + 16,
        strides,
        peek(parts, 0),
        flags,
        0,
    )
    if array:
        call_c("Py_IncRef", base)
        call_c(peek(table, SET_BASE), array, base)
    return int(array)
