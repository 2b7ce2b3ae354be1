"""A user's constant-sum game, with the zero-sum rewards that learners and solvers expect."""

import dataclasses
from typing import Any

import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core.games.base import AnyGame, HostBatch, HostGame, State
from rnad_core.types import GameInfo, pytree_dataclass


def centred(game: AnyGame) -> Any:
    """Each step's rewards lose their mean, so a whole return loses half of `info.payoff_sum`."""
    if game.info.players == 1 or not game.info.payoff_sum:
        return game
    return _CentredHost(game) if isinstance(game, HostGame) else _CentredGame(game)


@dataclasses.dataclass(frozen=True)
class _Wrapper:
    inner: Any

    def __getattr__(self, name: str) -> Any:
        # `pickle` asks for attributes before it has restored `inner`.
        return getattr(object.__getattribute__(self, "inner"), name)


@pytree_dataclass
class _CentredGame(_Wrapper):
    def step(
        self, state: State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " P"]]:
        after, reward = self.inner.step(state, action, key)
        return after, reward - reward.mean()


class _CentredHost(_Wrapper):
    @property
    def info(self) -> GameInfo:
        return self.inner.info

    def deal(self, deals: np.ndarray) -> HostBatch:
        return _CentredBatch(self.inner.deal(deals))


class _CentredBatch(_Wrapper):
    def step(self, actions: Int[np.ndarray, " live"]) -> Float[np.ndarray, "live P"]:
        rewards = self.inner.step(actions)
        return rewards - rewards.mean(-1, keepdims=True)
