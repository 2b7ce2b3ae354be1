"""The worked examples of a user's own agents, games and networks."""

import dataclasses
import io
import json
import re
import shutil
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

import rnad_core
from rnad_core import extensions
from rnad_core.agents.network import NetworkAgent
from rnad_core.catalog.games import OWN_GAMES
from rnad_core.networks.catalog import NETWORKS
from tests.kit import game_of, run_settings

EXAMPLES = Path(__file__).parents[2] / "examples"
PARAMS = """\
modules: [own_game.py, own_openspiel_game.py]
seeds: [0]
games:
  matches: {name: matches(pile=6), collect: {episodes: 9}, evaluate: {games_per_pair: 200}}
  coin: {name: hidden_coin, collect: {episodes: 9}, evaluate: {baselines: []}}
runs:
  linear: {game: matches, learner: reinforce, updates: 300, network: {kind: linear}}
  guesser: {game: coin, learner: rnad, updates: 500, critic: none, optimizer: adam}
gates:
  - {run: linear, metric: win_rate, min: 0.8}
  - {run: guesser, metric: nash_conv, max: 0.05}
"""


pytestmark = pytest.mark.usefixtures("forgetting")


@pytest.fixture
def guide(edit):
    """The guide's first module and its study, in the working folder."""
    text = (EXAMPLES.parent / "docs/extending.md").read_text()
    first, second, *_ = re.findall(r"```python\n(.+?)```", text, re.S)
    Path("mine.py").write_text(first)
    Path("spiel.py").write_text(second)
    Path("params.yaml").write_text(re.search(r"```yaml\n(.+?)```", text, re.S)[1])


@pytest.mark.slow
def test_the_examples_train_and_an_edit_reaches_dvcs_stamp(rnad, edit, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    Path("params.yaml").write_text(PARAMS)
    for stage in ("check --stamp", "collect", "train --no-tracking", "evaluate", "gate"):
        outcome = rnad(*stage.split())
        assert outcome.status == 0, outcome
    stamp, module = Path("artifacts/check/sources/linear.json"), Path("own_game.py")
    before, match = (
        stamp.read_text(),
        ["match", "matches(pile=6)", "artifacts/train/matches/linear/seed-0/final", "uniform"],
    )

    # A checkpoint names its network, and runs no file to find it.
    del NETWORKS["linear"]
    extensions._digests.clear()
    Path("params.yaml").rename("elsewhere.yaml")
    assert rnad(*match).is_refusal("'linear' is not known")
    assert rnad("--module", module, *match, "--games", 200, "--json").json["win"] > 0.8
    Path("elsewhere.yaml").rename("params.yaml")

    module.write_text(module.read_text().replace("5.0", "4.0"))
    assert rnad("check", "--stamp").status == 0 and stamp.read_text() != before
    module.write_text("import jax\n\n1 / 0\n")
    assert rnad("check").is_refusal("own_game.py: line 3 raises ZeroDivisionError")


@pytest.mark.parametrize(
    ("method", "broken", "reason"),
    [
        ("observe", lambda self, state, player: jnp.zeros(3), r"shape \[3\], and info says \[11\]"),
        ("ended", lambda self, state: state[0] < -99, "went on past info.longest"),
        ("mover", lambda self, state: 1 if state[1] else 0, "branch with jnp.where"),
        ("step", lambda self, s, a, key: ((s[0] - 9, s[1]), jnp.ones(2)), "must sum to zero"),
    ],
)
def test_the_contract_check_says_what_is_wrong(method, broken, reason, tmp_path):
    rnad_core.load_module(EXAMPLES / "own_game.py")
    rnad_core.check_game(rnad_core.make_game("matches"))
    kind = dataclasses.dataclass(frozen=True)(
        type("Broken", (OWN_GAMES["matches"],), {method: broken})
    )
    extensions._enter("GAMES", "matches", kind)
    with pytest.raises(rnad_core.RnadError, match=reason):
        rnad_core.check_game(kind())


@pytest.mark.slow
def test_the_guides_study_finds_the_best_response_to_its_script(rnad, guide):
    for stage in ("check --stamp", "collect", "train --no-tracking", "evaluate", "gate", "report"):
        outcome = rnad(*stage.split())
        assert outcome.status == 0, outcome
    agents = json.loads(Path("reports/kuhn/summary.json").read_text())["agents"]
    # Against one who always bets, folding the jack saves a chip in one deal of three.
    assert agents["aggressive"]["nash_conv"] == pytest.approx(2 / 3)
    best = agents["response/seed-0"]["vs"]["aggressive"]["mean_return"]
    assert best == pytest.approx(1 / 3, abs=0.02)


def test_the_guides_agents_work_in_the_commands(rnad, guide, monkeypatch):
    def mine(*arguments):
        return rnad("--module", "mine.py", "--module", "spiel.py", *arguments)

    found = mine("exploit", "kuhn_poker", "aggressive", "--json").json
    assert found["method"] == "exact" and found["nash_conv"] == pytest.approx(2 / 3)
    assert mine("exploit", "kuhn_poker", "early_cfr", "--json").json["nash_conv"] < 0.2
    assert mine("match", "kuhn_poker", "aggressive", "first_action", "--json").json["win"] == 1
    assert mine("exploit", "kuhn_poker", "search").is_refusal("reads hidden information")
    assert mine("match", "kuhn_poker", "agressive", "cfr").is_refusal("did you mean 'aggressive'?")
    shown = mine("position", "tic_tac_toe", "0 3 1 4", "--agent", "search", "--json").json
    assert shown["policy"]["x(0,2)"] == 1
    assert mine("match", "phantom_ttt", "first_action", "aggressive", "--games", 2).status == 0
    for game in ("tic_tac_toe", "phantom_ttt"):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 9))
        assert "You won" in mine("play", game, "first_action", "--games", 1).out


