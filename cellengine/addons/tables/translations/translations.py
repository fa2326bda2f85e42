"""The player's language, and the text that a message has in it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cellengine.addons.tables.translations.numbers import locale_of, plural_form, script_of, written
from cellengine.addons.tables.translations.pattern import COUNTING, Parts, Placeholder
from cellengine.core.errors import error, show, suggest
from cellengine.core.schedule.random_source import current_source
from cellengine.core.schema.message import MESSAGE, START, Arguments, unpacked
from cellengine.draw.text.markup import escape_markup, seal_markup

_MESSAGE = re.compile(MESSAGE)
_CODE = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|[0-9]{3}))?", re.IGNORECASE | re.ASCII)
_REMEMBERED = 2**22
"""The characters of the texts that are cached."""
_DEEPEST = 8


class Wording(NamedTuple):
    """A message in one language, and where that was written."""

    parts: Parts
    file: str
    line: int


def language_code(text: str) -> str | None:
    """The usual spelling, such as "pt-BR" for "pt_br", or None if it is not the code of a language."""
    if not (found := _CODE.fullmatch(text)):
        return None
    return "-".join(filter(None, (found[1].lower(), (found[2] or "").title(), (found[3] or "").upper())))


def parents(language: str) -> list[str]:
    """The language and those that it is a variety of: "pt-BR", and then "pt"."""
    parts = language.split("-")
    return ["-".join(parts[:count]) for count in range(len(parts), 0, -1)]


class Translations:
    """`world.translations`: the game's languages, and the one in which messages are shown.

    The language is the player's. All of a game's worlds share it, and no save, hash or replay has it. A tick
    system may set it, but one that reads it or calls `show` raises CellEngineError.
    """

    def __init__(
        self, rows: Mapping[str, Mapping[str, Wording]], languages: Sequence[str], fallback: str, first: str
    ) -> None:
        self.rows = rows
        """Internal: each key's wording in each language."""
        self.languages = tuple(languages)
        """The codes of the languages that the player can choose, in the order of their columns."""
        self.fallback = fallback
        """The language in which a message is shown if the player's lacks it."""
        self.chosen = ""
        """Internal: the language that was last set, which a reload keeps."""
        self._language, self._room = first, _REMEMBERED
        self._shown: dict[tuple[str, bool], str] = {}

    def __repr__(self) -> str:
        return f"<translations: {len(self.rows):,} keys in {', '.join(self.languages) or 'no language'}>"

    def __contains__(self, key: object) -> bool:
        """Whether the table has a row with this key."""
        return key in self.rows

    @property
    def language(self) -> str:
        """The code of the player's language. Set it at any time, and the next frame follows.

        It takes what `closest` does, and raises CellEngineError if the game has nothing like it.
        """
        _require_outside_the_world()
        return self._language

    @language.setter
    def language(self, code: str) -> None:
        if (found := self.closest(code)) is None:
            raise error(f"the game has no language {show(code)}", suggest(code, self.languages, "languages"))
        if found != self._language:
            self._shown, self._room = {}, _REMEMBERED
        self._language = self.chosen = found

    def take_over(self, earlier: Any) -> None:
        """Internal: go on in the language that the player chose before a reload, if the game still has it."""
        if found := self.closest(earlier.chosen):
            self.language = found

    def closest(self, *wanted: str | None) -> str | None:
        """The one of `languages` that suits the first code that any does, such as "de" for "de_AT.UTF-8"."""
        for code in filter(None, (language_code(re.split("[.@]", str(each))[0]) for each in wanted)):
            alike = [each for each in self.languages if parents(each)[-1] == parents(code)[-1]]
            if len(alike) > 1 and code not in alike:  # "zh-TW" is written as "zh-Hant" is.
                script = script_of(code)
                alike = [each for each in alike if script_of(each) == script] or alike
            if alike:
                return next((each for each in parents(code) if each in alike), alike[0])
        return None

    def name(self, code: str) -> str:
        """What a language's speakers call it, for a menu: "Deutsch" for "de". An unknown code is returned."""
        locale = locale_of(language_code(code) or "")
        name: str = (locale and locale.display_name) or code
        return name[:1].upper() + name[1:] if locale else name

    def show(self, text: str, markup: bool = False) -> str:
        """`text`, with each message in the player's language. A key that no language has shows as itself.

        Drawing calls this for you. With `markup`, the result is markup in which no argument is a tag.
        """
        if START not in text:
            return text
        _require_outside_the_world()
        if (found := self._shown.get((text, markup))) is None:
            if self._room < 0:
                self._shown, self._room = {}, _REMEMBERED
            found = self._shown[text, markup] = self._text(text, markup, 0)
            self._room -= len(text) + len(found) + 64
        return found

    def _text(self, text: str, markup: bool, depth: int) -> str:
        pieces = _MESSAGE.split(text)
        if markup:
            pieces[::2] = map(escape_markup if depth else seal_markup, pieces[::2])
        pieces[1::2] = (self._message(inside, markup, depth) for inside in pieces[1::2])
        return "".join(pieces)

    def _message(self, inside: str, markup: bool, depth: int) -> str:
        if depth > _DEEPEST or (message := unpacked(inside)) is None:
            return "\N{REPLACEMENT CHARACTER}"
        key, arguments = message
        if not (row := self.rows.get(key)):
            return escape_markup(key) if markup else key
        language = next(
            each for each in (*parents(self._language), *parents(self.fallback), "en", *row) if each in row
        )
        # "de-CH" writes numbers its own way in a text from "de". Plurals follow the text's own language.
        locale = self._language if language in parents(self._language) else language

        def filled(parts: Parts, count: float | None) -> str:
            own = seal_markup if markup else str
            return "".join(own(part) if isinstance(part, str) else value(part, count) for part in parts)

        def value(part: Placeholder, count: float | None) -> str:
            given: Any = count if part.name == "#" else arguments.get(part.name)
            if part.cases:
                case = _case(part, arguments, language)
                if part.kind in COUNTING:
                    count = given - part.offset if isinstance(given, int | float) else given
                return filled(part.cases[case], count)
            if isinstance(given, str):
                return self._text(given, markup, depth + 1)
            if given is None:
                return f"{{{part.name}}}"
            if isinstance(given, bool):
                return str(given).lower()
            return written(locale, given, part.style, grouped=bool(part.kind or part.name == "#"))

        return filled(row[language].parts, None)


def _case(part: Placeholder, arguments: Arguments, language: str) -> str:
    given = arguments.get(part.name)
    if part.kind not in COUNTING:
        case = str(given).lower() if isinstance(given, bool) else str(given)
    elif not isinstance(given, int | float):
        case = "other"
    else:
        exact = (each for each in part.cases if each[0] == "=" and float(each[1:]) == given)
        case = next(exact, None) or plural_form(language, part.kind, given - part.offset)
    return case if case in part.cases else "other"


def _require_outside_the_world() -> None:
    if current_source.get() is not None:
        cause = "a tick system cannot see the player's language, or saves and replays would depend on it"
        raise error(cause, "Keep the message from tr() in a field. It is translated when it is drawn.")
