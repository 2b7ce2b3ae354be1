"""Runs the tutorial's commands with whatever `rnad` is on the path. `make tutorial` calls it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
UNIFORM = 4.747
"""The NashConv of uniform play in Leduc poker."""
AUTHOR = {f"GIT_{who}_{x}": "reader" for who in ("AUTHOR", "COMMITTER") for x in ("NAME", "EMAIL")}


def follow(text, folder):
    """From a stand-in for the checkout. A YAML block is a whole params file, or a run to add."""
    script = []
    for language, block in re.findall(r"```(\w+)\n(.+?)```", text, re.S):
        edit = f"sed -i.bak '/^runs:/r /dev/stdin' params.yaml <<'END'\n{block}END"
        if language == "sh":
            script.append(block)
        elif "\nruns:" in block:
            script.append(f"cat >params.yaml <<'END'\n{block}END")
        else:
            script += [edit, "rm params.yaml.bak", "dvc repro"]
    if "git commit" in text:
        script.append('test -z "$(git status --porcelain)"')
    checkout = Path(folder, "checkout")
    shutil.copytree(PAGE.parents[1] / "examples", checkout / "examples")
    command = ["bash", "-euxc", "\n".join(script)]
    return subprocess.run(command, cwd=checkout, env=os.environ | AUTHOR, input=b"\n\n").returncode


def check_paper(folder, seeds):
    """Of the first section. Returns each run's NashConv, and the one that outputs.md prints."""
    paper = Path(folder, "paper")
    assert len((paper / "params.yaml").read_text().splitlines()) < 30
    assert (paper / "reports/leduc/by_decisions.pdf").read_bytes().startswith(b"%PDF")
    table = (paper / "reports/leduc/runs.tex").read_text()
    rows = {x: float(y) for x, y in re.findall(rf"^(\S+) & {seeds} & ([\d.]+)", table, re.M)}
    assert rows.keys() == {"R-NaD", "PPO", "NFSP", "PSRO", "Ours"}
    assert list(rows.values()) == sorted(rows.values())
    example = re.search(r"```python\n(.+?)```", PAGE.with_name("outputs.md").read_text(), re.S)[1]
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=paper, text=True)
    return rows, float(printed.split()[-1])


def main():
    with tempfile.TemporaryDirectory(suffix=" é") as folder:
        if status := follow(PAGE.read_text(), folder):
            sys.exit(status)
        rows, printed = check_paper(folder, seeds=5)
        assert max(rows.values()) < UNIFORM / 2 and printed < 1


if __name__ == "__main__":
    main()
