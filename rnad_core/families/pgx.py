"""The two-player games of pgx (Koyamada et al., 2023, arXiv 2303.17503), as `pgx:NAME`."""

import dataclasses
import functools
import importlib.util
import warnings
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.network import NetworkAgent, Wrapped
from rnad_core.errors import RnadError
from rnad_core.family import Family
from rnad_core.settings import parse_choice
from rnad_core.types import GameInfo, Signature, View, pytree_dataclass, static_dataclass


class _Facts(NamedTuple):
    """What pgx does not say of a game."""

    longest: int
    typical_length: float
    largest_payoff: float = 1.0
    is_open: bool = True
    """It has neither hidden cards nor dice, so a tree search can play it."""
    forgets: bool = False
    """Its observation leaves out the seat and the order of the actions, and both matter."""


FACTS = {
    "tic_tac_toe": _Facts(9, 7.6),
    "connect_four": _Facts(42, 21),
    "othello": _Facts(122, 61),
    "hex": _Facts(122, 107),
    "go_9x9": _Facts(162, 120),
    "go_19x19": _Facts(722, 580),
    "animal_shogi": _Facts(256, 15),
    "shogi": _Facts(512, 380),
    "gardner_chess": _Facts(256, 80),
    "chess": _Facts(512, 340),
    "backgammon": _Facts(2_000, 220, 3, False),
    "kuhn_poker": _Facts(3, 2.25, 2, False, forgets=True),
    "leduc_holdem": _Facts(8, 3, 13, False, forgets=True),
}


class State(NamedTuple):
    inner: Any
    first: Int[Array, ""]
    """pgx draws which of its players begins, and that one has our first seat."""
    actions: Float[Array, "T A"] | None = None
    """Those so far, one-hot, if the information state is shown."""


@static_dataclass
class Pgx:
    name: str = "tic_tac_toe"

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", parse_choice(self.name, FACTS))
        if not importlib.util.find_spec("pgx"):
            raise RnadError("it is not installed; install this package with its extra, `.[pgx]`")

    @property
    def info(self) -> GameInfo:
        facts, start = FACTS[self.name], _shapes(self.name)
        shape, actions = start.observation.shape, len(start.legal_action_mask)
        return GameInfo(
            signature=Signature(f"pgx:{self.name}", "observation", shape, actions),
            players=2,
            longest=facts.longest,
            typical_length=facts.typical_length,
            largest_payoff=facts.largest_payoff,
            hides_nothing=facts.is_open,
            opening=2 * facts.is_open,
            forgets=facts.forgets,
        )

    def with_input(self, wanted: str) -> "Pgx":
        return (
            WithRecall(self.name) if FACTS[self.name].forgets and wanted != "observation" else self
        )

    def start(self, key: PRNGKeyArray) -> State:
        inner = _rules(self.name).init(key)
        return State(inner, inner.current_player)

    def step(
        self, state: State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " P"]]:
        inner = _rules(self.name).step(state.inner, action, key)
        paid = jnp.where(state.first == 0, inner.rewards, inner.rewards[::-1])
        return State(inner, state.first), paid * ~self.ended(state)

    def view(self, state: State) -> View:
        return View(jnp.float32(state.inner.observation), state.inner.legal_action_mask)

    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, "..."]:
        # pgx has deprecated the choice of player, with no other way to a waiting one's view.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return jnp.float32(_rules(self.name).observe(state.inner, player ^ state.first))

    def mover(self, state: State) -> Int[Array, ""]:
        return jnp.int32(state.inner.current_player ^ state.first)

    def ended(self, state: State) -> Bool[Array, ""]:
        return state.inner.terminated | state.inner.truncated


@static_dataclass
class WithRecall(Pgx):
    """Shows the information state: pgx's observation, the seat, and every action so far."""

    @property
    def info(self) -> GameInfo:
        info = super().info
        (size,), actions = info.signature.observation_shape, info.signature.actions
        shape = (size + info.players + info.longest * actions,)
        signature = Signature(info.name, "information_state", shape, actions)
        info = dataclasses.replace(info, family=RecallFamily(info.signature))
        return dataclasses.replace(info, signature=signature, perfect_recall=True, forgets=False)

    def start(self, key: PRNGKeyArray) -> State:
        blank = jnp.zeros((self.info.longest, self.info.signature.actions))
        return super().start(key)._replace(actions=blank)

    def step(
        self, state: State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " P"]]:
        after, paid = super().step(state, action, key)
        past = jnp.asarray(state.actions)
        return after._replace(actions=past.at[jnp.int32(past.sum()), action].set(1)), paid

    def view(self, state: State) -> View:
        return View(self.observe(state, self.mover(state)), state.inner.legal_action_mask)

    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, " O"]:
        parts = super().observe(state, player), jax.nn.one_hot(player, 2), state.actions
        return jnp.concatenate(jax.tree.map(jnp.ravel, parts))


@dataclasses.dataclass(frozen=True)
class RecallFamily(Family):
    observed: Signature
    """Of the game that shows only the observation, with which the information state begins."""

    def adapt(self, agent: NetworkAgent, game: GameInfo) -> Wrapped | None:
        return _OnObservation(agent) if agent.signature == self.observed else None


@pytree_dataclass
class _OnObservation(Wrapped):
    agent: NetworkAgent

    def shown(self, view: View) -> View:
        (size,) = self.agent.signature.observation_shape
        return view._replace(observation=view.observation[..., :size])


@functools.cache
def _rules(name: str) -> Any:
    import pgx

    return pgx.make(name)


@functools.cache
def _shapes(name: str) -> Any:
    """pgx builds tables as it loads a game, so that must not first happen inside a trace."""
    return jax.eval_shape(_rules(name).init, jax.random.key(0))
