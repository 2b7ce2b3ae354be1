"""Which of our own code, and which libraries, are part of a key."""

import sys
from pathlib import Path

import pytest

from pipeline.artifacts import code, keys
from pipeline.artifacts.collected import Collected
from pipeline.artifacts.paths import SeedFiles
from pipeline.artifacts.seed_run import SeedRun, finish, make_trainer
from pipeline.check import stamps
from pipeline.cli.interrupts import Stop
from pipeline.collect import collect
from rnad_core.learners.catalog import LEARNERS
from tests.kit import HOLDEM
from tests.pipeline.keys.kit import OF_A_GAME, OF_A_RUN, OF_GAME_B, redone, study_with

OF_EVERY_FAMILY = {
    "junqi": "junqi(board=tiny,moves=whole)",
    "stratego": "stratego",
    "tafl": "tafl",
    "connect_four": "connect_four",
    "rummikub": "rummikub",
    "solo": "corridor",
    "pgx": "pgx:tic_tac_toe",
    "phantom": "dark_hex(num_rows=4,num_cols=4)",
    "poker": HOLDEM,
    "goofspiel": "goofspiel(num_cards=3)",
    "dice": "liars_dice(numdice=3)",
}
"""Each is named after its family's package."""


@pytest.fixture
def study():
    return study_with({"runs.subject.learner": "rnad", "runs.child.learner": "dqn"})


@pytest.fixture
def after_editing(study, monkeypatch):
    """What is redone if our own modules have other text."""
    before = stamps(study)

    def edit(modules, change):
        assert modules
        with monkeypatch.context() as patch:
            patch.setattr(
                code, "SOURCES", code.SOURCES | {x: change(code.SOURCES[x]) for x in modules}
            )
            patch.setattr(code, "used_code", code.used_code.__wrapped__)
            return redone(before, stamps(study))

    return edit


def test_comments_docstrings_and_layout_redo_nothing(after_editing):
    def reworded(text):
        return text.replace(b'    """', b'    """ ').replace(b"\n\n\n", b"\n# Note.\n\n\n\n")

    assert after_editing(code.SOURCES, reworded) == set()


@pytest.mark.parametrize(
    ("package", "dependents"),
    [
        *((f"rnad_core.learners.{x}", set()) for x in ("ppo", "alphazero", "actor_critic")),
        *((f"rnad_core.networks.{x}", set()) for x in ("lstm", "pyramid", "resnet")),
        *((f"pipeline.{x}", set()) for x in ("cli", "tracking", "sweep", "board.server")),
        ("pipeline.board.replay", {"evaluate a", "evaluate b"}),
        ("rnad_core.games.openspiel", OF_A_GAME),
        ("rnad_core.families.solo", OF_GAME_B),
        ("rnad_core.learners.rnad", OF_A_RUN),
        ("rnad_core.learners.dqn", {"train child", "evaluate a"}),
        ("rnad_core.training", {*OF_A_RUN, "train clone", "train apart", "evaluate b"}),
        ("rnad_core.solvers.cfr", {"evaluate a"}),
        ("rnad_core.evaluation.ratings", {"evaluate a", "evaluate b"}),
        ("pipeline.report", {"reporting"}),
    ],
)
def test_our_code_counts_only_where_it_is_used(after_editing, package, dependents):
    assert after_editing(code.modules_of(package), lambda x: x + b"\nprint()\n") == dependents


