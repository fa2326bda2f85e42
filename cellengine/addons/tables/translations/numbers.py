"""A language's plural forms and its way of writing numbers, which babel has from Unicode's CLDR."""

import math
from decimal import Decimal
from functools import cache
from typing import Any

_DECIMALS = 3


@cache
def locale_of(language: str) -> Any:
    """Babel's `Locale` for the code or for its nearest parent, or None if CLDR has neither."""
    import babel

    while language:
        try:
            return babel.Locale.parse(language, sep="-")
        except (ValueError, babel.UnknownLocaleError):
            language = language.rpartition("-")[0]
    return None


def script_of(language: str) -> str | None:
    """Such as "Hant", for a language that is written in several."""
    return getattr(locale_of(language), "script", None)


def _rule(language: str, kind: str) -> Any:
    locale = locale_of(language) or locale_of("en")
    return locale.plural_form if kind == "plural" else locale.ordinal_form


def _as_shown(number: float) -> Decimal:
    """The form depends on the digits that are shown, so an `f32`'s 1.0000001 counts as 1."""
    text = f"{number:.{_DECIMALS}f}".rstrip("0").rstrip(".") if isinstance(number, float) else number
    return Decimal(text) or Decimal(0)


def _is_usual(number: float) -> bool:
    return abs(number) < 1e24 and not math.isnan(number)


def plural_form(language: str, kind: str, number: float) -> str:
    """Such as "one" or "few". `kind` is "plural" or "selectordinal"."""
    return str(_rule(language, kind)(_as_shown(number))) if _is_usual(number) else "other"


@cache
def forms_of(language: str, kind: str, but: frozenset[float]) -> dict[str, int]:
    """Each form that a whole number up to 1,000 needs, `but` for some, with the first such number."""
    return {_rule(language, kind)(number): number for number in range(1000, -1, -1) if number not in but}


def written(language: str, number: float, style: str = "", *, grouped: bool = True) -> str:
    """A number, with at most three decimals."""
    if not _is_usual(number):
        return f"{number:g}" if isinstance(number, float) else str(number)
    if isinstance(number, int) and not (grouped and abs(number) > 999) and style != "percent":
        return str(number)
    from babel import numbers

    locale = locale_of(language) or locale_of("en")
    if style == "percent":
        return numbers.format_percent(_as_shown(number), locale=locale)
    value = round(number) if style == "integer" else _as_shown(number)
    return numbers.format_decimal(value, locale=locale, group_separator=grouped)
