"""A small game like Stratego. `modules: [own_army.py]` in params.yaml brings it in."""

from dataclasses import dataclass

from rnad_core import ArmyFacts, ArmyGame, PieceKind


def fight(attacker: str, defender: str) -> str:
    """What happens to the attacker. Any piece takes the flag, so that is never asked."""
    if defender == "B":
        return "wins" if attacker == "3" else "loses"
    if attacker == defender:
        return "both die"
    return "wins" if attacker > defender or (attacker, defender) == ("1", "5") else "loses"


@dataclass(frozen=True)
class Skirmish(ArmyGame):
    """The fields are its parameters, as in `skirmish(scouts=1)`."""

    scouts: int = 2
    max_moves: int = 200

    def describe(self) -> ArmyFacts:
        return ArmyFacts(
            rows=6,
            columns=5,
            lakes="c3 c4",
            home="a1-e2",
            pieces=[
                PieceKind("F", "Flag", reach=0, stands="a1-e1"),
                PieceKind("B", "Bomb", reach=0),
                PieceKind("5", "General"),
                PieceKind("4", "Captain"),
                PieceKind("3", "Miner"),
                PieceKind("2", "Scout", count=self.scouts, reach=5),
                PieceKind("1", "Spy"),
            ],
            fight=fight,
            shows_ranks=True,
            max_moves=self.max_moves,
            quiet_limit=50,
        )


GAMES = {"skirmish": Skirmish}
