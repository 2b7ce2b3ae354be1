"""Random-play steps in a second of CPU time, in each of our games and in pgx's Connect Four.

A step is the same work for both: a uniform legal move, the next state, and its observation and
mask. A finished game starts again. pgx is skipped unless it is installed (`pip install pgx`).
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import rnad_core
from rnad_core.rollout.seating import sample
from rnad_core.types import select

GAMES = [
    "connect_four",
    *(f"tafl(rules={x})" for x in ("brandubh", "tablut", "fetlar", "copenhagen")),
]
GAMES += [f"junqi(board={board})" for board in ("tiny", "mid", "standard")]
STEPS = 64


def on_device(start: Any, step: Any, view: Any, ended: Any, batch: int) -> Callable[[], int]:
    key = jax.random.key(0)
    first = jax.jit(jax.vmap(start))(jax.random.split(key, batch))

    def turn(carried: Any, draws: jax.Array) -> tuple[Any, None]:
        state, (_, legal) = carried
        state = jax.vmap(step, (0, 0, None))(state, sample(legal * 1.0, legal, draws), key)
        state = select(jax.vmap(ended)(state), first, state)
        return (state, jax.vmap(view)(state)), None

    chunk = jax.jit(lambda carried, draws: jax.lax.scan(turn, carried, draws)[0])
    carried, rng = (first, jax.jit(jax.vmap(view))(first)), np.random.default_rng(0)

    def work() -> int:
        nonlocal carried
        carried = jax.block_until_ready(chunk(carried, rng.random((STEPS, batch), np.float32)))
        return STEPS * batch

    return work


def ours(name: str, batch: int) -> Callable[[], int]:
    game: Any = rnad_core.make_game(name)
    return on_device(
        game.start,
        lambda *x: game.step(*x)[0],
        lambda state: game.view(state)[:2],
        game.ended,
        batch,
    )


def theirs(batch: int) -> Callable[[], int]:
    import pgx

    game = pgx.make("connect_four")
    return on_device(
        game.init,
        game.step,
        lambda x: (jnp.float32(x.observation), x.legal_action_mask),
        lambda x: x.terminated,
        batch,
    )


def rummikub() -> Callable[[], int]:
    """Whole games, with the candidates and features of every turn."""
    game: Any = rnad_core.make_game("rummikub")
    rng = np.random.default_rng(0)

    def work() -> int:
        batch, turns = game.deal(rng.integers(2**32, size=(64, 2))), 0
        while turn := batch.turn():
            batch.step(rng.integers(turn.view.legal.sum(-1)))
            turns += len(turn.games)
        return turns

    return work


def report(name: str, work: Callable[[], int], seconds: float) -> None:
    work()
    steps, started = 0, time.process_time()
    while (elapsed := time.process_time() - started) < seconds:
        steps += work()
    print(f"{name:24}{steps / elapsed:14,.0f} steps/s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=2)
    given = parser.parse_args()
    try:
        report("pgx's connect_four", theirs(given.batch_size), given.seconds)
    except ImportError:
        print("pgx is not installed")
    for name in GAMES:
        report(name, ours(name, given.batch_size), given.seconds)
    report("rummikub", rummikub(), given.seconds)


if __name__ == "__main__":
    main()
