"""What OpenSpiel's goofspiel brings: a table for a person. Cards are counted from one."""

import dataclasses
import functools
import re
from typing import Any, NamedTuple

from rnad_core.family import Family
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import FACE_DOWN, Hand, Piece, Scene
from rnad_core.games.text.voice import Voice, capital, counted, sentence


class _Round(NamedTuple):
    prize: int
    bids: tuple[int, int]

    @property
    def winner(self) -> int | None:
        return None if self.bids[0] == self.bids[1] else self.bids.index(max(self.bids))


@dataclasses.dataclass(frozen=True)
class _Table:
    state: SpielState
    voice: Voice

    def scene(self) -> Scene:
        voice, is_over, own = self.voice, self.state.is_terminal(), self.voice.player or 0
        prizes, hides = self._prizes, self._given["imp_info"]
        later = sorted(set(self._cards) - set(prizes))
        on_offer = (_card(x, "orange", marked=True) for x in prizes[len(self._rounds) :])
        prize = Hand(
            "The prizes in order" if is_over else "The prize, and those to come",
            (tuple(on_offer), tuple(_card(x, "orange") for x in (prizes if is_over else later))),
        )
        points = [sum(x.prize for x in self._rounds if x.winner == seat) for seat in range(2)]
        score = ", and ".join(
            f"{voice.who(x)} won {counted(points[x], 'point')}" for x in (own, 1 - own)
        )
        by_margin = self._given["returns_type"] != "win_loss"
        return Scene(
            hands=(self._hand(1 - own), prize, self._hand(own)),
            notes=(f"So far {score}.",) * (not is_over),
            title="Goofspiel",
            goal="Win the most points in prizes.",
            rules=(
                "Each round, a prize card is turned up, and both players bid a card in secret.",
                "The higher bid wins the prize's points. If the bids are equal, nobody does. "
                "Each card is bid only once.",
                "You learn only who won a prize." if hides else "Both bids are then shown.",
                "The more points you lead by, the more you win."
                if by_margin
                else "Most points win.",
            ),
            words={name: str(card) for card, name in self._moves.items()},
            ending=sentence(f"the last prize is gone: {score}") * is_over,
        )

    def event(self) -> str:
        """The first seat's bid stays secret until the second has bid."""
        voice, last = self.voice, self.state.full_history()[-1]
        told = []
        if last.player == 0 and voice.knows(0):
            told.append(f"{voice.who(0)} bid {last.action + 1}")
        if last.player == 1:
            first = len(self._bids[1]) - 1
            told += [self._outcome(x, is_forced=n > 0) for n, x in enumerate(self._rounds[first:])]
        if self.state.current_player() == 0:
            told.append(f"the next prize is {self._prizes[-1]}")
        return " ".join(map(sentence, told))

    def _outcome(self, played: _Round, *, is_forced: bool) -> str:
        voice = self.voice
        seats = [x for x in range(2) if self._sees(x) and (x or is_forced or not voice.knows(0))]
        bids = " and ".join(f"{voice.who(x)} bid {played.bids[x]}" for x in seats)
        result = f"the bids were equal, so nobody won the prize {played.prize}"
        if played.winner is not None:
            result = f"{voice.who(played.winner)} won the prize {played.prize}"
        return f"{'with the last cards, ' * is_forced}{bids}. {capital(result)}" if bids else result

    def _sees(self, seat: int) -> bool:
        return self.voice.knows(seat) or not self._given["imp_info"]

    def _hand(self, seat: int) -> Hand:
        """At the end, the bids in their order. Until then, the cards that are left."""
        whose, colour = self.voice.whose(seat), ("red", "black")[seat]
        if self.state.is_terminal():
            bids = tuple(_card(x.bids[seat], colour, marked=x.winner == seat) for x in self._rounds)
            return Hand(capital(f"{whose} bids, with the winning ones marked"), (bids,))
        spent = self._bids[seat][: None if self.voice.knows(seat) else len(self._rounds)]
        moves = self._moves if seat == self.voice.player == self.state.current_player() else {}
        cards = (_card(x, colour, move=moves.get(x, "")) for x in self._cards if x not in spent)
        shown = tuple(x if self._sees(seat) else FACE_DOWN for x in cards)
        return Hand(capital(f"{whose} cards"), (shown,))

    @functools.cached_property
    def _given(self) -> dict[str, Any]:
        return self.state.get_game().get_parameters()["game"]

    @property
    def _cards(self) -> range:
        return range(1, self._given["num_cards"] + 1)

    @property
    def _moves(self) -> dict[int, str]:
        """Only the mover may know which they are."""
        legal = self.state.legal_actions() * self.voice.knows(self.state.current_player())
        return {action + 1: self.state.action_to_string(action) for action in legal}

    @functools.cached_property
    def _prizes(self) -> list[int]:
        """Those that have been turned up. A fixed order leaves no trace in the history."""
        turned = re.findall(r"Point card sequence:(.*)", str(self.state))[0]
        return list(map(int, turned.split()))

    @functools.cached_property
    def _bids(self) -> list[list[int]]:
        history = self.state.full_history()
        return [[x.action + 1 for x in history if x.player == seat] for seat in range(2)]

    @functools.cached_property
    def _rounds(self) -> list[_Round]:
        """Those that are decided. OpenSpiel plays the last cards for the players."""
        first, second = (
            [*made, *(set(self._cards) - set(made))] if self.state.is_terminal() else made
            for made in self._bids
        )
        return list(map(_Round, self._prizes, zip(first, second, strict=False)))


def _card(number: int, colour: Any, **more: Any) -> Piece:
    return Piece(str(number), colour, "card", str(number), **more)


class GoofspielFamily(Family):
    def scene(self, state: SpielState, player: int | None) -> Scene:
        return _Table(state, Voice(player)).scene()

    def event(self, state: SpielState, player: int | None) -> str:
        return _Table(state, Voice(player)).event()


def goofspiel_family(rules: Rules) -> Family:
    return GoofspielFamily()
