"""Random descriptions of army games, and their rules in plain Python with no tables.

A square is a pair of a row and a column, in Red's frame.
"""

import dataclasses
import itertools
import random

import jax.numpy as jnp

from rnad_core import ArmyFacts, ArmyGame, PieceKind

GAITS = [
    (1, [(1, 0), (-1, 0), (0, 1), (0, -1)]),
    (4, [(1, 0), (-1, 0), (0, 1), (0, -1)]),
    (1, [(1, 0), (1, 1), (0, -1)]),
    (2, [(2, 1), (2, -1), (-1, 1), (-1, -1)]),
    (0, []),
]


def name(square):
    return f"{'abcdefgh'[square[1]]}{square[0] + 1}"


def names(squares):
    return " ".join(map(name, squares))


class Description:
    """The low bits of the seed switch the optional rules, so that a few seeds cover them all."""

    def __init__(self, seed):
        dice = random.Random(seed)
        self.shows_ranks, self.has_hooks, has_goal = seed % 2 == 0, seed % 3 == 0, seed % 4 < 2
        self.shows_flag = "A" * (seed % 4 in (1, 2))
        self.rows, self.columns = dice.randint(5, 7), dice.randint(3, 6)
        self.lakes = {(row, 1) for row in (2, self.rows - 3)}
        self.home = list(itertools.product(range(2), range(3 if seed % 5 == 2 else self.columns)))
        self.army = "FABBCD"
        self.gaits = {"A": GAITS[0], "B": GAITS[1]} | {x: dice.choice(GAITS) for x in "CD"}
        self.gaits["F"] = GAITS[0 if has_goal else -1]
        # Two ways from a2 to c2, beside the straight one.
        self.routes = {"B": [[(1, 0), (0, 1), (1, 2)], [(1, 0), (2, 0), (1, 2)]]}
        self.stands = {"F": self.home[:3], "A": self.home[1:]}
        self.goals = {"F": [(2, 0), (3, 2)]} if has_goal else {}
        results = ["wins", "loses", "both die"]
        self.results = {pair: dice.choice(results) for pair in itertools.product("FABCD", repeat=2)}
        self.max_moves, self.quiet_limit = dice.randint(30, 60), dice.randint(12, 25)
        self.stalemate_draws = dice.random() < 0.5

    def facts(self):
        pieces = [
            PieceKind(
                letter,
                f"Piece {letter}",
                self.army.count(letter),
                reach=self.gaits[letter][0],
                directions=self.gaits[letter][1],
                routes=[names(route) for route in self.routes.get(letter, [])],
                stands=names(self.stands.get(letter, [])),
                goal=names(self.goals.get(letter, [])),
            )
            for letter in "FABCD"
        ]
        same = "rows columns shows_ranks shows_flag max_moves quiet_limit stalemate_draws"
        return ArmyFacts(
            home=f"a1-{name(self.home[-1])}",
            lakes=names(self.lakes),
            pieces=pieces,
            fight=lambda *pair: self.results[pair],
            **{fact: getattr(self, fact) for fact in same.split()},
        )


@dataclasses.dataclass(frozen=True)
class Drawn(ArmyGame):
    seed: int

    def describe(self):
        return Description(self.seed).facts()


class Hooked(Drawn):
    """Nobody may undo their last move, and a player wins by being attacked three times."""

    def blank_notes(self):
        return {"back": jnp.full(2, -1), "attacked": 0}

    def update_notes(self, notes, move):
        back = jnp.where(move.is_own, jnp.stack([move.target, move.origin]), notes["back"])
        return {"back": back, "attacked": notes["attacked"] + (move.is_fight & ~move.is_own)}

    def forbidden(self, notes):
        return (self.facts.moves == notes["back"]).all(-1)

    def has_won(self, notes):
        return notes["attacked"] >= 3

    def planes(self, notes):
        return (jnp.arange(self.facts.squares)[:, None] == notes["back"]) * notes["attacked"]


def drawn(seed):
    return (Hooked if Description(seed).has_hooks else Drawn)(seed)


class PlainArmies:
    def __init__(self, described):
        self.of, self.pieces, self.turn, self.returns = described, {}, 0, None
        self.to_place = [letter for letter in described.army for _ in range(2)]
        self.moves = self.quiet = 0
        self.back, self.attacked, self.flags_shown, self.dead = [None] * 2, [0, 0], set(), []

    def own(self, square, player):
        return (self.of.rows - 1 - square[0], square[1]) if player else square

    def legal(self):
        """Origins and targets. A placement has its square for both."""
        if not self.to_place:
            return self.moves_of(self.turn)
        allowed = (
            self.own(x, self.turn) for x in self.of.stands.get(self.to_place[0], self.of.home)
        )
        return {(square, square) for square in allowed if square not in self.pieces}

    def moves_of(self, player):
        found = set()
        for origin, (owner, letter) in self.pieces.items():
            if owner == player:
                found |= {(origin, target) for target in self.targets(origin, player, letter)}
        found = {move for move in found if self.pieces.get(move[1], [None])[0] != player}
        return found - {self.back[player]} if self.of.has_hooks else found

    def targets(self, origin, player, letter):
        reach, directions = self.of.gaits[letter]
        for forwards, right in directions:
            row, column = origin
            for _ in range(reach):
                row, column = row + (-forwards if player else forwards), column + right
                is_inside = 0 <= row < self.of.rows and 0 <= column < self.of.columns
                if not is_inside or (row, column) in self.of.lakes:
                    break
                yield row, column
                if (row, column) in self.pieces:
                    break
        for route in self.of.routes.get(letter, []):
            start, *between, end = (self.own(square, player) for square in route)
            if start == origin and not any(square in self.pieces for square in between):
                yield end

    def act(self, origin, target):
        """Returns what both players learn."""
        player, self.turn, told, winner = self.turn, 1 - self.turn, None, None
        if self.to_place:
            self.pieces[target] = player, self.to_place.pop(0)
        else:
            told, winner = self.move(player, origin, target)
        if winner is None and (
            self.moves >= self.of.max_moves or self.quiet >= self.of.quiet_limit
        ):
            self.returns = [0, 0]
        elif winner is None and not self.legal():
            is_drawn = self.of.stalemate_draws and not self.moves_of(player)
            self.returns, winner = [0, 0], None if is_drawn else player
        if winner is not None:
            self.returns = [1, -1] if winner == 0 else [-1, 1]
        flags = {
            at for at, (x, kind) in self.pieces.items() if kind == "F" and x in self.flags_shown
        }
        return told, flags, self.returns

    def move(self, player, origin, target):
        attacker, defender = self.pieces.pop(origin), self.pieces.pop(target, None)
        self.moves, self.quiet = self.moves + 1, 0 if defender else self.quiet + 1
        self.back[player] = target, origin
        self.attacked[1 - player] += bool(defender)
        is_easy = not defender or defender[1] == "F"
        result = "wins" if is_easy else self.of.results[attacker[1], defender[1]]
        if left := {"wins": attacker, "loses": defender}.get(result):
            self.pieces[target] = left
        self.dead += [piece for piece in (attacker, defender) if piece and piece is not left]
        self.flags_shown = {x for x, letter in self.dead if letter == self.of.shows_flag}
        goals = self.of.goals.get(attacker[1], []) if left is attacker else []
        if (1 - player, "F") in self.dead or self.own(target, player) in goals:
            winner = player
        elif (player, "F") in self.dead or (self.of.has_hooks and self.attacked[1 - player] >= 3):
            winner = 1 - player
        else:
            winner = None
        return (result, self.of.shows_ranks and defender and (attacker, defender)), winner
