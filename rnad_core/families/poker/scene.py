"""A poker table for a person, from the history of an OpenSpiel state."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import numpy as np

from rnad_core.families.poker import ranking
from rnad_core.families.poker.rules import Limit
from rnad_core.games.openspiel.loading import SpielState
from rnad_core.games.openspiel.position import plain_name
from rnad_core.games.text.scene import FACE_DOWN, Hand, Piece, Scene
from rnad_core.games.text.voice import Voice, capital, counted, listed, sentence

_RANKS = (*map(str, range(2, 11)), *"JQKA")
_NAMES = {"J": "jack", "Q": "queen", "K": "king", "A": "ace"}
_SUITS = {"♣": "clubs", "♦": "diamonds", "♥": "hearts", "♠": "spades"}
_PAST = {"fold": "folded", "check": "checked", "call": "called", "bet": "bet", "raise": "raised"}
_LEAST = (0, 2, 4, 3, 5, 5, 5, 4, 5)
"""The cards that each of `ranking.KINDS` takes."""

_ranked = jax.jit(lambda cards: ranking.parts_of(ranking.strength(cards)))


class _Betting(NamedTuple):
    spent: tuple[int, ...]
    floor: int
    """What each player had put in before this round. Antes count, and blinds do not."""
    said: tuple[tuple[str, ...], ...] = ((),)
    """Each round's actions, in words."""

    @property
    def latest(self) -> str:
        return ["", *(x for actions in self.said for x in actions)][-1]

    def after(self, rules: Limit, seat: int, name: str) -> "_Betting":
        """Kuhn poker has only `Pass` and `Bet`, and one form of Leduc allows any action."""
        most, said, number = max(self.spent), self.said[-1], len(self.said) - 1
        owed, raises = most - self.spent[seat], sum(x.startswith(("bet", "raise")) for x in said)
        if name in ("Fold", "Pass") and owed:
            words, total = "fold", self.spent[seat]
        elif name in ("Bet", "Raise") and raises < rules.most_raises[number]:
            total = most + rules.bets[number]
            words = f"{'raise to' if most > self.floor else 'bet'} {total - self.floor}"
        else:
            words, total = f"call {owed}" if owed else "check", most
        spent = tuple(total if x == seat else y for x, y in enumerate(self.spent))
        rounds = (*self.said[:-1], (*said, words))
        if said and words.startswith(("call", "check")):
            return _Betting(spent, most, (*rounds, ()))
        return _Betting(spent, self.floor, rounds)


