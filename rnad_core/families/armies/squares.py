"""What the networks read of an army game. All of it comes from observations.

Shape letters: `S` squares, `K` kinds of piece, `H` the squares that a player deploys on, and `D`
the pieces that it deploys there, which may be fewer.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rnad_core.families.armies.deployer import Deployer, Home
from rnad_core.families.armies.facts import FLAG, Outcome
from rnad_core.families.armies.observation import beliefs, split
from rnad_core.families.armies.rules import ArmyRules
from rnad_core.families.armies.sight import sight
from rnad_core.games.base import Sight, Squares


class Armies(NamedTuple):
    """Where everything really stands."""

    own: Float[Array, "S K"]
    enemy: Float[Array, "S K"]
    by_square: list[Float[Array, "S F"]]
    overall: Float[Array, " G"]


@dataclasses.dataclass(frozen=True)
class ArmySquares(Squares):
    rules: ArmyRules

    @property
    def links(self) -> Bool[np.ndarray, "L S S"]:
        return self.rules.facts.links

    @property
    def moves(self) -> Int[np.ndarray, "M 2"]:
        return self.rules.facts.moves

    @property
    def mirror(self) -> Int[np.ndarray, " S"]:
        return self.rules.facts.mirror

    @property
    def home(self) -> Home:
        facts, home = self.rules.facts, self.rules.facts.home_squares
        return Home(
            order=facts.order,
            allowed=facts.may_hold[:, home],
            rows=home // facts.columns,
            neighbours=facts.edges[np.ix_(home, home)],
            mirror=np.searchsorted(home, facts.mirror[home]),
        )

    def placed(self, observation: Array) -> Float[Array, "H K"]:
        """The player's own pieces, as deployed so far."""
        return split(self.rules.facts, observation).layout[self.rules.facts.home_squares]

    def other_logits(self, observations: Array) -> Float[Array, "N H"]:
        return Deployer(self.home, name="deployment")(jax.vmap(self.placed)(observations))

    def hidden(self, observation: Array) -> Float[Array, "S K"]:
        """Each enemy piece's chance of each kind, by the rules alone."""
        return beliefs(self.rules.facts, split(self.rules.facts, observation))

    def features(self, observation: Array) -> list[Float[Array, "S F"]]:
        """Terrain is left to each square's own weights, and history to the last move."""
        seen = split(self.rules.facts, observation)
        marks = seen.enemy, seen.moved, seen.fought, seen.shown_flag, seen.history[:, :1]
        flags = self._near_flags(seen.own, seen.suspects)
        parts = [seen.own, 2 * self.hidden(observation), *marks, seen.clocks, flags]
        parts += [seen.known] + [seen.extra] * (self.rules.blank_notes() is not None)
        return [part for part in parts if part.size]

    def fights(self, observation: Array) -> tuple[Array, Array]:
        outcomes, own = self.rules.facts.fights, split(self.rules.facts, observation).own
        tables = np.stack([np.float32(outcomes == x).T for x in (Outcome.WON, Outcome.LOST)])
        return jnp.matmul(tables, own.T), self.hidden(observation).T

    def sight(self, observations: Array, steps: int) -> Sight:
        facts = self.rules.facts
        return sight(facts, jax.vmap(lambda x: split(facts, x))(observations), steps)

    def armies(self, observation: Array, other: Array) -> Armies:
        """For training alone, from both players' observations."""
        facts = self.rules.facts
        seen, theirs = split(facts, observation), facts.flip @ split(facts, other).own
        marks = self._near_flags(seen.own, theirs), seen.known
        return Armies(seen.own, theirs, [x for x in marks if x.size], seen.clocks[0])

    def _near_flags(self, *armies: Float[Array, "S K"]) -> Float[Array, "S 2"]:
        """How near each square is to each army's flag, on average over where that may be."""
        flags = jnp.stack([army[:, FLAG] for army in armies])
        chances = flags / jnp.maximum(flags.sum(-1, keepdims=True), 1)
        return (chances @ np.float32(2 * 0.7**self.rules.facts.distance)).T
