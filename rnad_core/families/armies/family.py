"""What every game of hidden armies brings, with the check that it hides what it should."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int

from rnad_core.agents.base import Uniform
from rnad_core.families.armies.belief import Belief
from rnad_core.families.armies.critic import ArmyCritic
from rnad_core.families.armies.defaults import tuned
from rnad_core.families.armies.deployment import Deployment
from rnad_core.families.armies.facts import FLAG, ArmyFacts
from rnad_core.families.armies.rules import State, is_deploying
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.family import Family
from rnad_core.rollout.base import RolloutOptions, draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.types import GameInfo, take

_LAYOUTS = 256
_GAMES, _STATES = 16, 512


@dataclasses.dataclass(frozen=True)
class ArmyFamily(Family):
    game: Any

    @property
    def squares(self) -> ArmySquares | None:
        return self.game.squares

    @property
    def critics(self) -> Mapping[str, Any]:
        if not self.squares:
            return {}
        armies = functools.partial(ArmyCritic, self.squares)
        return {"armies": armies, "material": functools.partial(armies, weighs_material=True)}

    @property
    def auxiliaries(self) -> Mapping[str, Any]:
        return {"deployment": Deployment, "belief": Belief} if self.squares else {}

    @property
    def response_keys(self) -> dict[str, Any]:
        """With self-play's short traces, a response misses most of an agent's faults. At
        self-play's rate, it forgets what a well-trained agent's weights knew. It plays for the
        result alone."""
        keys = {"trace_lambda": 0.95, "learning_rate": 1e-3, "material_bonus": 0.0}
        return keys if self.squares else {}

    def defaults(self, learner: str, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        return tuned(learner, given, game, self.game.facts.shows_ranks) if self.squares else {}

    def faults(self, game: Any) -> Iterable[str]:
        return leaks(self.game)

    def heat_maps(self, game: Any, agent: Any) -> dict[str, dict[str, float]]:
        facts, key = self.game.facts, jax.random.key(0)
        played = make_rollout(game, facts.placements).play((agent,), draw_deals(key, _LAYOUTS), key)
        placed = np.asarray(played.action)[: facts.placements].reshape(len(facts.order), -1)
        squares = {x: self.game.action_to_string(x).lstrip("@") for x in np.unique(placed).tolist()}
        return {
            f"{piece.name} ({piece.letter})": {
                name: round(float((placed[facts.order == kind] == x).any(0).mean()), 3)
                for x, name in squares.items()
            }
            for kind, piece in enumerate(facts.pieces)
        }


def leaks(game: Any) -> Iterator[str]:
    @jax.jit
    @jax.vmap
    def given(state: State) -> list[Array]:
        (observation, legal, *_), squares = game.view(state), game.squares
        features = (*squares.features(observation), *squares.fights(observation)) if squares else ()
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
