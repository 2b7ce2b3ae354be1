"""The parts of DQN, REINFORCE and cloning, against plain loops and closed forms."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnad_core
from rnad_core.agents.base import Uniform
from rnad_core.catalog.checkpoint import save_checkpoint
from rnad_core.exploiter import Exploiter, ExploitSettings
from rnad_core.learners.dqn import Transition, td_targets
from rnad_core.learners.parts.replay import Replay
from rnad_core.learners.parts.transitions import next_decisions
from rnad_core.learners.reinforce import running_mean
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.rollout.decisions import from_trajectory
from rnad_core.training.loop import Trainer
from rnad_core.types import View
from tests.kit import batch_of, game_of, play, random_agent, run_settings, same_arrays


def test_each_decision_leads_to_its_own_players_next():
    game = game_of("leduc_poker")
    played = jax.device_get(play(game, (Uniform(),), 64, max_decisions=4))
    batch, values = batch_of(game, played), np.float32(played.row)
    found, totals = jax.device_get((next_decisions(batch), batch.returns(values, discount=0.5)))
    assert 0 < played.truncated.sum() < 64 and not found.known[~played.valid].any()
    for t, b in np.argwhere(played.valid):
        me, end, goes_on = played.mover[t, b], played.valid[:, b].sum(), played.truncated[b]
        then = next((u for u in range(t + 1, end) if played.mover[u, b] == me), end)
        assert found.reward[t, b] == played.reward[t:then, b, me].sum()
        assert found.ended[t, b] == (then == end and not goes_on)
        assert found.known[t, b] == (then < end or not goes_on or played.mover[-1, b] == me)
        if found.known[t, b] and not found.ended[t, b]:
            assert found.time[t, b] == then
        beyond = goes_on * values[-1, b] * (1 if played.mover[-1, b] == me else -1)
        paid = [*played.reward[t:end, b, me], beyond]
        assert totals[t, b] == pytest.approx(sum(x * 0.5**i for i, x in enumerate(paid)))


def test_the_time_limit_is_a_truncation_and_a_fall_is_not():
    game, key = game_of("cartpole"), jax.random.key(0)
    rollout, agents, deals = make_rollout(game, 12), (Uniform(),), draw_deals(key, 200)
    after, played = rollout.carry_on(agents, rollout.begin(agents, deals), deals, key, 14)
    found, lasted = next_decisions(batch_of(game, played)), np.asarray(played.given_up)
    assert 0 < lasted.sum() < 200 and np.array_equal(found.ended & played.valid, played.last)
    assert (played.valid.sum(0)[lasted] == 12).all() and not after.age[lasted].any()
    assert (found.time[11][lasted] == len(played.valid) - 1).all()


def test_the_target_takes_the_best_legal_action_and_stops_at_an_ending():
    ahead = View(None, np.array([[False, True, True]] * 2))
    batch = Transition(None, None, np.ones(2), ahead, np.array([False, True]))
    judge, chooser = np.float32([[9, 4, 2]] * 2), np.float32([[9, 0, 1]] * 2)
    assert td_targets(batch, judge, judge, 0.5).tolist() == [3, 1]
    assert td_targets(batch, chooser, judge, 0.5).tolist() == [2, 1]


@given(st.lists(st.lists(st.booleans(), min_size=7, max_size=7), max_size=4))
def test_the_replay_holds_the_latest(batches):
    replay, added = Replay.empty(np.int32(0), 5), []
    for number, wanted in enumerate(batches):
        records = np.arange(7, dtype=np.int32) + 7 * number
        replay, added = (
            jax.jit(Replay.add)(replay, records, np.array(wanted)),
            [*added, *records[wanted]],
        )
    assert sorted(replay.records[: replay.filled].tolist()) == added[-5:]


def test_the_running_baseline_moves_once_for_each_visit():
    moved = running_mean(np.ones(3), np.float32([0, 2, 0]), np.float32([0, 8, 0]), 0.5)
    assert moved.tolist() == [1, 3.25, 1]


def test_cloning_starts_at_ln_3_and_never_learns_from_held_out_episodes():
    game = game_of("corridor")
    taught = from_trajectory(play(game, (rnad_core.make_agent("heuristic", game),), 120))
    spoiled = taught._replace(action=np.where(taught.episode >= 96, 1, taught.action))
    settings = run_settings(game, learner="cloning", log_every=1)

    def rows(decisions):
        trainer = Trainer(game, settings, collected=decisions)
        return trainer.advance(trainer.advance(trainer.start(0))).rows

    (_, first, clean), (_, _, other) = rows(taught), rows(spoiled)
    assert first["policy_loss"] == pytest.approx(np.log(3)) == first["held_out_loss"]
    assert clean["policy_loss"] == other["policy_loss"] < np.log(3) < other["held_out_loss"]
    assert (clean["held_out_accuracy"], other["held_out_accuracy"]) == (1, 0)


@pytest.mark.parametrize(("backend", "learner"), [("tree", "dqn"), ("host", "reinforce")])
@pytest.mark.slow
def test_a_learned_response_nearly_reaches_the_exact_one_and_never_passes_it(backend, learner):
    name = "leduc_poker" if backend == "tree" else "kuhn_poker"
    exact = rnad_core.nash_conv(game_of(name), Uniform())
    settings = ExploitSettings(
        learner, updates=1_000 if backend == "tree" else 500, tries=1, games=20_000
    )
    exploiter = Exploiter(game_of(name, backend=backend), settings)
    (value, low, _, seats, _), _ = exploiter.respond(Uniform())
    assert value >= 0.85 * exact and low <= exact and min(seats) > 0


@pytest.mark.slow
def test_rnad_learns_a_best_response_to_a_fixed_opponent():
    game = game_of("kuhn_poker")
    agent = random_agent(game)
    exact, exploiter = (
        rnad_core.nash_conv(game, agent),
        Exploiter(game, ExploitSettings(updates=60, games=40_000)),
    )
    (_, low, _, _, curve), _ = exploiter.respond(agent)
    assert 0.9 * exact < low < exact
    assert [(x.start, x.update) for x in curve[3::4]] == [("agent", 60), ("scratch", 60)]


def test_a_run_starts_from_a_checkpoint_and_takes_its_network(tmp_path):
    game = game_of("corridor")
    trainer = Trainer(
        game, run_settings(game, learner="reinforce", network={"kind": "mlp", "hidden": [16]})
    )
    agent, manifest, _ = trainer.checkpoint(trainer.start(0, random_agent(game).weights))
    save_checkpoint(tmp_path / "start", agent, manifest)
    keys = {"updates": 1, "learning_rate": 0, "start_from": tmp_path / "start"}
    assert same_arrays(rnad_core.train(game, "reinforce", **keys), random_agent(game))
    with pytest.raises(rnad_core.RnadError, match="another shape"):
        rnad_core.train(game, "reinforce", network={"hidden": [8]}, **keys)
