"""Attaches tables and translations: it reads `tables/`, and gives each world `tables` and `translations`."""

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from cellengine.addons.tables import FOLDER, TRANSLATIONS
from cellengine.addons.tables.asset_names import AssetNames
from cellengine.addons.tables.contents import TableContents
from cellengine.addons.tables.files import find_tables
from cellengine.addons.tables.load import TableLoader
from cellengine.addons.tables.row import TableRow
from cellengine.addons.tables.saves import follow_rows
from cellengine.addons.tables.table import DataTable, Tables
from cellengine.addons.tables.translations.load import TranslationSettings, load_translations
from cellengine.addons.tables.translations.translations import Translations
from cellengine.compiler.runtime.answers import digest
from cellengine.compiler.systems.registry import lazily
from cellengine.core.attributes.references import no_longer_there
from cellengine.core.game.data import GameData
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.save.state import State
from cellengine.core.schema.message import tr
from cellengine.core.services import Factory
from cellengine.draw.plugin import Drawing


class TablesPlugin(Plugin):
    requires = ("draw",)
    sections = {TRANSLATIONS: TranslationSettings}
    tables: Mapping[str, TableContents] = {}
    translations: Translations

    def find_prefabs(self, draft: GameDraft) -> None:
        """The earliest step, so that the keys in game.yaml's resources are checked too."""
        collects = gc.isenabled()
        gc.disable()  # Going over the rows again and again as they pile up would double the time.
        try:
            self._load(draft)
        finally:
            if collects:
                gc.enable()

    def _load(self, draft: GameDraft) -> None:
        before = len(draft.report.problems)
        files, assets = find_tables(draft.folder, self.plugins, draft.report), self.plugins.of(Drawing).assets
        self.translations = load_translations(files.pop(TRANSLATIONS, []), self.settings[TRANSLATIONS], draft)
        assets.translator = self.translations
        resolvers = {"prefab": draft.catalog.find, "asset": AssetNames(assets).resolve}
        loader = TableLoader(files, resolvers, draft.report.problems)
        self.tables, cells = loader.tables, dict(draft.cells)
        self._is_whole = len(draft.report.problems) == before
        for name, cell in cells.items():
            if any(field.element.refers for field in cell.fields.values()):
                fields = {key: loader.bound(field, cell.file) for key, field in cell.fields.items()}
                cells[name] = replace(cell, fields=fields)
        draft.cell_files = replace(draft.cell_files, cells=cells)

    @cached_property
    def outline(self) -> str:
        """A digest of all that compiled code has built in of the tables."""
        return digest(repr([each.outline for each in self.tables.values()]))

    def services(self) -> Mapping[str, Factory]:
        return {
            FOLDER: lambda world: Tables(self.tables, world),
            TRANSLATIONS: lambda world: self.translations,
        }

    def calls(self) -> Mapping[Any, Any]:
        kinds = {Tables: "tables", DataTable: "table", TableRow: "row"}
        values = {f"value {kind.__module__}.{kind.__name__}": name for kind, name in kinds.items()}
        names: dict[Any, str] = {**values, "row key": "key_to_write", "read row": "read_row", tr: "message"}
        return {twin: lazily(_compiled, name) for twin, name in names.items()}

    def references(self) -> Mapping[str, Callable[[Any, Any], Any]]:
        return {"$table": _saved_table, "$table_row": _saved_row}

    def migrate(self, game: GameData, state: State) -> None:
        follow_rows(state, game.cells, self.tables, game.config.dropped)

    def check(self, check: Check) -> None:
        from cellengine.addons.tables.checks import check_systems
        from cellengine.addons.tables.translations.checks import check_characters, check_translations

        if self._is_whole:  # Otherwise a name may be right although its file could not be read.
            check_systems(check, self.tables)
            check_translations(check, self.translations, self.tables)
            check_characters(check, self.translations, self.plugins.of(Drawing).assets)


def _saved_table(world: Any, name: str) -> DataTable[Any]:
    tables: Tables = world.services.own(FOLDER)
    if name not in tables:
        raise no_longer_there(f"{FOLDER}.{name}")
    return tables[name]


def _saved_row(world: Any, saved: Sequence[str]) -> Any:
    name, key = saved
    table = _saved_table(world, name)
    row, entry = table.get(table.contents.former.get(key, key)), f"{FOLDER}.{name}.{key}"
    if row is None and entry not in world.game.config.dropped:
        raise no_longer_there(entry)
    return row


def _compiled() -> Any:
    from cellengine.addons.tables import compiled_calls

    return compiled_calls
