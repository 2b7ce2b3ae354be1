"""The protocol of any game that has none of its own: a JSON object on each line.

`docs/programs.md` describes the messages.
"""

import json
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from rnad_core.agents.base import OnHost, act
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.protocol import Played, Players, Protocol, Referee
from rnad_core.agents.search.mcts import SearchAgent
from rnad_core.errors import RnadError
from rnad_core.games.text.narration import text_of
from rnad_core.games.text.position import Dealt, Move, Position
from rnad_core.games.tree.game import TreeGame
from rnad_core.networks.base import blank_view
from rnad_core.types import GameInfo, Memory, View

_VERSION = 1


class _Referee(Referee):
    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        start = {"type": "start", "version": _VERSION, "game": self.game.name}
        start |= {"input": self.game.signature.input, "seat": self.seat, "seed": self.seed}
        self.process.tell(json.dumps(start))

    def ask(self, position: Position, played: Sequence[Played]) -> Move:
        """A move may take several decisions, and each is a question."""
        moves, made = {move.actions: move for move in position.candidates}, tuple[int, ...]()
        history = [action for x in played for action in x.move.actions]
        is_open = _is_open(self.game, played[0].before if played else position)
        while made not in moves:
            names = {
                actions[len(made)]: move.name if len(actions) == len(made) + 1 else None
                for actions, move in moves.items()
                if actions[: len(made)] == made
            }
            made += (self._decision(position, names, [*history, *made] if is_open else None),)
            position = position.after(made[-1])
        return moves[made]

    def end(self, played: Sequence[Played], earned: float | None) -> None:
        self.process.tell(json.dumps({"type": "end", "return": earned}))

    def _decision(self, position: Position, names: dict[int, Any], history: object) -> int:
        view = jax.device_get(position.view())
        question: Any = {"type": "decide", "legal_actions": [*names], "moves": [*names.values()]}
        question["text"] = text_of(position, self.seat)
        question["observation"] = view.observation[0].tolist()
        if view.action_features is not None:
            question["action_features"] = view.action_features[0, [*names]].tolist()
        if history is not None:
            question["history"] = history
        line = self.process.ask(json.dumps(question), lambda line: line.startswith("{"))
        try:
            answer = json.loads(line)["action"]
        except (ValueError, KeyError, RecursionError):
            raise self.process.forfeit('its answer is not like {"action": 0}') from None
        for action, name in names.items():
            if (type(answer), answer) in ((int, action), (str, name)):
                return action
        raise self.process.forfeit("its action is not legal")


def _is_open(game: GameInfo, start: Position) -> bool:
    """Whether the history may be told. A numbered deal would give away the chance to come."""
    return game.hides_nothing and not (isinstance(start, Dealt) and not start.is_dealt)


def _engine(
    lines: Iterable[str], players: Callable[[str], Players], rng: random.Random
) -> Iterator[str]:
    start, bot, _ = players("")
    info, memory = bot.game.info, bot.agent.initial_memory(1)
    if isinstance(bot.agent, OnHost | SearchAgent) and not _is_open(info, start):
        raise RnadError("this agent reads states, which a program is not told; name another")
    for line in lines:
        try:
            message = json.loads(line)
            if message["type"] == "end":
                return
            if message["type"] == "start":
                if (message["game"], message["input"]) != (info.name, info.signature.input):
                    told = f"{message['game']}, with its {message['input']} tensor"
                    raise RnadError(f"the referee plays {told}", "name that game, and its agent")
                rng.seed(message["seed"])
                bot = bot.new_game(rng)
                continue
            if "history" in message:
                here, position = bot.after_history(start, message["history"])
                action = here.choose(position, rng)[0].actions[0]
            else:
                action, memory = _from_view(bot, _view(bot, message), memory, rng)
        except (ValueError, LookupError, TypeError):
            remedy = "send the JSON lines of docs/programs.md"
            raise RnadError(f"{line[:60]!r} is no message of this game", remedy) from None
        yield json.dumps({"action": action})


def _from_view(bot: Bot, view: View, memory: Memory, rng: random.Random) -> tuple[int, Memory]:
    policy, memory = act(bot.agent, view, memory, jax.random.key(rng.getrandbits(31)))
    return rng.choices(range(policy.shape[-1]), policy[0].tolist())[0], memory


def _view(bot: Bot, message: Any) -> View:
    """A table finds its row from the view, and is read as at the first place that shows it."""
    blank: Any = jax.tree.map(np.zeros_like, blank_view(bot.game.info.signature))
    view = blank._replace(slot=None)
    view.observation[0], view.legal[0, message["legal_actions"]] = message["observation"], True
    if view.action_features is not None:
        view.action_features[0, message["legal_actions"]] = message["action_features"]
    if not isinstance(bot.game, TreeGame):
        return view
    tree = bot.game.exact.tree
    is_alike = (tree.observation == view.observation).reshape(len(tree.legal), -1).all(-1)
    state = np.flatnonzero((is_alike & (tree.legal == view.legal).all(-1))[tree.slot])[[0]]
    return view._replace(slot=tree.slot[state], information_state=state)


JSON_LINES = Protocol(_Referee, _engine)
