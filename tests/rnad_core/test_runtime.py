import os
import pickle
import subprocess
import sys

import jax
import pytest

import rnad_core
from tests.kit import contents, game_of, random_agent

PROGRAM = """
import sys, jax, pyspiel
from rnad_core import load_agent, make_agent, make_game, match, nash_conv, openspiel_policy, train

for backend, lag in (("auto", 0), ("host", 1)):
    game, folder = make_game("kuhn_poker", backend=backend), f"{sys.argv[1]}/{backend}"
    keys = {"batch_size": 16, "actor_lag": lag, "network": {"hidden": [8]}}
    train(game, "ppo", updates=4, save_to=folder, **keys)
    agent = load_agent(folder)
    print(match(game, agent, make_agent("uniform", game), games=32))
print(nash_conv(make_game("kuhn_poker"), agent))
state = pyspiel.load_game("kuhn_poker").new_initial_state().child(0).child(1)
print(openspiel_policy(agent).action_probabilities(state))
print(jax.config.jax_enable_x64)
"""


def test_the_callers_64_bit_mode_reaches_no_result_and_stays_on():
    game = game_of("kuhn_poker")
    agent = random_agent(game)
    expected = rnad_core.match(game, agent, agent, games=16)
    with jax.enable_x64(True):
        assert str(rnad_core.match(game, agent, agent, games=16)) == str(expected)
        assert jax.numpy.zeros(1).dtype == "float64"


@pytest.mark.slow
def test_a_program_under_jax_enable_x64_gives_the_same_bytes(tmp_path):
    plain, wide = (
        subprocess.check_output(
            [sys.executable, "-c", PROGRAM, tmp_path / mode],
            env=os.environ | {"JAX_ENABLE_X64": mode},
            text=True,
        ).splitlines()
        for mode in "01"
    )
    assert plain[:-1] == wide[:-1] and (plain[-1], wide[-1]) == ("False", "True")
    assert contents(tmp_path / "0") == contents(tmp_path / "1") != {}


def test_a_public_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(rnad_core.make_game)) is rnad_core.make_game


def test_windows_is_told_which_platforms_work():
    script = "import sys, rnad_core; sys.platform = 'win32'; rnad_core.train"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "RnadError: rnad-pipeline runs on Linux and macOS" in said.splitlines()[-1]
