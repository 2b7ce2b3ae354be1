"""Writes expected.npz: what OpenSpiel 1.5's R-NaD computes on seeded random inputs.

Run it with `make oracle`, which builds the old environment that it needs. The reference's functions
are fed step rewards, and games that end within the trajectory, so that its traps stay out of play.
"""

from pathlib import Path

import jax
import numpy as np
from open_spiel.python.algorithms.rnad import rnad

TIME, GAMES, ACTIONS, FEATURES = 9, 12, 3, 30
ETA = 0.2
TRACES = [(1.0, 1.0, np.inf), (0.7, 1.3, 1.5)]
SCHEDULES = [([3, 5, 10], [2, 4, 1]), ([10], [1]), ([4, 2, 7], [1, 3, 1])]
ROUNDINGS = [(0.03, 32), (0.03, 16), (0.2, 4), (0.0, 8), (0.1, 0)]
UPDATES = 7


def random_policy(rng, legal):
    weights = np.exp(rng.normal(size=legal.shape)) * legal
    return (weights / weights.sum(-1, keepdims=True)).astype(np.float32)


def random_games(rng):
    """Movers are drawn at random, so a player often moves many times in a row."""
    shape = (TIME, GAMES)
    valid = np.arange(TIME)[:, None] < rng.integers(1, TIME + 1, GAMES)
    legal = rng.random((*shape, ACTIONS)) < 0.7
    np.put_along_axis(legal, rng.integers(ACTIONS, size=(*shape, 1)), True, -1)
    behaviour = random_policy(rng, legal)
    action = np.argmax(behaviour / rng.exponential(size=legal.shape), -1)
    reward = rng.normal(size=shape) * valid
    return {
        "valid": valid,
        "mover": rng.integers(2, size=shape).astype(np.int32),
        "observation": rng.integers(2, size=(*shape, FEATURES)).astype(np.float32),
        "legal": legal,
        "behaviour": behaviour,
        "action": action.astype(np.int32),
        "reward": np.stack([reward, -reward], -1).astype(np.float32),
    }


def targets_and_losses(rng, games):
    legal, valid, mover = games["legal"], games["valid"].astype(np.float32), games["mover"]
    logits, anchor, old_anchor = (2 * rng.normal(size=(3, *legal.shape))).astype(np.float32)
    value, target_value = rng.normal(size=(2, TIME, GAMES, 1)).astype(np.float32)
    found = {"logits": logits, "anchor": anchor, "old_anchor": old_anchor}
    found |= {"value": value[..., 0], "target_value": target_value[..., 0]}

    alpha = 0.6
    pi = rnad._legal_policy(logits, legal)
    logs = [rnad.legal_log_policy(x, legal) for x in (logits, anchor, old_anchor)]
    log_ratio = logs[0] - (alpha * logs[1] + (1 - alpha) * logs[2])
    for case, (trace_lambda, c_bar, rho_bar) in enumerate(TRACES):
        per_player = [
            rnad.v_trace(
                target_value,
                valid,
                mover,
                games["behaviour"],
                pi,
                log_ratio,
                rnad._player_others(mover, valid, player),
                np.eye(ACTIONS, dtype=np.float32)[games["action"]],
                games["reward"][..., player],
                player,
                eta=ETA,
                lambda_=trace_lambda,
                c=c_bar,
                rho=rho_bar,
            )
            for player in range(2)
        ]
        z, played, q = map(list, zip(*per_player, strict=True))
        ones = [np.ones((TIME, GAMES, 1))] * 2
        found |= {
            f"{case}/settings": np.array([trace_lambda, c_bar, rho_bar]),
            f"{case}/value_target": sum(z)[..., 0],
            f"{case}/action_values": sum(q),
            f"{case}/value_loss": rnad.get_loss_v([value] * 2, z, played),
            f"{case}/policy_loss": rnad.get_loss_nerd(
                [logits] * 2, [pi] * 2, q, valid, mover, legal, ones, clip=5.0, threshold=2.0
            ),
        }
    return found


def whole_updates(games):
    """Through two changes of anchor, with rounding from the fifth update on."""
    solver = rnad.RNaDSolver(
        rnad.RNaDConfig(
            game_name="leduc_poker",
            policy_network_layers=(8, 8),
            learning_rate=0.01,
            target_network_avg=0.3,
            entropy_schedule_size=(3,),
            finetune=rnad.FineTuning(from_learner_steps=3),
        )
    )
    timestep = rnad.TimeStep(
        env=rnad.EnvStep(
            valid=games["valid"].astype(np.float32),
            obs=games["observation"],
            legal=games["legal"].astype(np.int8),
            player_id=games["mover"].astype(np.float32),
            rewards=games["reward"],
        ),
        actor=rnad.ActorStep(
            action_oh=np.eye(ACTIONS, dtype=np.float32)[games["action"]],
            policy=games["behaviour"],
            rewards=games["reward"],
        ),
    )
    solver.collect_batch_trajectory = lambda: timestep
    found = named("start", solver.params)
    found["losses"] = np.array([solver.step()["loss"] for _ in range(UPDATES)])
    found |= named("online", solver.params) | named("target", solver.params_target)
    return found | named("anchor", solver.params_prev) | named("old_anchor", solver.params_prev_)


def named(prefix, params):
    layers = {
        "mlp/~/linear_0": "torso/hidden_0",
        "mlp/~/linear_1": "torso/hidden_1",
        "mlp_1/~/linear_0": "policy/head",
        "mlp_2/~/linear_0": "value/head",
    }
    return {
        f"{prefix}/{ours}/{our_part}": params[theirs][their_part]
        for theirs, ours in layers.items()
        for their_part, our_part in (("w", "kernel"), ("b", "bias"))
    }


def schedules():
    found = {}
    for case, (sizes, repeats) in enumerate(SCHEDULES):
        schedule = rnad.EntropySchedule(sizes=sizes, repeats=repeats)
        alpha, swap = zip(*map(schedule, range(70)), strict=True)
        found |= {f"{case}/sizes": sizes, f"{case}/repeats": repeats}
        found |= {f"{case}/alpha": alpha, f"{case}/swap": swap}
    return found


def roundings(rng):
    legal = rng.random((60, 12)) < 0.7
    legal[:, 0] = True
    policy = random_policy(rng, legal)
    found = {"policy": policy}
    for case, (threshold, levels) in enumerate(ROUNDINGS):
        tuning = rnad.FineTuning(policy_threshold=threshold, policy_discretization=levels)
        found[f"{case}/settings"] = [threshold, levels]
        found[f"{case}/rounded"] = tuning.post_process_policy(jax.numpy.array(policy), legal)
    return found


def main():
    rng = np.random.default_rng(0)
    games = random_games(rng)
    groups = {
        "games": games,
        "loss": targets_and_losses(rng, games),
        "updates": whole_updates(games),
        "schedule": schedules(),
        "rounding": roundings(rng),
    }
    arrays = {f"{g}/{name}": np.asarray(x) for g in groups for name, x in groups[g].items()}
    np.savez_compressed(Path(__file__).with_name("expected.npz"), **arrays)


if __name__ == "__main__":
    main()
