"""Lists, tuples, sets and dicts that are written out, and the unpacking that takes them apart."""

from functools import partial

from cellengine.compiler.codegen.ir import word
from cellengine.compiler.systems import containers, hash_table, hashed, kinds, lists, loops, subset_library
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Group, Value, Visitor, integer
from cellengine.compiler.systems.storage import in_subset

Entry = tuple[bool, Value]
"""One item of a display, or with True, something that is unpacked into it with `*`."""


def starred(context: Context, iterable: Value) -> list[Entry]:
    """What `*iterable` puts in a display. It is gone over now, before the items after it are worked out."""
    few = lists.few_items(context, iterable)
    return (
        [(True, lists.collected(context, iterable, tuple))]
        if few is None
        else [(False, each) for each in few]
    )


def sequence(context: Context, form: type, entries: list[Entry]) -> Value:
    if not any(spread for spread, _ in entries):
        return lists.display(context, form, [value for _, value in entries])
    append = partial(lists.append, context, made := lists.new(context, form))
    for spread, value in entries:
        if spread:
            loops.each(context, value, Visitor(append))
        else:
            append(value)
    return made


def set_display(context: Context, entries: list[Entry], *, constants: bool) -> Value:
    items = [value for _, value in entries]
    if constants and (fixed := context.body.unchanged(kinds.group(set, items))):
        return fixed
    with context.body.within("items"):
        listed = sequence(context, tuple, entries)
    made = hashed.set_of(context, listed)
    may_be_folded = len(items) > 1 and all(part.constant is not None for each in items for part in each.parts)
    if may_be_folded or any(spread for spread, _ in entries):  # Python merges those in from other sets.
        hash_table.lose_order(context.body, made.operand)
    return made


def dict_display(context: Context, entries: list[tuple[Value | None, Value]]) -> Value:
    """An entry with no key is unpacked with `**`."""
    pairs: list[tuple[Value, Value]] = []
    for key, value in entries:
        if key:
            pairs.append((key, value))
        else:
            pairs += [(kinds.constant(name), item) for name, item in named_items(context, value).items()]
    known = [_known_key(key) for key, _ in pairs]
    if None not in known:
        items = {name: value for name, (_, value) in zip(known, pairs, strict=True)}
        if fixed := context.body.unchanged(kinds.group(dict, list(items.values()), tuple(items))):
            return fixed
    made = hashed.new(context, dict)
    assert isinstance(made.kind, hashed.LocalDict)
    if pairs:
        made.kind.entry(
            context.body, *(kinds.unite_all(each.kind for each in side) for side in zip(*pairs, strict=True))
        )
    for key, value in pairs:
        hash_table.store(context, made, key, value)
    return made


def _known_key(key: Value) -> str | int | None:
    if isinstance(key.kind, kinds.Choice) and len(key.kind.options) == 1:
        return key.kind.options[0]
    return key.operand.constant if key.kind == kinds.INT else None


def transposed(context: Context, rows: Value) -> Value:
    """`zip(*rows)`, for any number of tuples of one length."""
    body = context.body
    rows = lists.collected(context, rows, tuple)
    first = containers.subscript(context.fields, rows, integer(0))
    if not isinstance(first.kind, Group) or not lists.form_of(first.kind):
        raise Unsupported(f"zip(*...) of {first.kind.noun} cannot be compiled")
    columns = [
        body.attempt_part(number, in_subset, context, subset_library.column, rows, integer(number))
        for number in range(len(first.kind.items))
    ]
    return lists.mapped(context, None, kinds.group(tuple, columns))


def named_items(context: Context, mapping: Value) -> dict[str, Value]:
    """What `**mapping` gives."""
    mapping = context.body.present(mapping)
    if not isinstance(mapping.kind, Group) or mapping.kind.form is not dict:
        raise Unsupported(f"unpacking {mapping.kind.noun} with ** cannot be compiled")
    return dict(zip(mapping.kind.keys, mapping.items(), strict=True))


def unpacked(context: Context, value: Value, count: int, star: int | None) -> list[Value]:
    """The values for so many targets, of which the one at `star` takes a list of what the others leave."""
    body, after = context.body, count - 1 - (star or 0)

    def emit(value: Value) -> Value:
        items = (
            list(value.items())
            if isinstance(value.kind, Group) and lists.form_of(value.kind)
            else lists.few_items(context, value)
        )
        if items is not None:
            if len(items) < count - 1 or (star is None and len(items) != count):
                raise body.hand_back(_MISCOUNT)
            if star is not None:
                rest = slice(star, len(items) - after)
                items[rest] = [lists.display(context, list, items[rest])]
            return kinds.group(tuple, items)
        with body.within("items"):
            whole = value if lists.form_of(value.kind) else lists.collected(context, value, tuple)
        walk = containers.walk(context.fields, whole)
        enough = (
            body.same(walk.length, word(count))
            if star is None
            else body.compare(">=", walk.length, word(count - 1))
        )
        body.require(enough, cause=_MISCOUNT)
        items = [walk.item(word(index)) for index in range(count if star is None else star)]
        if star is not None:
            bounds = (
                integer(star),
                integer(stop := body.subtract(walk.length, word(after))),
                Value(kinds.NONE),
            )
            items.append(lists.sliced(context, whole, kinds.group(slice, list(bounds)), list))
            items += [walk.item(body.add(stop, word(index))) for index in range(after)]
        return kinds.group(tuple, items)

    return list(body.each_case(emit, body.present(value)).items())


_MISCOUNT = "there are too many or too few values to unpack"
