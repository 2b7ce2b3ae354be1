"""Every kind of file that a study can name is changed in turn."""

import dataclasses
import hashlib
import shutil
from pathlib import Path

import jax
import pyspiel
import pytest

import rnad_core
from pipeline.artifacts.keys import collect_key
from pipeline.check import stamps
from pipeline.study.params_file import to_yaml
from rnad_core.catalog.checkpoint import read_manifest, save_checkpoint
from tests.pipeline.keys.kit import CHECKPOINT, OF_A_GAME, OF_A_RUN, OF_GAME_B, redone, study_with

NETWORK = '''"""A network of the user's."""
import dataclasses

import widths
from rnad_core.networks.mlp import Mlp

@dataclasses.dataclass(frozen=True)
class Wide(Mlp):
    kind: str = "wide"
    hidden: tuple[int, ...] = (4,)
    prior: str = ""

    def scale(self):
        return 1.5 * widths.FACTOR

NETWORKS = {"wide": Wide}
'''
GAME = """import dataclasses

from rnad_core.families.solo import Corridor

@dataclasses.dataclass(frozen=True)
class Hall(Corridor):
    @property
    def info(self):
        info = super().info
        return dataclasses.replace(info, signature=dataclasses.replace(info.signature, game="hall"))

    def show(self, state):
        return str(1.5 * state)

GAMES = {"hall": Hall}
"""
NAMING = {
    "modules": ["network.py", "games/hall.py"],
    "games.c.name": "efg_game(filename=kuhn.efg)",
    "games.d.name": "hall",
    "games.b.name": "misere(game=efg_game(filename=nested.efg))",
    "games.a.collect.teacher": "teacher",
    "games.a.collect.opponent": "rival",
    "games.a.evaluate.guests": {"guest": "guest"},
    "runs.clone.start_from": "first",
    "runs.child.opponent": "fixed",
    "runs.subject.network": {"kind": "wide", "prior": "prior.csv"},
}
FILES = {
    "kuhn.efg": {"collect c", "evaluate c"},
    "nested.efg": OF_GAME_B,
    "teacher": OF_A_GAME,
    "rival": OF_A_GAME,
    "guest": {"evaluate a"},
    "first": {"train clone", "evaluate a"},
    "fixed": {"train child", "evaluate a"},
    "network.py": OF_A_RUN,
    "widths.py": OF_A_RUN,
    "prior.csv": OF_A_RUN,
    "games/hall.py": {"collect d", "evaluate d"},
    "unnamed.py": set(),
}


@pytest.fixture
def files():
    Path("games").mkdir()
    texts = {"network.py": NETWORK, "games/hall.py": GAME, "prior.csv": "1.5\n"}
    texts |= dict.fromkeys(["widths.py", "unnamed.py"], "FACTOR = 1.5\n")
    texts |= dict.fromkeys(["kuhn.efg", "nested.efg"], pyspiel.get_kuhn_poker_efg_data())
    for name in FILES:
        Path(name).write_text(texts[name]) if name in texts else shutil.copytree(CHECKPOINT, name)


def alter(path):
    if path.is_dir():
        agent = rnad_core.load_agent(path)
        doubled = dataclasses.replace(agent, weights=jax.tree.map(lambda x: 2 * x, agent.weights))
        save_checkpoint(path, doubled, read_manifest(path))
    else:
        text = path.read_text()
        path.write_text(text.replace("1.5", "2.5").replace("{ 2.0 -2.0 }", "{ 3.0 -3.0 }"))
        assert path.read_text() != text


def test_a_changed_file_redoes_exactly_what_depends_on_it(files):
    found, before = {}, stamps(study_with(NAMING))
    for name in FILES:
        alter(Path(name))
        after = stamps(study_with(NAMING))
        found[name], before = redone(before, after), after
    assert found == FILES

    for module in Path().rglob("*.py"):
        module.write_text(f'"""Another docstring."""\n{module.read_text()}\n# A comment.\n')
    assert redone(before, stamps(study_with(NAMING))) == set()

    for text in (x for x in Path().rglob("*") if x.suffix in (".py", ".efg", ".csv", ".json")):
        text.write_text(text.read_text(), newline="\r\n")
    assert redone(before, stamps(study_with(NAMING))) == set()


