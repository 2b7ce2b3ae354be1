"""Agents that were not made for the game as it is now played: a bot, and an older checkpoint."""

from pathlib import Path

OLD = Path(__file__).parents[1] / "stored/v2/checkpoints/pgx_kuhn"
FICKLE = """
import pyspiel

class Fickle(pyspiel.Bot):
    def __init__(self, rng):
        super().__init__()
        self.action = rng.randint(2)

    def step(self, state):
        return self.action

AGENTS = {"fickle": Fickle}
"""


def test_a_bot_from_sampled_seeds_is_not_called_exact(rnad, tmp_path, forgetting, monkeypatch):
    monkeypatch.setattr("rnad_core.agents.custom.openspiel_agent._MOST_SEEDS", 20)
    (module := tmp_path / "fickle.py").write_text(FICKLE)
    for agent, method in (("fickle", "sampled"), ("uniform", "exact")):
        done = rnad("--module", module, "exploit", "kuhn_poker", agent, "--json")
        assert done.json["method"] == method


def test_a_run_cannot_start_from_weights_for_another_input(rnad, edit):
    edit("runs:", "  old: {name: 'pgx:kuhn_poker'}\nruns:")
    edit("gates:", f"  next: {{game: old, learner: ppo, updates: 1, start_from: {OLD}}}\ngates:")
    assert rnad("check").is_refusal(
        "start_from: this agent reads the observation tensor; set input"
    )