@dataclasses.dataclass(frozen=True)
class PokerTable:
    """Each seat is dealt its own cards, and any later deal is public."""

    title: str
    rules: Limit
    state: SpielState
    player: int | None
    lowest: str = "2"
    suits: str = "♣♦♥♠"

    def scene(self) -> Scene:
        state, betting, own = self.state, self._betting, self.player or 0
        table = Hand(f"The pot holds {sum(betting.spent)}", tuple((x,) for x in self._public))
        mover = state.current_player()
        names = [
            plain_name(state.action_to_string(x)) for x in state.legal_actions() * (mover >= 0)
        ]
        rounds = " / ".join(", ".join(actions) for actions in betting.said if actions)
        return Scene(
            hands=(self._hand(1 - own), table, self._hand(own)),
            notes=(f"The betting: {rounds}.",) * bool(rounds),
            title=self.title,
            goal="Win chips, with the better hand or by making the other fold.",
            rules=self._in_words(),
            words={x: betting.after(self.rules, mover, x).latest for x in names},
            ending=self._ending() if state.is_terminal() else "",
        )

    def event(self) -> str:
        voice, seat = self._voice, self.state.full_history()[-1].player
        if seat >= 0:
            verb, *rest = self._betting.latest.split()
            return sentence(" ".join([voice.who(seat), _PAST[verb], *rest]))
        if self.state.is_chance_node():
            return ""
        told, fresh = [], self.rules.dealt[len(self._betting.said) - 1 :][:1]
        if not self._betting.latest:
            blinds = self.rules.blinds
            told += [f"{voice.who(x)} put in {blinds[x]}" for x in range(2) if blinds[x]]
            told += [
                f"{voice.who(x)} got {_spelled(self._own(x))}" for x in range(2) if voice.knows(x)
            ]
        if any(fresh):
            told.append(f"the dealer turned up {_spelled(self._public[-fresh[0] :])}")
        return " ".join(map(sentence, told))

    @property
    def _voice(self) -> Voice:
        return Voice(self.player)

    @functools.cached_property
    def _betting(self) -> _Betting:
        blinds, earlier = self.rules.blinds, self.state.get_game().new_initial_state()
        betting = _Betting(blinds, blinds[0] * (blinds[0] == blinds[1]))
        for seat, action in ((x.player, x.action) for x in self.state.full_history()):
            if seat >= 0:
                name = plain_name(earlier.action_to_string(seat, action))
                betting = betting.after(self.rules, seat, name)
            earlier.apply_action(action)
        return betting

    @functools.cached_property
    def _dealt(self) -> list[Piece]:
        cards = (
            divmod(x.action, self.rules.suits) for x in self.state.full_history() if x.player < 0
        )
        return [_card(self._ranks[rank], self.suits[suit]) for rank, suit in cards]

    @property
    def _ranks(self) -> tuple[str, ...]:
        return _RANKS[_RANKS.index(self.lowest) :][: self.rules.ranks]

    @property
    def _public(self) -> list[Piece]:
        return self._dealt[2 * self.rules.hole :]

    def _own(self, seat: int) -> list[Piece]:
        return self._dealt[seat * self.rules.hole :][: self.rules.hole]

    def _hand(self, seat: int) -> Hand:
        is_showdown = self.state.is_terminal() and self._betting.latest != "fold"
        cards = (
            x if is_showdown or self._voice.knows(seat) else FACE_DOWN for x in self._own(seat)
        )
        title = f"{self._voice.whose(seat)} card{'s' * (self.rules.hole > 1)}"
        return Hand(
            capital(f"{title}, with {self._betting.spent[seat]} in the pot"), (tuple(cards),)
        )

    def _ending(self) -> str:
        voice, paid, pot = self._voice, self.state.returns(), sum(self._betting.spent)
        if self._betting.latest == "fold":
            loser = self.state.full_history()[-1].player
            return sentence(
                f"{voice.who(loser)} folded, so {voice.who(1 - loser)} took the pot of {pot}"
            )
        winner = paid.index(max(paid))
        made = {seat: self._made(seat) for seat in (winner, 1 - winner)}
        hands = (f"{voice.who(x)} showed {_spelled(self._own(x))} for {made[x]}" for x in made)
        result = f"{voice.who(winner)} took the pot of {pot}"
        result += ", by the higher cards" * (made[0] == made[1])
        return " ".join(map(sentence, [*hands, result if any(paid) else "the pot was split"]))

    def _made(self, seat: int) -> str:
        cards = np.zeros(len(_SUITS), np.int32)
        for text in (x.text for x in self._own(seat) + self._public):
            cards[list(_SUITS).index(text[-1])] |= 1 << _RANKS.index(text[:-1])
        kind, ranks, _ = map(int, _ranked(cards))
        top = _RANKS[ranks.bit_length() - 1] if kind < 2 else ""
        name = _NAMES.get(top, top)
        return (f"{name} high", f"a pair of {name}s", *ranking.KINDS[2:])[kind]

    def _in_words(self) -> tuple[str, ...]:
        rules, ranks = self.rules, self._ranks
        rounds = zip(rules.dealt, rules.bets, rules.most_raises, strict=True)
        most = rules.hole + sum(rules.dealt)
        kinds = [kind for kind, cards in zip(ranking.KINDS, _LEAST, strict=True) if cards <= most]
        return (
            f"The deck has {rules.cards} cards, from {ranks[0]} up to {ranks[-1]}. Each player "
            f"gets {counted(rules.hole, 'card')} in secret. The first seat puts {rules.blinds[0]} "
            f"into the pot, and the second {rules.blinds[1]}.",
            *(
                f"Round {number} turns up {counted(cards, 'shared card')}. " * bool(cards)
                + f"In round {number}, a bet or a raise adds {bet}. At most {raises} may be made."
                for number, (cards, bet, raises) in enumerate(rounds, 1)
            ),
            "A player who faces a bet may fold and lose the pot, or call by matching it. With no "
            "bet to match, they may check. Once both have acted, a call or check ends the round.",
            f"After the last round, the better hand wins. From the worst up: {', '.join(kinds)}.",
        )


def _card(rank: str, suit: str) -> Piece:
    name = f"{_NAMES.get(rank, rank)} of {_SUITS[suit]}"
    return Piece(rank + suit, "red" if suit in "♦♥" else "black", "card", name)


def _spelled(cards: list[Piece]) -> str:
    return listed(x.text for x in cards) if cards else "no cards"
