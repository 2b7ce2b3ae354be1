"""Checks that nothing hidden reaches the policy, by changing what is hidden in random games."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int

from rnad_core.agents.base import Uniform
from rnad_core.families.armies.facts import FLAG, ArmyFacts
from rnad_core.families.armies.rules import State, is_deploying
from rnad_core.rollout.base import RolloutOptions, draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.types import take

_GAMES, _STATES = 16, 512


def leaks(game: Any) -> Iterator[str]:
    @jax.jit
    @jax.vmap
    def given(state: State) -> list[Array]:
        (observation, legal, *_), squares = game.view(state), game.squares
        features = (squares.features(observation), *squares.fights(observation)) if squares else ()
        return [observation, legal, *features]

    key, rng = jax.random.key(0), np.random.default_rng(0)
    rollout = make_rollout(game, options=RolloutOptions(privileged=True))
    played = jax.device_get(rollout.play((Uniform(),), draw_deals(key, _GAMES), key))
    states = take(played.states, rng.choice(played.row[played.valid], _STATES))
    others = [_shuffled(game.facts, take(states, row), rng) for row in range(_STATES)]
    both = jax.device_get([given(states), given(jax.tree.map(lambda *x: np.stack(x), *others))])
    changed = np.any([(a != b).reshape(_STATES, -1).any(1) for a, b in zip(*both, strict=True)], 0)
    deploying = is_deploying(game.facts, states)
    secrets = {"where the enemy is deploying": deploying, "the enemy's hidden ranks": ~deploying}
    for secret in (secret for secret, when in secrets.items() if (changed & when).any()):
        yield f"the mover's view or features depend on {secret}, so read only what it has seen"


def _shuffled(facts: ArmyFacts, state: Any, rng: np.random.Generator) -> State:
    """Shuffles the enemy's home during deployment, and later its pieces that look alike."""
    pieces, enemy, layouts = state.pieces, 1 - state.mover, state.layouts.copy()
    home = facts.is_home[facts.flipped] if enemy else facts.is_home
    in_home = _within(np.where(home, 0, -1), rng)
    layouts[enemy] = layouts[enemy, in_home]
    if is_deploying(facts, state):
        return state._replace(pieces=take(pieces, in_home), layouts=layouts)
    is_hidden = (pieces.owner == enemy) & ~((pieces.kind == FLAG) & state.flag_shown[enemy])
    alike = _within(np.where(is_hidden, pieces.suspects.astype(int), -1), rng)
    # Unless ranks are shown, what the enemy has deduced from a fight depends on its own rank.
    suspects = pieces.suspects * ((pieces.owner == enemy) | facts.shows_ranks)
    pieces = pieces._replace(kind=pieces.kind[alike], suspects=suspects)
    return state._replace(pieces=pieces, layouts=layouts)


def _within(groups: Int[np.ndarray, " S"], rng: np.random.Generator) -> Int[np.ndarray, " S"]:
    """A permutation that keeps each square in its group, and moves none of group −1."""
    sources = np.arange(len(groups))
    for group in set(groups.tolist()) - {-1}:
        sources[groups == group] = rng.permutation(sources[groups == group])
    return sources
