"""What Kuhn and Leduc poker bring: a table for the browser."""

import dataclasses

from rnad_core.family import Family
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import Hand, Piece, Scene

_SEATS = ("first", "second")


@dataclasses.dataclass(frozen=True)
class PokerFamily(Family):
    suits: int

    def scene(self, state: SpielState, player: int | None) -> Scene:
        return _draw(state, player, self.suits)


def poker_family(rules: Rules) -> Family:
    if rules.game.get_parameters().get("suit_isomorphism"):
        return Family()
    return PokerFamily(suits=2 if rules.innermost == "leduc_poker" else 1)


def _draw(state: SpielState, player: int | None, suits: int) -> Scene:
    """Each seat has a card, and any later deal is public."""
    earlier, dealt, bets, notes = state.get_game().new_initial_state(), [], [], []
    for seat, action in ((x.player, x.action) for x in state.full_history()):
        if seat < 0:
            dealt.append(action)
        else:
            bets.append(earlier.action_to_string(seat, action))
            notes.append(f"{'You' if seat == player else _SEATS[seat].title()}: {bets[-1]}")
        earlier.apply_action(action)
    has_folded = "Fold" in bets or bets[-2:] == ["Bet", "Pass"]
    is_showdown = state.is_terminal() and not has_folded

    def card(number: int, is_shown: bool = True) -> tuple[tuple[Piece]]:
        if not is_shown:
            return ((Piece("", "blue", "card", "face down", hidden=True),),)
        rank, suit = divmod(number, suits)
        name = ("jack", "queen", "king")[rank]
        return ((Piece(name[0].upper() + "♠♥"[suit], ("black", "red")[suit], "card", name),),)

    def hand(seat: int) -> Hand:
        title = "Your card" if seat == player else f"The {_SEATS[seat]} seat's card"
        return Hand(title, card(dealt[seat], is_showdown or player in (None, seat)))

    # Leduc empties its pot as it pays out.
    pot = 2 + bets.count("Bet") if suits == 1 else state.pot()
    table = Hand(f"The pot holds {pot}" if pot else "The table", sum(map(card, dealt[2:]), ()))
    own = player or 0
    return Scene(hands=(hand(1 - own), table, hand(own)), notes=tuple(notes))
