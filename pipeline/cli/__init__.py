"""The `rnad` command: what becomes of its errors, and its exit status.

Nothing slow is imported here, so that Ctrl-C is handled from the first moments.
"""

import errno
import sys
from collections.abc import Sequence
from typing import NoReturn

from pipeline.cli import environment
from pipeline.cli.interrupts import STOPPED, StoppedError, reliable_interrupts
from rnad_core.errors import RnadError
from rnad_core.runtime import require_supported_platform

_REMEDIES = {
    errno.ENOSPC: "the disk is full; free some space",
    errno.EDQUOT: "your disk quota is used up; free some space",
    errno.EFBIG: "the disk or `ulimit -f` allows no file this large; raise that limit",
}


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exits 1 for bad input or a failed gate, 2 for a mistyped command, and 130 if stopped."""
    try:
        with reliable_interrupts():
            require_supported_platform()
            environment.prepare()
            if arguments is None and environment.may_share_imports():
                from pipeline.cli.resident import share_imports

                share_imports()
            _run(list(sys.argv[1:] if arguments is None else arguments))
    except RnadError as error:
        _leave(f"error: {error}", 1)
    except OSError as error:
        _leave(f"error: {_describe(error)}", 1)
    except RuntimeError as error:
        if not (explained := environment.explain(error)):
            raise
        _leave(f"error: {explained}", 1)
    except StoppedError as stop:
        _leave(str(stop), STOPPED)
    except KeyboardInterrupt:
        sys.exit(STOPPED)


def _run(arguments: list[str]) -> NoReturn:
    import typer

    from pipeline.cli.app import app
    from pipeline.cli.terminal import plain_warnings

    try:
        with plain_warnings():
            sys.exit(app(arguments or ["--help"], prog_name="rnad", standalone_mode=False))
    except typer.TyperException as error:
        _leave(f"error: {error.format_message()} See `rnad --help`.", 2)


def _describe(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    if error.errno in _REMEDIES:
        return f"{where}{_REMEDIES[error.errno]}, and run the command again"
    return f"{where}{error.strerror or error}"


def _leave(message: str, status: int) -> NoReturn:
    print(" ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)
