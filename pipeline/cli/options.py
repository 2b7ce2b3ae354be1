"""Arguments that several subcommands take."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

PARAMS = Path("params.yaml")

ParamsFile = Annotated[Path, typer.Option("--params", help="The study's params file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))
