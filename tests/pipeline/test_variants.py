"""Runs that extend others, grids, labels and pools, as the params give them."""

from pathlib import Path

import pytest

from pipeline.check import stamps
from pipeline.study.loading import load_study
from rnad_core.errors import RnadWarning

HEAD = """\
seeds: [0]
games: {kuhn: {name: kuhn_poker}}
runs:
  base: {game: kuhn, learner: rnad, updates: 40, eta: 0.3, label: Ours, network: {hidden: [8]}}
"""


@pytest.fixture
def study_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(*lines):
        Path("params.yaml").write_text(HEAD + "".join(f"  {line}\n" for line in lines))
        return load_study(Path("params.yaml"))

    return load


def test_an_extending_run_is_the_run_that_spells_its_keys_out(study_of):
    runs = study_of(
        "a: {game: kuhn, Extends: base, gap: 3, Network: {Shared_Torso: true}}",
        "b: {game: kuhn, extends: a, decisions: 1e5, learner: ppo}",
        "a2: {game: kuhn, learner: rnad, updates: 40, eta: 0.3, gap: 3,",
        "  network: {hidden: [8], shared_torso: true}}",
        "b2: {game: kuhn, learner: ppo, decisions: 1e5, network: {hidden: [8], shared_torso: on}}",
    ).runs
    assert runs["a"].settings == runs["a2"].settings and runs["b"].settings == runs["b2"].settings
    assert [runs[name].label for name in ("base", "a")] == ["Ours", "a"]


def test_lists_make_a_run_for_each_combination_unless_the_key_takes_a_list(study_of):
    study = study_of(
        "g: {game: kuhn, extends: base, label: G, eta: [0.1, 5e-2], iteration_sizes: [5, 10],",
        "  seeds: [3, 4], network: {hidden: [[4], [4, 4]]}}",
    )
    grid = [study.runs[name] for name in study.runs_named(["g"])]
    assert [(x.settings.eta, x.settings.network.hidden) for x in grid] == [
        (eta, hidden) for eta in (0.1, 0.05) for hidden in ((4,), (4, 4))
    ]
    assert {(x.settings.iteration_sizes, x.seeds) for x in grid} == {((5, 10), (3, 4))}
    assert (grid[3].name, grid[3].label) == (
        "g.eta=0.05,network.hidden=4x4",
        "G, eta=0.05, network.hidden=4x4",
    )
    assert {study.layout.trained("kuhn", x.name).parent for x in grid} == {
        Path("artifacts/train/kuhn/g")
    }
    assert list(stamps(study)["sources/g"]) == [x.name for x in grid]


def test_a_gate_on_a_grid_holds_each_of_its_runs(study_of):
    study_of("g: {game: kuhn, updates: 9, learner: [ppo, nfsp]}")
    with Path("params.yaml").open("a") as file:
        file.write("gates: [{run: g, metric: nash_conv, max: 1}]")
    gates = load_study(Path("params.yaml")).gates
    assert [gate.run for gate in gates] == ["g.learner=ppo", "g.learner=nfsp"]


def test_a_pool_depends_on_its_members_and_their_weights_but_not_on_their_names(study_of):
    def key(pool, rival="rival", eta=0.1):
        lines = [f"{rival}: {{game: kuhn, extends: base, eta: {eta}}}"]
        study = study_of(*lines, f"p: {{game: kuhn, extends: base, opponent: {{{pool}}}}}")
        return stamps(study)["sources/p"]["p"]["settings"]

    usual = key("rival: 1, past: 2")
    assert usual == key("Other: 1, past: 2, uniform: 0", "Other")
    assert usual not in (key("rival: 2, past: 2"), key("rival: 1, past: 2", eta=0.2))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ("extends: a", "runs.a.extends: a → a extend each other"),
        ("extends: bas", "did you mean 'base'"),
        ("extends: base, label: 2026-01-05", "not the date 2026-01-05; put it in quotes"),
        ("extends: [base]", "runs.a.extends: expected text"),
        ("extends: base, eta: []", "must make 1 to 100 runs"),
        (
            "extends: base, " + ", ".join(f"{x}: {list(range(1, 999))}" for x in ("eta", "gap")),
            "100",
        ),
        ("extends: base, eta: [1, 1.0]", "comes twice"),
        ("extends: base, eta: [0.1, -1]", "runs.a.eta=-1.eta: -1.0 is out of range"),
        ("extends: base, opponent: {unifrom: 1, past: 1}", "did you mean 'uniform'"),
        ("extends: base, opponent: {uniform: 0}", "a weight above zero"),
        ("extends: base, opponent: {uniform: -1}", "opponent.uniform: -1.0 is out of range"),
        ("extends: base, opponent: {a: 1, uniform: 1}", "wait for each other"),
        ("extends: base, learner: psro, opponent: uniform", "picks its own opponents"),
        ('extends: base, label: "a\\nb"', "label: write one line"),
        ("learner: ppo, max_decisions: 1e6", "max_decisions only cuts one game short"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_gets_one_line(keys, reason, rnad, tmp_path):
    (tmp_path / "params.yaml").write_text(f"{HEAD}  a: {{game: kuhn, {keys}}}\n")
    assert rnad("check", tmp_path / "params.yaml").is_refusal(reason)


def test_a_run_without_its_game_is_told_which_to_write(rnad, tmp_path):
    (tmp_path / "params.yaml").write_text(f"{HEAD}  a: {{extends: base}}\n")
    assert rnad("check", tmp_path / "params.yaml").is_refusal("add `game: kuhn`")


def test_max_decisions_as_a_budget_gets_a_warning(study_of):
    with pytest.warns(RnadWarning, match="runs.a.max_decisions: .* write decisions"):
        study_of("a: {game: kuhn, extends: base, max_decisions: 100000}")


def test_each_learner_of_a_list_inherits_the_keys_that_it_has(study_of):
    runs = study_of(
        "g: {game: kuhn, extends: base, gap: [3, 4]}",
        "m: {game: kuhn, extends: g, learner: [ppo, rnad, nfsp]}",
        "last: {game: kuhn, extends: m, updates: 50}",
        "ppo: {game: kuhn, extends: base, learner: ppo}",
    ).runs
    ends = ["learner=ppo", "learner=rnad,gap=3", "learner=rnad,gap=4", "learner=nfsp"]
    for entry in ("m", "last"):
        assert [x for x in runs if runs[x].entry == entry] == [f"{entry}.{end}" for end in ends]
    assert runs["m.learner=ppo"].settings == runs["ppo"].settings
    assert runs["m.learner=rnad,gap=4"].settings == runs["g.gap=4"].settings


@pytest.mark.parametrize("label", ["First\xa0try", "50\u202f%", "全\u3000角", "می\u200cشود"])
def test_a_label_may_hold_any_space_or_joiner(study_of, label):
    assert study_of(f"a: {{game: kuhn, extends: base, label: {label}}}").runs["a"].label == label
