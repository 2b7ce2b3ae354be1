"""What an agent is."""

from typing import Protocol

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.types import Memory, View


class Agent(Protocol):
    """A pytree whose arrays are its parameters, so agents of one shape share a compiled program."""

    def initial_memory(self, games: int) -> Memory: ...

    def act(
        self, view: View, memory: Memory, key: PRNGKeyArray
    ) -> tuple[Float[Array, "B A"], Memory]:
        """A distribution over each game's legal actions, and the memory for this seat's next turn.

        The caller draws the action. `key` is for an agent that needs chance to think, as in search.
        """


class Reactive:
    """The base of agents whose policy depends on the view alone, and so can be tabulated."""

    def policy(self, view: View) -> Float[Array, "B A"]:
        raise NotImplementedError

    def initial_memory(self, games: int) -> Memory:
        return None

    def act(
        self, view: View, memory: Memory, key: PRNGKeyArray
    ) -> tuple[Float[Array, "B A"], Memory]:
        return self.policy(view), memory


@jax.jit
def policy_of(agent: Reactive, view: View) -> Float[Array, "B A"]:
    """`agent.policy`, compiled once for each shape of agent and view."""
    return agent.policy(view)
