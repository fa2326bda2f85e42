"""The caret and the selection in one line of text."""

from collections.abc import Callable

from cellengine.addons.ui.model.commands import typeable


class LineEditor:
    """`find_carets` gives what `Lettering.carets` does for a text."""

    def __init__(
        self, text: str, limit: int, find_carets: Callable[[str], dict[int, tuple[int, int]]]
    ) -> None:
        self._limit, self._find_carets = limit, find_carets
        self.caret = self.anchor = len(text)
        """What lies between the two is selected."""
        self.scroll = 0
        """How many pixels of the text are out of sight on the left."""
        self._undo: list[tuple[str, int]] = []
        self.show(text)

    def show(self, text: str) -> None:
        """Take a text that has changed, or whose size has."""
        self.text, self._edges = text, self._find_carets(text)
        self.carets = {at: x for at, (x, _) in self._edges.items()}
        self.caret, self.anchor = (
            min((at for at in self.carets if at >= end), default=len(text))
            for end in (self.caret, self.anchor)
        )

    @property
    def selection(self) -> slice:
        return slice(min(self.caret, self.anchor), max(self.caret, self.anchor))

    def selected_spans(self) -> list[tuple[int, int]]:
        """The left and right of each selected grapheme. In mixed directions they need not touch."""
        start, stop = self.selection.start, self.selection.stop
        return [(min(edges), max(edges)) for at, edges in self._edges.items() if start <= at < stop]

    def keep_in_view(self, width: int) -> None:
        x = self.carets[self.caret]
        self.scroll = max(min(max(self.scroll, x - width), x, max(self.carets.values()) - width), 0)

    def move(self, to: int, *, select: bool) -> None:
        self.caret = to
        self.anchor = self.anchor if select else to

    def point(self, x: float, *, select: bool) -> None:
        self.move(min(self.carets, key=lambda at: abs(self.carets[at] - self.scroll - x)), select=select)

    def beside(self, way: int, *, word: bool) -> int:
        """The index one grapheme or word before the caret, or with a `way` of 1 after it."""
        stops = [at for at in self.carets if (at - self.caret) * way > 0][::way]
        if word:
            stops = [at for at in stops if self._is_edge(at, way)]
        return stops[0] if stops else len(self.text) if way > 0 else 0

    def _is_edge(self, at: int, way: int) -> bool:
        """Whether a word ends here, going forward, or starts here, going back."""
        behind, ahead = (self.text[max(at - 1, 0) : at], self.text[at : at + 1])[::way]
        return (
            bool(behind.strip()) and not ahead.isalnum()
            if way > 0
            else behind.isalnum() and not ahead.isalnum()
        )

    def arrow(self, way: int, *, word: bool, select: bool) -> None:
        """The left or right key. It goes the way that it points, in right-to-left text too."""
        way *= -1 if self.carets[len(self.text)] < self.carets[0] else 1
        if self.caret != self.anchor and not select and not word:
            self.move(self.selection.stop if way > 0 else self.selection.start, select=False)
        else:
            self.move(self.beside(way, word=word), select=select)

    def select_word(self) -> None:
        if not self._is_edge(self.caret, -1):
            self.caret = self.beside(-1, word=True)
        self.anchor, self.caret = self.caret, self.beside(1, word=True)

    def select_all(self) -> None:
        self.anchor, self.caret = 0, len(self.text)

    def erase(self, way: int, *, word: bool = False) -> None:
        if self.caret == self.anchor:
            self.anchor = self.beside(way, word=word)
        self.insert("")

    def insert(self, text: str) -> None:
        """Replace the selection with as many whole graphemes as the limit allows."""
        before, after = self.text[: self.selection.start], self.text[self.selection.stop :]
        room = max(self._limit - len(before) - len(after), 0)
        text = typeable(" ".join(text[: 2 * self._limit + 64].replace("\t", " ").splitlines()))
        if len(text) > room:
            text = text[: max(at for at in self._find_carets(text) if at <= room)]
        if before + text + after != self.text:
            self._undo = [*self._undo[-99:], (self.text, self.caret)]
        self.move(len(before) + len(text), select=False)
        self.show(before + text + after)

    def undo(self) -> None:
        if self._undo:
            text, caret = self._undo.pop()
            self.move(caret, select=False)
            self.show(text)
