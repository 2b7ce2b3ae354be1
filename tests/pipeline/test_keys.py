"""What is redone after a change: every key of the params, every named file, and our own code.

The stamps are what DVC watches, and they hold the keys that every stage compares its input with.
"""

import copy
import dataclasses
import shutil
import sys
import typing
from pathlib import Path

import jax
import pyspiel
import pytest

import rnad_core
from pipeline.artifacts import code, keys
from pipeline.artifacts.collected import Collected
from pipeline.artifacts.paths import SeedFiles
from pipeline.artifacts.seed_run import SeedRun, make_trainer
from pipeline.check import stamps
from pipeline.cli.interrupts import Stop
from pipeline.collect import collect
from pipeline.study import schema
from pipeline.study.loading import load_study
from pipeline.study.params_file import to_yaml
from rnad_core import RnadError, extensions
from rnad_core.agents.baselines.catalog import BASELINES
from rnad_core.agents.checkpoint import read_manifest, save_checkpoint
from rnad_core.errors import RnadWarning
from rnad_core.games.catalog import OWN_GAMES, describe
from rnad_core.learners.catalog import LEARNERS
from rnad_core.learners.settings import RunSettings
from rnad_core.networks.catalog import NETWORKS
from rnad_core.settings import keys_of

CHECKPOINT = Path(__file__).parents[1] / "stored/v1/checkpoint"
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
DEPENDENTS = {
    # The longest start of a dotted key that is listed here decides.
    "seeds": {"evaluate a", "evaluate b"},
    "modules": {*OF_A_GAME, "collect b", "train apart", "evaluate b"},
    "gates": set(),
    "games.a": OF_A_GAME,
    "games.a.max_histories": set(),
    "games.a.collect.episodes": {"collect a", "train clone", "evaluate a"},
    "games.a.evaluate": {"evaluate a"},
    "games.a.evaluate.games_per_pair": {"collect a", "evaluate a"},
    "games.a.evaluate.seed": {"collect a", "evaluate a"},
    "runs.subject": OF_A_RUN,
    "runs.subject.seeds": {"train child", "evaluate a"},
    "runs.subject.device": set(),
    "runs.subject.workers": set(),
    "runs.child.game": {"train child", "evaluate a", "evaluate b"},
}
OTHER_VALUES = {
    "name": ["leduc_poker"],
    "modules": [["effect.py"]],
    "baselines": [["uniform"]],
    "search": [{"clone": [2]}],
    "checkpoints": [{"clone": [0]}],
    "guests": [{"old": str(CHECKPOINT)}],
    "teacher": ["cfr"],
    "opponent": ["uniform", "cfr"],
    "start_from": ["clone"],
    "learner": ["ppo"],
    "export": ["online", "average", "target", "last"],
    "kind": ["table"],
    "run": ["child"],
    "no_worse_than": ["committed"],
    "game": ["b"],
    "seeds": [[0, 2]],
    "planes": [[1, 3, 9]],
    "stem": [3],
}
SETTINGS = [
    {},
    {"games.a.name": "tic_tac_toe", "games.a.backend": "host"},
    {"games.a.name": "connect_four"},
    {"games.a.name": "connect_four", "games.a.evaluate.search": {"clone": [2]}},
    {"runs.child.start_from": None},
]
"""Studies to try in turn, since some keys apply only to some games."""


def fields_of(kind, prefix):
    """Each dotted key of a schema, with its annotation."""
    for name, hint in typing.get_type_hints(kind).items():
        inner = [x for x in (hint, *typing.get_args(hint)) if dataclasses.is_dataclass(x)]
        if name not in keys_of(kind) or name in ("games", "runs", "gates", "network"):
            continue
        yield from fields_of(inner[0], f"{prefix}{name}.") if inner else [(prefix + name, hint)]


def choices_of(hint):
    if typing.get_origin(hint) is typing.Literal:
        return list(typing.get_args(hint))
    return [choice for inner in typing.get_args(hint) for choice in choices_of(inner)]


