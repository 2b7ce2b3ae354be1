"""The `rnad` command. Each subcommand imports its work when it runs, so that `--help` is quick."""

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from pipeline.cli import agents, board, research, stages
from pipeline.cli.interrupts import StoppedError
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


@app.callback()
def _prepare(
    module: Annotated[
        list[Path] | None, typer.Option(help="A Python file with games or networks of your own.")
    ] = None,
) -> None:
    if module:
        from rnad_core.extensions import load_module

        for path in module:
            load_module(path)


def _share_compiled_programs() -> None:
    """Stages are processes of their own, and many would compile the same programs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rnad-pipeline"
    # XLA fits a program to the number of cores, and that can change a result's last bits.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    cache /= f"{cores}-cores"
    with contextlib.suppress(OSError):
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(cache, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
            # With a size limit, JAX locks the cache and drops its oldest entries.
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exits 1 for bad input or a failed gate, 2 for a mistyped command, and 130 if stopped."""
    given = list(sys.argv[1:] if arguments is None else arguments)
    _share_compiled_programs()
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
