import json

import numpy as np
import pytest

import rnad_core
from rnad_core import RnadError, load_agent, make_agent
from rnad_core.agents.base import policy_of
from rnad_core.agents.network import Rounding
from rnad_core.catalog.checkpoint import Manifest, save_checkpoint
from tests.kit import game_of, random_agent, same_arrays


@pytest.fixture
def saved(tmp_path):
    agent = random_agent(game_of("kuhn_poker"))
    facts = {"learner": "rnad", "variant": "recipe", "weights": "average", "seed": 0, "update": 9}
    manifest = Manifest(
        **vars(agent.signature), network=agent.network, rounding=Rounding(), **facts
    )
    save_checkpoint(tmp_path / "final", agent, manifest)
    return tmp_path / "final"


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_it_plays_raw_unless_rounding_is_asked_for(saved):
    game = game_of("kuhn_poker")
    assert same_arrays(load_agent(saved), random_agent(game))
    raw, rounded = (policy_of(load_agent(saved, rounded=r), game.views) for r in (False, True))
    assert np.any(raw * 32 % 1) and not np.any(rounded * 32 % 1)


def test_the_manifest_says_what_the_weights_are(saved):
    manifest = json.loads((saved / "manifest.json").read_text())
    wanted = {"version": 3, "game": "kuhn_poker", "update": 9, "weights": "average"}
    assert manifest.items() >= wanted.items() and manifest["network"]["kind"] == "mlp"


@pytest.mark.parametrize("file", ["weights.safetensors", "manifest.json"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_truncated_file_is_named(saved, file, share):
    content = (saved / file).read_bytes()
    (saved / file).write_bytes(content[: int(share * len(content))])
    with pytest.raises(RnadError, match=f"{file} is cut short"):
        load_agent(saved)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"version": 4}, "upgrade rnad-pipeline"),
        ({"format": "resume state"}, "another format"),
        ({"network": {"kind": "mlp", "hidden": [17]}}, r"should be float32\[17, 2\]"),
        ({"network": {"kind": "os.system"}}, "choose from mlp"),
        ({"actions": -1}, "actions: -1 is out of range"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(saved, changes, reason):
    edit_manifest(saved, **changes)
    with pytest.raises(RnadError, match=reason):
        load_agent(saved)


def test_a_manifest_resaved_on_windows_still_opens(saved):
    path = saved / "manifest.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert same_arrays(load_agent(saved), random_agent(game_of("kuhn_poker")))


def test_it_plays_only_its_own_game(saved):
    assert make_agent(str(saved), rnad_core.make_game("kuhn_poker(players=2)", backend="host"))
    with pytest.raises(RnadError, match="trained on kuhn_poker, not leduc_poker"):
        make_agent(str(saved), game_of("leduc_poker"))
    with pytest.raises(RnadError, match="set input to information_state"):
        make_agent(str(saved), game_of("kuhn_poker", input="observation"))
