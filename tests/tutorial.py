"""Runs the tutorial's commands with whatever `rnad` is on the path. `make tutorial` calls it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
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


def main():
    with tempfile.TemporaryDirectory(suffix=" é") as folder:
        sys.exit(follow(PAGE.read_text(), folder))


if __name__ == "__main__":
    main()
