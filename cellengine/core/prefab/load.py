"""Loads a game's prefab files, each after the ones that it uses."""

from collections.abc import Iterable, Iterator, Mapping

from cellengine.core.errors import Problem, show
from cellengine.core.parsing.document import read_yaml
from cellengine.core.parsing.report import Report
from cellengine.core.prefab.budget import Budget, TooLargeError
from cellengine.core.prefab.catalog import Catalog, Prefabs
from cellengine.core.prefab.flatten import Flattener, FlatTree, finish
from cellengine.core.prefab.foreign import ForeignPrefab, ForeignSource, report_broken
from cellengine.core.prefab.source import SourceNode, SourceReader
from cellengine.core.prefab.template import Node, Prefab
from cellengine.core.schema.cell_files import CellFiles
from cellengine.core.schema.field import Field
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.schema.timed import COUNTED, TICKS


@dataclass(frozen=True)
class _File:
    source: SourceNode | ForeignSource
    bases: Mapping[str, int]
    report: Report
    uses_broken_cell: bool


def load_prefabs(
    catalog: Catalog,
    cell_files: CellFiles,
    foreign: Mapping[str, ForeignPrefab],
    starts: Iterable[str],
    problems: list[Problem],
    warnings: list[Problem],
) -> Prefabs:
    """Load a game's prefabs, leaving out any that has a problem or depends on one that does.

    `foreign` has the catalog's prefabs that are not YAML. `starts` names the prefabs that worlds begin with.
    """
    budget = Budget()
    files: dict[str, _File] = {}
    trees: dict[str, FlatTree] = {}
    valid: set[str] = set()
    unlisted = {name: path for name, path in catalog.unlisted.items() if name not in catalog.names}
    try:
        for name, path in (catalog.files | unlisted).items():
            # A game's own cells may not suit a standard prefab, which matters only if the game uses it.
            unused = name in unlisted and not any(name in file.bases for file in files.values())
            report = Report(str(path), [], []) if unused else Report(str(path), problems, warnings)
            if name in foreign:
                if (source := foreign[name].source) is not None:
                    files[name] = _File(source, source.bases, report, False)
            elif (root := read_yaml(path, report)) is not None:
                reader = SourceReader(cell_files, catalog, budget, report)
                files[name] = _File(reader.read(root), reader.bases, report, reader.uses_broken_cell)
        for name in _bases_first(files):
            file = files[name]
            report = file.report
            if isinstance(file.source, SourceNode):
                trees[name] = Flattener(trees, budget, report).flatten(name, file.source)
                for key in file.source.options:
                    trees[name].merge(0, catalog.keys[key].cells(name))
            else:
                own = Report(report.file, foreign[name].problems, warnings)
                trees[name] = file.source.flatten(trees, cell_files, budget, own)
                report.count += own.count
            if not report.count and not file.uses_broken_cell and valid.issuperset(file.bases):
                valid.add(name)
    except TooLargeError as failure:
        report.add(failure.line, failure.cause, failure.fix)
        valid.clear()
    prefabs = {}
    timed = [field for cell in cell_files.cells.values() for field in cell.fields.values() if field.timed]
    for name in sorted(valid):
        tree = trees[name]
        copies = tuple(tree.copies) if any(tree.copies) else ()
        nodes, file = _with_counted(finish(name, tree), timed), files[name]
        options = file.source.options if isinstance(file.source, SourceNode) else {}
        prefabs[name] = Prefab(name, nodes, file.report.file, options, copies, tuple(tree.places))
    names = {name: name for name in unlisted} | _with_former_names(catalog.names, files)
    used = [base for name, file in files.items() if name not in foreign for base in file.bases]
    return Prefabs(prefabs, names, unlisted, report_broken(foreign, [*used, *starts], problems, warnings))


def _with_former_names(names: Mapping[str, str], files: Mapping[str, _File]) -> dict[str, str]:
    """`names` with each prefab's former names added. They must keep working, since any saved text may hold
    one.
    """
    all_names = dict(names)
    for name, file in files.items():
        if isinstance(source := file.source, SourceNode):
            for former in source.was:
                if (other := all_names.setdefault(former, name)) != name:
                    cause = f"{show(former)} already means the prefab {show(other)}"
                    file.report.add(source.was_line, cause, "A name can mean only one: remove this.", "was")
    return all_names


def _with_counted(nodes: tuple[Node, ...], timed: list[Field]) -> tuple[Node, ...]:
    """Where a node sets both a timed enum and its `_ticks`, set `_counted` too, so that the time is not
    reset.
    """
    changed = list(nodes)
    for field in timed:
        for at, node in enumerate(changed):
            fields = node.get(field.cell, {})
            if field.name in fields and field.name + TICKS in fields:
                changed[at] = {**node, field.cell: {field.name + COUNTED: fields[field.name], **fields}}
    return tuple(changed)


def _bases_first(files: Mapping[str, _File]) -> Iterator[str]:
    """Yield each prefab's name after those of the prefabs that it uses, and report each cycle once.

    It does not recurse, as a chain may be very long.
    """
    done: set[str] = set()
    for first in files:
        trail = {} if first in done else {first: iter(files[first].bases)}
        while trail:
            name = next(reversed(trail))
            base = next(trail[name], None)
            if base is None:
                trail.popitem()
                done.add(name)
                yield name
            elif base in trail:
                _report_cycle(list(trail), base, files[name])
            elif base in files and base not in done:
                trail[base] = iter(files[base].bases)


def _report_cycle(trail: list[str], base: str, file: _File) -> None:
    cycle = [trail[-1], *trail[trail.index(base) :]]
    if len(cycle) > 12:
        cycle[6:-5] = ["..."]
    file.report.add(
        file.bases[base],
        f"prefabs form a cycle: {' -> '.join(cycle)}",
        "A prefab cannot start from itself or contain itself. Remove one of these uses.",
    )
