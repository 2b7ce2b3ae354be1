"""Agents that play a network's policy."""

import dataclasses

import jax
from jaxtyping import Array, Float

from rnad_core.agents.base import Reactive
from rnad_core.agents.baselines import uniform_policy
from rnad_core.agents.rounding import Rounding
from rnad_core.networks.base import Network, policy
from rnad_core.types import Signature, View, Weights, static


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class NetworkAgent(Reactive):
    """The softmax of a network's logits over the legal actions."""

    weights: Weights
    network: Network = static()
    signature: Signature = static()
    rounding: Rounding | None = dataclasses.field(default=None, metadata={"static": True})

    def policy(self, view: View) -> Float[Array, "B A"]:
        raw = policy(self.network.apply(self.weights, view).logits, view.legal)
        return self.rounding(raw) if self.rounding else raw


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Exploring(Reactive):
    """Another agent, with a `share` of its decisions made uniformly at random."""

    agent: Reactive
    share: float = static()

    def policy(self, view: View) -> Float[Array, "B A"]:
        return (1 - self.share) * self.agent.policy(view) + self.share * uniform_policy(view.legal)
