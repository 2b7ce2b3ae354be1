import dataclasses
import json
import os
import shutil
import socket
import sqlite3
from pathlib import Path
from unittest import mock

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache
from scipy import stats

import rnad_core
from pipeline.artifacts.paths import Layout
from pipeline.artifacts.trained import find_record
from pipeline.cli import environment, main
from pipeline.tracking.location import Location, TrackingError, reaching_the_store
from pipeline.tracking.model import log_model
from pipeline.tracking.store import TrackedRun
from rnad_core.training.loop import Trainer
from tests.kit import contents, game_of

NAMES = {"main", "main/seed-0", "main/seed-1", "small", "small/seed-3"}
LOGGED = {
    *("update", "episodes", "decisions", "decisions_per_second", "episode_length", "cut_share"),
    *("value_loss", "policy_loss", "entropy", "kl_to_anchor", "gradient_norm"),
    *("nash_conv", "win_rate_vs_uniform", "probe_entropy", "probe_drift"),
}


@pytest.fixture(autouse=True)
def like_a_new_process():
    """MLflow remembers each run's folder, and the command sets variables for it."""
    _artifact_repos_cache.clear()
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    """Creating a database is slow, so the tests copy one."""
    location = Location.of(Layout(tmp_path_factory.mktemp("a%20store?")))
    location.connect()
    return location.file


@pytest.fixture
def client(study, empty_store):
    shutil.copy(empty_store, study)
    return MlflowClient(f"sqlite:///{study / 'mlflow.db'}")


@pytest.fixture(scope="module")
def tracked_study(finished_study, empty_store, tmp_path_factory):
    root = tmp_path_factory.mktemp("tracked")
    shutil.copytree(finished_study, root, dirs_exist_ok=True)
    shutil.copy(empty_store, root)
    with pytest.raises(SystemExit) as leaving:
        main(["track", "--params", str(root / "params.yaml")])
    assert not leaving.value.code
    return root


@pytest.fixture
def copied(tracked_study, tmp_path, monkeypatch):
    """A tracked study in a new folder, whose database still names the old one."""
    monkeypatch.chdir(root := shutil.copytree(tracked_study, tmp_path / "my%20étude?#1"))
    return root


def runs(client):
    found = client.search_runs([client.get_experiment_by_name("rnad-pipeline").experiment_id])
    by_name = {run.info.run_name: run for run in found}
    assert len(by_name) == len(found), "no run may be there twice"
    return by_name


def history(client, run, metric):
    return [(p.step, p.value) for p in client.get_metric_history(run.info.run_id, metric)]


def stored_file(client, run, path):
    return Path(client.download_artifacts(run.info.run_id, path, "downloads")).read_bytes()


@pytest.mark.slow
def test_training_logs_live_and_track_adds_the_evaluation_once(study, rnad, client):
    assert rnad("train", "main", "--fresh").status == 0
    parent, child = (runs(client)[name] for name in ("main", "main/seed-1"))
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert child.info.status == parent.info.status == "FINISHED"
    assert child.data.metrics.keys() >= LOGGED
    wanted = {"seed": "1", "network.kind": "mlp", "adam.b2": "0.99", "game.name": "kuhn_poker"}
    assert child.data.params.items() >= wanted.items()
    assert child.data.tags["device"] == "cpu" and child.data.tags["version.jax"]

    assert rnad("track").status == rnad("track").status == 0
    assert runs(client).keys() == {"main", "main/seed-0", "main/seed-1", "small", "small/seed-3"}
    curve = pd.read_csv("artifacts/train/kuhn/main/seed-1/metrics.csv")
    steps, values = zip(*history(client, child, "nash_conv"), strict=True)
    assert list(steps) == curve["update"].tolist() and values == pytest.approx(curve["nash_conv"])
    agents = json.loads((study / "reports/kuhn/summary.json").read_text())["agents"]
    results = [agents[f"main/seed-{seed}"]["nash_conv"] for seed in (0, 1)]
    assert history(client, child, "eval/nash_conv") == [(600, results[1])]
    assert history(client, parent, "eval/nash_conv") == [(600, pytest.approx(sum(results) / 2))]

    stored = study / "mlartifacts" / child.info.run_id / "artifacts"
    assert len(list((stored / "checkpoints").iterdir())) == 6
    final = rnad_core.load_agent(stored / "final")
    assert rnad_core.nash_conv(rnad_core.make_game("kuhn_poker"), final) == pytest.approx(
        results[1]
    )


