"""The subcommands, as one Typer app. Each imports its work when it runs, so `--help` is quick."""

import functools
import importlib.metadata
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.cli import agents, board, outputs, research, stages
from pipeline.cli.options import PARAMS

app = typer.Typer(
    help="Train game-playing agents, and measure them.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_WITHOUT_STUDY = (
    *agents.COMMANDS,
    *(board.play, board.engine, board.replay, board.position),
    *(outputs.policy, outputs.export, research.bench),
)
"""They take a game or an agent by name, which may be from the modules of a study in this folder."""
_named_modules: list[Path] = []


def _after_modules(command: Callable[..., None]) -> Callable[..., None]:
    """Modules run only once the command line is read, so `--help` and a typing error run none."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        if command in _WITHOUT_STUDY and PARAMS.is_file():
            from pipeline.study.modules import run_modules_of

            run_modules_of(PARAMS)
        for path in _named_modules:
            from rnad_core.extensions import load_module

            load_module(path)
        command(**options)

    return run


for group in (stages, research, agents, board, outputs):
    for command in group.COMMANDS:
        app.command()(_after_modules(command))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"rnad-pipeline {importlib.metadata.version('rnad-pipeline')}")
        raise typer.Exit


@app.callback()
def _prepare(
    module: Annotated[
        list[Path] | None, typer.Option(help="A Python file with agents, games and so on.")
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Print the version, and exit."),
    ] = False,
) -> None:
    _named_modules[:] = module or ()
