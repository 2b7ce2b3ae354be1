import subprocess

import pytest

CHECKPOINT = "artifacts/train/kuhn/main/seed-0/final"


def test_match_is_seeded_and_from_the_first_agents_side(study, rnad):
    command = ("match", "kuhn_poker", CHECKPOINT, "Uniform", "--games", 4096, "--json")
    result = rnad(*command).json
    assert result.keys() >= {"games", "win", "draw", "loss", "mean_return", "win_low"}
    assert result["games"] == 4096 and result["mean_return"] > 0.05
    assert rnad(*command).json == result != rnad(*command, "--seed", 1).json


def test_exploit(study, rnad):
    assert rnad("exploit", "kuhn_poker", "uniform", "--json").json["nash_conv"] == pytest.approx(
        11 / 12
    )
    raw, rounded = (rnad("exploit", "kuhn_poker", CHECKPOINT, *x).out for x in ([], ["--rounded"]))
    assert raw.startswith("NashConv, exact: 0.") and raw != rounded


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["exploit", "backgammon", "uniform", "--exact"], "the limit is 1,000,000 histories"),
        (["exploit", "dark_hex(board_size=4)", "uniform", "--exact"], "need some 10^8 GiB"),
        (["exploit", "dark_hex_ir(board_size=2)", "uniform", "--exact"], "needs perfect recall"),
        (["exploit", "leduc_poker", CHECKPOINT], "trained on kuhn_poker, not leduc_poker"),
        (["exploit", "kuhn_poker", "artifacts"], "artifacts is not a checkpoint"),
        (["exploit", "kuhn_poker", "artifacts/collect/kuhn"], "another format"),
        (["match", "chess", "cfr", "uniform"], "cfr needs the whole tree"),
        (["match", "kuhn_poker", "cfr", "uniform", "--games", 0], "--games: 0 is out of range"),
        (["match", "kuhn_poker", "cfr", "uniform", "--games", "x"], "--games"),
        (["match", "kuhn_poker", "cfr"], "Missing argument"),
        (["train", "mian"], "did you mean 'main'?"),
        (["check", "absent.yaml"], "absent.yaml not found"),
        (["init", "."], "params.yaml already exists"),
        (["init", "new", "--preset", "defualt"], "did you mean 'default'?"),
    ],
)
def test_refusals(study, rnad, command, reason):
    outcome = rnad(*command)
    assert outcome.is_refusal(reason), outcome.err


@pytest.mark.slow
def test_games_accounts_for_every_game(rnad):
    games = {game["name"]: game for game in rnad("games", "--json").json["games"]}
    assert all(bool(game["learners"]) != bool(game["refusal"]) for game in games.values())
    assert [games[name]["backend"] for name in ("liars_dice", "matrix_rps", "chess")] == [
        "tree",
        "tree",
        "host",
    ]
    assert "no tensor" in games["phantom_ttt_ir"]["refusal"] and "matrix_pd" not in games


def test_init_joins_a_repository_and_keeps_its_ignore_file(tmp_path, rnad):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    study = tmp_path / "my étude"
    study.mkdir()
    (study / ".gitignore").write_text("mine")
    assert rnad("init", study).status == 0
    assert (study / ".dvc").is_dir() and not (study / ".git").exists()
    assert (study / ".gitignore").read_text().splitlines()[:2] == ["mine", "/artifacts/"]


def test_bench_counts_the_networks_arithmetic(rnad):
    keys = "network: {hidden: [8]}"
    found = rnad(
        "bench", "kuhn_poker", "--learner", "reinforce", "--keys", keys, "--seconds", 0, "--json"
    ).json
    # Two stacks on 13 inputs, with heads of two logits and a value; play, and three for learning.
    each = 4 * 2 * (2 * 13 * 8 + 8 * 3)
    assert found["useful_flops"] == pytest.approx(each * found["decisions_per_second"])
    assert rnad("bench", "--keys", "etta: 1").is_refusal("did you mean 'eta'?")
