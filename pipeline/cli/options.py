"""Arguments that several subcommands take."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pipeline.study import Study

PARAMS = Path("params.yaml")

ParamsFile = Annotated[Path, typer.Option("--params", help="The study's params file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Runs = Annotated[list[str] | None, typer.Argument(help="Keys under `runs`. All, if left out.")]
Tracking = Annotated[bool, typer.Option(help="Log to MLflow while training.")]
GameName = Annotated[str, typer.Argument(help="A game, such as 'junqi(board=tiny)'.")]
AgentName = Annotated[
    str,
    typer.Argument(
        help="A checkpoint's folder, a baseline's name, or `trained` for standard Junqi. NAME+64 "
        "searches, with 64 simulations."
    ),
]
Moves = Annotated[str, typer.Option("--play", help="Moves to make first, by name.")]
Rounded = Annotated[bool, typer.Option("--rounded", help="Round a checkpoint's policy.")]


def open_study(params: Path) -> "Study":
    from pipeline.study.loading import load_study

    return load_study(params)


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))
