"""Junqi once more, slowly and plainly. It shares nothing with the engine, not even the boards."""

ARMIES = {"tiny": "F654", "mid": "FMB987654", "standard": "FMMMBB9877665544333222111"}
SIZES = {"tiny": (4, 2), "mid": (10, 2), "standard": (12, 5)}
LIMITS = {"tiny": (16, 11), "mid": (91, 51), "standard": (1000, 70)}
STRAIGHT = [(0, 1), (0, -1), (1, 0), (-1, 0)]


class PlainJunqi:
    """A square is (row, column), both from zero. `pieces` maps it to (player, letter)."""

    def __init__(self, board, mine_dies=False):
        self.board, self.mine_dies = board, mine_dies
        self.rows, self.columns = SIZES[board]
        self.squares = [(r, c) for r in range(self.rows) for c in range(self.columns)]
        camps = {"standard": [(2, 1), (2, 3), (3, 2), (4, 1), (4, 3)], "mid": [(2, 1)], "tiny": []}
        self.camps = {self.own(s, p) for s in camps[board] for p in (0, 1)}
        self.headquarters = {(0, 1), (0, 3), (11, 1), (11, 3)} if board == "standard" else set()
        self.to_place = [letter for letter in ARMIES[board] for _ in (0, 1)]
        self.pieces, self.turn, self.picked = {}, 0, None
        self.moves = self.quiet = 0
        self.shown, self.returns = set(), None

    def own(self, square, player):
        return (self.rows - 1 - square[0], square[1]) if player else square

    def joined(self, a, b):
        down, across = abs(a[0] - b[0]), abs(a[1] - b[1])
        if self.board == "standard" and {a[0], b[0]} == {5, 6} and a[1] in (1, 3):
            return False
        return down + across == 1 or (down == across == 1 and bool({a, b} & self.camps))

    def railed(self, a, b):
        if b not in self.squares or self.board == "tiny":
            return False
        if self.board == "mid":
            return a[1] == b[1] == 0
        if a[0] == b[0]:
            return a[0] in (1, 5, 6, 10)
        on_edge = a[1] in (0, 4) and 1 <= a[0] <= 10 and 1 <= b[0] <= 10
        return on_edge or (a[1] == 2 and {a[0], b[0]} == {5, 6})

    def targets(self, origin):
        player, letter = self.pieces[origin]
        if letter in "FM" or origin in self.headquarters:
            return set()
        found = {square for square in self.squares if self.joined(origin, square)}
        pending, seen = [(origin, way) for way in STRAIGHT], set()
        while pending:
            here, way = step = pending.pop()
            there = (here[0] + way[0], here[1] + way[1])
            if step not in seen and self.railed(here, there):
                seen.add(step)
                found.add(there)
                if there not in self.pieces:
                    pending += [(there, w) for w in (STRAIGHT if letter == "1" else [way])]
        return {
            square
            for square in found
            if square not in self.pieces
            or (self.pieces[square][0] != player and square not in self.camps)
        }

    def able(self, player):
        return {s for s, (owner, _) in self.pieces.items() if owner == player and self.targets(s)}

    def may_place(self, square):
        letter, (row, _) = self.to_place[0], self.own(square, self.turn)
        if square in self.pieces or square in self.camps or row >= self.rows // 2:
            return False
        if letter == "F":
            return square in self.headquarters if self.headquarters else row == 0
        return {"M": row < 2, "B": row != self.rows // 2 - 1}.get(letter, True)

    def legal(self):
        if self.to_place:
            squares = [square for square in self.squares if self.may_place(square)]
        else:
            squares = self.targets(self.picked) if self.picked else self.able(self.turn)
        return sorted(self.squares.index(self.own(square, self.turn)) for square in squares)

    def act(self, action):
        square = self.own(self.squares[action], self.turn)
        if self.to_place:
            self.pieces[square] = (self.turn, self.to_place.pop(0))
            self.turn = 1 - self.turn
            if not self.to_place:
                self.judge(False)
        elif self.picked is None:
            self.picked = square
        else:
            self.move(self.picked, square)

    def move(self, origin, target):
        attacker, defender = self.pieces.pop(origin), self.pieces.pop(target, None)
        survivor = attacker if defender is None else self.fight(attacker, defender)
        if survivor:
            self.pieces[target] = survivor
        self.shown |= {p[0] for p in (attacker, defender) if p and p != survivor and p[1] == "9"}
        self.moves, self.quiet = self.moves + 1, 0 if defender else self.quiet + 1
        self.turn, self.picked = 1 - self.turn, None
        self.judge(defender is not None and defender[1] == "F")

    def fight(self, attacker, defender):
        a, d = attacker[1], defender[1]
        if d == "F":
            return attacker
        if "B" in (a, d):
            return None
        if d == "M":
            return attacker if a == "1" else None if self.mine_dies else defender
        return None if a == d else max(attacker, defender, key=lambda piece: int(piece[1]))

    def judge(self, captured):
        mover_loses = [-1.0, 1.0] if self.turn == 0 else [1.0, -1.0]
        if captured:
            self.returns = mover_loses
        elif self.moves >= LIMITS[self.board][0] or self.quiet >= LIMITS[self.board][1]:
            self.returns = [0.0, 0.0]
        elif not self.able(self.turn):
            both = self.board == "standard" and not self.able(1 - self.turn)
            self.returns = [0.0, 0.0] if both else mover_loses
