"""The boundaries of docs/project/architecture.md hold.

import-linter checks the contracts in pyproject.toml, and ruff the underscore members. The rest is read here
from the syntax trees, in which type-only imports and those inside functions count like any other.
"""

import ast
import graphlib
import importlib.util
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

import cellengine
import cellengine.draw
from cellengine.standard.plugins import ALWAYS_ON, OPTIONAL

ROOT = Path(__file__).parents[1]
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
CONTENT = sorted(path for folder in ("systems", "renderers") for path in (ROOT / folder).glob("*.py"))
ADDONS = sorted(path.parent.name for path in ROOT.glob("cellengine/addons/*/plugin.py"))


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(["cellengine", *parts[parts[0] == "cellengine" :]]).removesuffix(".__init__")


PATHS = {
    module_name(path): path
    for path in [*ROOT.glob("cellengine/**/*.py"), *CONTENT]
    if "templates" not in path.parts
}


@pytest.fixture(scope="module")
def source():
    """Every node of every module of the engine, by the module's name."""
    return {name: list(ast.walk(ast.parse(path.read_bytes()))) for name, path in PATHS.items()}


def package_of(module):
    return module if PATHS[module].name == "__init__.py" else module.rpartition(".")[0]


def imports(module, nodes):
    """Each module of ours that a module imports, with the name that it takes from there, if any."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names if alias.name in PATHS)
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package_of(module))
            for alias in node.names:
                if f"{origin}.{alias.name}" in PATHS:
                    yield f"{origin}.{alias.name}", ""
                elif origin in PATHS:
                    yield origin, alias.name


def is_private(name):
    return re.match("_[^_]", name) is not None


def called(call):
    return getattr(call.func, "id", None) or getattr(call.func, "attr", None)


def is_own(attribute):
    return getattr(attribute.value, "id", None) in ("self", "cls")


def test_imports_keep_the_contracts():
    # In its own process, because import-linter switches off every logger that exists.
    lint = "from importlinter.cli import lint_imports; raise SystemExit(lint_imports(no_cache=True))"
    assert subprocess.run([sys.executable, "-c", lint], cwd=ROOT).returncode == 0


def test_the_manual_lists_the_layers_in_the_order_that_is_enforced():
    page = (ROOT / "docs/project/architecture.md").read_text("utf-8")
    listed = re.findall(r"^\| `([\w.]+)/` \|", page, re.MULTILINE)
    enforced = [layer.partition(".")[0] for layer in CONTRACTS[0]["layers"] if "|" not in layer]
    assert listed[: len(set(enforced))] == list(dict.fromkeys(enforced))
    assert [addon for addon in ADDONS if f"`{addon}`" not in page] == []


def test_every_package_is_in_a_layer():
    layers = {name for layer in CONTRACTS[0]["layers"] for name in layer.split(" | ")}
    ours = [name.split(".")[1:] for name, path in PATHS.items() if path not in CONTENT]
    split = (["core"], ["compiler"])
    parts = {".".join(name[: 2 if name[:1] in split else 1]) for name in ours if name not in ([], *split)}
    # The core's one way into the compiler is left to a contract of its own.
    assert parts - {"compiler.programs"} == layers


@pytest.mark.parametrize("addon", ADDONS)
def test_an_addon_imports_only_what_it_requires(addon, source):
    plugin = ALWAYS_ON.get(addon) or OPTIONAL[addon]()
    used = {
        found[1] or found[2]
        for module, nodes in source.items()
        if module.split(".")[1:3] == ["addons", addon]
        for target, _ in imports(module, nodes)
        if (found := re.match(r"cellengine\.(?:addons\.(\w+)|(draw)\b)", target))
    }
    assert used - {addon} <= set(plugin.requires)


def test_no_files_import_each_other_in_a_cycle(source):
    # As the contract does, this leaves out the imports that pyproject.toml lists as waiting to be removed.
    waiting = {tuple(each.split(" -> ")) for each in CONTRACTS[1].get("ignored_imports", ())}
    # systems/ and renderers/ import `cellengine` as a game does, and are loaded only when a game needs them.
    graph = {
        module: {
            target
            for target, _ in imports(module, nodes)
            if (module, target) not in waiting and not (target == "cellengine" and PATHS[module] in CONTENT)
        }
        - {module}
        for module, nodes in source.items()
    }
    assert "cellengine.core.errors" in graph["cellengine.core.world.world"]
    graphlib.TopologicalSorter(graph).prepare()  # Its CycleError lists the files.


def test_no_underscore_name_is_imported_from_another_package(source):
    found = [
        f"{module}: {target}.{name}"
        for module, nodes in source.items()
        for target, name in imports(module, nodes)
        if package_of(target) != package_of(module) and any(map(is_private, [name, *target.split(".")]))
    ]
    assert found == []


def test_no_underscore_member_is_used_from_another_package(source):
    """Unlike ruff, this covers the files that are exempt from SLF001, and what a subclass inherits."""
    defined, used = defaultdict(set), []
    for module, nodes in source.items():
        for node in nodes:
            if isinstance(node, ast.Attribute) and is_private(node.attr):
                if isinstance(node.ctx, ast.Store) and is_own(node):
                    defined[node.attr].add(package_of(module))
                else:
                    used.append((module, node.lineno, node.attr))
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                defined[node.name].add(package_of(module))
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined[node.id].add(package_of(module))
    found = [
        f"{module}:{line}: {name}"
        for module, line, name in used
        if name in defined
        and package_of(module) not in defined[name]
        and name not in ("_asdict", "_fields", "_make", "_replace")  # A named tuple's public members.
    ]
    assert found == []


def test_no_two_classes_share_a_name(source):
    homes = defaultdict(set)
    for module, nodes in source.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].add(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def replaced_methods(nodes, methods):
    """The lines that assign to a method, `__class__` or `__dict__`, directly or by a name in quotes."""
    for node in nodes:
        name = None
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            name = node.attr if not is_own(node) or node.attr[:2] == "__" else None
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            if re.fullmatch(r"vars\(.*\)|.*\.__dict__", ast.unparse(node.value)):
                name = getattr(node.slice, "value", None)
        elif isinstance(node, ast.Call) and called(node) in ("setattr", "__setattr__"):
            name = getattr(node.args[-2], "value", None)
        if name in methods or name in ("__class__", "__dict__"):
            yield node.lineno


@pytest.mark.parametrize(
    "line",
    ["a.step = f", "vars(a)['step'] = f", "setattr(a, 'step', f)", "a.__class__ = B", "self.__dict__ = {}"],
)
def test_each_way_to_replace_a_method_is_recognised(line):
    assert list(replaced_methods(ast.walk(ast.parse(f"a.speed = 1\n{line}")), {"step"})) == [2]


def test_no_method_or_class_is_replaced_at_run_time(source):
    """A name that is also a field somewhere is left to mypy, which knows the types."""
    methods, fields = set(), set(ast.AugAssign._fields)  # The compiler edits syntax trees.
    fields |= {"transform", "extents"}  # HarfBuzz's rasterizer has these.
    fields |= {"gap"}  # A field of the solver's records, which are numpy types.
    for node in (node for nodes in source.values() for node in nodes):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            fields |= {node.attr} if is_own(node) else set()
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(member, ast.FunctionDef):
                (fields if member.decorator_list else methods).add(member.name)
            elif isinstance(member, ast.AnnAssign):
                fields.add(ast.unparse(member.target))
    found = [
        f"{module}:{line}"
        for module, nodes in source.items()
        for line in replaced_methods(nodes, methods - fields)
    ]
    assert found == []
    assert [name for name, path in PATHS.items() if b"method-assign" in path.read_bytes()] == []


def test_no_module_of_ours_is_imported_by_a_string(source):
    """Only the plugin loader imports a computed name: a game's modules, and the systems that it lists."""
    found = [
        f"{module}:{node.lineno}"
        for module, nodes in source.items()
        for node in nodes
        if isinstance(node, ast.Call)
        and called(node) in ("import_module", "__import__")
        and not is_foreign(node.args[0])
        and package_of(module) != "cellengine.core.plugin"
        and ("cellengine.core.plugin.code", "import_module") not in imports(module, nodes)
    ]
    assert found == []


def is_foreign(name):
    if isinstance(name, ast.IfExp):
        return is_foreign(name.body) and is_foreign(name.orelse)
    return isinstance(name, ast.Constant) and not name.value.startswith(("cellengine", "."))


@pytest.mark.parametrize("path", CONTENT, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_standard_content_uses_only_what_a_game_may(path, source):
    public = {each.__name__: each.__all__ for each in (cellengine, cellengine.draw, cellengine.math)}
    module = module_name(path)
    for target, name in imports(module, source[module]):
        assert package_of(target) == package_of(module) or name in public.get(target, ())
