"""Checks that nothing hidden reaches the policy, by changing what is hidden in random games."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from rnad_core.agents.search.playouts import random_step
from rnad_core.families.armies.facts import FLAG, ArmyFacts
from rnad_core.families.armies.rules import State, in_frame, is_deploying
from rnad_core.types import take

_GAMES = 4


def leaks(game: Any) -> Iterator[str]:
    def turn(states: State, key: PRNGKeyArray) -> tuple[State, Any]:
        keys, others = jax.random.split(key, (2, _GAMES))
        changed = jax.vmap(lambda state, key: _changes(game, state, key))(states, others)
        after, _ = random_step(game, states, jax.random.key_data(keys))
        return after, (changed & ~states.ended, is_deploying(game.facts, states))

    keys = jax.random.split(jax.random.key(0), round(game.info.typical_length))
    starts = jax.vmap(game.start)(jax.random.split(keys[0], _GAMES))
    changed, deploying = jax.lax.scan(turn, starts, keys)[1]
    secrets = {"where the enemy is deploying": deploying, "the enemy's hidden ranks": ~deploying}
    for secret, when in secrets.items():
        if (changed & when).any():
            yield f"the mover's view or features depend on {secret}, so read only what it has seen"


def _changes(game: Any, state: State, key: PRNGKeyArray) -> Bool[Array, ""]:
    def given(state: State) -> list[Array]:
        observation, legal, *_ = game.view(state)
        squares = game.squares
        features = (squares.features(observation), *squares.fights(observation)) if squares else ()
        return [observation, legal, *features]

    both = jax.tree.map(lambda *x: jnp.stack(x), state, _shuffled(game.facts, state, key))
    return jnp.stack([(x[0] != x[1]).any() for x in jax.vmap(given)(both)]).any()


def _shuffled(facts: ArmyFacts, state: State, key: PRNGKeyArray) -> State:
    """Shuffles the enemy's home during deployment, and later its pieces that look alike."""
    pieces, enemy, squares = state.pieces, 1 - state.mover, jnp.arange(facts.squares)
    deploying, home = is_deploying(facts, state), in_frame(facts, jnp.asarray(facts.is_home), enemy)
    is_hidden = (pieces.owner == enemy) & ~((pieces.kind == FLAG) & state.flag_shown[enemy])

    def within(groups: Array) -> Array:
        """Each square's source. A negative group has one square."""
        noise = jax.random.uniform(key, groups.shape)
        return squares.at[jnp.argsort(groups)].set(jnp.lexsort((noise, groups)))

    in_home = within(jnp.where(home, 0, ~squares))
    alike = within(jnp.where(is_hidden, pieces.suspects, ~squares))
    later = pieces._replace(kind=pieces.kind[alike])
    if not facts.shows_ranks:
        # What the enemy has deduced from a fight depends on its own rank.
        later = later._replace(suspects=pieces.suspects * (pieces.owner == enemy))
    return state._replace(
        pieces=jax.tree.map(lambda a, b: jnp.where(deploying, a, b), take(pieces, in_home), later),
        layouts=state.layouts.at[enemy].set(state.layouts[enemy, in_home]),
    )
