"""Says what to add to a game that uses tables, and does not list the plugin."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from cellengine.addons.tables import FOLDER, SCHEMA_SUFFIX, TRANSLATIONS
from cellengine.core.errors import Problem
from cellengine.core.parsing.discover import find_files
from cellengine.core.parsing.python_source import function_node, nodes_in, own_methods
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.schedule.definition import Definition

FIX = "Add tables to the plugins in game.yaml, as in plugins: [tables]."


def report_unlisted(draft: GameDraft, folders: Sequence[Path]) -> None:
    """A field that refers to a row is an error. Files that look like tables draw a warning."""
    for cell in draft.cells.values():
        for field in cell.fields.values():
            if field.element.refers:
                cause = "the field refers to a row, and the game does not list the plugin for tables"
                draft.report.problems.append(Problem(cause, FIX, cell.file, field=field.path))
    for folder in folders:
        if find_files(folder, [SCHEMA_SUFFIX, f"{TRANSLATIONS}.csv"]):
            cause = "the folder is not read, because the game does not list the plugin for tables"
            draft.report.warnings.append(Problem(cause, FIX, str(folder)))


def unlisted_uses(definitions: Sequence[Definition]) -> Iterator[Problem]:
    """Each line of a system that reads `self.world.tables`."""
    for definition in definitions:
        for _, function in own_methods(definition.system):
            for node in nodes_in(function_node(function) or ast.Pass()):
                is_read = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
                if is_read and ast.unparse(node) == f"self.world.{FOLDER}":
                    cause = "the system reads tables, and the game does not list the plugin for them"
                    yield Problem(cause, FIX, function.__code__.co_filename, getattr(node, "lineno", None))
