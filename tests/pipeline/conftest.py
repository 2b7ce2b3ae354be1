import json
import shutil
from typing import NamedTuple

import pytest

from pipeline.cli import main
from rnad_core import extensions

STUDY = """\
seeds: [0, 1]
games:
  kuhn:
    name: kuhn_poker
    collect: {episodes: 50}
  hosted:
    name: kuhn_poker
    backend: host
    collect: {episodes: 50}
    evaluate: {games_per_pair: 64}
runs:
  main:
    game: kuhn
    learner: rnad
    updates: 600
    log_every: 100
    learning_rate: 6e-3
    optimizer: adam
    critic: none
  small:
    game: hosted
    learner: rnad
    seeds: [3]
    updates: 12
    optimizer: adam
    offline_updates: 2
    batch_size: 16
    monitor_games: 32
gates:
  - {run: main, metric: nash_conv, max: 0.3}
  - {run: main, metric: mean_return, opponent: uniform, min: 0.05}
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def is_refusal(self, reason):
        """One line, a non-zero exit, and the reason in it."""
        return self.status != 0 and self.err.count("\n") == 1 and reason in self.err


def run(*arguments):
    with pytest.raises(SystemExit) as leaving:
        main([str(argument) for argument in arguments])
    return leaving.value.code or 0


@pytest.fixture
def rnad(capfd):
    def command(*arguments):
        capfd.readouterr()
        return Outcome(run(*arguments), *capfd.readouterr())

    return command


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Goes to a folder with the study's params, and replaces a piece of them."""
    monkeypatch.chdir(tmp_path)
    params = tmp_path / "params.yaml"
    params.write_text(STUDY)

    def replace(old, new):
        assert old in params.read_text()
        params.write_text(params.read_text().replace(old, new, 1))

    return replace


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory):
    root = tmp_path_factory.mktemp("finished")
    (root / "params.yaml").write_text(STUDY)
    for stage in (["collect"], ["train", "--no-tracking"], ["evaluate"], ["report"]):
        assert run(*stage, "--params", root / "params.yaml") == 0
    return root


@pytest.fixture
def study(finished_study, tmp_path, edit):
    """A copy of the finished study, as the working folder."""
    shutil.copytree(finished_study, tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.fixture
def forgetting(monkeypatch):
    """Takes what a module adds out of the catalogues again."""
    monkeypatch.setattr(extensions, "_digests", {})
    before = [(table.catalogue, set(table.catalogue)) for table in extensions._TABLES.values()]
    yield
    for catalogue, names in before:
        for name in catalogue.keys() - names:
            del catalogue[name]
