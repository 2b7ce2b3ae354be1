"""What the second release wrote. Every later one must open it, so it is never remade.

`study.tar.xz` is a whole study, trained half-way with `stop_at` and evaluated. `answers.json` has
what that release's agents said in one position each. It leaves out the values of heads that were
never trained, and has that of `published` in the game's own unit.
"""

import base64
import dataclasses
import gzip
import json
import re
import shutil
import tarfile
from pathlib import Path

import jax
import mlflow
import numpy as np
import pytest
import safetensors.numpy

import pipeline
import rnad_core
from pipeline.artifacts.collected import Collected
from pipeline.artifacts.trained import read_record
from pipeline.cli import main
from pipeline.cli.agents import checked_game
from pipeline.results.summary import read_summary
from pipeline.study.loading import load_study
from rnad_core.catalog.agents import make_bot, make_opponent
from rnad_core.catalog.checkpoint import load_critics
from rnad_core.catalog.games import read_position
from rnad_core.evaluation.monitor import Monitor
from rnad_core.games.text.position import find_move, play
from rnad_core.training.loop import Trainer
from rnad_core.training.resume import load_progress, save_progress
from tests.kit import contents, game_of, same_arrays

V2 = Path(__file__).parent / "v2"
ANSWERS = json.loads((V2 / "answers.json").read_text())
RUNS = ["rnad", "ppo", "dqn", "best", "junqi"]

pytestmark = pytest.mark.filterwarnings("ignore:.*by other code or library versions")


def slow_for(names, *slow):
    return [pytest.param(x, marks=[pytest.mark.slow] * (x in slow)) for x in names]


def rnad(*arguments):
    with pytest.raises(SystemExit) as leaving:
        main(list(map(str, arguments)))
    assert not leaving.value.code


@pytest.fixture
def root(tmp_path, monkeypatch):
    with tarfile.open(V2 / "study.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def checkpoint(root, name):
    if name in RUNS:
        return next(root.glob(f"artifacts/train/*/{name}/seed-0/final"))
    return V2 / ("mlflow_model/data/policy/checkpoint" if name == "lstm" else f"checkpoints/{name}")


@pytest.mark.parametrize("name", slow_for(ANSWERS, "rummikub"))
def test_a_checkpoint_gives_the_policy_and_the_value_that_it_gave(root, name):
    answer, path = ANSWERS[name], str(checkpoint(root, name))
    settings = checked_game(answer["game"], [path])
    position, bot = read_position(settings), make_bot(path, settings)
    for move in answer["moves"]:
        move = find_move(position, move)
        bot, position = bot.after(position, move), play(position, move)
    policy = {move.name: share for move, share in bot.policy(position).items()}
    assert policy == pytest.approx(answer["policy"], abs=1e-5)
    assert bot.value(position, position.mover) == pytest.approx(answer["value"], abs=1e-5)


@pytest.mark.parametrize("name", slow_for(RUNS, "rnad", "junqi"))
def test_a_resume_state_is_read_whole_and_training_goes_on_from_it(root, name):
    (folder,) = root.glob(f".rnad/runs/{name}/*/resume/ended-0/*")
    record = json.loads((folder.parents[2] / "run.json").read_text())
    game = game_of(record["game"]["name"])
    settings = load_study(root / "params.yaml").runs[name].settings
    settings = dataclasses.replace(settings, stop_at=None)
    trainer = Trainer(game, settings, Monitor(game, 2) if name == "best" else None)
    fresh = trainer.start(0, opponent=make_opponent(settings.pool, game))
    progress = load_progress(folder, fresh)

    save_progress(root / "again", progress)
    stored, again = (arrays_in(x / "state.safetensors") for x in (folder, root / "again"))
    assert stored <= again
    agent, _, critics = trainer.checkpoint(progress, final=True)
    assert same_arrays(agent.weights, rnad_core.load_agent(checkpoint(root, name)).weights)
    assert same_arrays(critics, load_critics(checkpoint(root, name)))

    later = trainer.advance(progress, 2)
    assert later.update == record["settings"]["stop_at"] + 2
    assert later.rows[: len(progress.rows)] == progress.rows
    assert not same_arrays(trainer.export(later).weights, trainer.export(progress).weights)
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(trainer.export(later).weights))


def arrays_in(file):
    """By content, since a later release may store an array under another name."""
    arrays = safetensors.numpy.load_file(file)
    # This one served only the key `balance`, which is gone.
    arrays.pop("state/reach", None)
    return {array.tobytes() for array in arrays.values()}


