"""The `rnad` command. Each subcommand imports its work when it runs, so that `--help` is quick."""

import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from pipeline.cli import agents, board, research, stages
from pipeline.interrupts import StoppedError
from rnad_core.errors import RnadError

app = typer.Typer(
    help="Train game-playing agents, and measure them.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (*stages.COMMANDS, *research.COMMANDS, *agents.COMMANDS, *board.COMMANDS):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exits 1 for bad input or a failed gate, 2 for a mistyped command, and 130 if stopped."""
    given = list(sys.argv[1:] if arguments is None else arguments)
    try:
        sys.exit(app(given or ["--help"], prog_name="rnad", standalone_mode=False))
    except typer.TyperException as error:
        _leave(f"error: {error.format_message()} See `rnad --help`.", 2)
    except RnadError as error:
        _leave(f"error: {error}", 1)
    except OSError as error:
        _leave(f"error: {error.filename or 'a file'}: {error.strerror or error}", 1)
    except StoppedError as stop:
        _leave(str(stop), 130)


def _leave(message: str, status: int) -> NoReturn:
    print(" ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)
