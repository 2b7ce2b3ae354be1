"""Junqi as a `Game`."""

import dataclasses
import math
from typing import Annotated, Literal

import jax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.families.armies.squares import ArmySquares
from rnad_core.families.junqi import actions, observation, rules
from rnad_core.families.junqi.boards import BOARDS
from rnad_core.families.junqi.family import JunqiFamily
from rnad_core.families.junqi.position import JunqiPosition
from rnad_core.families.junqi.rules import Rules, State
from rnad_core.families.junqi.sampler import JunqiSampler
from rnad_core.families.junqi.scene import NAMES
from rnad_core.games.text.spec import spell
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Signature, View

_Limit = Annotated[int, Range(1, 10_000)]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Junqi:
    """The fields are the parameters in the game's name. The limits default to the board's own."""

    board: Literal["standard", "mid", "tiny"] = "standard"
    max_moves: _Limit | None = None
    quiet_limit: _Limit | None = None
    mine_dies: bool = False
    moves: Literal["split", "whole"] = "split"

    @property
    def rules(self) -> Rules:
        board = BOARDS[self.board]
        limits = self.max_moves or board.max_moves, self.quiet_limit or board.quiet_limit
        return Rules(board, *limits, self.mine_dies, self.moves)

    @property
    def info(self) -> GameInfo:
        played, board = self.rules, BOARDS[self.board]
        usual = vars(Junqi(self.board).rules)
        changed = {key: value for key, value in vars(played).items() if value != usual[key]}
        shape = (board.rows, board.columns, sum(observation.widths(played)))
        name = spell("junqi", {"board": self.board, **changed})
        per_move = 1 if self.moves == "whole" else 2
        return GameInfo(
            signature=Signature(name, "observation", shape, actions.count(played)),
            players=2,
            longest=played.placements + per_move * played.max_moves,
            typical_length=played.placements
            + per_move * min(board.typical_moves, played.max_moves),
            largest_payoff=1.0,
            backend="device",
            perfect_recall=played.max_moves <= played.history_length,
            stalls=self.moves == "whole",
            family=JunqiFamily(self),
        )

    @property
    def squares(self) -> ArmySquares | None:
        return ArmySquares(self.rules) if self.moves == "whole" else None

    @property
    def army(self) -> tuple[str, ...]:
        """The pieces that each side deploys, in order."""
        return tuple(f"{NAMES[letter][0]} ({letter})" for letter in self.rules.board.army)

    @property
    def sampler(self) -> JunqiSampler:
        return JunqiSampler(self.rules)

    @property
    def histories(self) -> float:
        """Fitted to the tiny board's counts. The others have too many layouts to start on."""
        return 560 * 2.16 ** min(self.rules.max_moves, 99) if self.board == "tiny" else math.inf

    @property
    def views(self) -> None:
        return None

    def position(self, text: str | None) -> JunqiPosition:
        return JunqiPosition.read(self.rules, text)

    def action_to_string(self, action: int) -> str:
        """As Red sees it. Blue's actions have the rows flipped."""
        board = self.rules.board
        if self.moves == "split":
            return board.names[action]
        origin, target = (board.names[square] for square in actions.ends(board)[action])
        return f"@{target}" if origin == target else f"{origin}-{target}"

    def start(self, key: PRNGKeyArray) -> State:
        return rules.start(self.rules)

    def step(
        self, state: State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " P"]]:
        after = actions.step(self.rules, state, action)
        return after, rules.returns(after) - rules.returns(state)

    def view(self, state: State) -> View:
        return View(self.observe(state, state.mover), actions.legal(self.rules, state))

    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, "rows columns planes"]:
        return observation.observe(self.rules, state, player)

    def mover(self, state: State) -> Int[Array, ""]:
        return state.mover

    def ended(self, state: State) -> Bool[Array, ""]:
        return state.ended
