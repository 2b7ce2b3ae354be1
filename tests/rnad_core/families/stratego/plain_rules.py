"""Stratego in plain Python, with whole positions kept for the rule on chasing.

A square is its name. A piece is its owner, its letter, and the square on which it began.
"""

import functools

LAKES = {f"{file}{row}" for file in "cdgh" for row in (5, 6)}
VALUES = {"S": 1, "X": 10} | {str(rank): rank for rank in range(2, 10)}


def line_from(square, right, up):
    file, row = ord(square[0]) + right, int(square[1:]) + up
    while chr(file) in "abcdefghij" and 1 <= row <= 10 and f"{chr(file)}{row}" not in LAKES:
        yield f"{chr(file)}{row}"
        file, row = file + right, row + up


@functools.cache
def lines_from(square):
    return [[*line_from(square, *step)] for step in ((1, 0), (-1, 0), (0, 1), (0, -1))]


@functools.cache
def beside(square):
    return [line[0] for line in lines_from(square) if line]


@functools.cache
def borders(origin, target):
    line = next([origin, *line] for line in lines_from(origin) if target in line)
    return {frozenset(line[step : step + 2]) for step in range(line.index(target))}


def survivor(attacker, defender):
    pair = attacker[1] + defender[1]
    if pair[1] == "F" or pair in ("3B", "SX"):
        return attacker
    if pair[1] == "B":
        return defender
    return None if pair[0] == pair[1] else max(attacker, defender, key=lambda x: VALUES[x[1]])


class PlainStratego:
    def __init__(self, armies, repeats=False, quiet_limit=100, max_moves=4_000):
        self.board = {at: (x, letter, at) for x in (0, 1) for at, letter in armies[x].items()}
        self.repeats, self.quiet_limit, self.max_moves = repeats, quiet_limit, max_moves
        self.turn, self.quiet, self.returns = 0, 0, None
        self.made, self.chases = ([], []), [[], []]

    def open_moves(self, player):
        for origin, (owner, letter, _) in self.board.items():
            for line in lines_from(origin) if owner == player and letter in VALUES else ():
                for target in line[: 9 if letter == "2" else 1]:
                    if self.board.get(target, [None])[0] != player:
                        yield origin, target
                    if target in self.board:
                        break

    def legal(self, player):
        return {move for move in self.open_moves(player) if not self.broken(player, *move)}

    def broken(self, player, origin, target):
        """The rule that an open move breaks, if any."""
        piece, latest = self.board[origin], self.made[player][-3:]
        if self.repeats or not latest:
            return None
        shared = borders(origin, target).intersection(*(borders(*x[1:]) for x in latest))
        if shared and [x[0] for x in latest] == [piece] * 3:
            return "two squares"
        after = {at: x for at, x in self.board.items() if at != origin} | {target: piece}
        is_repeat = after in self.chases[player] and self.threatens(player, target)
        return "chasing" if is_repeat and latest[-1][1:] != (target, origin) else None

    def threatens(self, player, target):
        return any(self.board.get(at, [player])[0] != player for at in beside(target))

    def play(self, origin, target):
        player, other = self.turn, 1 - self.turn
        attacker, defender = self.board.pop(origin), self.board.pop(target, None)
        if left := survivor(attacker, defender) if defender else attacker:
            self.board[target] = left
        goes_on = not defender and self.threatens(player, target)
        self.chases[player] = [*self.chases[player], dict(self.board)] * goes_on
        if defender or not (self.made[other] and origin in beside(self.made[other][-1][2])):
            self.chases[other] = []
        self.made[player].append((attacker, origin, target))
        self.turn, self.quiet = other, 0 if defender else self.quiet + 1
        win = [1, -1] if player == 0 else [-1, 1]
        if defender and defender[1] == "F":
            self.returns = win
        elif self.quiet >= self.quiet_limit or sum(map(len, self.made)) >= self.max_moves:
            self.returns = [0, 0]
        elif not self.legal(other):
            self.returns = win if self.legal(player) else [0, 0]
