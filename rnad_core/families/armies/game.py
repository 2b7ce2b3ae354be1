"""A game of hidden armies as a `Game`. `docs/armies.md` is the guide."""

import dataclasses
import functools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.errors import RnadError
from rnad_core.families.armies import observation, rules
from rnad_core.families.armies.family import ArmyFamily
from rnad_core.families.armies.position import ArmyPosition
from rnad_core.families.armies.rules import ArmyRules, State
from rnad_core.families.armies.sampler import ArmySampler
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.games.text.spec import spell
from rnad_core.settings import plain
from rnad_core.types import GameInfo, Signature, View


@dataclasses.dataclass(frozen=True)
class ArmyGame(ArmyRules):
    """A subclass is a frozen dataclass that has `describe`. Its fields are the game's parameters.

    An action is one of `facts.ends`, in the mover's frame.
    """

    catalog_name: ClassVar[str]
    """Its name in a module's `GAMES`."""

    def __init_subclass__(cls) -> None:
        for name in vars(cls).get("__annotations__", {}).keys() & dir(ArmyGame):
            raise RnadError(f"{cls.__name__} needs the name '{name}' for itself; rename that field")
        cls.catalog_name = cls.__name__.lower()
        jax.tree_util.register_static(cls)

    @property
    def info(self) -> GameInfo:
        facts = self.facts
        given = {key: value for key, value in plain(self).items() if value is not None}
        shape = (facts.rows, facts.columns, _depth(self))
        return GameInfo(
            Signature(spell(self.catalog_name, given), "observation", shape, len(facts.ends)),
            players=2,
            longest=facts.placements + facts.max_moves,
            typical_length=facts.placements + min(facts.typical_moves, facts.max_moves),
            stalls=True,
            family=ArmyFamily(self),
        )

    @property
    def squares(self) -> ArmySquares | None:
        return ArmySquares(self)

    @property
    def sampler(self) -> ArmySampler:
        return ArmySampler(self)

    def position(self, text: str | None) -> ArmyPosition:
        return ArmyPosition.read(self, text)

    def action_to_string(self, action: int) -> str:
        """As Red sees it. Blue's actions have the rows flipped."""
        origin, target = (self.facts.names[square] for square in self.facts.ends[action])
        return f"@{target}" if origin == target else f"{origin}-{target}"

    def start(self, key: Any) -> State:
        return rules.start(self)

    def step(
        self, state: State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " P"]]:
        after = self._after(state, action)
        return after, rules.returns(after) - rules.returns(state)

    # An update builds views in many places, and `jit` lets them share one trace.
    @jax.jit
    def view(self, state: State) -> View:
        return View(self.observe(state, state.mover), self._legal(state))

    @jax.jit
    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, "rows columns planes"]:
        return observation.observe(self.facts, state, player, self._extra_planes(state, player))

    def mover(self, state: State) -> Int[Array, ""]:
        return state.mover

    def ended(self, state: State) -> Bool[Array, ""]:
        return state.ended

    def _after(self, state: State, action: Int[Array, ""]) -> State:
        ends = jnp.asarray(self.facts.ends)[action]
        return rules.play(self, state, *rules.square_in_frame(self.facts, ends, state.mover))

    def _legal(self, state: State) -> Bool[Array, " A"]:
        facts, deploying = self.facts, rules.is_deploying(self.facts, state)
        placements = rules.vacancies(facts, state)[facts.home_squares] & deploying
        moves = self.legal_moves(state, state.mover) & ~deploying & ~state.ended
        return jnp.concatenate([placements, moves])

    def _extra_planes(self, state: State, player: Any) -> Float[Array, "S planes"]:
        return self.planes(rules.notes_of(state, player))


@functools.cache
def _depth(game: ArmyGame) -> int:
    extra = jax.eval_shape(lambda: game._extra_planes(game.start(None), 0))
    return sum(observation.widths(game.facts, extra.shape[-1]))