class TestInAStudyOfEveryFamily:
    @pytest.fixture
    def study(self):
        games = {x: {"name": name} for x, name in OF_EVERY_FAMILY.items()}
        for name in ("pgx", "phantom", "poker", "dice"):
            games[name]["evaluate"] = {"exact": False}
        runs = {x: {"game": x, "learner": "reinforce", "updates": 9} for x in games}
        runs["rival"] = runs["junqi"] | {"opponent": "heuristic"}
        return study_with({"games": games, "runs": runs, "gates": []})

    def test_a_family_redoes_its_own_games_alone(self, after_editing):
        shared = {"armies": ("junqi", "stratego"), "public": ("poker", "dice")}
        packages = {x.split(".")[2] for x in code.SOURCES if x.startswith("rnad_core.families.")}
        assert packages == {*OF_EVERY_FAMILY, *shared}
        for package in packages:
            games = shared.get(package, (package,))
            wanted = {f"{stage} {x}" for stage in ("collect", "train", "evaluate") for x in games}
            wanted |= {"train rival"} if "junqi" in games else set()
            modules = code.modules_of(f"rnad_core.families.{package}")
            assert after_editing(modules, lambda x: x + b"\nprint()\n") == wanted

    @pytest.mark.parametrize(
        ("module", "word", "dependents"),
        [
            ("junqi.heuristic", b"_TEMPERATURE", {"train rival", "evaluate junqi"}),
            ("rummikub.game", b"_MostTiles", {"evaluate rummikub"}),
            ("solo", b"jnp.sign", {"evaluate solo"}),
            ("poker.scene", b"_PAST", {"evaluate poker"}),
            ("phantom.scene", b"_HEX_ROW", {"evaluate phantom"}),
            ("armies.commentary", b"_NAMES", {"evaluate junqi", "evaluate stratego"}),
            ("goofspiel", b"_Round", {"evaluate goofspiel"}),
            ("tafl.position", b"_SIDES", {"evaluate tafl"}),
        ],
    )
    def test_a_baseline_or_a_scene_retrains_only_what_uses_it(
        self, after_editing, module, word, dependents
    ):
        modules = [f"rnad_core.families.{module}"]
        assert after_editing(modules, lambda x: x.replace(word, word + b"2")) == dependents

    @pytest.mark.parametrize("call", [b"Phantom(self.board).scene(0)", b"self.scene(None, 0)"])
    def test_a_scene_counts_once_training_calls_it(self, study, monkeypatch, call):
        family = "rnad_core.families.phantom.family"
        monkeypatch.setattr(code, "used_code", code.used_code.__wrapped__)
        monkeypatch.setitem(code.SOURCES, family, code.SOURCES[family].replace(b"512", call))
        before = keys.run_key(study, study.runs["phantom"])
        scene = "rnad_core.families.phantom.scene"
        monkeypatch.setitem(code.SOURCES, scene, code.SOURCES[scene].replace(b"0.78", b"0.79"))
        assert keys.run_key(study, study.runs["phantom"]) != before

    def test_a_library_counts_for_the_family_that_imports_it(self, study):
        assert [x for x in study.games if "pgx" in keys.collect_key(study, x).versions] == ["pgx"]


def test_a_new_entry_of_a_catalogue_and_an_unused_function_redo_nothing(after_editing):
    def extended(text):
        assert b'    "corridor": ' in text
        text = text.replace(b'    "corridor": ', b'    "go": Go,\n    "corridor": ', 1)
        return text + b"\nfrom rnad_core.games.go import Go\ndef unused():\n    return Go\n"

    assert after_editing(["rnad_core.catalog.games"], extended) == set()


def test_the_numeric_libraries_count_and_our_version_does_not(monkeypatch):
    study = study_with({})
    before = stamps(study)
    for library, count in (("rnad-pipeline", 0), ("mlflow", 0), ("jax", len(before) - 1)):
        with monkeypatch.context() as patch:
            version = keys._version
            patch.setattr(keys, "_version", lambda x, y=library, v=version: v(x) + "1" * (x == y))
            assert len(redone(before, stamps(study))) == count


@pytest.mark.parametrize(
    "learner", [pytest.param(x, marks=[pytest.mark.slow] * (x != "reinforce")) for x in LEARNERS]
)
def test_every_function_that_runs_is_in_the_key(learner, monkeypatch):
    """Python's profiler is the independent witness of what training and collecting use."""
    game = "tic_tac_toe" if learner == "alphazero" else "kuhn_poker"
    changes = {"games.a": {"name": game, "collect": {"episodes": 7, "probes": 3}}}
    run = {"game": "a", "learner": learner, "updates": 2, "batch_size": 6}
    study = study_with(
        changes | {"runs.subject": run | {"network": {"kind": "mlp", "hidden": [3]}}}
    )
    run = study.runs["subject"]

    def train():
        trainer, start = make_trainer(run, collected, {})
        seed = SeedRun(trainer, start(0), SeedFiles(Path("seed-0")), "", print)
        finish(trainer, [seed], "", Stop())

    def keyed(key_of):
        used, real = [], code.used_code
        with monkeypatch.context() as patch:
            patch.setattr(code, "used_code", lambda *x: used.append(real(*x)) or used[-1])
            key_of()
        return used[-1]

    def missing(work, used):
        ran = set()
        sys.setprofile(lambda f, *_: ran.add((f.f_globals.get("__name__"), f.f_code.co_qualname)))
        try:
            work()
        finally:
            sys.setprofile(None)
        ours = {(m, name.partition(".")[0]) for m, name in ran if str(m).startswith("rnad_core.")}
        assert len(ours) > 20
        return {
            (module, name)
            for module, name in ours
            if module != "rnad_core.errors" and not name.startswith(("<", "__"))
            if not any(f"{x} {name}" in "".join(used.get(module, ())) for x in ("def", "class"))
        }

    in_collect, key = keyed(lambda: keys.collect_key(study, "a")), keys.collect_key(study, "a")
    monkeypatch.setattr("pipeline.artifacts.collected.collect_key", lambda *_: key)
    assert missing(lambda: collect(study, "a"), in_collect) == set()
    collected = Collected.open(study, "a")
    assert missing(train, keyed(lambda: keys.run_key(study, run))) == set()
