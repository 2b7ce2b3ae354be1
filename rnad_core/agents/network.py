"""Agents that play a network's policy."""

import dataclasses

from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.agents.base import Reactive
from rnad_core.agents.rounding import Rounding
from rnad_core.agents.uniform import uniform_policy
from rnad_core.games.base import Game
from rnad_core.networks.base import Network, Output, greedy_policy, policy, remembers
from rnad_core.types import (
    Memory,
    Signature,
    View,
    Weights,
    pytree_dataclass,
    static,
)


@pytree_dataclass
class NetworkAgent(Reactive):
    """The softmax of a network's logits over the legal actions."""

    weights: Weights
    network: Network = static()
    signature: Signature = static()
    rounding: Rounding | None = static(default=None)
    greedy: bool = static(default=False)
    """It takes the action with the largest logit, and draws none."""

    def policy(self, view: View) -> Float[Array, "B A"]:
        """With memory, this is the policy of one who has seen nothing before."""
        return self.distribution(self.network.apply(self.weights, view).logits, view)

    def initial_memory(self, games: int) -> Memory:
        return self.network.initial_memory(games) if remembers(self.network) else None

    def act(self, view: View, memory: Memory, key: PRNGKeyArray) -> tuple[Array, Memory]:
        output, memory = self.output(view, memory)
        return self.distribution(output.logits, view), memory

    def output(self, view: View, memory: Memory) -> tuple[Output, Memory]:
        if remembers(self.network):
            return self.network.step(self.weights, view, memory)
        return self.network.apply(self.weights, view), memory

    def judge(self, game: Game, views: View, key: PRNGKeyArray) -> Output:
        """Gives a tree search its priors and its values."""
        return self.network.apply(self.weights, views)

    def distribution(self, logits: Float[Array, "B A"], view: View) -> Float[Array, "B A"]:
        raw = (greedy_policy if self.greedy else policy)(logits, view.legal)
        return self.rounding(raw) if self.rounding else raw


@dataclasses.dataclass(frozen=True, eq=False)
class Wrapped(Reactive):
    """Another agent, with its memory. A subclass changes what it is shown, or its policy."""

    agent: Reactive

    def shown(self, view: View) -> View:
        return view

    def alter(self, own: Float[Array, "B A"], view: View) -> Float[Array, "B A"]:
        return own

    def policy(self, view: View) -> Float[Array, "B A"]:
        return self.alter(self.agent.policy(self.shown(view)), view)

    def initial_memory(self, games: int) -> Memory:
        return self.agent.initial_memory(games)

    def act(self, view: View, memory: Memory, key: PRNGKeyArray) -> tuple[Array, Memory]:
        own, memory = self.agent.act(self.shown(view), memory, key)
        return self.alter(own, view), memory


@pytree_dataclass
class Exploring(Wrapped):
    """It makes a `share` of its decisions uniformly at random."""

    share: float | Float[Array, ""]

    def alter(self, own: Float[Array, "B A"], view: View) -> Float[Array, "B A"]:
        return (1 - self.share) * own + self.share * uniform_policy(view.legal)


@pytree_dataclass
class Greedy(Wrapped):
    """It always takes its likeliest action."""

    def alter(self, own: Float[Array, "B A"], view: View) -> Float[Array, "B A"]:
        return greedy_policy(own, view.legal)
