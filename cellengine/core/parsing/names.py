"""What may name a cell or a field."""

import keyword
import re
import unicodedata

from cellengine.core import limits
from cellengine.core.errors import error, show


def normal(name: str) -> str:
    """A name in Unicode's form NFC. macOS and some editors store an accented letter as two characters."""
    return unicodedata.normalize("NFC", name)


def check_cell_name(name: str) -> None:
    """Raises CellEngineError unless `name` can name a cell. A dot would make `cell.field` ambiguous."""
    _check_length(name)
    if not name or not name.isprintable() or "/" in name:
        raise error(f"{show(name)} cannot name a cell", "Use printable characters, and no slash.")
    if "." in name:
        proposal = show(name.replace(".", "_"))
        raise error(f"{show(name)} cannot name a cell, because it has a dot", f"Rename it to {proposal}.")


def _check_length(name: str) -> None:
    if len(name) > limits.NAME_LENGTH:
        raise error(
            f"{show(name)} is longer than the limit of {limits.NAME_LENGTH} characters", "Shorten it."
        )


def check_field_name(name: str) -> None:
    """Raises CellEngineError unless a system could write `name` in Python."""
    _check_length(name)
    # Python normalises identifiers to NFKC, so code could not reach a field named with a ligature or the
    # micro sign.
    folded = unicodedata.normalize("NFKC", name)
    if not name.isidentifier() or folded != name:
        proposal = re.sub(r"\W+", "_", folded).strip("_")
        raise error(
            f"{show(name)} cannot name a field, because it is not a Python identifier",
            f"Rename it to {show(proposal)}."
            if proposal.isidentifier()
            else "Use letters, digits and underscores, and start with a letter.",
        )
    if name.startswith("_"):
        raise error(
            f"{show(name)} cannot name a field, because it starts with an underscore",
            'Rename it. A remark goes in "$doc", or in a // comment.',
        )
    if keyword.iskeyword(name):
        raise error(
            f'"{name}" cannot name a field, because it is a Python keyword', f'Rename it to "{name}_".'
        )
