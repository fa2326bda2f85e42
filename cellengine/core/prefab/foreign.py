"""Loads prefabs along with those from other kinds of file, such as maps."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.prefab.budget import Budget
from cellengine.core.prefab.catalog import Catalog
from cellengine.core.prefab.flatten import FlatTree
from cellengine.core.prefab.load import Foreign, load_prefabs
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell_files import CellFiles


@dataclass(frozen=True)
class ForeignPrefab:
    """A prefab that is not a YAML file. `source` is None if it could not be read."""

    source: Foreign | None
    problems: list[Problem]


def load_all_prefabs(
    catalog: Catalog,
    cell_files: CellFiles,
    foreign: Mapping[str, ForeignPrefab],
    starts: Iterable[str],
    problems: list[Problem],
    doubts: list[Problem],
) -> Mapping[str, Prefab]:
    """The sound prefabs. A broken foreign one is only a warning, unless `starts` or a prefab leads to it."""
    faults = {name: each.problems for name, each in foreign.items()}
    sources = {name: each.source for name, each in foreign.items()}
    apart = {name: source and _Apart(source, faults[name]) for name, source in sources.items()}
    watched = _RecordingCatalog(catalog)
    prefabs = load_prefabs(watched, cell_files, problems, doubts, apart)
    uses = {name: list(source.bases) if source else [] for name, source in sources.items()}
    named = _reached([*watched.found, *starts], uses)
    for name, found in faults.items():
        if name in named:
            problems += found
        elif found:
            doubts.append(replace(found[0], cause=f"{name} cannot be spawned: {found[0].cause}"))
    refusals = {
        name: [problem for each in _reached([name], uses) for problem in faults[each]]
        for name in foreign
        if name not in named and name not in prefabs
    }
    return _Refusing(
        prefabs, {way: refusals[name] for way, name in catalog.names.items() if refusals.get(name)}
    )


def _reached(first: Iterable[str], uses: Mapping[str, list[str]]) -> dict[str, None]:
    """The maps among these prefabs, and those that they spawn."""
    reached: dict[str, None] = {}
    waiting = list(first)
    while waiting:
        if (name := waiting.pop()) in uses and name not in reached:
            reached[name] = None
            waiting += uses[name]
    return reached


class _RecordingCatalog(Catalog):
    """Notes the prefabs that files refer to."""

    def __init__(self, catalog: Catalog) -> None:
        self.files, self.names, self.unlisted = catalog.files, catalog.names, catalog.unlisted
        self.keys = catalog.keys
        self.found: list[str] = []

    def find(self, written: str, report: Report) -> str:
        self.found.append(super().find(written, report))
        return self.found[-1]


@dataclass(frozen=True)
class _Apart:
    """A map whose problems go to a list of its own."""

    source: Foreign
    problems: list[Problem]

    @property
    def bases(self) -> Mapping[str, int]:
        return self.source.bases

    def flatten(
        self, trees: Mapping[str, FlatTree], cells: CellFiles, budget: Budget, report: Report
    ) -> FlatTree:
        own = Report(report.file, self.problems, report.warnings)
        tree = self.source.flatten(trees, cells, budget, own)
        report.count += own.count
        return tree


class _Refusing(Mapping[str, Prefab]):
    """Looking up a broken map raises its problems. It is `in` these prefabs, but is not listed."""

    def __init__(self, prefabs: Mapping[str, Prefab], refusals: Mapping[str, list[Problem]]) -> None:
        self._prefabs, self._refusals = prefabs, refusals

    def __contains__(self, name: object) -> bool:
        return name in self._prefabs or (isinstance(name, str) and normal(name) in self._refusals)

    def __getitem__(self, name: str) -> Prefab:
        if name not in self._prefabs and name in self:
            raise CellEngineError(*self._refusals[normal(name)])
        return self._prefabs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._prefabs)

    def __len__(self) -> int:
        return len(self._prefabs)

    def __repr__(self) -> str:
        return repr(self._prefabs)
