"""Rewrites a Gambit `.efg` file in the part of that format that OpenSpiel reads correctly.

In Gambit, an action is a place in its information set's list, and a player earns the outcomes of
all the nodes on the path. OpenSpiel identifies an action by its label, and pays only at a leaf. It
also needs every optional part spelled out, and information sets numbered from 1 without a gap.
"""

import functools
import hashlib
import re
import tempfile
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, TypeAlias

from rnad_core.errors import ErrorContext, RnadError

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[{}"]|[^\s{},"]+', re.S)
_TOLERANCE = Fraction(1, 1_000)
"""How far from one the probabilities may sum, as rounded ones such as three times 0.333 do."""

_Payoffs: TypeAlias = tuple[Fraction, ...]


class _InformationSet(NamedTuple):
    name: str
    labels: tuple[str, ...]
    """Like every text here, in their quotes."""
    chances: tuple[Fraction, ...] = ()


class _Node(NamedTuple):
    name: str
    player: int | None
    """Zero for chance, and None at a leaf."""
    number: int
    """Of its information set, or of a leaf's outcome."""
    choice: _InformationSet
    earned: _Payoffs


def rewritten(path: Path) -> Path:
    """A file that lasts as long as this process. Files that describe one tree share it."""
    with ErrorContext(str(path)):
        return _rewritten(path.read_bytes().decode("utf-8-sig", "backslashreplace"))


@functools.lru_cache(maxsize=8)
def _rewritten(text: str) -> Path:
    reader = _Reader(text)
    heading, nodes = reader.heading, reader.nodes()
    sets = sorted({(node.player, node.number) for node in nodes if node.player})
    firsts = {player: place for place, (player, _) in reversed(list(enumerate(sets)))}
    numbers = {key: place - firsts[key[0]] + 1 for place, key in enumerate(sets)}
    lines = (_line(x, numbers.get((x.player or 0, x.number), x.number)) for x in nodes)
    content = "\n".join([heading, *lines, ""]).encode()
    path = Path(_folder().name, f"{hashlib.sha256(content).hexdigest()}.efg")
    path.write_bytes(content)
    return path


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="rnad-")


