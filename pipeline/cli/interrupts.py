"""Ctrl-C always stops a command. During training, it waits until the work in hand is saved."""

import contextlib
import dataclasses
import os
import signal
import sys
from collections.abc import Iterator
from types import FrameType

STOPPED = 130
"""The exit status."""

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StoppedError(Exception):
    """The user stopped a run, and it is safe on disk."""


@dataclasses.dataclass
class Stop:
    requested: bool = False

    def raise_if_requested(self, state: str) -> None:
        if self.requested:
            raise StoppedError(f"stopped: {state}; the same command goes on from there")


@contextlib.contextmanager
def deferred_stop() -> Iterator[Stop]:
    """Inside the block, a first SIGINT or SIGTERM is only noted. A second one stops at once."""
    stop = Stop()

    def note(number: int, frame: FrameType | None) -> None:
        if stop.requested:
            raise KeyboardInterrupt
        stop.requested = True

    previous = {number: signal.signal(number, note) for number in _SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    stop.raise_if_requested("the work so far is saved")


@contextlib.contextmanager
def exiting_on_interrupt() -> Iterator[None]:
    """Ctrl-C ends the process once the block is left, whatever its other threads are computing."""
    try:
        yield
    except KeyboardInterrupt:
        os._exit(STOPPED)


@contextlib.contextmanager
def reliable_interrupts() -> Iterator[None]:
    """Ends the process at once wherever a `KeyboardInterrupt` would be lost.

    Python discards one that is raised in a callback of the garbage collector, and JAX has such a
    callback. An extension module that is being imported turns one into an `ImportError`. Files are
    written whole or not at all, so no cleaning up is needed.
    """
    handler, hook = signal.getsignal(signal.SIGINT), sys.unraisablehook

    def on_unraisable(event: "sys.UnraisableHookArgs") -> None:
        if event.exc_type is KeyboardInterrupt:
            os._exit(STOPPED)
        hook(event)

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        while frame:
            if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
                os._exit(STOPPED)
            frame = frame.f_back
        raise KeyboardInterrupt

    sys.unraisablehook = on_unraisable
    # A shell's background job starts with the signal ignored, and stays so.
    if handler is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        sys.unraisablehook = hook
