"""A scripted Junqi player, which reads nothing but its own observation.

It marches on the squares where the enemy flag can be, takes the fights that it expects to gain
from, and attacks intruders near its own flag more readily. It deploys mines beside its flag and
strong pieces in front. A little randomness keeps it out of ruts.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from rnad_core.agents.base import Reactive
from rnad_core.families.armies.facts import Outcome
from rnad_core.families.armies.observation import Planes, beliefs, split
from rnad_core.families.junqi.boards import BOMB, FLAG, HOLDING, MINE, PICKED, Board
from rnad_core.families.junqi.railways import straight_reach
from rnad_core.networks.base import policy
from rnad_core.types import View, static_dataclass

_WORTH = {FLAG: 40.0, MINE: 3.0, BOMB: 5.0} | {str(rank): rank + 0.0 for rank in range(1, 10)}
_BOLDNESS = 1.5
"""What any fight is worth beyond its material: it clears the way, and puts off the draw."""
_TEMPERATURE = 0.25


@static_dataclass
class JunqiHeuristic(Reactive):
    board: Board

    def policy(self, view: View) -> Float[Array, "B A"]:
        return policy(jax.vmap(self._scores)(view.observation) / _TEMPERATURE, view.legal)

    def _scores(self, observation: Float[Array, "rows columns planes"]) -> Float[Array, " S"]:
        seen = split(self.board, observation)
        deploying, holding = seen.phase[0, 1] > 0, seen.extra[0, HOLDING] > 0
        moves = _move_scores(self.board, seen)
        playing = jnp.where(holding, moves[seen.extra[:, PICKED].argmax()], moves.max(-1))
        return jnp.where(deploying, _placement_scores(self.board, seen), playing)


def _placement_scores(board: Board, seen: Planes[Array]) -> Float[Array, " S"]:
    placed = jnp.minimum(seen.own.sum().astype(int), len(board.order) - 1)
    is_mine = jnp.asarray(board.is_kind(MINE)[board.order])[placed]
    forward = 0.15 * board.row - 2.0 * board.is_headquarters
    return jnp.where(is_mine, -_distance_to(board, seen.own[:, 0] > 0), forward)


def _move_scores(board: Board, seen: Planes[Array]) -> Float[Array, "S S"]:
    """By origin and target. An engineer's runs round corners are left out."""
    own, enemy = seen.own.any(-1), seen.enemy[:, 0] > 0
    threat = 6.0 / jnp.maximum(_distance_to(board, seen.own[:, 0] > 0), 1)
    fights = seen.own @ _gains(board) @ beliefs(board, seen).T + enemy * (_BOLDNESS + threat)

    distance = _distance_to(board, seen.suspects[:, 0] > 0)
    strength = seen.own @ np.array([_WORTH[kind] for kind in board.kinds])
    progress = jnp.clip(distance[:, None] - distance, -1, 2) * (0.5 + 0.1 * strength[:, None])
    frozen = 5.0 * (board.is_headquarters & ~(seen.suspects[:, 0] > 0))

    reach = jax.vmap(functools.partial(straight_reach, board, own | enemy))(jnp.arange(len(own)))
    possible = reach & ~own & ~(enemy & board.is_camp)
    return jnp.where(possible, fights + progress - frozen, -1e4)


def _gains(board: Board) -> Float[np.ndarray, "K K"]:
    """The material that an attack wins, by attacker and defender."""
    worth = np.array([_WORTH[kind] for kind in board.kinds])
    return (board.fights != Outcome.LOST) * worth - (board.fights != Outcome.WON) * worth[:, None]


def _distance_to(board: Board, goals: Bool[Array, " S"]) -> Float[Array, " S"]:
    """In single steps, to the nearest goal."""
    return jnp.where(goals, np.float32(board.distance), board.squares).min(-1)
