"""The part of our own source that a result uses, found by following names from an entry point.

The unit is a top-level definition, read as a syntax tree, so comments, docstrings and layout do
not count. A catalogue is followed only into the entries that the result names, which leaves out
the other games, learners, networks and baselines.
"""

import ast
import collections
import copy
import functools
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

_CATALOGUES = ("OWN_GAMES", "OPENSPIEL_FAMILIES", "LEARNERS", "NETWORKS", "BASELINES")
_WITHOUT_EFFECT = (
    "pipeline.artifacts.keys.",
    "pipeline.artifacts.trained.",
    "pipeline.cli.",
    "pipeline.study.Run",
    "pipeline.study.Study",
    "pipeline.study.named_files.",
    "pipeline.tracking.",
    "rnad_core.errors.",
)
"""Code that a stage calls, and that cannot change what the stage computes."""
FOR_PEOPLE = frozenset({"event", "position", "protocol", "scene"})
"""The methods that put a game in words or draw it. They count only where used code names them."""

_ROOT = Path(__file__).parents[2]
SOURCES = {
    ".".join(name.parts).removesuffix(".__init__"): file.read_bytes()
    for file in (*_ROOT.glob("pipeline/**/[!.]*.py"), *_ROOT.glob("rnad_core/**/[!.]*.py"))
    if (name := file.relative_to(_ROOT).with_suffix(""))
}
"""By dotted name. Read once, since an edit does not change the code that is already running."""


@functools.cache
def used_code(
    entry_points: frozenset[str], chosen: frozenset[str], idle: tuple[str, ...] = ()
) -> dict[str, list[str]]:
    """By module, the statements that the dotted `entry_points` can reach.

    `chosen` has the names of the catalogues' entries that count, and any of `FOR_PEOPLE` that do.
    `idle` has the starts of dotted names that are known not to run.
    """
    bindings: dict[str, set[str]] = collections.defaultdict(set)
    texts: dict[str, dict[int, str]] = collections.defaultdict(dict)
    waiting, seen = list(entry_points), set[str]()
    while waiting:
        dotted = waiting.pop()
        if (
            dotted in seen
            or dotted.startswith(_WITHOUT_EFFECT + idle)
            or not (split := _split(dotted))
        ):
            continue
        seen.add(dotted)
        home, path = split
        module = _module(SOURCES[home])
        for name in path[:1] or module.imports:
            for target in module.imports.get(name, ()):
                bindings[home].add(f"{name} is {target}")
                waiting.append(".".join([target, *path[1:]]))
        for number, (statement, defined) in enumerate(module.statements.items()):
            is_wanted = not path or not defined or path[0] in defined
            if is_wanted and number not in texts[home]:
                texts[home][number], names = _narrowed(statement, chosen)
                waiting += [f"{home}.{name}" for name in names if module.binds(name)]
    reached = "\n".join(text for found in texts.values() for text in found.values())
    named = FOR_PEOPLE.intersection(re.findall(r"[.'](\w+)", reached))
    if not named <= chosen:
        return used_code(entry_points, chosen | named, idle)
    return {
        home: [*sorted(bindings[home]), *(found[number] for number in sorted(found))]
        for home, found in texts.items()
    }


def read_all() -> None:
    """Does ahead of time what `used_code` would do for any result."""
    for source in SOURCES.values():
        for statement in _module(source).statements:
            _narrowed(statement, ())


def modules_of(package: str) -> list[str]:
    """A module, or a package and all that it holds."""
    return [name for name in SOURCES if f"{name}.".startswith(f"{package}.")]


def imported_by(modules: Collection[str]) -> set[str]:
    """The dotted names that these modules of ours import."""
    return set().union(*(x for name in modules for x in _module(SOURCES[name]).imports.values()))


