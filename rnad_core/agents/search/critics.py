"""What training leaves for search, beside the policy: a critic and a belief."""

import dataclasses
from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.agents.network import NetworkAgent
from rnad_core.games.base import Game, State
from rnad_core.networks.army_critic import ArmyCritic
from rnad_core.networks.base import Network
from rnad_core.networks.mlp import Mlp, Widths
from rnad_core.types import Signature, View, Weights


@dataclasses.dataclass(frozen=True)
class CriticShape:
    kind: Literal["value", "two_sided", "armies"]
    """`value` is the policy network's own head. The others see both players' observations."""
    hidden: Widths = (64, 64)

    def network(self, game: str) -> Network:
        """The MLP's logits are the mover's action values. The other has one value for all."""
        if self.kind == "armies":
            return ArmyCritic(game, self.hidden)
        return Mlp(hidden=self.hidden, shared_torso=True)

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        *board, depth = signature.observation_shape
        doubled = dataclasses.replace(signature, observation_shape=(*board, 2 * depth))
        return self.network(signature.game).init(key, doubled)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Critics:
    shape: CriticShape | None = dataclasses.field(default=None, metadata={"static": True})
    critic: Weights | None = None
    belief: Weights | None = None

    def value(self, agent: NetworkAgent, game: Game, states: State) -> Float[Array, " N"]:
        """The mover's, in units of the game's `reward_scale`."""
        assert self.shape
        views = jax.vmap(game.view)(states)
        if self.shape.kind == "value":
            return agent.network.apply(agent.weights, views).value
        return self.privileged_value(agent, views, both_observations(game, states))

    def privileged_value(self, agent: NetworkAgent, views: View, both: View) -> Float[Array, " N"]:
        assert self.shape
        judged = self.shape.network(agent.signature.game).apply(self.critic, both)
        if self.shape.kind == "armies":
            return judged.value
        return jnp.sum(agent.policy(views) * judged.logits, -1)


def both_observations(game: Game, states: State) -> View:
    """What a privileged critic sees: the mover's observation, and then the other player's."""
    movers, observe = jax.vmap(game.mover)(states), jax.vmap(game.observe)
    both = jnp.concatenate([observe(states, movers), observe(states, 1 - movers)], -1)
    return View(both, jax.vmap(game.view)(states).legal)
