"""Opens a Tiled file. Its content, not its name, says whether it is XML or JSON."""

import dataclasses
import re
from pathlib import Path
from xml.parsers import expat

from cellengine.addons.tilemap.tiled.element import RESAVE, Element
from cellengine.addons.tilemap.tiled.json_form import parse_json_form
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.text import read_file_text

_DECLARED = re.compile(rb"<\?xml[^>]*encoding=[\"']((?:iso-8859|windows|cp)-?[0-9]{1,4}|latin-?1)[\"']", re.I)


def read_document(path: Path, tag: str) -> Element:
    """The root of a file that must hold a map, a tileset or a template. Raises CellEngineError."""
    try:
        text = _read_text(path)
        start = text.lstrip()
        if not start.startswith(("<", "{", "/")):
            cause = "the file is neither XML nor JSON" if start else "the file is empty"
            raise error(cause, f"Give a {tag} that Tiled has saved.", line=1)
        if start[0] == "<":
            root = _parse_xml(start, path, text.count("\n", 0, len(text) - len(start)))
        else:
            root = parse_json_form(text, path, tag)
    except CellEngineError as failure:
        placed = (dataclasses.replace(problem, file=str(path)) for problem in failure.problems)
        raise CellEngineError(*placed) from None
    if root.tag != tag:
        raise root.refusal(f"the file holds a {show(root.tag)}, not a Tiled {tag}", f"Give a {tag}.")
    return root


def is_json_map(path: Path) -> bool:
    """Whether a .json file is a Tiled map. Before Tiled 1.8, maps had the same extension as atlases."""
    try:
        text = read_file_text(path)
    except CellEngineError:
        return False
    return all(re.search(rf'"{key}"\s*:', text) for key in ("layers", "tilewidth"))


def _read_text(path: Path) -> str:
    try:
        return read_file_text(path)
    except CellEngineError as failure:
        # Try the encoding that the XML declares. Only a decoding error has a line, and then the size is
        # already checked.
        if failure.problems[0].line and (declared := _DECLARED.match(data := path.read_bytes())):
            try:
                return data.decode(declared[1].decode())
            except (LookupError, UnicodeDecodeError):
                pass
        raise


def _parse_xml(text: str, path: Path, skipped_lines: int) -> Element:
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    open_elements = [Element("", path, 0)]
    texts: list[list[str]] = [[]]
    count = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        element = Element(tag, path, parser.CurrentLineNumber + skipped_lines, attributes)
        if len(open_elements) > limits.NESTING:
            raise element.refusal(f"elements are nested more than {limits.NESTING} deep, which is the limit")
        if count > limits.FILE_VALUES:
            cause = f"the file holds more than {limits.FILE_VALUES:,} elements, which is the limit"
            raise element.refusal(cause, "Set the map's tile layer format to CSV or Base64.")
        open_elements[-1].children.append(element)
        open_elements.append(element)
        texts.append([])

    def end(_: str) -> None:
        open_elements.pop().text = "".join(texts.pop())

    def doctype(_name: str, _system: str | None, _public: str | None, has_declarations: int) -> None:
        # Old maps name a DTD, which is never fetched. Inline declarations are refused, as entities can expand
        # without limit.
        if has_declarations:
            cause = "the DOCTYPE declares XML entities or defaults, which is not supported"
            raise error(cause, "Remove it: Tiled writes none.", line=parser.CurrentLineNumber + skipped_lines)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda data: texts[-1].append(data)
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(text.encode(), True)
    except expat.ExpatError as failure:
        cause = f"the XML is damaged: {expat.ErrorString(failure.code)}"
        raise error(cause, RESAVE, line=failure.lineno + skipped_lines) from None
    return open_elements[0].children[0]