def every_key():
    """Each key, with the changes to the study after which it may apply."""
    general = [
        *fields_of(schema.Params, ""),
        *fields_of(schema.GameEntry, "games.a."),
        *fields_of(schema.Gate, "gates.0."),
        *fields_of(schema.RunPlacement, "runs.subject."),
        *fields_of(RunSettings, "runs.subject."),
        ("runs.subject.network.kind", str),
    ]
    for key, hint in general:
        key = key.replace("subject.game", "child.game")
        forms = [{"runs.subject.learner": name} for name in ("reinforce", *LEARNERS)]
        yield pytest.param(key, hint, forms, id=key)
    tables = {"learner": {n: x.settings for n, x in LEARNERS.items()}, "network.kind": NETWORKS}
    for selector, table in tables.items():
        for name, kind in table.items():
            fields = dict(fields_of(kind, f"runs.subject.{selector}".rpartition(".")[0] + "."))
            own = {f"runs.subject.{selector}": name}
            forms = [own, *(own | {k: x} for k in fields for x in choices_of(fields[k]))]
            for key in sorted(fields.keys() - dict(general).keys()):
                yield pytest.param(
                    key, fields[key], forms, id=f"{name} {key}", marks=pytest.mark.slow
                )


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


def value_at(study, key):
    value = study.as_params()
    for word in key.split("."):
        value = value[int(word)] if word.isdigit() else (value or {}).get(word)
    return value


