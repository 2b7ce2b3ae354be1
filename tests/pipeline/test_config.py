import re
from pathlib import Path

import pytest

from pipeline.study.scaffold import presets

MISTAKES = [
    ("seeds: [0, 1]", "seed: [0, 1]", "seed: unknown key; did you mean 'seeds'?"),
    ("updates: 600", "update: 600", "runs.main.update: unknown key; did you mean 'updates'?"),
    ("seeds: [3]", "seed: 3", "runs.small.seed: unknown key; did you mean 'seeds'?"),
    ("{episodes: 50}", "{episode: 50}", "games.kuhn.collect.episode: unknown key"),
    ("    updates: 600\n", "", "runs.main.updates: a run has one budget"),
    ("updates: 600", "updates: many", "runs.main.updates: expected a whole number, not 'many'"),
    ("updates: 600", "updates: 0", "runs.main.updates: 0 is out of range"),
    ("6e-3", "0,006", "runs.main.learning_rate: expected a number, written without commas"),
    ("max: 0.3", "max: 0,3", "gates[0]: a comma splits a number"),
    ("log_every: 100", "updates: 100", 'line 16: duplicate key "updates"; remove one'),
    ("  small:", "  main:", 'duplicate key "main"'),
    ("    log_every", "\tlog_every", "line 16: YAML does not allow a tab"),
    ("[0, 1]", "[0, 1", "line 2: "),
    ("[0, 1]", "0, 1", "seeds: '0, 1' is no list; write it in square brackets"),
    ("log_every: 100", "network.hidden: [8]", "write `network: {hidden: …}`"),
    ("    log_every", "    label: a\xa0b\n\tlog_every", "line 17: YAML does not allow a tab"),
    ("seeds:", "```yaml\nseeds:", "line 1: a line of ``` has no place here"),
    ("gates:", "---\ngates:", "a line of --- has no place here"),
    ("[0, 1]", "!!python/object/apply:os.getcwd []", "line 1: "),
    ("[0, 1]", "[" * 2_000, "nested too deeply"),
    ("[0, 1]", "[0, 0]", "seeds: list at least one seed, and none of them twice"),
    ("[0, 1]", "[-1]", "seeds[0]: -1 is out of range"),
    ("seeds:", "Seeds:", "DVC reads the key 'seeds' in lower case only"),
    ("kuhn_poker", "khun_poker", "games.kuhn.name: unknown game 'khun_poker'; did you mean"),
    ("kuhn_poker", "kuhn_poker(players=3)", "games.kuhn.name: kuhn_poker(players=3) is for 3"),
    ("kuhn_poker", "matrix_pd", "games.kuhn.name: matrix_pd is not zero-sum"),
    ("kuhn_poker", "chess", "gates[0].metric: exact NashConv needs the whole tree"),
    ("learner: rnad", "learner: sarsa", "runs.main.learner: 'sarsa' is not known; choose from"),
    ("game: kuhn", "game: leduc", "runs.main.game: there is no game 'leduc'"),
    ("game: kuhn", "game: Kuhn", "did you mean 'kuhn'?"),
    ("  small:", "  ../up:", "runs: '../up' is no safe folder name"),
    ("  small:", "  a.b:", "no safe folder name"),
    ("  small:", "  a; touch b:", "no safe folder name"),
    ("  small:", "  NUL:", "no safe folder name"),
    ("  small:", "  7:", "no safe folder name"),
    ("  small:", "  Main:", "differ only in letter case"),
    ("{episodes: 50}", "{teacher: unifrom}", "collect.teacher: 'unifrom' is neither"),
    ("{episodes: 50}", "{episodes: 1e9}", "collect.episodes: 1,000,000,000 games would pass"),
    ("{games_per_pair: 64}", "{baselines: [cfr]}", "baselines: cfr needs the whole tree"),
    ("host\n    collect: {episodes: 50}", "host\n    collect: {episodes: 0}", "no games to learn"),
    ("{run: main,", "{run: mian,", "gates[0].run: there is no run 'mian'; did you mean 'main'?"),
    ("nash_conv", "elo", "gates[0].metric: 'elo' is not known"),
    (", max: 0.3", "", "gates[0]: a gate needs a threshold"),
    ("opponent: uniform", "opponent: mcts", "gates[1].opponent: 'mcts' is not in the round robin"),
]


