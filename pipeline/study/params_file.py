"""Reads YAML as DVC does, version 1.2, where `5e-5` is a number."""

import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import ScalarNode

from rnad_core.errors import RnadError, warn

_LARGEST, _DEEPEST, _MOST_VALUES = 256 * 1024, 16, 200_000
_MOST_DIGITS = 100


class _Constructor(SafeConstructor):
    def construct_yaml_int(self, node: ScalarNode) -> Any:
        """Python refuses to convert a vast number. As text, it gets as far as its key's check."""
        return node.value if len(node.value) > _MOST_DIGITS else super().construct_yaml_int(node)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.construct_yaml_int)


def read_yaml(path: Path) -> Any:
    if not path.is_file():
        raise RnadError(f"{path} not found; go to a study's folder, or start one with `rnad init`")
    if path.stat().st_size > _LARGEST:
        raise RnadError(f"{path} is over the limit of {_LARGEST // 1024} KiB; split the study")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RnadError(f"{path} is not UTF-8, which DVC needs; save it as UTF-8") from None
    return parse_yaml(text, str(path))


def parse_yaml(text: str, source: str) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    try:
        content = reader.load(text)
    except MarkedYAMLError as error:
        raise RnadError(f"{source}, {_explain(error, text)}") from None
    except RecursionError:
        raise RnadError(f"{source} is nested too deeply; remove the extra brackets") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise RnadError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None
    _require_modest(content, source)
    return content


def warn_of_aliases(path: Path) -> None:
    """The file must be valid."""
    events = YAML(typ="safe", pure=True).parse(path.read_text(encoding="utf-8-sig"))
    if alias := next((event for event in events if isinstance(event, AliasEvent)), None):
        warn(
            f"{path}, line {alias.start_mark.line + 1}: `dvc exp run -S` ignores a change behind "
            f"the alias *{alias.anchor}, or makes it in every run that shares it",
            "write the keys out",
        )


def _require_modest(content: Any, source: str) -> None:
    """Aliases let a short text stand for a vast or endless structure."""
    level, values = [content], 0
    for _ in range(_DEEPEST):
        groups = [
            x.values() if isinstance(x, dict) else x for x in level if isinstance(x, dict | list)
        ]
        if (values := values + sum(map(len, groups))) > _MOST_VALUES:
            raise RnadError(f"{source} holds over {_MOST_VALUES:,} values; use fewer aliases")
        level = [value for group in groups for value in group]
    if level:
        raise RnadError(f"{source} is nested over {_DEEPEST} deep; remove the extra brackets")


def to_yaml(content: Any) -> str:
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style = None
    writer.width = 100
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(content, text)
    return text.getvalue()


def _explain(error: MarkedYAMLError, text: str) -> str:
    number = (error.problem_mark or error.context_mark).line
    line = "".join(text.split("\n")[number : number + 1])
    if isinstance(error, DuplicateKeyError):
        problem = f"{error.problem.split(' with value')[0].removeprefix('found ')}; remove one"
    elif odd := re.search(r"(?:^[ -]*|: *)([^\S \t\r\n])", text, re.M):
        number = text.count("\n", 0, odd.start(1))
        problem = f"U+{ord(odd[1]):04X} looks like a space, but is none to YAML; type a plain one"
    elif line.startswith(("---", "```")):
        problem = f"a line of {line[:3]} has no place here; remove it"
    elif "\t" in line:
        problem = "YAML does not allow a tab here; use spaces"
    else:
        problem = f"{error.problem}; check the indentation, colons and brackets up to this line"
    return f"line {number + 1}: {problem}"
