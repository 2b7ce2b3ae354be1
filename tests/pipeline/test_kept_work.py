"""Finished training is neither deleted nor done again, in a study or in a clone of it."""

import shutil
import tarfile
from pathlib import Path

import pytest

from pipeline.artifacts.seed_run import SeedRun
from pipeline.cli.interrupts import StoppedError
from rnad_core.training.loop import Trainer
from tests.kit import contents
from tests.pipeline.conftest import run

STUDY = """\
seeds: [0, 1]
games:
  kuhn: {name: kuhn_poker, collect: {episodes: 9}, evaluate: {}}
runs:
  main: {game: kuhn, learner: reinforce, updates: 6, batch_size: 8, network: {hidden: [4]}}
"""
MAIN = Path("artifacts/train/kuhn/main")
TRAIN = ("train", "--no-tracking")
CHECK = ("check", "--quiet", "--stamp")


@pytest.fixture(scope="module")
def pushed(tmp_path_factory):
    root = tmp_path_factory.mktemp("pushed")
    (params := root / "params.yaml").write_text(STUDY)
    assert run("collect", "--params", params) == run(*TRAIN, "--params", params) == 0
    return root


@pytest.fixture
def pulled(pushed, tmp_path, edit):
    """What `dvc pull` leaves in a clone: the artifacts, and no work folder."""
    shutil.copytree(pushed, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".rnad"))
    return edit


@pytest.fixture
def other_weights(monkeypatch):
    """Training gives other weights from here on, as on another processor."""
    start = Trainer.start
    monkeypatch.setattr(
        Trainer, "start", lambda self, seed, *rest, **more: start(self, seed + 7, *rest, **more)
    )


def as_dvc_would(rnad):
    assert rnad(*CHECK).status == 0
    shutil.rmtree(MAIN)
    outcome = rnad(*TRAIN)
    assert outcome.status == 0, outcome.err
    return outcome.err


def stamp(rnad):
    assert rnad(*CHECK).status == 0
    return Path("artifacts/check/sources/main.json").read_text()


def test_a_clone_adds_a_seed_and_goes_on_from_what_was_pushed(pulled, rnad):
    pulled("[0, 1]", "[0, 1, 2]")
    assert as_dvc_would(rnad).count("trained before") == 2

    shutil.rmtree(".rnad")
    pulled("updates: 6", "updates: 6, stop_at: 9")
    assert as_dvc_would(rnad).count("going on from update 6") == 3
    longer = contents(MAIN)
    shutil.rmtree(".rnad"), shutil.rmtree(MAIN)
    assert "going on" not in rnad(*TRAIN).err and contents(MAIN) == longer


def test_a_run_that_takes_the_place_of_a_pulled_grid_deletes_none_of_it(pulled, rnad):
    pulled("updates: 6", "updates: [6]")
    shutil.move(MAIN, "point"), MAIN.mkdir(), shutil.move("point", MAIN / "updates=6")
    assert rnad(*TRAIN).err.count("trained before") == 2
    shutil.rmtree(".rnad")
    pulled("updates: [6]", "updates: 6, seeds: [0]")
    assert rnad(*TRAIN).err.count("trained before") == 1
    pulled(", seeds: [0]", "")
    assert rnad(*TRAIN).err.count("trained before") == 2


def test_fresh_training_changes_the_stamp_only_with_the_weights(pulled, rnad, request):
    before, old = stamp(rnad), contents(MAIN)
    assert "trained before" not in rnad(*TRAIN, "--fresh").err
    assert (stamp(rnad), contents(MAIN)) == (before, old)

    request.getfixturevalue("other_weights")
    assert rnad(*TRAIN, "--fresh").status == 0
    after, new = stamp(rnad), contents(MAIN)
    assert after != before
    assert as_dvc_would(rnad).count("trained before") == 2
    assert (stamp(rnad), contents(MAIN)) == (after, new)
    shutil.rmtree(".rnad")
    assert stamp(rnad) == after


