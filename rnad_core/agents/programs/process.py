"""Another program as a process that is told lines and answers in lines, and is never trusted."""

import atexit
import collections
import contextlib
import functools
import math
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rnad_core.errors import RnadError

_MOST_BYTES = 2**20
"""On both of its outputs together, for one answer."""
_LAST_LINES, _WIDTH = 6, 120
_SECONDS_TO_EXIT = 1.0

_keeping = threading.Lock()


class ForfeitError(RnadError):
    """A program has lost its game by breaking the protocol."""

    seat: int = 0
    verb = "forfeits"


class ResignationError(ForfeitError):
    """A program has given up, which counts like any other loss."""

    verb = "resigns"


class Process:
    """It leads a process group of its own, so that its children end with it."""

    def __init__(self, words: Sequence[str], folder: Path, seconds: float) -> None:
        """It has `seconds` for each answer."""
        pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._keep(0)
        try:
            self._child = child = subprocess.Popen(
                words, bufsize=0, cwd=folder, start_new_session=True, **pipes
            )
        except OSError as error:
            remedy = "name a program for this system, or a script that begins with #!"
            raise RnadError(f"{words[0]} cannot start ({error.strerror})", remedy) from None
        self._keep(child.pid)
        self._input, self._output, self._errors = self._pipes = [getattr(child, x) for x in pipes]
        os.set_blocking(self._input.fileno(), False)
        self._seconds, self._unsent = seconds, b""
        self._unread = {self._output: b"", self._errors: b""}
        self._heard = collections.deque[str]()
        self._last_lines = collections.deque[str](maxlen=_LAST_LINES)
        self.clock = math.inf
        """The seconds that it has left for the whole game."""

    def tell(self, line: str) -> None:
        """The line goes out with the next question."""
        self._unsent += f"{line}\n".encode()
        self._last_lines.append(f"> {line[:_WIDTH]}")

    def ask(self, line: str, is_answer: Callable[[str], object]) -> str:
        self.tell(line)
        return self.hear(is_answer)

    def hear(self, is_answer: Callable[[str], object]) -> str:
        """The first line that is an answer. Others are passed over, as programs print logs."""
        started, limit, size = time.monotonic(), min(self._seconds, self.clock), 0
        while True:
            while self._heard and not self._unsent:
                if is_answer(answer := self._heard.popleft()):
                    self.clock -= time.monotonic() - started
                    return answer
            if (left := started + limit - time.monotonic()) <= 0:
                is_late = limit < self._seconds
                raise self.forfeit("its clock ran out" if is_late else f"no answer in {limit:g} s")
            if size > _MOST_BYTES:
                raise self.forfeit("it wrote over 1 MiB with no answer")
            if self._output not in self._unread:
                raise self.forfeit(self._death())
            size += self._exchange(left)

    def forfeit(self, reason: str) -> ForfeitError:
        """A line from the program cannot steer the terminal that shows this."""
        shown = (" | ".join(self._last_lines)).encode("ascii", "backslashreplace").decode()
        printable = "".join(x if x.isprintable() else "?" for x in shown)
        return ForfeitError(reason, f"the last lines were: {printable}")

    def kill(self) -> None:
        """Any thread may call this. Whoever is waiting for an answer then gets a forfeit."""
        with contextlib.suppress(OSError):
            os.killpg(self._child.pid, signal.SIGKILL)

    def close(self) -> None:
        """Sends what is left, and gives the program a moment to exit by itself."""
        with contextlib.suppress(OSError):
            self._input.write(self._unsent)
        self._input.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(_SECONDS_TO_EXIT)
        self.kill()
        self._child.wait()
        self._keep(-self._child.pid)
        for pipe in self._pipes:
            pipe.close()

    def _exchange(self, seconds: float) -> int:
        """Writes and reads whatever can be, and counts the bytes read."""
        with selectors.DefaultSelector() as selector:
            for pipe in self._unread:
                selector.register(pipe, selectors.EVENT_READ)
            if self._unsent:
                selector.register(self._input, selectors.EVENT_WRITE)
            ready = [key.fileobj for key, _ in selector.select(seconds)]
        if self._input in ready:
            try:
                self._unsent = self._unsent[self._input.write(self._unsent) :]
            except BrokenPipeError:
                self._unsent = b""
        return sum(self._read(pipe) for pipe in (self._output, self._errors) if pipe in ready)

    def _read(self, pipe: Any) -> int:
        more = pipe.read(2**16)
        *lines, self._unread[pipe] = (self._unread[pipe] + (more or b"\n")).split(b"\n")
        if not more:
            del self._unread[pipe]
        for line in filter(None, (x.decode("utf-8-sig", "replace").strip() for x in lines)):
            self._last_lines.append(f"< {line[:_WIDTH]}")
            self._heard.extend([line] * (pipe is self._output))
        return len(more)

    def _death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = self._child.wait(_SECONDS_TO_EXIT)
            self._exchange(0)
            return (
                f"it was killed by signal {-status}" if status < 0 else f"it exited with {status}"
            )
        return "it closed its output"

    @staticmethod
    def _keep(group: int) -> None:
        with _keeping:
            print(group, file=_keeper().stdin, flush=True)


@functools.cache
def _keeper() -> "subprocess.Popen[str]":
    """In a session of its own, so that Ctrl-C does not reach it."""
    words = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
    keeper = subprocess.Popen(words, stdin=subprocess.PIPE, text=True, start_new_session=True)
    atexit.register(keeper.communicate)
    return keeper
