"""Checks the names in a table's columns of assets."""

from functools import cached_property

from cellengine.core.errors import CellEngineError
from cellengine.core.parsing.discover import find_files
from cellengine.core.parsing.report import Report
from cellengine.draw.assets import BaseAssets
from cellengine.draw.assets.index import FileIndex


class AssetNames:
    """A name is that of any file under `assets/`, with or without its suffix, or a part of an atlas."""

    def __init__(self, assets: BaseAssets) -> None:
        self._assets = assets

    @cached_property
    def _files(self) -> tuple[FileIndex, list[str]]:
        found = {path.suffix.lower() for root in self._assets.roots for path in find_files(root, [""])}
        index = FileIndex(self._assets.roots, suffixes := sorted(found - {""}) or [".png"])
        index.refresh()
        return index, suffixes

    def resolve(self, name: str, report: Report) -> str:
        """The same name. Raises CellEngineError if there is no such asset. It decodes no picture."""
        index, suffixes = self._files
        if index.matches(name, suffixes):
            return name
        if "#" not in name:
            raise index.missing(name, suffixes, "asset", "" if report.count < 30 else "Correct its name.")
        try:
            self._assets.clip(name)
        except CellEngineError:
            self._assets.size(name)
        return name
