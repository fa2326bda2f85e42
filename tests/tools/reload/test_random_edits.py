"""Whatever is done to a prefab's children, each entity keeps its own id and its own state."""

import itertools
import json
import random
from dataclasses import dataclass, field

import pytest

FILES = {
    "game.yaml": "name: pond\nstart: pond\nsystems: [Churn]",
    "cells/tag.json": {"n": 0, "copy": 0},
    "cells/bag.json": {"items": {"type": "json", "default": []}},
    "cells/bubble.json": {},
    "systems/churn.py": """
        from cellengine import System

        class Churn(System):
            def update_all(self):
                self.world.despawn(self.world.query("bubble").ids)
                self.world.spawn_many(None, 3, bubble={})
    """,
}


@dataclass(eq=False)
class Child:
    """One with no tag has a name, and is otherwise like all others with no tag."""

    name: str = ""
    tag: int = 0
    count: int | None = None
    step: int = 1
    nested: bool = False
    has_bag: bool = True
    commented: bool = False
    children: list = field(default_factory=list)

    def shown(self):
        return [child for child in self.children if not child.commented]

    def written(self):
        node = {"cells": {"tag": {"n": self.tag}} | ({"bag": {}} if self.has_bag else {})}
        node |= {"name": self.name} if self.name else {}
        node |= {"prefab": "shoal"} if self.nested else {}
        if self.count is not None:
            node |= {"count": self.count, "offset": {"tag": {"copy": self.step}}}
        return node | {"children": [child.written() for child in self.shown()]}


class Editor:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), itertools.count(1)
        self.files = {"pond": Child(), "shoal": Child()}
        for _ in range(7):
            self.insert()

    def texts(self):
        return {f"prefabs/{name}.yaml": json.dumps(root.written()) for name, root in self.files.items()}

    def places(self):
        """Each node that is in a file, with its parent, its depth and the file."""
        found = [(root, None, 0, name) for name, root in self.files.items()]
        for node, _, depth, name in found:
            found.extend((child, node, depth + 1, name) for child in node.shown())
        return found

    def any_child(self, wanted=lambda child: True):
        found = [(node, parent) for node, parent, *_ in self.places() if parent and wanted(node)]
        return self.random.choice(found) if found else (Child(), Child())

    def insert(self):
        pick, number = self.random, next(self.numbers)
        parent, _, _, file = pick.choice([each for each in self.places() if each[2] < 2])
        name, tag = pick.choice([("", number), ("", number), (f"n{number}", number), (f"n{number}", 0)])
        nested = file == "pond" and pick.random() < 0.3
        child = Child(name, tag, pick.choice([None, None, 2]), nested=nested)
        parent.children.insert(pick.randint(0, len(parent.children)), child)

    def comment_out(self):
        self.any_child()[0].commented = True

    def put_back(self):
        if away := [child for node, *_ in self.places() for child in node.children if child.commented]:
            self.random.choice(away).commented = False

    def reorder(self):
        self.random.shuffle(self.any_child()[1].children)

    def rename(self):
        child, _ = self.any_child()
        child.name = self.random.choice([f"n{next(self.numbers)}", *([""] if child.tag else [])])

    def retag(self):
        self.any_child(lambda child: child.tag)[0].tag = next(self.numbers)

    def recount(self):
        child, _ = self.any_child(lambda child: child.count)
        child.count, child.step = self.random.randint(1, 3), self.random.randint(1, 3)

    def toggle_bag(self):
        child, _ = self.any_child(lambda child: not child.nested)
        child.has_bag = not child.has_bag

    def insert_and_reorder(self):
        self.insert()
        self.reorder()

    def edit(self):
        edits = [self.insert, self.comment_out, self.put_back, self.reorder, self.rename] * 2
        edits += [self.retag, self.recount, self.toggle_bag, self.toggle_bag, self.insert_and_reorder]
        self.random.choice(edits)()


def walk(editor, world, entity, node, path):
    """Each node of an instance, by its path in the editor's terms, with the one entity that looks like it."""
    yield path, node, entity
    living = {}
    for child in world.children(entity).tolist():
        tag = world.get(child, "tag")
        assert living.setdefault((world.get(child, "node").name, tag.n, tag.copy), child) == child
    for child in (editor.files["shoal"].shown() if node.nested else []) + node.shown():
        for copy in range(child.count or 1):
            name = child.name or ("shoal" if child.nested else "")
            name += f"_{copy}" if name and child.count else ""
            found = living.pop((name, child.tag, copy * child.step))
            yield from walk(editor, world, found, child, (*path, child, copy))
    assert not living


@pytest.mark.parametrize("seed", range(5))
def test_no_edit_loses_an_entitys_state_or_gives_it_to_another(run, seed):
    editor = Editor(seed)
    game = run(FILES | editor.texts())
    world, ids, stamps, looks, shown = game.world, {}, {}, {}, {}
    roots = [(1, "pond"), (world.spawn("pond"), "pond"), (world.spawn("shoal"), "shoal")]
    for _ in range(20):
        before, shown, known = shown, {}, set(ids.values())
        for root, file in roots:
            for path, node, entity in walk(editor, world, root, editor.files[file], (root,)):
                shown[path] = (shown.get(path[:-2]), node.name, node.tag, node.has_bag)
                # Only one that was away while it, or something above it, was edited may be taken for new.
                if entity != ids.get(path):
                    assert entity not in known and path not in before and shown[path] != looks.get(path)
                    stamps[path] = []
                ids[path], looks[path] = entity, shown[path]
                assert world.has(entity, "bag") == node.has_bag
                if node.has_bag:
                    assert world.get(entity, "bag").items == stamps[path]
                    stamps[path] = world.get(entity, "bag").items = [entity, world.tick]
        world.step()
        editor.edit()
        game.edit(editor.texts())