def _line(node: _Node, number: int) -> str:
    name, labels, chances = node.choice
    if node.player is None:
        return f"t {node.name} {number} {name} {{ {' '.join(str(float(x)) for x in node.earned)} }}"
    if len(set(labels)) < len(labels):
        labels = tuple(f'"{i} {x[1:-1]}'.strip() + '"' for i, x in enumerate(labels, 1))
    if node.player:
        return f"p {node.name} {node.player} {number} {name} {{ {' '.join(labels)} }} 0"
    pairs = (f"{x} {float(share / sum(chances))}" for x, share in zip(labels, chances, strict=True))
    return f"c {node.name} {number} {name} {{ {' '.join(pairs)} }} 0"


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, _TOKEN.finditer(text)
        self._next, self._offset = next(self._tokens, None), 0
        self._sets: dict[tuple[int, int], _InformationSet] = {}
        self._outcomes: dict[int, _Payoffs] = {}
        for pattern in ("EFG", "2", "[RD]"):
            self._take(pattern, "'EFG 2 R', in UTF-8")
        title, players = self._text_in_quotes(), []
        self._take("{", "the list of players")
        while not self._skip("}"):
            players.append(self._text_in_quotes())
        self._optional_text()
        self._nothing: _Payoffs = (Fraction(),) * len(players)
        self.heading = f'EFG 2 R {title} {{ {" ".join(players)} }} ""'

    def nodes(self) -> list[_Node]:
        """Depth first, as the file lists them."""
        nodes, pending = [], [self._nothing]
        while pending:
            nodes.append(node := self._node(pending.pop()))
            pending += [node.earned] * len(node.choice.labels)
        if self._next:
            self._take("", "the end of the file, since the tree is complete")
        return nodes

    def _node(self, earned: _Payoffs) -> _Node:
        kind, name = self._take("[cpt]", "a node: c, p or t"), self._text_in_quotes()
        if kind == "t":
            number, label, paid = self._outcome()
            return _Node(name, None, number, _InformationSet(label, ()), _sum(earned, paid))
        player = self._whole() if kind == "p" else 0
        if kind == "p" and not 1 <= player <= len(earned):
            raise self._mistake(f"there is no player {player}; give 1 to {len(earned)}")
        choice = self._information_set(player, number := self._whole())
        return _Node(name, player, number, choice, _sum(earned, self._outcome()[2]))

    def _information_set(self, player: int, number: int) -> _InformationSet:
        """A player's set is as its first node describes it. Chance's node may describe its own."""
        name, labels, chances = self._optional_text(), [], []
        if self._skip("{"):
            while not self._skip("}"):
                labels.append(self._text_in_quotes())
                chances += [] if player else [self._number()]
        own = _InformationSet(name, tuple(labels), tuple(chances))
        first = self._sets.setdefault((player, number), own)
        if not first.labels:
            raise self._mistake(f"information set {number} has no actions; list them")
        if chances and (min(chances) < 0 or abs(sum(chances, Fraction(-1))) > _TOLERANCE):
            raise self._mistake("these are no probabilities; give shares that sum to 1")
        if player and labels:
            self._require_same(own, first, f"information set {number} of player {player}")
        return own if chances else first

    def _require_same(self, own: _InformationSet, first: _InformationSet, title: str) -> None:
        """Labels may differ, unless they suggest another order than the places do."""
        if len({own.name, first.name} - {'""'}) > 1:
            raise self._mistake(
                f"{title} is called both {first.name} and {own.name}; give each set its own number"
            )
        pairs = zip(own.labels, first.labels, strict=False)
        is_moved = any(x != y and x != '""' and x in first.labels for x, y in pairs)
        if len(own.labels) != len(first.labels) or is_moved:
            raise self._mistake(
                f"{title} has the actions {' '.join(own.labels)[:80]} here, and "
                f"{' '.join(first.labels)[:80]} earlier; list the same actions in the same order"
            )

    def _outcome(self) -> tuple[int, str, _Payoffs]:
        number, name, given = self._whole(), self._optional_text(), []
        if not self._skip("{"):
            if number and number not in self._outcomes:
                raise self._mistake(f"outcome {number} has no payoffs; add them in braces")
            return number, name, self._outcomes[number] if number else self._nothing
        while not self._skip("}"):
            given.append(self._number())
        if len(given) != len(self._nothing):
            raise self._mistake(f"there are {len(given)} payoffs; give one for each player")
        self._outcomes[number] = tuple(given)
        return number, name, tuple(given)

    def _whole(self) -> int:
        return int(self._take("[0-9]{1,9}", "a whole number"))

    def _number(self) -> Fraction:
        digits = "[0-9]{1,40}"
        decimal = rf"({digits}\.?|({digits})?\.{digits})([eE][+-]?[0-9]{{1,2}})?"
        return Fraction(self._take(f"[+-]?({decimal}|{digits}/(?!0+$){digits})", "a number"))

    def _text_in_quotes(self) -> str:
        """OpenSpiel knows no escaped quote."""
        quoted = self._take('(?s)".*"', "a text in double quotes")
        return '"' + quoted[1:-1].replace('\\"', "'") + '"'

    def _optional_text(self) -> str:
        return self._text_in_quotes() if self._next and self._next[0][0] == '"' else '""'

    def _skip(self, token: str) -> bool:
        return bool(self._next and self._next[0] == token and self._take(token, token))

    def _take(self, pattern: str, wanted: str) -> str:
        token, self._next = self._next, next(self._tokens, None)
        self._offset = token.start() if token else len(self._text)
        if not (token and re.fullmatch(pattern, token[0])):
            found = repr(token[0][:40]) if token else "the end of the file"
            raise self._mistake(f"found {found}; expected {wanted}")
        return token[0]

    def _mistake(self, message: str) -> RnadError:
        line = self._text.count("\n", 0, self._offset) + 1
        return RnadError(f"line {line}: {message}")


def _sum(first: _Payoffs, second: _Payoffs) -> _Payoffs:
    return tuple(a + b for a, b in zip(first, second, strict=True))
