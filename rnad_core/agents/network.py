"""Agents that play a network's policy."""

import dataclasses

import jax
from jaxtyping import Array, Float

from rnad_core.agents.base import Reactive
from rnad_core.agents.baselines import uniform_policy
from rnad_core.agents.rounding import Rounding
from rnad_core.networks.base import Network, greedy_policy, policy
from rnad_core.types import Signature, View, Weights, static


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class NetworkAgent(Reactive):
    """The softmax of a network's logits over the legal actions."""

    weights: Weights
    network: Network = static()
    signature: Signature = static()
    rounding: Rounding | None = dataclasses.field(default=None, metadata={"static": True})
    greedy: bool = dataclasses.field(default=False, metadata={"static": True})
    """The logits are action values, and the agent takes the best."""

    def policy(self, view: View) -> Float[Array, "B A"]:
        logits = self.network.apply(self.weights, view).logits
        raw = (greedy_policy if self.greedy else policy)(logits, view.legal)
        return self.rounding(raw) if self.rounding else raw


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Exploring(Reactive):
    """Another agent, with a `share` of its decisions made uniformly at random."""

    agent: Reactive
    share: float | Float[Array, ""]

    def policy(self, view: View) -> Float[Array, "B A"]:
        return (1 - self.share) * self.agent.policy(view) + self.share * uniform_policy(view.legal)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Greedy(Reactive):
    """Another agent's likeliest action."""

    agent: Reactive

    def policy(self, view: View) -> Float[Array, "B A"]:
        return greedy_policy(self.agent.policy(view), view.legal)
