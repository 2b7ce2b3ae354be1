"""Junqi as an `ArmyGame`, in two forms. Both number their actions in the mover's frame.

split  an action is a square, and a move takes two: its origin, then its target
whole  an action is a placement or a move, as in any army game
"""

import dataclasses
import functools
import math
from pathlib import Path
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rnad_core.agents.base import Agent
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.programs.protocol import Protocol
from rnad_core.families.armies import rules
from rnad_core.families.armies.facts import Limit
from rnad_core.families.armies.family import ArmyFamily
from rnad_core.families.armies.game import ArmyGame
from rnad_core.families.armies.observation import Planes
from rnad_core.families.armies.rules import State
from rnad_core.families.armies.sampler import ArmySampler, Record
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.families.junqi import railways
from rnad_core.families.junqi.boards import BOARDS, PICKED, Board, fight
from rnad_core.families.junqi.engine import engine
from rnad_core.families.junqi.forms import in_form
from rnad_core.families.junqi.heuristic import JunqiHeuristic
from rnad_core.families.junqi.position import JunqiPosition
from rnad_core.families.junqi.protocol import JunqiReferee
from rnad_core.games.text.spec import parameters, short_name, spell
from rnad_core.settings import parse
from rnad_core.types import GameInfo, static_dataclass

_NOWHERE = -1
_COMPETITION_LIMIT = 31
_LIMITS = "rules", "max_moves", "quiet_limit"


def _heuristic(game: Any) -> Agent:
    script = JunqiHeuristic(game.facts)
    return in_form(script, game) if game.moves == "whole" else script


BASELINES = {"heuristic": _heuristic}


class JunqiFamily(ArmyFamily):
    baselines = BASELINES
    trained = Path(__file__).parent / "trained"

    def adapt(self, agent: NetworkAgent, game: GameInfo) -> Agent | None:
        """If it learned this Junqi in the other form, or with the competition's limits in one of
        the two. A table's rows belong to one game."""
        if short_name(agent.signature.game) != "junqi" or agent.network.needs_slots:
            return None
        own, played = parse(Junqi, parameters(agent.signature.game)), self.game
        alike = dataclasses.replace(played, moves=own.moves)
        if "competition" in (own.rules, played.rules):
            own = dataclasses.replace(own, **{x: getattr(played, x) for x in _LIMITS})
        if own != alike:
            return None
        if own.moves != played.moves:
            return in_form(agent, played)
        return dataclasses.replace(agent, signature=game.signature)

    def form_of(self, trained_on: str) -> str:
        moves = parse(Junqi, parameters(trained_on)).moves
        return dataclasses.replace(self.game, moves=moves).info.name

    def protocol(self) -> Protocol | None:
        return Protocol(JunqiReferee, engine) if self.game.board == "standard" else None