@pytest.mark.parametrize(
    "command",
    [
        "match kuhn_poker aggressive uniform --games 2",
        "exploit kuhn_poker aggressive",
        "policy kuhn_poker aggressive",
        "position kuhn_poker --agent aggressive",
    ],
)
def test_a_command_in_a_study_knows_its_modules(rnad, guide, command):
    assert rnad(*command.split(), "--help").status == 0 and not extensions.loaded()
    assert rnad(*command.split()).status == 0


def test_a_named_module_imports_its_neighbour_and_overrules_the_studys(rnad, guide, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("other").mkdir()
    Path("other/timid_rule.py").write_text("pick = min")
    source = Path("mine.py").read_text().replace("max(", "pick(")
    Path("other/mine.py").write_text(f"from timid_rule import pick\n{source}")
    command = "position", "kuhn_poker", "0 1", "--agent", "aggressive", "--json"
    assert rnad("--module", "other/mine.py", *command).json["policy"] == {"Pass": 1, "Bet": 0}


def test_a_fault_in_the_study_does_not_stop_a_command_that_needs_none(rnad, guide):
    Path("mine.py").write_text("1 / 0")
    outcome = rnad("position", "kuhn_poker")
    assert outcome.status == 0 and "left out: params.yaml: mine.py: line 1 raises" in outcome.err
    Path("params.yaml").write_text("modules: [mine.py]\nepochs: 3")
    assert rnad("position", "kuhn_poker")[::2] == (0, "")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            "max(decision.legal_actions)",
            "2",
            "response.opponent: aggressive: it plays the ill",
        ),
        ("legal_actions", "legal", "aggressive raises AttributeError at line 3 of mine.py"),
        (": Aggressive}", ": lambda state: 0}", "mine.py: AGENTS: aggressive takes `state`"),
        ('"aggressive"', '"uniform"', "AGENTS: 'uniform' is taken"),
    ],
)
def test_check_refuses_an_agent_that_cannot_play(rnad, guide, old, new, reason):
    Path("mine.py").write_text(Path("mine.py").read_text().replace(old, new))
    assert rnad("check").is_refusal(reason)


def test_an_agent_enters_the_round_robin_only_when_it_is_named(rnad, guide, edit):
    edit("    evaluate: {baselines: [uniform, aggressive]}\n", "")
    assert rnad("check").is_refusal("'aggressive' is not in the round robin")


def test_a_users_game_is_played_and_searched_at_the_board(rnad, monkeypatch, tmp_path):
    def mine(*arguments):
        return rnad("--module", tmp_path / "game.py", *arguments)

    source = (EXAMPLES / "own_game.py").read_text()
    (tmp_path / "game.py").write_text(source)
    monkeypatch.setattr("sys.stdin", io.StringIO("take-4\ntake-3\n"))
    said = mine("play", "matches(pile=3)", "uniform", "--games", 1).out
    assert "Matches left: 3" in said and "not a legal move" in said and "You won (+1)" in said

    source = source.replace("    pile: int = 10\n", "    pile: int = 10\n    histories = 600\n")
    source = source.replace("hides_nothing=True", "hides_nothing=True, perfect_recall=True")
    (tmp_path / "game.py").write_text(source)
    shown = mine("position", "matches", "take-2", "--play", "take-1", "--agent", "cfr", "--json")
    # The winning move leaves a multiple of four.
    assert shown.json["position"] == "take-2 take-1" and shown.json["policy"]["take-3"] > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "opponent", "keys"),
    [
        ("auto", "cycler", {"unroll": 4}),
        ("auto", "cycler", {"devices": 2}),
        ("host", "first_action", {"workers": 1}),
    ],
)
def test_a_run_learns_against_a_modules_agent(backend, opponent, keys):
    for module in ("own_agents.py", "own_game.py", "own_network.py"):
        rnad_core.load_module(EXAMPLES / module)
    game = rnad_core.make_game("kuhn_poker" if backend == "host" else "matches", backend=backend)
    keys |= {"network": {"kind": "gated", "width": 32}, "batch_size": 32, "learning_rate": 0.02}
    agent = rnad_core.train(game, "reinforce", updates=120, opponent=opponent, **keys)
    assert rnad_core.match(game, agent, rnad_core.make_agent(opponent, game), games=200).win > 0.85


def test_the_example_network_is_checked_and_runs():
    rnad_core.load_module(EXAMPLES / "own_network.py")
    game = game_of("kuhn_poker")
    with pytest.raises(rnad_core.RnadError, match="network: width must be at least 1"):
        run_settings(game, network={"kind": "gated", "width": 0})
    network = run_settings(game, network={"kind": "gated", "width": 8}).network
    weights = network.init(jax.random.key(0), game.info.signature)
    fresh = NetworkAgent(weights, network, game.info.signature)
    assert "value" in weights and rnad_core.nash_conv(game, fresh) == pytest.approx(11 / 12)


def test_the_example_network_reads_a_board():
    rnad_core.load_module(EXAMPLES / "own_game.py")
    keys = {"updates": 1, "batch_size": 2, "network": {"kind": "linear"}}
    agent = rnad_core.train("connect_four", "reinforce", **keys)
    assert agent.weights["policy"].shape[1] == 7 and agent.weights["policy"].any()
