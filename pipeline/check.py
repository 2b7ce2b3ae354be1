"""The check stage, which runs ahead of all the others.

DVC deletes a stage's outputs before it starts the stage, so a mistake in `params.yaml` has to be
caught here to cost nothing. The stamps written here tell DVC when the code has changed, wherever
that code is installed.
"""

from pipeline.artifacts import keys as fingerprint
from pipeline.artifacts.collected import player_digests
from pipeline.artifacts.sources import sources_digest
from pipeline.study import Study
from rnad_core.errors import Blame
from rnad_core.evaluation.contract import check_game
from rnad_core.games.catalog import own_game
from rnad_core.storage import replacing_folder, write_json


def check_own_games(study: Study) -> None:
    """A game from the user's modules is played a little, to hold it to the contract."""
    for name, entry in study.games.items():
        game = own_game(entry.name)
        if game and not type(game).__module__.startswith("rnad_core."):
            with Blame(f"games.{name}"):
                check_game(game)


def write_stamps(study: Study) -> None:
    with replacing_folder(study.layout.stamps) as folder:
        write_json(folder / "training.json", fingerprint.training_code())
        write_json(folder / "reporting.json", fingerprint.reporting_code())
        for name, run in study.runs.items():
            write_json(folder / "sources" / f"{name}.json", {"digest": sources_digest(study, run)})
        for game, entry in study.games.items():
            guests = {
                name: fingerprint.checkpoint_digest(study.layout.root / path)
                for name, path in entry.evaluate.guests.items()
            }
            write_json(folder / "guests" / f"{game}.json", guests)
            write_json(folder / "teachers" / f"{game}.json", player_digests(study, game))
