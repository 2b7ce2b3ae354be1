"""Liar's dice for a person: their own dice, the bid, and after a call everybody's dice."""

import dataclasses

import numpy as np

from rnad_core.families.dice.game import Cups
from rnad_core.games.openspiel.loading import SpielState
from rnad_core.games.text.scene import Hand, Piece, Scene
from rnad_core.games.text.voice import Voice, capital, listed, sentence

_COVERED = Piece("", "blue", "die", "under the cup", hidden=True)
_NUMBERS = dict(enumerate(["one", "two", "three", "four", "five", "six", "seven", "eight"], 1))


@dataclasses.dataclass(frozen=True)
class DiceTable:
    """Faces are counted from zero."""

    cups: Cups
    state: SpielState
    voice: Voice

    def scene(self) -> Scene:
        cups, state, own = self.cups, self.state, self.voice.player or 0
        bid = Hand("Nobody has bid", ())
        if self._bids:
            quantity, face = cups.claim(self._bids[-1])
            title = f"{self.voice.whose(self._bidder)} bid: {self._claim(self._bids[-1])}"
            bid = Hand(capital(title), ((_die(face),) * quantity,))
        # The call comes first, since it is the one move that is always worth a thought.
        legal = sorted(state.legal_actions(), key=lambda action: action != cups.bids)
        words = {
            state.action_to_string(x): "liar" if x == cups.bids else self._claim(x) for x in legal
        }
        order = "a higher face, or more of the same face"
        order = order if cups.by_face else "more dice, or as many of a higher face"
        return Scene(
            hands=(self._hand(1 - own), bid, self._hand(own)),
            notes=(f"There are {2 * cups.dice} dice in all, and a {cups.sides} is wild.",),
            title="Liar's dice",
            goal="Make a bid that holds, or call one that does not.",
            rules=(
                "Each player rolls in secret. A bid says that so many of all the dice, or more, "
                f"show one face. A {cups.sides} counts as any face.",
                f"Each bid must be higher than the last: it names {order}.",
                "In place of a bid, a player may call the other a liar. The dice are shown, and "
                "the bidder wins if the bid holds.",
            ),
            words=words,
            ending=self._ending() if state.is_terminal() else "",
        )

    def event(self) -> str:
        voice, history = self.voice, self.state.full_history()
        seat, action, rolled = history[-1].player, history[-1].action, 2 * self.cups.dice
        if len(history) <= rolled:
            seats = filter(voice.knows, range(2)) if len(history) == rolled else ()
            return " ".join(sentence(f"{voice.who(x)} rolled {self._faces(x)}") for x in seats)
        if action < self.cups.bids:
            return sentence(f"{voice.who(seat)} bid {self._claim(action)}")
        shown = (sentence(f"{voice.who(x)} had {self._faces(x)}") for x in range(2))
        return " ".join([sentence(f"{voice.who(seat)} called liar"), *shown])

    @property
    def _bids(self) -> list[int]:
        return [x for x in self.state.history()[2 * self.cups.dice :] if x < self.cups.bids]

    @property
    def _bidder(self) -> int:
        return 1 - len(self._bids) % 2

    def _dice(self, seat: int) -> list[int]:
        return sorted(self.state.history()[seat * self.cups.dice :][: self.cups.dice])

    def _faces(self, seat: int) -> str:
        return listed(str(face + 1) for face in self._dice(seat))

    def _claim(self, bid: int) -> str:
        quantity, face = self.cups.claim(bid)
        return f"{_NUMBERS.get(quantity, quantity)} {face + 1}{'s' * (quantity > 1)}"

    def _counts(self, face: int) -> bool:
        """Whether a die counts towards the bid that was called."""
        return self.state.is_terminal() and self.cups.matches(
            face, self.cups.claim(self._bids[-1])[1]
        )

    def _hand(self, seat: int) -> Hand:
        is_shown = self.voice.knows(seat) or self.state.is_terminal()
        dice = (_die(x, marked=self._counts(x)) if is_shown else _COVERED for x in self._dice(seat))
        return Hand(capital(f"{self.voice.whose(seat)} dice"), (tuple(dice),))

    def _ending(self) -> str:
        bid, hands = self._bids[-1], [self._dice(seat) for seat in range(2)]
        found = sum(map(self._counts, hands[0] + hands[1]))
        verdict = "held" if self.cups.holds(bid, *np.array(hands)) else "was a lie"
        claim = f"{self.voice.whose(self._bidder)} bid of {self._claim(bid)}"
        return sentence(f"{claim} {verdict}: {found} of the dice matched, wild ones included")


def _die(face: int, *, marked: bool = False) -> Piece:
    return Piece(str(face + 1), "white", "die", str(face + 1), marked=marked)
