"""Walks an OpenSpiel game into a `Tree`, and checks that a best response may rely on it.

It may not if a player forgets their own earlier moves, as the sequence form then does not describe
the game. Nor may it if the information-state string, the tensor and the legal actions disagree on
which histories are alike, as it is then unknown what a player can see.
"""

import array
import struct
from collections.abc import Hashable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from rnad_core.errors import RnadError
from rnad_core.games.openspiel.loading import Rules, SpielState, centred_returns, reporting_failures
from rnad_core.games.tree.arrays import CHANCE, END, Tree, require_within_limits

Choice: TypeAlias = tuple[int, int] | None
"""A player's latest information state and action."""

_LEAKY_STRING = ("dark_hex", "dark_hex_ir")
"""Its string counts both players' tries, which the rules and the tensor hide."""
_SUMMARISED = ("goofspiel", "leduc_poker")
"""Their players remember, but the string drops what no longer matters: the order of the open bids
in goofspiel, and which of two equivalent actions was taken under Leduc's `action_mapping`."""


class InformationStates:
    """States are split by the mover's own past, so that they always have perfect recall."""

    def __init__(self, rules: Rules) -> None:
        kind, name = rules.game.get_type(), rules.innermost
        self._hides_nothing = rules.hides_nothing
        self._has_tensor = kind.provides_information_state_tensor
        self._has_string = kind.provides_information_state_string and name not in _LEAKY_STRING
        self._must_recall = name not in _SUMMARISED
        self._numbers: dict[Hashable, int] = {}
        self._pasts: dict[Hashable, Choice] = {}
        self._strings: dict[Hashable, str] = {}
        self._actions: dict[Hashable, Hashable] = {}
        self.fault: str | None = None
        """Why the states met so far allow no exact best response, and the remedy."""

    def number(self, state: SpielState, past: Choice, view: Hashable) -> int:
        """`view` is what the network is shown, which splits states too."""
        known = () if self._hides_nothing else self._checked(state, past)
        unique = len(self._numbers) if self._hides_nothing else None
        return self._numbers.setdefault((known, unique, past, view), len(self._numbers))

    def _checked(self, state: SpielState, past: Choice) -> Hashable:
        mover = state.current_player()
        text = state.information_state_string(mover) if self._has_string else ""
        numbers = state.information_state_tensor(mover) if self._has_tensor else ()
        seen = mover, array.array("f", numbers).tobytes(), tuple(state.legal_actions())
        seat = ("first", "second")[mover]
        if self._pasts.setdefault((seen, text), past) != past and self._must_recall:
            self.fault = self.fault or (
                f"at {text[:80]!r} the {seat} player has forgotten something that they did or "
                "saw; split that information state, so that the game has perfect recall"
            )
        if self._has_tensor and (other := self._strings.setdefault((seen, past), text)) != text:
            self.fault = self.fault or (
                f"the {seat} player's information-state strings {other[:80]!r} and {text[:80]!r} "
                "have the same tensor; make both say exactly what that player knows"
            )
        if self._actions.setdefault((seen[:2], text, past), seen[2]) != seen[2]:
            self.fault = self.fault or (
                f"at {text[:80]!r} the {seat} player's legal actions depend on something that they "
                "cannot see; offer the same actions throughout an information state"
            )
        return seen, text


def chosen(last: tuple[Choice, Choice], mover: int, choice: Choice) -> tuple[Choice, Choice]:
    """Both players' latest choices, once the mover has made this one."""
    return (last[0], choice) if mover else (choice, last[1])


def first_fault(rules: Rules, most_histories: float) -> str | None:
    """Checks the first histories of a depth-first walk."""
    states, visited = InformationStates(rules), 0
    pending: list[tuple[SpielState, tuple[Choice, Choice]]] = []
    with reporting_failures(rules.signature.game):
        pending.append((rules.game.new_initial_state(), (None, None)))
        while pending and visited < most_histories and not states.fault:
            (state, last), visited = pending.pop(), visited + 1
            mover, actions = state.current_player(), state.legal_actions()
            if mover < 0:
                pending += [(state.child(outcome), last) for outcome in actions]
                continue
            number = states.number(state, last[mover], None)
            pending += [(state.child(a), chosen(last, mover, (number, a))) for a in actions]
    return states.fault


class _Visit(NamedTuple):
    node: int
    state: SpielState
    decisions: int
    last_choices: tuple[Choice, Choice]