def test_each_seed_has_one_logged_model_with_its_results(tracked_study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tracked_study / 'mlflow.db'}")
    client = MlflowClient()
    assert runs(client).keys() == NAMES
    child = client.get_run(runs(client)["main/seed-1"].info.run_id)
    (output,) = child.outputs.model_outputs
    logged = client.get_logged_model(output.model_id)
    assert (logged.status, output.step, logged.params["seed"]) == ("READY", 600, "1")
    results = {metric.key: metric.value for metric in logged.metrics}
    assert results["eval/nash_conv"] == child.data.metrics["eval/nash_conv"]

    final = rnad_core.load_agent(tracked_study / "artifacts/train/kuhn/main/seed-1/final")
    views = game_of("kuhn_poker").views
    given = {"observation": np.asarray(views.observation), "legal": np.asarray(views.legal)}
    for uri in (f"runs:/{child.info.run_id}/model", child.data.tags["rnad.model"]):
        found = mlflow.pyfunc.load_model(uri).predict(given)
        np.testing.assert_allclose(found, final.policy(views), atol=1e-6)


def test_a_parents_results_and_intervals_are_the_reports(tracked_study):
    found = runs(Location.of(Layout(tracked_study)).connect())
    names = {"win_rate_vs_uniform": "eval_vs_uniform/win", "elo": "eval/elo"}
    names |= {"return_vs_cfr": "eval_vs_cfr/mean_return", "nash_average": "eval/nash_average"}
    for game, run in (("kuhn", "main"), ("hosted", "small")):
        table = pd.read_csv(tracked_study / f"reports/{game}/runs.csv").set_index("metric")
        for metric in table.index.intersection(names):
            logged = found[run].data.metrics
            shown = [logged.get(names[metric] + end, np.nan) for end in ("", "_low", "_high")]
            np.testing.assert_allclose(shown, table.loc[metric, ["mean", "low", "high"]].tolist())
    assert "eval/elo_low" in found["main"].data.metrics


@pytest.fixture
def record(study):
    return find_record(Layout(study).trained("kuhn", "main"))


def test_a_parents_curve_has_the_interval_over_its_seeds(record, client, study):
    values = [0.1, 0.2, 0.6]
    tracked = TrackedRun(Layout(study), dataclasses.replace(record, seeds=(0, 1, 2)), study)
    for files, x in zip(tracked.seeds.values(), values, strict=True):
        files.folder.mkdir()
        header = "update,mean_return,mean_return_low,mean_return_high,clip_low,../kl@1"
        files.metrics.write_text(f"{header}\n5,{x},{x - 0.01},{x + 0.01},{x},{x}\n")
    tracked.finish()
    low, high = stats.t.interval(0.95, 2, 0.3, stats.sem(values))
    wanted = {"mean_return": 0.3, "mean_return_low": low, "mean_return_high": high}
    wanted |= {"update": 5, "clip_low": 0.3, "_/kl_1": 0.3}
    assert runs(client)["main"].data.metrics == pytest.approx(wanted)


def test_a_model_that_was_logged_without_its_memory_gets_a_successor(record, client, study):
    run = TrackedRun(Layout(study), record, study).parent.run_id
    experiment = runs(client)["main"].info.experiment_id
    old = client.create_logged_model(experiment, "model", run).model_id
    lstm = Path(__file__).parents[1] / "stored/v2/mlflow_model/data/policy/checkpoint"
    new, again = (log_model(client, experiment, run, lstm, {}) for _ in range(2))
    assert old != new == again