def test_a_study_keeps_its_data_its_runs_and_its_results(root):
    study = load_study(root / "params.yaml")
    collected = Collected.open(study, "kuhn")
    assert set(collected.decisions().episode) == {0, 1, 2, 3} and len(collected.deals()) == 1000
    assert [read_record(study, run).name for run in study.runs.values()] == RUNS

    results = pipeline.load_study(root)
    last = results.curves.groupby("run").nash_conv.last()
    for name in ("rnad", "ppo", "dqn"):
        found = rnad_core.nash_conv(results.game("kuhn"), results.agent(f"{name}/seed-0"))
        assert found == pytest.approx(last[name], abs=1e-5)
    assert "The best" in set(results.ratings.label)


def test_a_default_that_has_changed_counts_only_if_it_is_set(root):
    study = load_study(root / "params.yaml")
    run = study.runs["junqi"]
    assert (read_record(study, run).settings["actor_lag"], run.settings.actor_lag) == (0, 1)
    study.runs["junqi"] = changed = dataclasses.replace(run, given=run.given | {"actor_lag": 1})
    with pytest.raises(rnad_core.RnadError, match="junqi was trained with other settings"):
        read_record(study, changed)


def with_a_new_key(settings, **changes):
    """As a later release may declare them."""
    field = "novelty", int, dataclasses.field(default=3, kw_only=True)
    later = dataclasses.make_dataclass("Later", [field], bases=(type(settings),), frozen=True)
    return later(**vars(settings) | changes)


def test_a_key_that_a_later_release_adds_counts_only_if_it_is_set(root):
    study = load_study(root / "params.yaml")
    run = study.runs["ppo"]
    settings = with_a_new_key(run.settings, network=with_a_new_key(run.settings.network))
    study.runs["ppo"] = run = dataclasses.replace(run, settings=settings)
    assert read_record(study, run) and read_summary(study, "kuhn")

    for keys in ({"novelty": 3}, {"network": {"hidden": [4], "Novelty": 3}}):
        study.runs["ppo"] = changed = dataclasses.replace(run, given=run.given | keys)
        with pytest.raises(rnad_core.RnadError, match="ppo was trained with other settings"):
            read_record(study, changed)


@pytest.mark.parametrize("change", [("key_size: 4", "key_size: 8"), ("size: 4\n", "size: 8\n")])
def test_a_changed_setting_is_refused_also_beside_a_key_that_is_gone(root, change):
    params = root / "params.yaml"
    params.write_text(params.read_text().replace(*change))
    study = load_study(params)
    with pytest.raises(rnad_core.RnadError, match="junqi was trained with other settings"):
        read_record(study, study.runs["junqi"])
    with pytest.raises(rnad_core.RnadError, match="made with other settings"):
        read_summary(study, "junqi")


@pytest.mark.slow
def test_a_study_is_reported_and_evaluated_again_without_training(root):
    def nash_convs():
        agents = read_summary(load_study(root / "params.yaml"), "kuhn")["agents"]
        return {name: agent["nash_conv"] for name, agent in agents.items()}

    stored, trained = nash_convs(), contents(root / "artifacts/train")
    rnad("report")
    page = (root / "reports/kuhn/replays.html").read_text()
    for run in json.loads((root / "reports/kuhn/replays.json").read_text())["runs"].values():
        assert run["replays"] and all(replay["frames"] in page for replay in run["replays"])
    rnad("evaluate", "kuhn")
    rnad("clean", "--yes")
    assert nash_convs() == pytest.approx(stored, abs=1e-5)
    assert contents(root / "artifacts/train") == trained


def test_a_record_gives_the_game_of_the_stored_replay(root):
    def course(packed):
        frames = json.loads(gzip.decompress(base64.b64decode(packed)))["frames"]
        return [(frame["mover"], frame["move"], frame["returns"]) for frame in frames]

    stored = json.loads((root / "reports/junqi/replays.json").read_text())
    rnad("replay", shutil.copy(V2 / "record.txt", root), "--agent", "uniform")
    (packed,) = re.findall(r"H4sI[\w+/=]+", (root / "record.txt.html").read_text())
    assert course(packed) == course(stored["runs"]["junqi"]["replays"][0]["frames"])
    assert course(packed)[-1][2] == [1, -1]


def test_a_model_with_memory_answers_the_inputs_of_its_signature_as_it_did():
    model, views = mlflow.pyfunc.load_model(V2 / "mlflow_model"), game_of("leduc_poker").views
    given = {"observation": np.asarray(views.observation[:3], np.float32)}
    expected = [[4e-6, 0.003325, 0.996671], [0, 0.003935, 0.996065], [0.000605, 0.999395, 0]]
    found = model.predict(given | {"legal": np.asarray(views.legal[:3])})
    np.testing.assert_allclose(found, expected, atol=2e-6)
