"""The subcommands, as one Typer app. Each imports its work when it runs, so `--help` is quick."""

import importlib.metadata
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli import agents, board, outputs, research, stages

app = typer.Typer(
    help="Train game-playing agents, and measure them.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for group in (stages, research, agents, board, outputs):
    for command in group.COMMANDS:
        app.command()(command)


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
    if module:
        from rnad_core.extensions import load_module

        for path in module:
            load_module(path)
