"""Walks a two-player JAX game without chance, one depth at a time, into a `Tree`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from rnad_core.chunks import in_blocks
from rnad_core.errors import RnadError
from rnad_core.games.base import Game, State
from rnad_core.games.tree.arrays import END, Tree, require_within_limits
from rnad_core.types import take

_BLOCK = 2_048


def walk_tree(game: Game, max_histories: int) -> Tree:
    """An information state is a view, together with its player's earlier views and actions."""
    views, waiting, states = _Numbering(), _Numbering(), _Numbering()
    frontier = jax.tree.map(lambda leaf: np.asarray(leaf)[None], game.start(jax.random.key(0)))
    total, last_choice = np.zeros((1, 2)), np.full((1, 2), -1)
    levels: list[dict[str, np.ndarray]] = []
    signature, nodes = game.info.signature, 1

    def numbered(block: State, real: np.ndarray) -> tuple[np.ndarray, ...]:
        mover, seen, legal, unseen = jax.device_get(_look(game, block, real))
        slot = views.number(seen, legal, mover=mover)
        return mover, legal, slot, waiting.number(unseen, mover=mover)

    while len(total):
        mover, legal, slot, waiting_slot = in_blocks(numbered, frontier, _BLOCK)
        own_past = last_choice[np.arange(len(mover)), np.maximum(mover, 0)]
        number = states.number(np.stack([slot, mover, own_past], -1), mover=mover)
        children = legal.sum(-1, dtype=np.int32)
        levels.append(
            {
                "mover": mover.astype(np.int8),
                "first_child": np.int32(nodes + np.cumsum(children) - children) * (children > 0),
                "children": children,
                "total": total,
                "information_state": number,
                "waiting_slot": waiting_slot,
            }
        )
        parent, action = np.nonzero(legal)
        nodes += len(parent)
        table_bytes = signature.view_bytes * (len(views.known) + len(waiting.known))
        require_within_limits(signature.game, nodes, table_bytes, max_histories)
        if not len(parent):
            break
        played = take(frontier, parent), action.astype(np.int32)
        frontier, reward = in_blocks(lambda block, _: _advance(game, block), played, _BLOCK)
        total = total[parent] + reward
        choice = number[parent].astype(np.int64) * signature.actions + action
        moved = mover[parent, None] == np.arange(2)
        last_choice = np.where(moved, choice[:, None], last_choice[parent])

    known = states.table(np.int64)
    if game.info.perfect_recall and not game.info.hides_nothing:
        _require_recall(known[:, :2], signature.game)
    shape, seen_table = signature.observation_shape, views.table(np.float32)
    return Tree(
        **{name: np.concatenate([level[name] for level in levels]) for name in levels[0]},
        probability=np.ones(nodes),
        slot=known[:, 0].astype(np.int32),
        observation=seen_table[:, : -signature.actions].reshape(-1, *shape),
        legal=seen_table[:, -signature.actions :] > 0,
        waiting_observation=waiting.table(np.float32).reshape(-1, *shape),
        longest=np.array(len(levels) - 1, np.int32),
    )


def _require_recall(views: np.ndarray, game: str) -> None:
    """Each information state's slot and mover must be its own, or else a view has two pasts."""
    if len(np.unique(views, axis=0)) < len(views):
        raise RnadError(
            f"{game} declares perfect_recall, but a player gets the same view after different "
            "moves or views of their own; put that past in the observation, or declare False"
        )


class _Numbering:
    """Numbers distinct rows as they are met."""

    def __init__(self) -> None:
        self.known: dict[bytes, int] = {}

    def number(self, *columns: np.ndarray, mover: np.ndarray) -> np.ndarray:
        """Finished games get zero."""
        rows = np.concatenate([column.reshape(len(mover), -1) for column in columns], -1)
        numbers, known = np.zeros(len(mover), np.int32), self.known
        numbers[mover != END] = [
            known.setdefault(r.tobytes(), len(known)) for r in rows[mover != END]
        ]
        return numbers

    def table(self, dtype: type) -> np.ndarray:
        return np.frombuffer(b"".join(self.known), dtype).reshape(len(self.known), -1)


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0, 0))
def _look(game: Game, state: State, real: jax.Array) -> tuple[jax.Array, ...]:
    view, mover, ended = game.view(state), game.mover(state), game.ended(state) | ~real
    unseen = game.observe(state, 1 - mover)
    return jnp.where(ended, END, mover), view.observation, view.legal & ~ended, unseen


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0))
def _advance(game: Game, played: tuple[State, jax.Array]) -> tuple[State, jax.Array]:
    return game.step(*played, jax.random.key(0))
