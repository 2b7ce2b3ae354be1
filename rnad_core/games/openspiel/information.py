"""Numbers a game's information states, and checks that a best response may rely on them.

A player may forget their own earlier moves, and then the sequence form does not describe the game.
Or the information-state string, the tensor and the legal actions may disagree on which histories
are alike, and then it is unknown what a player can see.
"""

import array
from collections.abc import Hashable
from typing import TypeAlias

from rnad_core.games.openspiel.loading import Rules, SpielState, reporting_failures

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