@pytest.mark.parametrize(("old", "new", "reason"), MISTAKES, ids=[m[2][:40] for m in MISTAKES])
def test_a_mistake_gets_one_line(rnad, edit, old, new, reason):
    edit(old, new)
    outcome = rnad("check")
    assert outcome.is_refusal(reason), outcome.err


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"6e-3", b'"0.006"').replace(b"600", b"6e2"),
        lambda text: text.replace(b"kuhn_poker", b"Kuhn_Poker").replace(b"rnad", b"RNaD"),
        lambda text: text.replace(b"updates:", b"Updates:").replace(b"uniform", b"Uniform"),
        lambda text: text.replace(b"learner: rnad", b"<<: &base {learner: rnad}", 1).replace(
            b"    learner: rnad", b"    <<: *base"
        ),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(rnad, edit, resave):
    clean, params = rnad("check"), Path("params.yaml")
    params.write_bytes(resave(params.read_bytes()))
    assert rnad("check")[:2] == clean[:2] and clean.status == 0


def test_an_alias_gets_a_warning(rnad, edit):
    assert not rnad("check").err
    edit("seeds: [0, 1]", "seeds: &all [0, 1]")
    edit("seeds: [3]", "seeds: *all")
    outcome = rnad("check", "--quiet")
    assert outcome.status == 0 and "line 23: `dvc exp run -S` ignores" in outcome.err


def test_what_check_prints_is_a_params_file_for_the_same_study(rnad, edit):
    filled = rnad("check", "--json").json
    assert filled["runs"]["main"]["batch_size"] == 512
    assert filled["games"]["kuhn"]["evaluate"]["baselines"] == ["uniform", "cfr"]
    assert filled["games"]["hosted"]["evaluate"]["baselines"] == ["uniform"]
    Path("filled.yaml").write_text(rnad("check").out)
    assert rnad("check", "filled.yaml", "--json").json == filled


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "seeds: this key is missing"),
        (b"- 1", "expected 'key: value' pairs"),
        ("seeds: [0]".encode("utf-16"), "not UTF-8"),
        ("games:\xa0x\n  y: 1".encode(), "line 1: U+00A0 looks like a space"),
        (b"#" * 300_000, "over the limit"),
    ],
    ids=["empty", "list", "utf-16", "no-break space", "large"],
)
def test_a_file_that_is_no_params_file(rnad, edit, content, reason):
    Path("params.yaml").write_bytes(content)
    assert rnad("check").is_refusal(reason)


@pytest.mark.parametrize("preset", presets())
def test_every_preset_is_valid(rnad, preset):
    outcome = rnad("check", presets()[preset], "--json")
    assert outcome.json["runs"] and "alias" not in outcome.err


@pytest.mark.parametrize("preset", [name for name in presets() if name.endswith("-gpu")])
def test_a_gpu_preset_is_estimated_to_fit_a_card_and_a_day(rnad, preset):
    last = rnad("check", presets()[preset]).out.splitlines()[-1]
    amount, unit, size = re.search(r"(\d+) (\w+) a seed on an H100.* ([\d.]+) GiB", last).groups()
    assert int(amount) <= {"minutes": 60, "hours": 24}[unit] and float(size) < 79


@pytest.mark.parametrize(
    ("own", "shipped"),
    [
        ("params.yaml", "presets/default.yaml"),
        ("dvc.yaml", "template/stages.yaml"),
        ("rnad.sh", "template/rnad.sh"),
        ("curves.vega.json", "template/curves.vega.json"),
    ],
)
def test_the_checkout_is_the_default_study(own, shipped):
    root = Path(__file__).parents[2]
    assert (root / own).read_text() == (root / "pipeline/study" / shipped).read_text()