@pytest.mark.parametrize("member", ["grid.eta=0.1,gap=4", "../../old/final/", "old/final+64"])
def test_a_pool_of_any_names_is_logged_even_to_a_run_that_it_once_broke(record, client, member):
    pool = {member: 2.0, "cfr": 1.0}
    record = dataclasses.replace(record, settings=record.settings | {"opponent": pool})
    experiment = client.create_experiment("rnad-pipeline")
    client.create_run(experiment, tags={"rnad.identity": record.identity}, run_name="main")
    TrackedRun(Layout(Path()), record, Path())
    params = runs(client)["main"].data.params
    assert json.loads(params["opponent"]) == pool and params["network.kind"] == "mlp"


@pytest.mark.slow
@pytest.mark.parametrize("live", [True, False], ids=["live", "by track"])
def test_a_fresh_training_is_a_new_run_only_if_its_weights_differ(copied, rnad, monkeypatch, live):
    flags = ["--fresh"] if live else ["--fresh", "--no-tracking"]
    assert rnad("train", "main", *flags).status == rnad("track").status == 0
    client = Location.of(Layout(copied)).connect()
    before, seed = runs(client), copied / "artifacts/train/kuhn/main/seed-1"
    old_weights = (seed / "final/weights.safetensors").read_bytes()
    assert before.keys() == NAMES

    start = Trainer.start
    monkeypatch.setattr(
        Trainer, "start", lambda self, seed, *rest, **more: start(self, 7 * seed, *rest, **more)
    )
    assert rnad("train", "main", *flags).status == 0
    if not live:
        assert rnad("evaluate", "kuhn").status == rnad("track").status == 0
    old = {run.info.run_id for run in before.values()}
    everything = client.search_runs([before["main"].info.experiment_id])
    new = {run.info.run_name: run for run in everything if run.info.run_id not in old}
    assert len(everything) == 8 and {run.info.status for run in everything} == {"FINISHED"}

    weights = (seed / "final/weights.safetensors").read_bytes()
    Path("downloads").mkdir()
    assert stored_file(client, new["main/seed-1"], "final/weights.safetensors") == weights
    assert stored_file(client, before["main/seed-1"], "final/weights.safetensors") == old_weights
    curve = pd.read_csv(seed / "metrics.csv")["nash_conv"]
    logged = [value for _, value in history(client, new["main/seed-1"], "nash_conv")]
    assert weights != old_weights and logged == pytest.approx(curve)
    assert "rnad.model" in new["main/seed-0"].data.tags


def test_a_moved_study_finds_its_artifacts_and_refills_them(copied, tracked_study, rnad):
    before = contents(tracked_study / "mlartifacts")
    client = Location.of(Layout(copied)).connect()
    child = runs(client)["main/seed-1"]
    client.create_registered_model("best")
    client.create_model_version("best", child.data.tags["rnad.model"])
    shutil.rmtree(copied / "mlartifacts")
    assert rnad("track").status == 0

    assert contents(copied / "mlartifacts").keys() == before.keys()
    assert contents(tracked_study / "mlartifacts") == before
    assert [*copied.parent.iterdir()] == [copied] and runs(client).keys() == NAMES
    assert len(client.search_logged_models([child.info.experiment_id])) == 3
    with sqlite3.connect(copied / "mlflow.db") as database:
        assert str(tracked_study) not in "".join(database.iterdump())

    stored = copied / "mlartifacts" / child.info.run_id / "artifacts/final/weights.safetensors"
    weights = stored.read_bytes()
    stored.write_bytes(weights[:9])
    assert rnad("track").status == 0 and stored.read_bytes() == weights
    (copied / "artifacts/train/kuhn/main/seed-1/final/weights.safetensors").write_bytes(b"")
    assert rnad("track").is_refusal("damaged") and stored.read_bytes() == weights


def test_the_database_is_made_inside_a_folder_of_any_name(empty_store):
    assert empty_store.parent.name.startswith("a%20store?") and empty_store.stat().st_size
    assert [path.name for path in empty_store.parent.iterdir()] == ["mlflow.db"]