def tabulate_tree(rules: Rules, max_histories: int, *, solvable: bool = False) -> Tree:
    """The whole tree, walked depth first. A game that was taken to be `solvable` must prove so."""
    walk = _Walk(rules)
    pending = [_Visit(walk.allot([1.0]), rules.game.new_initial_state(), 0, (None, None))]
    with reporting_failures(rules.signature.game):
        while pending:
            pending.extend(walk.expand(pending.pop()))
            size = len(walk.probability), walk.table_bytes()
            require_within_limits(rules.signature.game, *size, max_histories)
            if solvable and walk.states.fault:
                raise RnadError(
                    f"{rules.signature.game} has no exact NashConv: {walk.states.fault}, or set "
                    "backend to host"
                )
    return walk.tree()


class _Walk:
    """The tree so far. Views and information states are numbered as they are met."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._view_bytes = rules.signature.view_bytes
        self._pack = struct.Struct(f"<{rules.signature.observation_shape[0]}f").pack
        self.states = InformationStates(rules)
        self.probability = array.array("d")
        self._records = array.array("i")
        self._totals = array.array("d")
        self._views: dict[tuple[bytes, tuple[int, ...]], int] = {}
        self._waiting: dict[bytes, int] = {}
        self._slots: dict[int, int] = {}
        self._longest = 0

    def allot(self, probabilities: list[float]) -> int:
        """Numbers a row of siblings, and returns the first."""
        self.probability.extend(probabilities)
        return len(self.probability) - len(probabilities)

    def table_bytes(self) -> int:
        return self._view_bytes * (len(self._views) + len(self._waiting))

    def expand(self, visit: _Visit) -> list[_Visit]:
        state = visit.state
        ended = state.is_terminal()
        self._totals.extend(centred_returns(state) if visit.decisions or ended else (0.0, 0.0))
        if ended:
            self._longest = max(self._longest, visit.decisions)
            self._records.extend((visit.node, END, 0, 0, 0, 0))
            return []
        return self._expand_chance(visit) if state.is_chance_node() else self._expand_turn(visit)

    def _expand_chance(self, visit: _Visit) -> list[_Visit]:
        outcomes = list(chance_outcomes(visit.state))
        first = self.allot([probability for _, probability in outcomes])
        self._records.extend((visit.node, CHANCE, first, len(outcomes), 0, 0))
        return [visit._replace(node=first + i, state=s) for i, (s, _) in enumerate(outcomes)]

    def _expand_turn(self, visit: _Visit) -> list[_Visit]:
        state, mover = visit.state, visit.state.current_player()
        actions = tuple(sorted(state.legal_actions()))
        seen, unseen = (self._pack(*self._rules.observe(state, p)) for p in (mover, 1 - mover))
        slot = self._views.setdefault((seen, actions), len(self._views))
        waiting = self._waiting.setdefault(unseen, len(self._waiting))
        number = self.states.number(state, visit.last_choices[mover], slot)
        self._slots[number] = slot
        first = self.allot([1.0] * len(actions))
        self._records.extend((visit.node, mover, first, len(actions), number, waiting))
        return [
            _Visit(
                first + i,
                state.child(action),
                visit.decisions + 1,
                chosen(visit.last_choices, mover, (number, action)),
            )
            for i, action in enumerate(actions)
        ]

    def tree(self) -> Tree:
        records = np.array(self._records, np.int32).reshape(-1, 6)
        order = np.argsort(records[:, 0])
        _, mover, first_child, children, information_state, waiting_slot = records[order].T

        # Slots follow the views' content, so a stored table does not depend on the walk's order.
        views = sorted(self._views)
        slot_of = np.argsort([self._views[view] for view in views]).astype(np.int32)
        legal = np.zeros((len(views), self._rules.signature.actions), bool)
        for row, (_, actions) in zip(legal, views, strict=True):
            row[list(actions)] = True

        return Tree(
            mover=mover.astype(np.int8),
            first_child=first_child,
            children=children,
            probability=np.array(self.probability),
            total=np.array(self._totals).reshape(-1, 2)[order],
            information_state=information_state,
            waiting_slot=waiting_slot,
            slot=slot_of[list(self._slots.values())],
            observation=_unpack([seen for seen, _ in views]),
            legal=legal,
            waiting_observation=_unpack(list(self._waiting)),
            longest=np.array(self._longest, np.int32),
        )


def chance_outcomes(state: SpielState, reach: float = 1.0) -> Iterator[tuple[SpielState, float]]:
    """The states in which a run of chance events can end, with their probabilities."""
    if not state.is_chance_node():
        yield state, reach
        return
    for outcome, probability in state.chance_outcomes():
        yield from chance_outcomes(state.child(outcome), reach * probability)


def _unpack(observations: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(observations), "<f4").reshape(len(observations), -1)
