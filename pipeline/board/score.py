"""A person's results over several games."""

import collections
import dataclasses

from rnad_core.types import GameInfo


@dataclasses.dataclass
class Score:
    game: GameInfo
    returns: list[float] = dataclasses.field(default_factory=list)

    def add(self, earned: float) -> str:
        """Counts a game, and says how it went."""
        self.returns.append(earned)
        return f"You {self._outcome(earned)} ({earned + 0.0:+g})."

    def conceded(self, *, by_person: bool = True) -> float:
        """The person's return when a player gives up, which is the worst or the best there is."""
        game = self.game
        if game.least_payoff is not None:
            return game.least_payoff
        return game.even_payoff + (-1 if by_person else 1) * game.largest_payoff

    def __str__(self) -> str:
        count = collections.Counter(map(self._outcome, self.returns))
        tally = f"{count['won']} won, {count['drew']} drawn, {count['lost']} lost"
        games = f"{count['earned']} played" if self.game.players == 1 else tally
        return f"Score: {games}; total return {sum(self.returns) + 0.0:+g}."

    def _outcome(self, earned: float) -> str:
        if self.game.players == 1:
            return "earned"
        even = self.game.even_payoff
        return "won" if earned > even else "lost" if earned < even else "drew"
