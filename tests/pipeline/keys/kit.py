"""A study to vary, and what DVC would redo: the stages whose stamps have changed.

The stamps hold the keys that every stage also compares its input with.
"""

import copy
from pathlib import Path

from pipeline.study.loading import load_study
from pipeline.study.params_file import to_yaml

CHECKPOINT = Path(__file__).parents[2] / "stored/v1/checkpoint"
STAGES = {"teachers": "collect", "sources": "train", "guests": "evaluate"}

PARAMS = {
    "seeds": [0, 1],
    "games": {
        "a": {"name": "kuhn_poker", "collect": {}, "evaluate": {"search": {}}},
        "b": {"name": "corridor"},
    },
    "runs": {
        "subject": {"game": "a", "learner": "reinforce", "updates": 40},
        "child": {"game": "a", "learner": "reinforce", "updates": 10, "start_from": "subject"},
        "clone": {"game": "a", "learner": "cloning", "updates": 10},
        "apart": {"game": "b", "learner": "reinforce", "updates": 10},
    },
    "gates": [{"run": "clone", "metric": "mean_return", "no_worse_than": "main", "min": 0.0}],
}
OF_A_RUN = {"train subject", "train child", "evaluate a"}
OF_A_GAME = {"collect a", "train clone", *OF_A_RUN}
OF_GAME_B = {"collect b", "train apart", "evaluate b"}


def study_with(changes):
    params = copy.deepcopy(PARAMS)
    for dotted, value in changes.items():
        *groups, last = dotted.split(".")
        inner = params
        for group in groups:
            inner = inner[int(group)] if group.isdigit() else inner.setdefault(group, {})
        inner[last] = value
    Path("params.yaml").write_text(to_yaml(params))
    return load_study(Path("params.yaml"))


def redone(before, after):
    changed = (name.partition("/") for name in after if before.get(name) != after[name])
    return {f"{STAGES.get(kind, kind)} {name}".strip() for kind, _, name in changed}
