"""Damaged and outdated results are noticed, and finished training is never lost."""

import dataclasses
import re
import shutil
from pathlib import Path

import pytest

from pipeline.artifacts import code, keys, trained
from rnad_core.errors import RnadError
from rnad_core.training.placement import Placement
from tests.kit import contents

MAIN = Path("artifacts/train/kuhn/main")
TRAIN = ("train", "main", "--no-tracking")


def flip_a_bit(path):
    content = path.read_bytes()
    path.write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])


def change_a_digit(path):
    before, digit, after = re.fullmatch(r"(.*)(\d)(\D*)", path.read_text()[:-90], re.S).groups()
    path.write_text(f"{before}{(int(digit) + 1) % 10}{after}{path.read_text()[-90:]}")


def halve(path):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: len(lines) // 2]))


def work_of(run):
    (folder,) = Path(".rnad/runs", run).iterdir()
    return folder


def follow_the_remedy(rnad, outcome):
    command = re.search(r"run `rnad (.+?)`", outcome.err)[1].split()
    assert rnad(*command, *["--no-tracking"] * (command[0] == "train")).status == 0


@pytest.mark.parametrize(
    ("file", "damage", "reader"),
    [
        ("reports/kuhn/summary.json", change_a_digit, "gate"),
        ("reports/kuhn/summary.json", halve, "report"),
        ("reports/kuhn/curves.csv", halve, "report"),
        ("reports/kuhn/ratings.csv", change_a_digit, "gate"),
        ("reports/kuhn/metrics.json", Path.unlink, "gate"),
        (f"{MAIN}/run.json", change_a_digit, "evaluate"),
        (f"{MAIN}/seed-1/metrics.csv", halve, "evaluate"),
        (f"{MAIN}/seed-1/checksums.json", Path.unlink, "evaluate"),
        (f"{MAIN}/seed-0/final/weights.safetensors", flip_a_bit, "evaluate"),
        (f"{MAIN}/seed-0/checkpoints/120/manifest.json", change_a_digit, "evaluate"),
        ("artifacts/collect/kuhn/manifest.json", change_a_digit, "evaluate"),
        ("artifacts/collect/kuhn/tree.safetensors", flip_a_bit, "evaluate"),
        ("artifacts/collect/hosted/deals/manifest.json", halve, "evaluate hosted"),
    ],
)
def test_damage_gets_one_line_whose_remedy_restores_the_file(study, rnad, file, damage, reader):
    whole = Path(file).read_bytes()
    damage(Path(file))
    outcome = rnad(*reader.split())
    assert outcome.is_refusal(file), outcome.err
    follow_the_remedy(rnad, outcome)
    assert Path(file).read_bytes() == whole


def test_a_summary_that_lost_its_last_keys_is_refused(study, rnad):
    path = Path("reports/kuhn/summary.json")
    path.write_text(path.read_text().partition(',\n  "agents"')[0] + "}")
    assert rnad("gate").is_refusal("has no checksums")


def test_a_damaged_figure_is_drawn_again_for_the_pages(study, rnad):
    whole = contents(study / "reports")
    halve(Path("reports/kuhn/curves.png"))
    assert rnad("report", "--no-figures").status == 0 and contents(study / "reports") == whole


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("final/weights.safetensors", flip_a_bit),
        ("metrics.csv", halve),
        ("checksums.json", halve),
        ("checksums.json", Path.unlink),
    ],
)
def test_a_damaged_seed_in_the_work_folder_is_restored_from_the_artifact(study, rnad, file, damage):
    whole, seed = contents(MAIN), work_of("main") / "seed-1"
    damage(seed / file)
    outcome = rnad(*TRAIN)
    assert outcome.status == 0 and f"{seed / file} is damaged" in outcome.err
    assert outcome.err.count("trained before") == 2
    assert contents(MAIN) == whole and contents(seed) == contents(MAIN / "seed-1")


@pytest.mark.slow
def test_a_damaged_seed_with_no_other_copy_is_trained_again(study, rnad):
    whole = contents(MAIN)
    shutil.rmtree(MAIN)
    flip_a_bit(work_of("main") / "seed-1/final/weights.safetensors")
    assert rnad(*TRAIN).err.count("trained before") == 1 and contents(MAIN) == whole


@pytest.mark.parametrize("has_work_folder", [True, False])
@pytest.mark.slow
def test_only_clean_deletes_finished_training(study, rnad, edit, has_work_folder):
    whole = contents(MAIN)
    if not has_work_folder:
        shutil.rmtree(".rnad")
    assert rnad("clean").out == "There is nothing to delete.\n"
    edit("seeds: [0, 1]", "seeds: [1]")
    edit("log_every: 100", "log_every: 200")
    assert "trained before" not in rnad(*TRAIN).err
    edit("seeds: [1]", "seeds: [0, 1]")
    edit("log_every: 200", "log_every: 100")
    assert rnad(*TRAIN).err.count("trained before") == 2 and contents(MAIN) == whole

    before, listed = contents(study), rnad("clean").out.splitlines()
    assert len(listed) == 3 and listed[1].split()[1] == "1" and contents(study) == before
    assert rnad("clean", "--yes").status == 0
    gone = before.keys() - contents(study).keys()
    assert gone and all(name.startswith(listed[1].split()[0]) for name in gone)
    shutil.rmtree(MAIN)
    assert rnad(*TRAIN).err.count("trained before") == 2


