"""Our own parsers, on mangled copies of good input: each gives a result or an `RnadError`."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnad_core
from pipeline.study.params_file import parse_yaml
from rnad_core.catalog.games import describe, read_position
from rnad_core.games.base import GameSettings
from rnad_core.games.text.position import play_line
from rnad_core.settings import flattened
from tests.kit import mangled

CHECKPOINT = Path(__file__).parents[1] / "stored/v1/checkpoint"
VALUES = [
    None,
    True,
    -1,
    0,
    2**70,
    1.5,
    "",
    "x",
    "table",
    "lstm",
    [],
    [[]],
    [0],
    [10**9] * 3,
    {},
    {"a": 1},
]


@pytest.mark.parametrize(
    "name",
    [
        "tafl(rules=tablut,repetition=false)",
        "rummikub(slots=8)",
        "junqi(board=mid,max_moves=9)",
        "kuhn_poker(players=2)",
    ],
)
@given(data=st.data())
def test_game_strings(name, data):
    with contextlib.suppress(rnad_core.RnadError):
        assert describe(GameSettings(data.draw(mangled(name)))).signature.actions > 0


@pytest.mark.parametrize(
    ("name", "text", "moves"),
    [
        (
            "tafl(rules=brandubh)",
            "attackers: b2 d1; defenders: c2; king: f6; turn: attackers",
            "d1-d2 f6-f5",
        ),
        ("connect_four", "4 4 5", "1 2"),
        ("junqi(board=tiny)", None, "F@a1 F@a4"),
        ("leduc_poker", "0 1", "Call Raise"),
        ("corridor", "deal-1 left", "stay right"),
    ],
)
@given(data=st.data())
def test_positions_and_moves(name, text, moves, data):
    start = read_position(GameSettings(name), text)
    with contextlib.suppress(rnad_core.RnadError):
        assert isinstance(
            read_position(GameSettings(name), data.draw(mangled(start.text))).text, str
        )
    with contextlib.suppress(rnad_core.RnadError):
        assert isinstance(play_line(start, data.draw(mangled(moves))).text, str)


@settings(max_examples=150)
@given(st.data())
def test_manifests(tmp_path_factory, data):
    folder = shutil.copytree(CHECKPOINT, tmp_path_factory.mktemp("fuzz") / "checkpoint")
    part = manifest = json.loads((folder / "manifest.json").read_text())
    *groups, key = data.draw(st.sampled_from([*flattened(manifest), "network", "sha256"])).split(
        "."
    )
    for group in groups:
        part = part[group]
    part[key] = data.draw(st.sampled_from(VALUES))
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with contextlib.suppress(rnad_core.RnadError):
        assert rnad_core.load_agent(folder).weights


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a: &a [*a]", "nested over 16 deep"),
        (
            "x0: &x0 1\n" + "".join(f"x{i + 1}: &x{i + 1} [{f'*x{i}, ' * 9}]\n" for i in range(12)),
            "over 200,000 values",
        ),
    ],
    ids=["endless", "vast"],
)
def test_aliases_cannot_blow_a_file_up(text, reason):
    with pytest.raises(rnad_core.RnadError, match=reason):
        parse_yaml(text, "params.yaml")