@dataclasses.dataclass(frozen=True)
class Junqi(ArmyGame):
    """The fields are the parameters in the game's name. The limits default to the board's own."""

    board: Literal["standard", "mid", "tiny"] = "standard"
    max_moves: Limit | None = None
    quiet_limit: Limit | None = None
    mine_dies: bool = False
    moves: Literal["split", "whole"] = "split"
    rules: Literal["classic", "competition"] = "classic"

    def __post_init__(self) -> None:
        board, is_classic = BOARDS[self.board], self.rules == "classic"
        quiet = self.quiet_limit or (board.quiet_limit if is_classic else _COMPETITION_LIMIT)
        # Every fight removes a piece, so a game of the competition never gets this far.
        longest = board.max_moves if is_classic else min(quiet * board.placements, 10_000)
        object.__setattr__(self, "quiet_limit", quiet)
        object.__setattr__(self, "max_moves", self.max_moves or longest)

    def describe(self) -> Board:
        limits: Any = {"max_moves": self.max_moves, "quiet_limit": self.quiet_limit}
        limits |= {"stalling_loses": self.rules == "competition"}
        fights = functools.partial(fight, mine_dies=self.mine_dies)
        return dataclasses.replace(BOARDS[self.board], fight=fights, **limits)

    @property
    def facts(self) -> Any:
        return super().facts

    @property
    def info(self) -> GameInfo:
        info, board = super().info, self.facts
        usual = vars(Junqi(self.board, quiet_limit=self.quiet_limit, rules=self.rules))
        usual |= {
            "rules": "classic",
            "quiet_limit": Junqi(self.board, rules=self.rules).quiet_limit,
        }
        changed = {key: value for key, value in vars(self).items() if value != usual[key]}
        name = spell("junqi", {"board": self.board, **changed})
        actions, per_move = (board.squares, 2) if self._is_split else (len(board.ends), 1)
        return dataclasses.replace(
            info,
            signature=dataclasses.replace(info.signature, game=name, actions=actions),
            longest=board.placements + per_move * board.max_moves,
            typical_length=board.placements + per_move * min(board.typical_moves, board.max_moves),
            perfect_recall=board.max_moves <= board.history,
            stalls=not self._is_split,
            family=JunqiFamily(self),
        )

    @property
    def squares(self) -> ArmySquares | None:
        return None if self._is_split else super().squares

    @property
    def sampler(self) -> ArmySampler:
        return _Sampler(self)

    @property
    def histories(self) -> float:
        """Fitted to the tiny board's counts. The others have too many layouts to start on."""
        return 560 * 2.16 ** min(self.facts.max_moves, 99) if self.board == "tiny" else math.inf

    def position(self, text: str | None) -> JunqiPosition:
        return JunqiPosition.read(self, text)

    def action_to_string(self, action: int) -> str:
        return self.facts.names[action] if self._is_split else super().action_to_string(action)

    def start(self, key: Any) -> State:
        legal = jnp.asarray(self.facts.may_hold[0])
        return super().start(key)._replace(picked=jnp.int32(_NOWHERE), legal=legal)

    def legal_moves(self, state: State, player: Int[Array, ""]) -> Bool[Array, " M"]:
        pieces = rules.pieces_in_frame(self.facts, state, player)
        return railways.legal_moves(self.facts, pieces, player)

    def can_move(self, state: State, player: Int[Array, ""]) -> Bool[Array, ""]:
        return railways.movable(self.facts, state.pieces, player).any()

    def could_move(self, occupied: Array, origin: Array, target: Array, player: Array) -> Array:
        return railways.could_move(self.facts, occupied, origin, target)

    def settle(self, state: State) -> State:
        """Also works out where the mover may place or pick up a piece."""
        state, board = super().settle(state), self.facts
        free = rules.in_frame(board, rules.vacancies(board, state), state.mover)
        movable = railways.movable(board, state.pieces, state.mover)
        legal = jnp.where(rules.is_deploying(board, state), free, movable) & ~state.ended
        return state._replace(picked=jnp.int32(_NOWHERE), legal=legal)

    @property
    def _is_split(self) -> bool:
        return self.moves == "split"

    def _after(self, state: State, action: Int[Array, ""]) -> State:
        if not self._is_split:
            return super()._after(state, action)
        square = rules.square_in_frame(self.facts, action, state.mover)
        picks = (state.picked == _NOWHERE) & ~rules.is_deploying(self.facts, state) & ~state.ended
        played = rules.play(self, state, state.picked, square)
        return rules.either(picks, _holding(self.facts, state, square), played)

    def _legal(self, state: State) -> Bool[Array, " A"]:
        if not self._is_split:
            return super()._legal(state)
        return rules.in_frame(self.facts, state.legal, state.mover)

    def _extra_planes(self, state: State, player: Any) -> Float[Array, "S 3"]:
        """Holding a piece; the share of the pieces that are placed; the piece that is held."""
        board, holding = self.facts, (state.mover == player) & (state.picked != _NOWHERE)
        picked = np.arange(board.squares) == rules.square_in_frame(board, state.picked, player)
        planes = jnp.broadcast_arrays(holding, state.placed / board.placements, holding & picked)
        return jnp.stack(planes, -1)


def _holding(board: Any, state: State, square: Int[Array, ""]) -> State:
    return state._replace(picked=square, legal=railways.destinations(board, state.pieces, square))


@static_dataclass
class _Sampler(ArmySampler):
    def _state(self, record: Record, seen: Planes[Array], kinds: Int[Array, " S"]) -> State:
        state, board, picked = (
            super()._state(record, seen, kinds),
            self.rules.facts,
            seen.extra[:, PICKED],
        )
        square = rules.square_in_frame(board, picked.argmax(), state.mover)
        return rules.either(picked.any(), _holding(board, state, square), state)
