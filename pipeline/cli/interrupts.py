"""Holds Ctrl-C back until the work in hand is saved."""

import contextlib
import dataclasses
import signal
from collections.abc import Iterator
from types import FrameType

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