@pytest.mark.parametrize("copy", ["exps/standalone/tmp1", "exps/tmp2"])
@pytest.mark.parametrize("inside", ["", "a/b"], ids=["top", "nested"])
def test_a_dvc_experiment_finds_what_its_copy_lacks(files, monkeypatch, copy, inside):
    """The folders are those of `dvc exp run --temp` and `--queue`, in a repository or below it."""
    up = "../" * (1 + len(Path(inside).parts))
    outside = {
        "modules": [f"{up}network.py"],
        "games.c.name": f"efg_game(filename={up}kuhn.efg)",
        "games.a.collect.teacher": f"{up}teacher+4",
        "games.a.evaluate.guests": {"guest": f"{up}guest", "ignored": "sweeps/best"},
        "runs.clone.start_from": f"{up}first",
        "runs.child.opponent": {f"{up}fixed": 1, "uniform": 1},
        "runs.subject.network": {"kind": "wide", "prior": f"{up}prior.csv"},
    }
    study = Path("repository", inside).absolute()
    shutil.copytree(CHECKPOINT, study / "sweeps/best")
    found = []
    for root in (study, study / ".dvc/tmp" / copy / inside):
        (root / ".dvc").mkdir(parents=True)
        monkeypatch.chdir(root)
        found.append(stamps(study_with(outside)))
    assert found[0] == found[1]


def test_a_result_of_an_earlier_release_that_counted_line_ends_is_read():
    Path("kuhn.efg").write_text(pyspiel.get_kuhn_poker_efg_data(), newline="\r\n")
    key = collect_key(study_with({"games.c.name": "efg_game(filename=kuhn.efg)"}), "c")
    counted = {"kuhn.efg": hashlib.sha256(Path("kuhn.efg").read_bytes()).hexdigest()[:16]}
    assert counted != key.files
    key.require(stored := dataclasses.replace(key, files=counted), "it was made", "")
    alter(Path("kuhn.efg"))
    with pytest.raises(rnad_core.RnadError, match=r"before kuhn\.efg changed"):
        key.require(stored, "it was made", "")


@pytest.mark.slow
def test_results_are_refused_once_a_games_file_has_changed(files, rnad):
    game = {"name": "efg_game(filename=kuhn.efg)", "evaluate": {"baselines": ["uniform"]}}
    Path("params.yaml").write_text(
        to_yaml(
            {
                "seeds": [0],
                "games": {"efg": game | {"collect": {"episodes": 2}}},
                "runs": {"idle": {"game": "efg", "learner": "reinforce", "updates": 1}},
                "gates": [{"run": "idle", "metric": "nash_conv", "max": 0.93}],
            }
        )
    )
    stages = ["collect"], ["train", "--no-tracking"], ["evaluate"], ["gate"]
    assert [rnad(*stage).status for stage in stages] == [0, 0, 0, 0]
    alter(Path("kuhn.efg"))
    assert all(rnad(*stage).is_refusal("before kuhn.efg changed") for stage in stages[1:])
    assert [rnad(*stage).status for stage in stages] == [0, 0, 0, 1]


def test_a_game_must_describe_itself_under_its_own_name(files, rnad):
    study_with(NAMING)
    Path("games/hall.py").write_text(GAME.replace('game="hall"', 'game="corridor"'))
    assert rnad("check").is_refusal("games.d.name: hall calls itself 'corridor', which is another")


def test_a_games_file_must_be_opened_from_the_studys_folder(files, rnad, monkeypatch):
    study_with(NAMING)
    monkeypatch.chdir("games")
    assert rnad("check", "../params.yaml").is_refusal("run this command in")