def test_clean_lists_replaced_seeds_and_removed_runs(study, rnad, edit):
    edit("seeds: [0, 1]", "seeds: [1]")
    assert rnad(*TRAIN, "--fresh").status == 0
    edit("  small:", "  another:")
    edit("batch_size: 16", "batch_size: 8")
    listed = [Path(line.split()[0]) for line in rnad("clean").out.splitlines()[1:-1]]
    seeds = [work_of("main") / name for name in ("seed-0", "seed-1.replaced-1")]
    assert listed == [*seeds, work_of("small"), Path("artifacts/train/hosted/small")]


@pytest.fixture
def machine(monkeypatch):
    """Gives the runs another kind of device, or with None no device that they can use."""
    real = Placement.of

    def move_to(kind):
        def of(settings):
            if kind is None:
                raise RnadError("devices: JAX finds 1, not 64")
            return real(settings)

        monkeypatch.setattr(Placement, "of", of)
        monkeypatch.setattr(trained, "_placed", lambda run: of(run.settings) and kind)

    return move_to


@pytest.mark.slow
def test_another_kind_of_device_trains_again_and_a_login_node_keeps_that(study, rnad, machine):
    machine("H100")
    assert "trained before" not in rnad(*TRAIN).err
    assert trained.find_record(MAIN).device == "H100"
    assert rnad("check", "--quiet", "--stamp").status == 0
    on_the_cluster = contents(MAIN), contents(Path("artifacts/check/sources"))["main.json"]

    machine(None)
    assert rnad("check", "--quiet", "--stamp").status == 0
    shutil.rmtree(MAIN)  # As DVC does, before it starts a stage.
    assert rnad(*TRAIN).err.count("trained before") == 2
    assert rnad(*TRAIN, "--fresh").is_refusal("JAX finds 1, not 64")
    assert (
        contents(MAIN),
        Path("artifacts/check/sources/main.json").read_bytes(),
    ) == on_the_cluster
    shutil.rmtree(MAIN), shutil.rmtree(".rnad")
    assert rnad(*TRAIN).is_refusal("JAX finds 1, not 64")


def test_the_recorded_device_is_the_one_that_the_run_is_placed_on(study, rnad, monkeypatch):
    placed = dataclasses.make_dataclass("Device", ["device_kind"])("abacus")
    monkeypatch.setattr(Placement, "of", lambda settings: Placement(placed, None))
    assert rnad("check", "--quiet", "--stamp").status == 0
    assert '"device": "abacus"' in Path("artifacts/check/sources/main.json").read_text()


def test_a_gate_refuses_the_results_of_other_weights(study, rnad):
    shutil.rmtree(MAIN / "seed-0")
    shutil.copytree(MAIN / "seed-1", MAIN / "seed-0")
    assert rnad("gate").is_refusal("other weights of main; run `rnad evaluate kuhn`")


def test_a_gate_needs_only_the_committed_reports(study, rnad):
    shutil.rmtree("artifacts"), shutil.rmtree(".rnad")
    assert rnad("gate").status == 0


@pytest.mark.slow
def test_other_software_is_a_warning_to_evaluate_and_fails_the_gate(study, rnad, monkeypatch):
    monkeypatch.setattr(keys, "_version", lambda library: "99")
    assert rnad("gate").is_refusal("other code or library versions; run `dvc repro`")
    outcome = rnad("evaluate", "kuhn")
    assert outcome.status == 0 and "main was trained by other code or library" in outcome.err
    assert rnad("gate").is_refusal("other code or library versions")
    for stage in (["collect", "kuhn"], TRAIN, ["evaluate", "kuhn"], ["gate"]):
        assert rnad(*stage).status == 0


def test_new_collecting_code_that_gives_the_same_data_retrains_nothing(study, rnad, monkeypatch):
    edited = code.SOURCES["pipeline.collect"] + b"\nassert True\n"
    monkeypatch.setitem(code.SOURCES, "pipeline.collect", edited)
    monkeypatch.setattr(code, "used_code", code.used_code.__wrapped__)
    assert rnad("gate").status == 1 and rnad("collect", "kuhn").status == 0
    assert rnad(*TRAIN).err.count("trained before") == 2
    assert rnad("evaluate", "kuhn").status == rnad("gate").status == 0