@pytest.mark.parametrize(
    ("uri", "file", "artifacts"),
    [
        ("", "/study/mlflow.db", "file:///study/mlartifacts"),
        ("sqlite:///runs/mine.db?timeout=5", "/study/runs/mine.db", "file:///study/mlartifacts"),
        ("sqlite:////team/all.db", "/team/all.db", "file:///team/mlartifacts"),
        ("postgresql+psycopg://127.0.0.1/runs", None, "file:///study/mlartifacts"),
        ("http://127.0.0.1:5000", None, None),
    ],
)
def test_a_dvc_experiment_logs_where_its_study_would(monkeypatch, uri, file, artifacts):
    monkeypatch.setenv("DVC_ROOT", "/study")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    location = Location.of(Layout(Path("/study/.dvc/tmp/exps/copy")))
    assert (location.file, location.artifacts) == (file and Path(file), artifacts)
    assert location.uri.partition("?")[::2] == (
        f"sqlite:///{file}" if file else uri,
        uri.partition("?")[2],
    )


def test_a_shared_database_is_not_pointed_at_one_users_folder(tmp_path):
    shared = Location(tmp_path, "postgresql://127.0.0.1/runs")
    with pytest.raises(TrackingError, match=r"in /gone/mlartifacts, .* MLFLOW_EXPERIMENT_NAME"):
        shared.follow_move("ours", "file:///gone/mlartifacts")


@pytest.mark.parametrize("damage", ["overwritten", "truncated"])
def test_a_damaged_database_is_named_with_the_remedy(study, rnad, empty_store, damage):
    whole = empty_store.read_bytes()
    Path("mlflow.db").write_bytes(whole[:20_000] if damage == "truncated" else b"x" * 999)
    outcome = rnad("track")
    assert outcome.is_refusal(f"{study / 'mlflow.db'} is damaged") and "SQL" not in outcome.err
    assert "move it aside" in outcome.err


def test_a_failure_shows_its_own_cause_and_no_password():
    try:
        raise KeyboardInterrupt("what stopped the training")
    except KeyboardInterrupt:
        with pytest.raises(TrackingError) as failure, reaching_the_store("http://me:secret@host"):
            raise OSError("no route") from None
    assert "(http://host: no route)" in str(failure.value)


@pytest.mark.slow
def test_each_dvc_experiment_shows_its_own_runs(study, rnad, client, monkeypatch):
    for experiment in ("first-try", "second-try"):
        monkeypatch.setenv("DVC_EXP_NAME", experiment)
        assert rnad("track").status == 0
    monkeypatch.delenv("DVC_EXP_NAME")
    assert rnad("track").status == 0 and len(runs(client)) == 10
    assert runs(client)["main/seed-0 (second-try)"].data.tags["dvc_experiment"] == "second-try"


@pytest.mark.slow
def test_a_run_that_diverges_is_marked_failed(study, rnad, edit, client):
    edit("6e-3", "1e30\n    seeds_at_once: 2")
    shutil.rmtree("artifacts/train/kuhn/main")
    outcome = rnad("train", "main")
    assert outcome.status == 1 and "main/seed-0: training diverged at update 2" in outcome.err
    statuses = {name: run.info.status for name, run in runs(client).items()}
    assert statuses == {"main": "FAILED", "main/seed-0": "FAILED", "main/seed-1": "KILLED"}
    kept = study / "artifacts/train/kuhn/main/seed-0"
    assert rnad_core.load_agent(kept / "checkpoints/0") and not (kept / "final").exists()


@pytest.mark.parametrize("listens", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_server_that_is_down_or_silent_costs_no_training(study, rnad, monkeypatch, listens):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.getsockname()[1]}")
        trained = rnad("train", "main", *["--fresh"] * listens)
        assert trained.status == 0 and trained.err.count("warning: MLflow's store failed") == 1
        assert ("timed out" if listens else "refused") in trained.err
        assert rnad("track").is_refusal("MLflow's store failed")
        assert rnad("track", "--keep-going").status == 0


def test_a_silent_server_is_given_up_within_half_a_minute():
    from mlflow import environment_variables as limits

    environment.prepare()
    tries = 1 + limits.MLFLOW_HTTP_REQUEST_MAX_RETRIES.get()
    assert tries * limits.MLFLOW_HTTP_REQUEST_TIMEOUT.get() <= 30
