"""What `cellengine check` says of translations: keys, plural forms and arguments that are missing."""

import ast
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from cellengine.addons.tables import TRANSLATIONS
from cellengine.addons.tables.checks import system_sources
from cellengine.addons.tables.contents import TableContents
from cellengine.addons.tables.translations.numbers import forms_of, locale_of
from cellengine.addons.tables.translations.pattern import COUNTING, placeholders, wording_of
from cellengine.addons.tables.translations.translations import Translations, Wording, parents
from cellengine.core.errors import CellEngineError, Problem, show
from cellengine.core.plugin.check import Check
from cellengine.core.schema.message import START, messages_in
from cellengine.core.schema.reference import unknown_row
from cellengine.draw.assets import BaseAssets

_LISTED = 20
"""Of the keys that one language lacks, this many are listed one by one."""


class _MessageUse(NamedTuple):
    """A message that the game makes. `arguments` is None where they cannot be told."""

    key: str
    arguments: Collection[str] | None
    file: str | None
    line: int | None
    field: str | None = None


def check_translations(check: Check, translations: Translations, tables: Mapping[str, TableContents]) -> None:
    uses, rows = [*_uses(check, tables)], translations.rows
    given: dict[str, set[str]] = {}
    for use in dict.fromkeys(uses):
        given.setdefault(use.key, set()).update(use.arguments or ())
        if use.key not in rows:
            cause, fix = unknown_row(TRANSLATIONS, use.key, rows)
            check.problems.append(Problem(cause, fix, *use[2:]))
        elif use.arguments is not None and (first := _reference(rows[use.key], translations.fallback)):
            for name in sorted(_names(rows[use.key][first]) - {*use.arguments}):
                cause = f"the message {show(use.key)} needs the argument {show(name)}"
                check.problems.append(Problem(cause, "Give it, or take it out of the translation.", *use[2:]))
    for key, row in rows.items():
        for language, wording in row.items():
            place = wording.file, wording.line, f"{TRANSLATIONS}.{key}.{language}"
            check.warnings += (
                Problem(cause, fix, *place) for cause, fix in _missing_forms(wording, language)
            )
            _compare_arguments(check, row, language, translations.fallback, given.get(key, set()), place)
    for language in translations.languages:
        check.warnings += _gaps(rows, language)


def _reference(row: Mapping[str, Wording], fallback: str) -> str:
    """The language that the others are compared with."""
    return next((each for each in (*parents(fallback), "en", *row) if each in row), "")


def _names(wording: Wording) -> set[str]:
    return {each.name for each in placeholders(wording.parts)}


def _compare_arguments(
    check: Check, row: Mapping[str, Wording], language: str, fallback: str, given: set[str], place: Any
) -> None:
    """A language may use an argument that the first does not, such as a gender, if the game gives it."""
    first = _reference(row, fallback)
    names, expected = _names(row[language]), _names(row[first])
    for name in sorted(names - expected - given):
        fix = (
            f"The arguments are: {', '.join(sorted(expected | given))}." if expected | given else "Remove it."
        )
        check.problems.append(
            Problem(f"it uses the argument {show(name)}, and {first} does not", fix, *place)
        )
    shown = {each.name for each in placeholders(row[first].parts) if each.kind != "select"}
    for name in sorted(shown - names) if names <= expected | given else ():
        cause = f"it leaves out the argument {show(name)}, which {first} shows"
        check.warnings.append(Problem(cause, f"Put {{{name}}} in.", *place))


def _missing_forms(wording: Wording, language: str) -> Iterator[tuple[str, str]]:
    for each in placeholders(wording.parts):
        if each.kind in COUNTING and locale_of(language):
            exact = frozenset(float(case[1:]) - each.offset for case in each.cases if case[0] == "=")
            for form, number in sorted(forms_of(language, each.kind, exact).items()):
                if form not in each.cases:
                    cause = (
                        f"{show(each.name)} lacks the form {show(form)}, which {language} uses for {number}"
                    )
                    yield cause, f"Add {form} {{...}}."


def _gaps(rows: Mapping[str, Mapping[str, Wording]], language: str) -> Iterator[Problem]:
    home = next(row[language] for row in rows.values() if language in row)
    if not locale_of(language):
        cause = f"{show(language)} is not a language that CLDR knows, so its plurals follow English"
        yield Problem(cause, "Correct the code, unless you made the language up.", home.file)
    missing = [key for key, row in rows.items() if row and row.keys().isdisjoint(parents(language))]
    for key in missing[:_LISTED]:
        _, file, line = next(iter(rows[key].values()))
        cause = f"{show(key)} has no text in {language}, so another language is shown"
        yield Problem(cause, "Translate it.", file, line, f"{TRANSLATIONS}.{key}.{language}")
    if len(missing) > _LISTED:
        yield Problem(
            f"{len(missing) - _LISTED:,} more keys have no text in {language}", "Translate them.", home.file
        )


def check_characters(check: Check, translations: Translations, assets: BaseAssets) -> None:
    """Warn of each language that the game's own fonts cannot write."""
    for language in translations.languages:
        wordings = [row[language] for row in translations.rows.values() if language in row]
        used = "".join(sorted({each for wording in wordings for each in wording_of(wording.parts)}))
        with suppress(CellEngineError):  # A font that cannot be read is reported with the assets.
            if lacking := assets.typesetter.missing_characters(used, ""):
                cause = f"no font of the game has {show(''.join(lacking)[:12])}, which {language} needs"
                fix = "Put a font that has them in assets/, or it depends on the player's system."
                check.warnings.append(Problem(cause, fix, wordings[0].file))


def _uses(check: Check, tables: Mapping[str, TableContents]) -> Iterator[_MessageUse]:
    for prefab in check.prefabs.values():
        for cells, places in zip(prefab.nodes, prefab.places, strict=False):
            for path, value in (
                (f"{cell}.{name}", each) for cell, fields in cells.items() for name, each in fields.items()
            ):
                file, line = places.get(path, (prefab.file, None))
                yield from _in_value(value, file, line, path)
    for cell in check.cells.values():
        for field in cell.fields.values():
            yield from (
                _in_value(field.default, cell.file, None, field.path) if field.element.type == "str" else ()
            )
    for table in tables.values():
        for name in (name for name, field in table.fields.items() if field.element.type == "str"):
            for row, value, place in zip(table.rows, table.columns[name], table.places, strict=True):
                yield from _in_value(value, *place, f"{table.name}.{row}.{name}")
    for file, tree in system_sources(check):
        for node in ast.walk(tree):
            is_tr = isinstance(node, ast.Call) and ast.unparse(node.func) in ("tr", "cellengine.tr", "ce.tr")
            if isinstance(node, ast.Call) and is_tr and node.args:
                names = tuple(each.arg or "" for each in node.keywords)
                first = node.args[0]
                for key in (first.body, first.orelse) if isinstance(first, ast.IfExp) else (first,):
                    if isinstance(key, ast.Constant) and isinstance(key.value, str):
                        yield _MessageUse(key.value, None if "" in names else names, file, node.lineno)


def _in_value(value: Any, file: str | None, line: int | None, field: str) -> Iterator[_MessageUse]:
    if isinstance(value, tuple):
        for each in value:
            yield from _in_value(each, file, line, field)
    elif isinstance(value, str) and START in value:
        yield from (_MessageUse(key, tuple(given), file, line, field) for key, given in messages_in(value))
