"""An OpenSpiel state as a `Position`. Its text is the history, as action numbers."""

import collections
import dataclasses
import random
import re
from functools import cached_property
from typing import Any

from rnad_core.errors import RnadError
from rnad_core.family import Family
from rnad_core.games.openspiel.host import show
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.openspiel.tabulation import chance_outcomes
from rnad_core.games.text.narration import played
from rnad_core.games.text.position import Move, Position
from rnad_core.games.text.scene import Event, Scene, in_text
from rnad_core.games.text.spec import short_name
from rnad_core.types import View

_OPEN_BIDDING = re.compile(r".*poker|liars_dice")
"""Games that hide cards or dice, but no action. OpenSpiel does not say which actions are public."""


def plain_name(text: str) -> str:
    """Without the `player=0 move=` that `universal_poker` puts first, as do stored records."""
    return re.sub(r"player ?= ?-?\d move ?= ?", "", " ".join(text.split()), flags=re.I)


@dataclasses.dataclass(frozen=True)
class OpenSpielPosition(Position):
    rules: Rules
    state: SpielState
    family: Family
    history: tuple[int, ...] = ()

    @classmethod
    def read(cls, rules: Rules, text: str | None, family: Family) -> "OpenSpielPosition":
        position = cls(rules, rules.game.new_initial_state(), family)
        for word in (text or "").replace(",", " ").split():
            legal = {str(move.actions[0]): move.actions[0] for move in position.moves}
            if word not in legal:
                raise RnadError(
                    f"'{word[:60]}' is not a legal action after '{position.text}'; a position of "
                    "this game is its action numbers, and --play takes moves by name"
                )
            position = position.after(legal[word])
        return position

    @property
    def text(self) -> str:
        return " ".join(map(str, self.history))

    @property
    def mover(self) -> int | None:
        return player if (player := self.state.current_player()) >= 0 else None

    @property
    def returns(self) -> list[float] | None:
        return self.state.returns() if self.state.is_terminal() else None

    @property
    def earned(self) -> list[float]:
        return self.state.returns()

    @cached_property
    def moves(self) -> list[Move]:
        chances = dict(self.state.chance_outcomes()) if self.state.is_chance_node() else {}
        names = {action: self._name(action) for action in chances or self.state.legal_actions()}
        uses = collections.Counter(names.values())
        return [
            Move(name if name and uses[name] == 1 else f"{name}#{a}", (a,), chances.get(a))
            for a, name in names.items()
        ]

    def after(self, action: int) -> "OpenSpielPosition":
        state, history = self.state.child(action), (*self.history, action)
        return type(self)(self.rules, state, self.family, history)

    def split_move(self, line: str) -> tuple[str, str]:
        return super().split_move(plain_name(line))

    def parse(self, typed: str) -> Move:
        return super().parse(plain_name(typed))

    def view(self) -> View:
        return show(self.rules, [self.state], [self.state.current_player()])

    def branches(self) -> list[int]:
        state, path = self.rules.game.new_initial_state(), []
        while (done := len(state.history())) < len(self.history):
            if state.is_chance_node():
                children = [child for child, _ in chance_outcomes(state)]
            else:
                children = [state.child(action) for action in sorted(state.legal_actions())]
            pasts = [tuple(child.history()[done:]) for child in children]
            path.append([past == self.history[done:][: len(past)] for past in pasts].index(True))
            state = children[path[-1]]
        return path

    def show(self, player: int) -> str:
        kind = self.rules.game.get_type()
        if (scene := self.scene(player)) and scene.hands:
            return in_text(scene.hands)
        if self.rules.hides_nothing or (scene and scene.ending):
            return str(self.state).rstrip()
        if kind.provides_observation_string and not self._bids_openly:
            return self.state.observation_string(player).rstrip()
        if kind.provides_information_state_string:
            return self.state.information_state_string(player).rstrip()
        return "This game has no text for one player's view."

    def scene(self, player: int | None) -> Scene | None:
        return self.family.scene(self.state, player)

    def event(self, move: Move, after: "OpenSpielPosition", player: int | None) -> Event | None:
        if (own := self.family.event(after.state, player)) is not None:
            return Event(own)
        if self.mover is not None and self._bids_openly:
            return Event(played(self.mover, move.name, player))
        if self.mover == 1 and player is not None and self._shows_joint_moves:
            first = played(0, self.state.action_to_string(0, self.history[-1]), player)
            return Event(f"{first} " * player + played(1, move.name, player))
        return None

    def observation(self, player: int) -> Any:
        return show(self.rules, [self.state], [player]).observation[0]

    def action_names(self) -> list[str]:
        """Those that had one name in some random games from here. The rest go by number."""
        names, rng = collections.defaultdict(set), random.Random(0)
        for _ in range(20):
            here = self
            while here.moves:
                for move in here.moves if here.mover == 0 else ():
                    names[move.actions[0]].add(move.name)
                here = here.after(*rng.choice(here.moves).actions)
        numbers = range(self.rules.signature.actions)
        return [min(names[x]) if len(names[x]) == 1 else str(x) for x in numbers]

    @property
    def _bids_openly(self) -> bool:
        return bool(_OPEN_BIDDING.fullmatch(short_name(self.rules.signature.game)))

    @property
    def _shows_joint_moves(self) -> bool:
        """Whether the players move at once, and then see everything."""
        if not hasattr(self.state, "simultaneous_game_state"):
            return False
        kind = self.state.simultaneous_game_state().get_game().get_type()
        return bool(kind.information != type(kind).Information.IMPERFECT_INFORMATION)

    def _name(self, action: int) -> str:
        return plain_name(self.state.action_to_string(self.state.current_player(), action))
