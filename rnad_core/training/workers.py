"""A host game whose batches are split between worker processes.

A game's chance comes from its deal, and the actions are drawn in the main process, so the number
of workers changes no result. Run as a module, this is one worker.
"""

import os
import signal
import subprocess
import sys
import weakref
from multiprocessing.connection import Connection, Pipe
from typing import Any

import jax
import numpy as np

from rnad_core import extensions
from rnad_core.errors import RnadError
from rnad_core.games.base import HostGame, Turn


class InWorkers:
    """It plays one batch at a time. The workers start with the first, and end with this object."""

    def __init__(self, game: HostGame, workers: int) -> None:
        self.info, self._game, self._workers = game.info, game, workers
        self._lines: list[Connection] = []

    def deal(self, deals: np.ndarray) -> "_Batch":
        while len(self._lines) < self._workers:
            self._lines.append(self._start())
        return _Batch(self._lines[: len(deals)], deals)

    def _start(self) -> Connection:
        ours, theirs = Pipe()
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
        settings = {
            "JAX_PLATFORMS": "cpu",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        worker = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=os.environ | settings)
        theirs.close()
        weakref.finalize(self, _dismiss, ours, worker)
        ours.send(extensions.loaded())
        ours.send(self._game)
        return ours


class _Batch:
    def __init__(self, lines: list[Connection], deals: np.ndarray) -> None:
        shares = np.array_split(np.arange(len(deals)), len(lines))
        self._first = {line: share[0] for line, share in zip(lines, shares, strict=True)}
        self._turns: dict[Connection, Any] = dict.fromkeys(lines)
        self._keep(self._ask("deal", [deals[share] for share in shares]))

    def turn(self) -> Turn | None:
        turns = [
            t._replace(games=t.games + np.int32(self._first[x])) for x, t in self._turns.items()
        ]
        return jax.tree.map(lambda *parts: np.concatenate(parts), *turns) if turns else None

    def observe(self, players: np.ndarray) -> np.ndarray:
        return np.concatenate(self._ask("observe", self._split(players)))

    def step(self, actions: np.ndarray) -> np.ndarray:
        rewards, turns = zip(*self._ask("step", self._split(actions)), strict=True)
        self._keep(turns)
        return np.concatenate(rewards)

    def _keep(self, turns: Any) -> None:
        self._turns = {line: turn for line, turn in zip(self._turns, turns, strict=True) if turn}

    def _split(self, by_game: np.ndarray) -> list[np.ndarray]:
        return np.split(by_game, np.cumsum([len(turn.games) for turn in self._turns.values()])[:-1])

    def _ask(self, job: str, shares: list[np.ndarray]) -> list[Any]:
        try:
            for line, share in zip(self._turns, shares, strict=True):
                line.send((job, share))
            return [line.recv() for line in self._turns]
        except (EOFError, OSError):
            raise RnadError("a worker process has died; set workers to 0 to see why") from None


def _dismiss(line: Connection, worker: subprocess.Popen[bytes]) -> None:
    line.close()
    worker.wait()


def _serve(line: Connection) -> None:
    for path in line.recv():
        extensions.load_module(path)
    game = line.recv()
    while True:
        job, given = line.recv()
        if job == "deal":
            batch = game.deal(given)
            line.send(batch.turn())
        else:
            line.send(
                batch.observe(given) if job == "observe" else (batch.step(given), batch.turn())
            )


if __name__ == "__main__":
    # The main process decides when to stop, once its work is saved.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    try:
        _serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        sys.exit()