def test_pulled_weights_take_the_place_of_ones_own(pulled, pushed, rnad, other_weights):
    assert rnad(*TRAIN, "--fresh").status == 0
    own = contents(MAIN / "seed-1")
    shutil.rmtree(MAIN), shutil.copytree(pushed / MAIN, MAIN)
    assert as_dvc_would(rnad).count("trained before") == 2
    assert contents(MAIN) == contents(pushed / MAIN)
    assert own in map(contents, Path(".rnad").glob("runs/main/*/seed-1.replaced-*"))


def test_fresh_training_that_was_stopped_takes_no_old_seed_back(pulled, rnad, monkeypatch):
    def stop(*_):
        raise StoppedError

    with monkeypatch.context() as patch:
        patch.setattr(SeedRun, "__init__", stop)
        assert rnad(*TRAIN, "--fresh").status != 0
    assert "trained before" not in as_dvc_would(rnad)


def test_a_named_checkpoint_is_found_while_dvc_redoes_its_run(pulled, rnad):
    pulled("evaluate: {}", f"evaluate: {{guests: {{start: {MAIN}/seed-1/checkpoints/0}}}}")
    before = contents(MAIN)
    as_dvc_would(rnad)
    assert contents(MAIN) == before


@pytest.mark.parametrize("home", [str(MAIN), ".rnad/runs/main/*"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("evaluate: {}", "evaluate: {guests: {old: %s}}"),
        ("episodes: 9", "episodes: 9, teacher: ./%s/"),
        ("episodes: 9", "episodes: 9, opponent: %s+4"),
        ("batch_size: 6", "batch_size: 6, start_from: {root}/%s"),
        ("batch_size: 6", "batch_size: 6, opponent: {uniform: 1, %s: 1}"),
        ("batch_size: 6", "batch_size: 6, opponent: link"),
    ],
)
def test_clean_keeps_a_checkpoint_that_the_params_name(pulled, rnad, tmp_path, home, old, new):
    assert rnad(*CHECK).status == 0
    (named,) = Path().glob(f"{home}/seed-1/final")
    Path("link").symlink_to(named)
    pulled("main:", "next:"), pulled("batch_size: 8", "batch_size: 6")
    pulled(old, new.replace("%s", str(named)).replace("{root}", str(tmp_path)))
    assert "Deleted." in rnad("clean", "--yes").out
    assert [x for x in Path().glob("**/seed-1/final") if x.is_dir()] == [named]


@pytest.mark.parametrize(
    "changes",
    [
        [("kuhn:", "poker:"), ("game: kuhn", "game: poker")],
        [("kuhn:", "poker:"), ("game: kuhn", "game: poker, stop_at: 9")],
        [("updates: 6", "updates: [6]")],
    ],
)
def test_clean_keeps_pulled_training_that_has_yet_to_be_taken_over(pulled, rnad, changes):
    for change in changes:
        pulled(*change)
    assert "nothing to delete" in rnad("clean", "--yes").out


def test_clean_keeps_a_seed_that_moves_to_another_run(pulled, rnad):
    pulled("[0, 1]", "[0]")
    assert rnad(*TRAIN).status == 0
    pulled("runs:", "runs:\n  twin: {game: kuhn, extends: main, seeds: [1]}")
    assert "nothing to delete" in rnad("clean", "--yes").out
    assert "trained before" in rnad("train", "twin", "--no-tracking").err
    assert "Deleted." in rnad("clean", "--yes").out
    assert not [*Path(".rnad/runs/main").glob("**/*-1")]


def test_a_pulled_study_of_the_second_release_is_kept_where_that_release_kept_it(edit, rnad):
    with tarfile.open(Path(__file__).parents[1] / "stored/v2/study.tar.xz") as archive:
        archive.extractall(filter="data")
    seeds = {seed: contents(seed) for seed in Path(".rnad/runs").glob("*/*/seed-*")}
    shutil.rmtree(".rnad")
    assert rnad(*CHECK).status == 0 and len(seeds) >= 5
    assert {seed: contents(seed) for seed in seeds} == seeds