def other_values(key, hint, now):
    named = OTHER_VALUES.get(key.rpartition(".")[2], [])
    if isinstance(now, bool):
        return [not now]
    if isinstance(now, list) and now and isinstance(now[0], int) and not key.endswith("seeds"):
        return [[2 * x for x in now], *named]
    near = [2 * now, now // 2, now / 2] if isinstance(now, int | float) else []
    return choices_of(hint) or [*named, *near, 2, 0.5, 1, [2]]


def accepted(changes):
    try:
        return study_with(changes)
    except RnadError:
        return None


def changed_studies(key, hint, forms):
    for base in (setting | form for form in forms for setting in SETTINGS):
        if before := accepted(base):
            now = value_at(before, key)
            for value in other_values(key, hint, now):
                if (after := accepted(base | {key: value})) and value_at(after, key) != now:
                    yield before, after


def redone(before, after):
    changed = (name.partition("/") for name in after if before.get(name) != after[name])
    return {f"{STAGES.get(kind, kind)} {name}".strip() for kind, _, name in changed}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(extensions, "_digests", {})
    tables = {id(x): (x, dict(x)) for x in (OWN_GAMES, NETWORKS, LEARNERS, BASELINES)}
    yield
    for table, entries in tables.values():
        table.clear(), table.update(entries)
    sys.modules.pop("widths", None), describe.cache_clear()


@pytest.mark.parametrize(("key", "hint", "forms"), list(every_key()))
def test_a_changed_key_redoes_exactly_what_depends_on_it(key, hint, forms):
    Path("effect.py").write_text("import jax\n\njax.config.read('jax_enable_x64')\n")
    # `auto` and the choice that it stands for are the same setting.
    is_choice = key in ("games.a.backend", "games.a.input")
    hint = typing.Literal["host", "observation"] if is_choice else hint
    pair = next(changed_studies(key, hint, forms), None)
    assert pair, f"no study takes another value of {key}; add one to OTHER_VALUES or SETTINGS"
    start = max((x for x in DEPENDENTS if f"{key}.".startswith(f"{x}.")), key=len)
    assert redone(*map(stamps, pair)) == DEPENDENTS[start]


@pytest.mark.parametrize(
    "change",
    [
        {"games.a.backend": "tree", "games.a.input": "information_state"},
        {"games.a.name": "Kuhn_Poker()", "games.a.collect.teacher": "Uniform"},
        {"runs.subject.learner": "REINFORCE", "runs.subject.updates": "4e1"},
    ],
)
def test_another_spelling_of_a_setting_redoes_nothing(change):
    assert redone(stamps(study_with({})), stamps(study_with(change))) == set()


NETWORK = '''"""A network of the user's."""
import dataclasses

import widths
from rnad_core.networks.mlp import Mlp

@dataclasses.dataclass(frozen=True)
class Wide(Mlp):
    kind: str = "wide"
    hidden: tuple[int, ...] = (4,)
    prior: str = ""

    def scale(self):
        return 1.5 * widths.FACTOR

NETWORKS = {"wide": Wide}
'''
GAME = """import dataclasses

from rnad_core.games.corridor import Corridor

@dataclasses.dataclass(frozen=True)
class Hall(Corridor):
    @property
    def info(self):
        info = super().info
        return dataclasses.replace(info, signature=dataclasses.replace(info.signature, game="hall"))

    def show(self, state):
        return str(1.5 * state)

GAMES = {"hall": Hall}
"""
OF_GAME_B = {"collect b", "train apart", "evaluate b"}
NAMING = {
    "modules": ["network.py", "games/hall.py"],
    "games.c.name": "efg_game(filename=kuhn.efg)",
    "games.d.name": "hall",
    "games.b.name": "misere(game=efg_game(filename=nested.efg))",
    "games.a.collect.teacher": "teacher",
    "games.a.collect.opponent": "rival",
    "games.a.evaluate.guests": {"guest": "guest"},
    "runs.clone.start_from": "first",
    "runs.child.opponent": "fixed",
    "runs.subject.network": {"kind": "wide", "prior": "prior.csv"},
}
FILES = {
    "kuhn.efg": {"collect c", "evaluate c"},
    "nested.efg": OF_GAME_B,
    "teacher": OF_A_GAME,
    "rival": OF_A_GAME,
    "guest": {"evaluate a"},
    "first": {"train clone", "evaluate a"},
    "fixed": {"train child", "evaluate a"},
    "network.py": OF_A_RUN,
    "widths.py": OF_A_RUN,
    "prior.csv": OF_A_RUN,
    "games/hall.py": {"collect d", "evaluate d"},
    "unnamed.py": set(),
}


@pytest.fixture
def files():
    Path("games").mkdir()
    texts = {"network.py": NETWORK, "games/hall.py": GAME, "prior.csv": "1.5\n"}
    texts |= dict.fromkeys(["widths.py", "unnamed.py"], "FACTOR = 1.5\n")
    texts |= dict.fromkeys(["kuhn.efg", "nested.efg"], pyspiel.get_kuhn_poker_efg_data())
    for name in FILES:
        Path(name).write_text(texts[name]) if name in texts else shutil.copytree(CHECKPOINT, name)


def alter(path):
    if path.is_dir():
        agent = rnad_core.load_agent(path)
        doubled = dataclasses.replace(agent, weights=jax.tree.map(lambda x: 2 * x, agent.weights))
        save_checkpoint(path, doubled, read_manifest(path))
    else:
        text = path.read_text()
        path.write_text(text.replace("1.5", "2.5").replace("{ 2.0 -2.0 }", "{ 3.0 -3.0 }"))
        assert path.read_text() != text


def test_a_changed_file_redoes_exactly_what_depends_on_it(files):
    found, before = {}, stamps(study_with(NAMING))
    for name in FILES:
        alter(Path(name))
        after = stamps(study_with(NAMING))
        found[name], before = redone(before, after), after
    assert found == FILES

    for module in Path().rglob("*.py"):
        module.write_text(f'"""Another docstring."""\n{module.read_text()}\n# A comment.\n')
    assert redone(before, stamps(study_with(NAMING))) == set()


@pytest.mark.slow
def test_results_are_refused_once_a_games_file_has_changed(files, rnad):
    game = {"name": "efg_game(filename=kuhn.efg)", "evaluate": {"baselines": ["uniform"]}}
    Path("params.yaml").write_text(
        to_yaml(
            {
                "seeds": [0],
                "games": {"efg": game | {"collect": {"episodes": 2}}},
                "runs": {"idle": {"game": "efg", "learner": "reinforce", "updates": 1}},
                "gates": [{"run": "idle", "metric": "nash_conv", "max": 0.93}],
            }
        )
    )
    stages = ["collect"], ["train", "--no-tracking"], ["evaluate"], ["gate"]
    assert [rnad(*stage).status for stage in stages] == [0, 0, 0, 0]
    alter(Path("kuhn.efg"))
    assert all(rnad(*stage).is_refusal("before kuhn.efg changed") for stage in stages[1:])
    assert [rnad(*stage).status for stage in stages] == [0, 0, 0, 1]


def test_a_game_must_describe_itself_under_its_own_name(files, rnad):
    study_with(NAMING)
    Path("games/hall.py").write_text(GAME.replace('game="hall"', 'game="corridor"'))
    assert rnad("check").is_refusal("games.d.name: hall calls itself 'corridor', which is another")


def test_planes_for_a_game_that_has_a_board_get_a_warning():
    board = {"games.a.name": "connect_four", "runs.subject.network.kind": "resnet"}
    with pytest.warns(RnadWarning, match="planes is ignored"):
        study_with(board | {"runs.subject.network.planes": [1, 6, 7]})


def test_a_games_file_must_be_opened_from_the_studys_folder(files, rnad, monkeypatch):
    study_with(NAMING)
    monkeypatch.chdir("games")
    assert rnad("check", "../params.yaml").is_refusal("run this command in")


@pytest.fixture
def after_editing(monkeypatch):
    """What is redone if our own modules have other text."""
    study = study_with({"runs.subject.learner": "rnad", "runs.child.learner": "dqn"})
    before = stamps(study)

    def edit(modules, change):
        assert modules
        with monkeypatch.context() as patch:
            patch.setattr(
                code, "SOURCES", code.SOURCES | {x: change(code.SOURCES[x]) for x in modules}
            )
            patch.setattr(code, "used_code", code.used_code.__wrapped__)
            return redone(before, stamps(study))

    return edit


def test_comments_docstrings_and_layout_redo_nothing(after_editing):
    def reworded(text):
        return text.replace(b'    """', b'    """ ').replace(b"\n\n\n", b"\n# Note.\n\n\n\n")

    assert after_editing(code.SOURCES, reworded) == set()


@pytest.mark.parametrize(
    ("package", "dependents"),
    [
        *((f"rnad_core.games.{x}", set()) for x in ("junqi", "tafl", "rummikub", "phantom")),
        *((f"rnad_core.learners.{x}", set()) for x in ("ppo", "alphazero", "actor_critic")),
        *((f"rnad_core.networks.{x}", set()) for x in ("lstm", "pyramid", "resnet")),
        *((f"pipeline.{x}", set()) for x in ("cli", "tracking", "sweep", "board")),
        ("rnad_core.games.openspiel", OF_A_GAME),
        ("rnad_core.games.corridor", OF_GAME_B),
        ("rnad_core.learners.rnad", OF_A_RUN),
        ("rnad_core.learners.dqn", {"train child", "evaluate a"}),
        ("rnad_core.training", {*OF_A_RUN, "train clone", "train apart", "evaluate b"}),
        ("rnad_core.solvers.cfr", {"evaluate a"}),
        ("rnad_core.evaluation.ratings", {"evaluate a", "evaluate b"}),
        ("pipeline.report", {"reporting"}),
    ],
)
def test_our_code_counts_only_where_it_is_used(after_editing, package, dependents):
    assert after_editing(code.modules_of(package), lambda x: x + b"\nprint()\n") == dependents


def test_a_new_entry_of_a_catalogue_and_an_unused_function_redo_nothing(after_editing):
    def extended(text):
        assert b'    "corridor": ' in text
        text = text.replace(b'    "corridor": ', b'    "go": Go,\n    "corridor": ', 1)
        return text + b"\nfrom rnad_core.games.go import Go\ndef unused():\n    return Go\n"

    assert after_editing(["rnad_core.games.catalog"], extended) == set()


def test_the_numeric_libraries_count_and_our_version_does_not(monkeypatch):
    study = study_with({})
    before = stamps(study)
    for library, count in (("rnad-pipeline", 0), ("mlflow", 0), ("jax", len(before) - 1)):
        with monkeypatch.context() as patch:
            version = keys._version
            patch.setattr(keys, "_version", lambda x, y=library, v=version: v(x) + "1" * (x == y))
            assert len(redone(before, stamps(study))) == count


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_function_that_runs_is_in_the_key(learner, monkeypatch):
    """Python's profiler is the independent witness of what training and collecting use."""
    game = "tic_tac_toe" if learner == "alphazero" else "kuhn_poker"
    changes = {"games.a": {"name": game, "collect": {"episodes": 7, "probes": 3}}}
    run = {"game": "a", "learner": learner, "updates": 2, "batch_size": 6}
    study = study_with(
        changes | {"runs.subject": run | {"network": {"kind": "mlp", "hidden": [3]}}}
    )
    run = study.runs["subject"]

    def train():
        trainer, start = make_trainer(run, collected, {})
        SeedRun(trainer, start(0), SeedFiles(Path("seed")), Path("states"), "", print).finish(
            Stop()
        )

    def keyed(key_of):
        used, real = [], code.used_code
        with monkeypatch.context() as patch:
            patch.setattr(code, "used_code", lambda *x: used.append(real(*x)) or used[-1])
            key_of()
        return used[-1]

    def missing(work, used):
        ran = set()
        sys.setprofile(lambda f, *_: ran.add((f.f_globals.get("__name__"), f.f_code.co_qualname)))
        try:
            work()
        finally:
            sys.setprofile(None)
        ours = {(m, name.partition(".")[0]) for m, name in ran if str(m).startswith("rnad_core.")}
        assert len(ours) > 20
        return {
            (module, name)
            for module, name in ours
            if module != "rnad_core.errors" and not name.startswith(("<", "__"))
            if not any(f"{x} {name}" in "".join(used.get(module, ())) for x in ("def", "class"))
        }

    in_collect, key = keyed(lambda: keys.collect_key(study, "a")), keys.collect_key(study, "a")
    monkeypatch.setattr("pipeline.artifacts.collected.collect_key", lambda *_: key)
    assert missing(lambda: collect(study, "a"), in_collect) == set()
    collected = Collected.open(study, "a")
    assert missing(train, keyed(lambda: keys.run_key(study, run))) == set()


def numeric_keys():
    for case in every_key():
        key, hint, forms = case.values
        if {int, float} & {hint, *typing.get_args(hint)}:
            yield pytest.param(key, hint, forms[0], id=case.id, marks=case.marks)


UNLIMITED = ("seed", "seeds", "updates", "_every", "max_decisions", "micro_batch", "_moves")
UNLIMITED += ("iteration_sizes", "iteration_repeats", "round_from")
"""Whole numbers that cost nothing by being large, or only as much time as the user asks for."""


@pytest.mark.parametrize(("key", "hint", "form"), list(numeric_keys()))
def test_an_absurd_number_is_refused_under_its_own_key(key, hint, form):
    base = next(x | form for x in SETTINGS if accepted(x | form))
    if accepted(base | {key: "inf"}):
        # A bound may be infinite, which turns it off.
        assert value_at(study_with(base | {key: "9" * 5_000}), key) == "inf"
        return
    is_count = hint is not float and float not in typing.get_args(hint)
    for number in ["9" * 5_000] + ["1000000000"] * (is_count and not key.endswith(UNLIMITED)):
        accepted(base | {key: "NUMBER"})
        Path("params.yaml").write_text(Path("params.yaml").read_text().replace("NUMBER", number))
        with pytest.raises(RnadError, match=key.rpartition(".")[2]) as refusal:
            load_study(Path("params.yaml"))
        assert len(str(refusal.value)) < 300
