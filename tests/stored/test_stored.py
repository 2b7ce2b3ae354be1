"""Files as a release wrote them. Every later one must open them, so they are never remade."""

import shutil
from pathlib import Path

import pytest

import rnad_core
from pipeline.artifacts.collected import Collected
from pipeline.study.loading import load_study
from rnad_core.training.loop import Trainer
from rnad_core.training.resume import load_progress
from tests.kit import game_of

V1 = Path(__file__).parent / "v1"
NASH_CONV = 0.743932


def test_a_checkpoint_plays_as_it_did():
    agent = rnad_core.load_agent(V1 / "checkpoint")
    assert rnad_core.nash_conv(game_of("kuhn_poker"), agent) == pytest.approx(NASH_CONV, abs=1e-5)


def test_a_collected_set_and_a_resume_state_go_on_to_that_checkpoint(tmp_path):
    shutil.copytree(V1 / "collected", tmp_path / "artifacts/collect/kuhn")
    study = load_study(Path(shutil.copy(V1 / "params.yaml", tmp_path)))
    collected = Collected.open(study, "kuhn")
    assert set(collected.decisions().episode) == {0, 1, 2, 3}
    assert (len(collected.probes().legal), len(collected.deals())) == (4, 1)

    trainer = Trainer(collected.game(), study.runs["small"].settings)
    progress = trainer.advance(load_progress(V1 / "resume", trainer.start(0)))
    found = rnad_core.nash_conv(collected.game(), trainer.export(progress))
    assert progress.update == 20 and found == pytest.approx(NASH_CONV, abs=1e-3)
