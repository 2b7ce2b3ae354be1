"""An army game in words, for one player: each move, the losses, the rules and the ending."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from rnad_core.families.armies import rules
from rnad_core.families.armies.facts import FLAG, SIDES, Outcome
from rnad_core.families.armies.rules import NOBODY, State
from rnad_core.families.armies.scene import Drawing
from rnad_core.games.text.scene import Capture, Event, Hand, Piece, Scene
from rnad_core.games.text.voice import Voice, capital, counted, first_that_holds, listed, sentence

_NAMES = tuple(map(capital, SIDES))


@dataclasses.dataclass(frozen=True)
class Commentary:
    game: Any
    state: State
    drawing: Drawing
    player: int | None

    def scene(self) -> Scene:
        """The board, with all that is said of it."""
        own, is_over = self.player or 0, bool(self.state.ended)
        is_begun = not rules.is_deploying(self.game.facts, self.state)
        return dataclasses.replace(
            self.drawing.scene(),
            notes=(self._countdown(),) * (is_begun and not is_over),
            title=self.game.catalog_name.title(),
            sides=_NAMES,
            goal=f"Take {_NAMES[1 - own]}'s {self._flag}.",
            rules=(self._army(), *self._moves_and_fights(), *self._endings()),
            lost=(self._lost(own), self._lost(1 - own)) if is_begun else (),
            ending=sentence(self._ending()) if is_over else "",
        )

    def event(self, after: State) -> Event:
        """Of the move from here."""
        seen = self.drawing.pieces()
        facts, voice, mover = self.game.facts, self._voice, int(self.state.mover)
        *ends, outcome = after.history[0].tolist()
        start, end = (facts.names[at] for at in ends)
        if outcome == Outcome.QUIET:
            piece = "" if seen[start].hidden else f"the {seen[start].name} "
            return Event(sentence(f"{voice.who(mover)} moved {piece}{start}-{end}"))
        shows = (after.flag_shown != self.state.flag_shown).tolist()

        def fighter(at: int, side: int) -> Piece:
            kind = int(self.state.pieces.kind[at])
            is_shown = facts.shows_ranks or shows[side] or (kind == FLAG and after.ended)
            return self.drawing.piece(kind, side) if is_shown else seen[facts.names[at]]

        pair = fighter(ends[0], mover), fighter(ends[1], 1 - mover)
        attacker, defender = (
            f"{voice.whose(side)} {_called(x)}"
            for x, side in zip(pair, (mover, 1 - mover), strict=True)
        )
        deed, fallen = {
            Outcome.WON: (f"took {defender} on {end}", pair[1:]),
            Outcome.LOST: (f"attacked {defender} on {end}, and fell", pair[:1]),
            Outcome.BOTH_DIED: (f"attacked {defender} on {end}, and both fell", pair),
        }[outcome]
        told = [f"{attacker} from {start} {deed}"]
        for side in itertools.compress(range(2), shows):
            flag = ((after.pieces.owner == side) & (after.pieces.kind == FLAG)).argmax()
            told.append(f"{voice.whose(side)} {self._flag} is now shown, on {facts.names[flag]}")
        return Event(" ".join(map(sentence, told)), tuple(Capture(end, x) for x in fallen))

    @property
    def _voice(self) -> Voice:
        return Voice(self.player, _NAMES)

    @property
    def _flag(self) -> str:
        return self.game.facts.pieces[FLAG].name

    def _lost(self, side: int) -> Hand:
        facts, (owner, kind, *_) = self.game.facts, self.state.pieces
        gone = facts.counts - np.bincount(kind[owner == side], minlength=len(facts.kinds))
        is_known = facts.is_kind(facts.shows_flag) & self.state.flag_shown[side]
        is_known |= self._voice.knows(side) or facts.shows_ranks or self.state.ended
        sets = [(self.drawing.piece(x, side),) * count for x, count in enumerate(gone * is_known)]
        colour: Any = SIDES[side]
        sets.append((Piece("", colour, "block", "unknown", hidden=True),) * gone[~is_known].sum())
        return Hand(capital(f"{self._voice.who(side)} lost"), tuple(filter(None, sets)))

    def _countdown(self) -> str:
        facts, state = self.game.facts, self.state
        left, quiet = int(facts.max_moves - state.moves), int(facts.quiet_limit - state.quiet_moves)
        if left <= quiet:
            return f"The game is drawn in {counted(left, 'move')}."
        winner = self._voice.who((int(state.mover) + quiet) % 2)
        result = f"{winner} will win" if facts.stalling_loses else "the game is drawn"
        return f"After {counted(quiet, 'more move')} with no fight, {result}."

    def _ending(self) -> str:
        facts, state, voice = self.game.facts, self.state, self._voice
        (owner, kind, *_), winner, at = state.pieces, int(state.winner), int(state.history[0, 1])
        quiet = f"{facts.quiet_limit:,} moves in a row had no fight"
        if winner == NOBODY:
            reasons = {
                f"the game reached its limit of {facts.max_moves:,} moves": state.moves
                >= facts.max_moves,
                quiet: state.quiet_moves >= facts.quiet_limit and not facts.stalling_loses,
                "neither side can move": True,
            }
        else:
            is_goal = facts.goals[rules.square_in_frame(facts, at, winner), kind[at]]
            arrival = f"{facts.pieces[kind[at]].name} reached its goal on {facts.names[at]}"
            reasons = {
                f"{voice.whose(1 - winner)} {self._flag} was taken": FLAG
                not in kind[owner == 1 - winner],
                f"{voice.whose(winner)} {arrival}": is_goal and owner[at] == winner,
                f"{voice.who(winner)} met this game's own condition for a win": self.game.has_won(
                    rules.notes_of(state, state.winner)
                ),
                f"{quiet}, and {voice.who(1 - winner)} made the last": winner == state.mover,
                f"{voice.who(1 - winner)} had no move left": True,
            }
        return first_that_holds(reasons)

    def _army(self) -> str:
        pieces = (self.drawing.piece(kind, 0) for kind in range(len(self.game.facts.kinds)))
        kinds = (f"{x.name} ({f'{x.text} {x.chinese}'.strip()})" for x in pieces)
        army = (f"{n} × {kind}" for n, kind in zip(self.game.facts.counts, kinds, strict=True))
        return f"Each army has {listed(army)}."

    def _moves_and_fights(self) -> Iterator[str]:
        """As far as the facts tell them."""
        facts = self.game.facts
        shows = "shows both pieces" if facts.shows_ranks else "shows only its outcome"
        yield f"Both sides deploy in secret. A move onto an enemy is a fight, which {shows}."
        names = np.array([piece.name for piece in facts.pieces])
        verbs = {Outcome.WON: "takes", Outcome.BOTH_DIED: "falls together with"}
        for piece, fights, is_mobile in zip(
            facts.pieces, facts.fights, facts.is_mobile, strict=True
        ):
            reach = f"moves up to {counted(piece.reach, 'step')}" if piece.reach else "has routes"
            deeds = [
                f"{x} the {listed(names[fights == y])}" for y, x in verbs.items() if y in fights
            ]
            attacks = f"{reach}. When it attacks, it {', and '.join(deeds)}"
            yield f"The {piece.name} ({piece.letter}) {attacks if is_mobile else 'never moves'}."
            if piece.goal:
                yield f"The {piece.name} wins by reaching {piece.goal}, as Red sees the board."

    def _endings(self) -> Iterator[str]:
        facts = self.game.facts
        for piece in (x for x in facts.pieces if x.letter == facts.shows_flag):
            yield f"When a side loses its {piece.name}, its {self._flag} is shown."
        both = " If neither can, the game is drawn." * facts.stalemate_draws
        yield f"Taking the {self._flag} wins. A player who cannot move loses.{both}"
        result = "whoever made the last loses" if facts.stalling_loses else "the game is drawn"
        yield f"After {facts.quiet_limit:,} moves in a row with no fight, {result}."
        yield f"The game is drawn after {facts.max_moves:,} moves. Both players' moves count."


def _called(piece: Piece) -> str:
    """With the letter that the board shows, where the name does not begin with it."""
    if piece.hidden:
        return "piece"
    return piece.name + f" ({piece.text})" * (not piece.name.startswith(piece.text))
