"""One of our agents as a bot of the UCC contest's protocol."""

import random
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rnad_core.agents.programs.protocol import Players
from rnad_core.errors import RnadError
from rnad_core.families.armies.facts import SIDES, Outcome
from rnad_core.families.armies.rules import NOBODY
from rnad_core.families.armies.seat import ArmySeat
from rnad_core.families.stratego import protocol
from rnad_core.families.stratego.protocol import HOMES, LETTERS, MOVE, OUTCOMES, SIZE

_KINDS = {theirs.upper(): ours for ours, theirs in LETTERS.items()}
_REPORT = rf"(?P<move>{MOVE}) (?P<outcome>OK|(KILLS|DIES|BOTHDIE)( [1-9SBF]){{2}})"


def engine(
    lines: Iterable[str], players: Callable[[str], Players], rng: random.Random
) -> Iterator[str]:
    """It follows the reports of moves. A board only tells it that its turn has come."""
    own, rows = players(""), 0
    seat: Seat | None = None
    for line in (" ".join(x.upper().split()) for x in lines):
        if line.startswith("QUIT") or (seat and " VICTORY" in line):
            return
        if not seat and (found := re.fullmatch(f"(RED|BLUE) .*{SIZE} {SIZE}", line)):
            seat = Seat(own, SIDES.index(found[1].lower()), rng)
            board = protocol.board_rows(seat.position, seat.seat)
            yield from (board[at // SIZE] for at in HOMES[seat.seat][::SIZE])
        elif seat and (found := re.fullmatch(_REPORT, line)):
            seat.follow(found["move"], found["outcome"])
        elif seat and re.fullmatch(f"[1-9SBF#+.]{{{SIZE}}}", line):
            if (rows := rows + 1) % SIZE == 0:
                yield seat.choose()
        elif not (seat and line == "START"):
            remedy = "send a colour, and then moves and boards, as in docs/programs.md"
            raise RnadError(f"{line[:60]!r} has no place here", remedy)


class Seat(ArmySeat):
    def choose(self) -> str:
        if self.position.state.mover != self.seat:
            raise RnadError("a board came when it is not this engine's turn; check the referee")
        if not self.position.moves:
            return "SURRENDER"
        ends = map(self.position.game.facts.square_named, self.move().name.split("-"))
        return protocol.write_move(*ends)

    def follow(self, move: str, result: str) -> None:
        """The enemy's piece in a fight swaps kinds with one that has the kind which was shown."""
        facts, state = self.position.game.facts, self.position.state
        owner, kinds = state.pieces.owner, state.pieces.kind.copy()
        (outcome, *letters), ends = result.split(), protocol.read_move(move)
        refusal = RnadError(f"{move} cannot have the result {result}; check the referee")
        if not ends or [*owner[[*ends]]] != [state.mover, 1 - state.mover if letters else NOBODY]:
            raise refusal
        for at, letter in zip(ends, letters, strict=False):
            is_alike = (owner == owner[at]) & (kinds == facts.kinds.index(_KINDS[letter]))
            other = at if owner[at] == self.seat else np.argmax(is_alike)
            if not is_alike[other]:
                raise refusal
            kinds[[at, other]] = kinds[[other, at]]
        if outcome != OUTCOMES[facts.fights[*kinds[[*ends]]] if letters else Outcome.QUIET]:
            raise refusal
        self.play(*ends, kinds)
