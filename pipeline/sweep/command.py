"""The `dvc exp run` command that gives a run the settings of a trial."""

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pipeline.study import Run
from pipeline.study.params_file import read_yaml
from pipeline.study.variants import with_values


def command_for(params: Path, run: Run, point: Mapping[str, Any]) -> str:
    file = "" if params == Path("params.yaml") else f"{params}:"
    # `++` sets a key whether or not the file has it.
    changes = [
        f"{file}++runs.{run.name}.{key}={_spelled(value)}"
        for key, value in _changes(run, point, read_yaml(params)["runs"][run.name])
    ]
    return shlex.join(["dvc", "exp", "run", *(word for x in changes for word in ("-S", x))])


def _changes(run: Run, point: Mapping[str, Any], written: Any) -> Iterator[tuple[str, Any]]:
    """Each key is set whole, since a part of its value may come from the run that this extends."""
    keys, spellings = with_values(run.given, point), {key.lower(): key for key in written}
    names = [dotted.partition(".")[0] for dotted in point]
    # A run's own budget also replaces the `stop_at` that it inherits.
    names += ["stop_at"] * ("stop_at" in keys and not {"updates", "decisions"}.isdisjoint(names))
    for name in dict.fromkeys(names):
        key = spellings.get(name, name)
        if isinstance(written.get(key), Mapping):
            # DVC would merge a new mapping into this one.
            yield key, None
        yield key, keys[name]


def _spelled(value: Any) -> str:
    """Writes a value in Hydra's grammar of overrides, where a mapping's keys cannot be quoted."""
    if isinstance(value, Mapping):
        names = (re.sub(r"([][(){}:=,\\ ])", r"\\\1", name) for name in value)
        return "{" + ",".join(map("{}:{}".format, names, map(_spelled, value.values()))) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, str):
        is_word = re.fullmatch(r"(?!(null|true|false|nan)$)[a-z]\w*", value, re.I | re.A)
        return value if is_word else '"' + value.replace('"', '\\"') + '"'
    return "null" if value is None else str(value).lower()