def without_docstrings(source: bytes) -> ast.Module:
    """Any string that stands alone is one, like those under a dataclass's fields."""
    tree = ast.parse(source)
    for node in _blocks_in(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [x for x in body if not (_is_inert(x) or isinstance(x, ast.Pass))]
    return tree


def imports_in(tree: ast.AST) -> dict[str, set[str]]:
    """For each name that an import binds, in any scope, the dotted names that it stands for."""
    bound = collections.defaultdict(set)
    for node in _blocks_in(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (f"{node.module}." if node.module else "")
                bound[alias.asname or alias.name].add((origin + alias.name).removesuffix(".*"))
            else:
                target = alias.name if alias.asname else alias.name.partition(".")[0]
                bound[alias.asname or target].add(target)
    return dict(bound)


def names_in(tree: ast.AST) -> Iterator[str]:
    """Every name that is mentioned, with the attributes that follow it: `storage.flatten`."""
    waiting = [tree]
    while waiting:
        if dotted := _dotted(node := waiting.pop()):
            yield dotted
        else:
            waiting += ast.iter_child_nodes(node)


def defined_by(statement: ast.stmt) -> list[str]:
    """The names that a statement defines. It has none if it is there for its effect."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
        case ast.Assign(targets=[ast.Tuple(elts=targets)]):
            names = [target.id for target in targets if isinstance(target, ast.Name)]
            return names if len(names) == len(targets) else []
    return []


def is_preamble(statement: ast.stmt) -> bool:
    is_for_types = isinstance(statement, ast.If) and _dotted(statement.test) == "TYPE_CHECKING"
    return is_for_types or isinstance(statement, ast.Import | ast.ImportFrom)


def _narrowed(statement: ast.stmt, chosen: Collection[str]) -> tuple[str, set[str]]:
    """The text, and the names in it. A catalogue keeps only its `chosen` entries."""
    table, defined = getattr(statement, "value", None), defined_by(statement)
    if not (isinstance(table, ast.Dict) and set(defined) & set(_CATALOGUES)):
        methods = (getattr(x, "name", "") for x in getattr(statement, "body", ()))
        return _text_and_names(statement, FOR_PEOPLE.intersection(methods).difference(chosen))
    kept = [
        (key, value)
        for key, value in zip(table.keys, table.values, strict=True)
        if not isinstance(key, ast.Constant) or key.value in chosen
    ]
    table = ast.Dict([key for key, _ in kept], [value for _, value in kept])
    return f"{defined[0]} = {ast.unparse(table)}", set(names_in(table))


@functools.cache
def _text_and_names(statement: ast.stmt, idle_methods: frozenset[str]) -> tuple[str, set[str]]:
    if isinstance(statement, ast.ClassDef):
        statement = copy.copy(statement)
        statement.body = [x for x in statement.body if getattr(x, "name", "") not in idle_methods]
    # Only a class's annotations do anything here: they are its fields, and their limits.
    for node in _blocks_in(statement):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
            for argument in ast.iter_child_nodes(node.args):
                if isinstance(argument, ast.arg):
                    argument.annotation = None
    return ast.unparse(statement), set(names_in(statement))


class _Module(NamedTuple):
    statements: Mapping[ast.stmt, list[str]]
    """Each with the names that it defines."""
    imports: Mapping[str, set[str]]
    defined: set[str]

    def binds(self, dotted: str) -> bool:
        name = dotted.partition(".")[0]
        return name in self.defined or name in self.imports


@functools.cache
def _module(source: bytes) -> _Module:
    tree = without_docstrings(source)
    statements = {node: defined_by(node) for node in tree.body if not is_preamble(node)}
    return _Module(statements, imports_in(tree), set().union(*statements.values()))


def _split(dotted: str) -> tuple[str, list[str]] | None:
    """The module of ours that a dotted name lies in, and the rest of the name."""
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        if (module := ".".join(parts[:length])) in SOURCES:
            return module, parts[length:]
    return None


def _blocks_in(node: ast.AST) -> Iterator[ast.AST]:
    """A node and the statements in it, at any depth. Unlike `ast.walk`, it skips expressions."""
    yield node
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield from _blocks_in(child)


def _dotted(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        return (owner := _dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _is_inert(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
