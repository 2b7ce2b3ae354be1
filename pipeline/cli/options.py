"""Arguments that several subcommands take."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from pipeline.study import Study

PARAMS = Path("params.yaml")

ParamsFile = Annotated[Path, Option("--params", help="The study's params file.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Runs = Annotated[list[str] | None, Argument(help="Keys under `runs`. All, if left out.")]
Tracking = Annotated[bool, Option(help="Log to MLflow while training.")]
GameName = Annotated[str, Argument(help="A game, such as 'junqi(board=tiny)'.")]
AgentName = Annotated[
    str,
    Argument(
        help="A checkpoint's folder, a baseline's name, or a game's own `trained`. NAME+64 "
        "searches, with 64 simulations. In a match or a game, program:COMMAND is another program."
    ),
]
AnswerSeconds = Annotated[
    float | None, Option(help="How long a program may take over one answer. 60 by default.")
]
Moves = Annotated[str, Option("--play", help="Moves to make first, by name.")]
Rounded = Annotated[bool, Option("--rounded", help="Round a checkpoint's policy.")]


def open_study(params: Path) -> "Study":
    from pipeline.study.loading import load_study

    return load_study(params)


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))
