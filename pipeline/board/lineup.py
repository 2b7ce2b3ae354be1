"""Finds the agents that played a saved game."""

from pipeline.board.lobby import Offer
from pipeline.board.players import Player, players_in
from pipeline.board.record import PERSON, Record
from pipeline.board.replay import Analyst
from pipeline.study import Study
from rnad_core.catalog.agents import require_playable, suited_to
from rnad_core.catalog.baselines import is_program
from rnad_core.catalog.games import describe, same_game
from rnad_core.errors import RnadError, warn
from rnad_core.games.base import GameSettings


def find_lineup(
    record: Record, study: Study | None, agent: str | None
) -> tuple[GameSettings, list[Analyst | None]]:
    """The game's settings, and who gives the probabilities in each seat.

    That is `agent` if it is given. Otherwise it is the seat's own player, and for a person the
    opponent. Nobody stands in for an agent that is not found.
    """
    names = record.players[: describe(GameSettings(record.game)).players]
    offers, found = _offers(record, study), dict[int, tuple[GameSettings, Player]]()
    for seat, name in enumerate(names):
        if agent:
            found[seat] = _find(agent, None, offers)
        elif name != PERSON and not is_program(name):
            try:
                found[seat] = _find(name, record.fingerprints.get(seat), offers)
            except RnadError as error:
                cause = f"the probabilities of {name} are left out, since {error.cause}"
                warn(cause, "name its study with --params, or any agent with --agent")
    settings = next((own for own, _ in found.values()), GameSettings(record.game))
    settings = suited_to([player.source for _, player in found.values()], settings)
    own = {seat: player.analyst(settings) for seat, (_, player) in found.items()}
    seats = [1 - seat if name == PERSON and not agent else seat for seat, name in enumerate(names)]
    return settings, [own.get(seat) for seat in seats]


def _offers(record: Record, study: Study | None) -> list[Offer]:
    """The study's entries for this game, those that have most of its players first."""
    offers = [
        Offer(entry.settings, players_in(study, key))
        for key, entry in (study.games.items() if study else ())
        if study and same_game(entry.name, record.game)
    ]
    offers.sort(key=lambda offer: -len(offer.agents.keys() & record.players))
    return [*offers, Offer(GameSettings(record.game), {})]


def _find(name: str, fingerprint: str | None, offers: list[Offer]) -> tuple[GameSettings, Player]:
    """A record of version 1 has no fingerprints, so there the name alone decides."""
    mistakes = []
    for settings, entrants in offers:
        if (player := Player.named(name, entrants)).name not in entrants and entrants:
            continue
        try:
            require_playable(player.source, suited_to([player.source], settings))
            if fingerprint not in (None, player.fingerprint(settings.name)):
                raise RnadError("it has other weights or settings here than it played with")
            return settings, player
        except RnadError as mistake:
            mistakes.append(mistake)
    raise mistakes[0]
