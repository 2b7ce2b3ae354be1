"""Files as a release wrote them. Every later one must open them, so they are never remade."""

import shutil
from pathlib import Path

import pytest

import rnad_core
from pipeline.artifacts.collected import Collected
from pipeline.artifacts.leftovers import leftovers
from pipeline.artifacts.trained import read_record
from pipeline.evaluate import evaluate
from pipeline.results.summary import read_summary, require_present_software
from pipeline.results.tables import read_numbers
from pipeline.study.loading import load_study
from pipeline.train import train
from rnad_core.errors import RnadWarning
from rnad_core.training.loop import Trainer
from rnad_core.training.resume import load_progress
from tests.kit import contents, game_of

V1 = Path(__file__).parent / "v1"
NASH_CONV = 0.743932

pytestmark = pytest.mark.filterwarnings("ignore:.*by other code or library versions")


def test_a_checkpoint_plays_as_it_did():
    agent = rnad_core.load_agent(V1 / "checkpoint")
    assert rnad_core.nash_conv(game_of("kuhn_poker"), agent) == pytest.approx(NASH_CONV, abs=1e-5)


@pytest.fixture
def study(tmp_path):
    shutil.copytree(V1 / "collected", tmp_path / "artifacts/collect/kuhn")
    shutil.copytree(V1 / "run", tmp_path / "artifacts/train/kuhn/small")
    return load_study(Path(shutil.copy(V1 / "params.yaml", tmp_path)))


@pytest.mark.slow
def test_a_trained_run_is_evaluated_and_outlives_its_replacement(study):
    with pytest.warns(RnadWarning, match="small was trained by other code"):
        evaluate(study, "kuhn")
    agent = read_summary(study, "kuhn")["agents"]["small/seed-0"]
    stored = read_numbers(V1 / "run/seed-0/metrics.csv")[-1]
    assert agent["nash_conv"] == pytest.approx(stored["nash_conv"], abs=1e-5)
    with pytest.raises(rnad_core.RnadError, match="other code or library versions"):
        require_present_software(study, "kuhn")

    train(study, "small", tracking=False)
    (kept,) = leftovers(study)
    assert contents(kept.folder / "seed-0") == contents(V1 / "run/seed-0")


def test_its_files_are_refused_under_other_settings(study):
    params = study.layout.root / "params.yaml"
    params.write_text(params.read_text().replace("6e-3", "7e-3").replace("probes: 4", "probes: 5"))
    changed = load_study(params)
    with pytest.raises(rnad_core.RnadError, match="run `rnad collect kuhn` again"):
        Collected.open(changed, "kuhn")
    with pytest.raises(rnad_core.RnadError, match="run `rnad train small`"):
        read_record(changed, changed.runs["small"])


def test_a_collected_set_and_a_resume_state_go_on_to_that_checkpoint(study):
    collected = Collected.open(study, "kuhn")
    assert set(collected.decisions().episode) == {0, 1, 2, 3}
    assert (len(collected.probes().legal), len(collected.deals())) == (4, 1)

    trainer = Trainer(collected.game(), study.runs["small"].settings)
    progress = trainer.advance(load_progress(V1 / "resume", trainer.start(0)))
    found = rnad_core.nash_conv(collected.game(), trainer.export(progress))
    assert progress.update == 20 and found == pytest.approx(NASH_CONV, abs=1e-3)
