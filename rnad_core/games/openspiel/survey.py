"""Quick, seeded estimates of a game's size and length."""

import random

from rnad_core.errors import RnadError
from rnad_core.games.openspiel.host import resolve_chance
from rnad_core.games.openspiel.loading import Rules, SpielState, reporting_failures
from rnad_core.types import GameInfo

_BEAM = 256
_PLAYOUTS = 8
_LONGEST_PLAYOUT = 5_000
_MOST_LISTED, _MOST_BYTES = 10_000_000, 2**32
"""Legal actions and views in one random game, summed over its decisions."""


def describe(rules: Rules) -> GameInfo:
    game = rules.game
    length = _typical_length(rules)
    even = rules.payoff_sum / 2
    return GameInfo(
        signature=rules.signature,
        players=game.num_players(),
        longest=game.max_game_length(),
        typical_length=length,
        largest_payoff=max(game.max_utility() - even, even - game.min_utility()) or 1.0,
        backend="host",
        perfect_recall=rules.perfect_recall,
        hides_nothing=rules.hides_nothing,
        planes=_planes(rules),
        payoff_sum=rules.payoff_sum,
        forgets=rules.signature.input == "observation" and not rules.hides_nothing,
    )


def _planes(rules: Rules) -> tuple[int, ...]:
    """The board as it lies in the tensor. Two games declare a shape that says otherwise."""
    name = rules.signature.game
    shape = getattr(rules.game, f"{rules.signature.input}_tensor_shape")()
    if len(shape) != 3:
        return ()
    parameters = rules.game.get_parameters()
    while "game" in parameters:
        parameters = parameters["game"]
    if rules.innermost == "dots_and_boxes":
        return 3, parameters["num_rows"] + 1, parameters["num_cols"] + 1, 3
    if rules.innermost == "hex":
        if parameters.get("plain_obs_tensor") and shape[1] != shape[2]:
            raise RnadError(
                f"OpenSpiel garbles the plain tensor of {name}, whose board is not square; remove "
                "plain_obs_tensor"
            )
        return shape[0], shape[2], shape[1]
    return tuple(shape)


def fits(rules: Rules, max_histories: int) -> bool:
    """Whether the tree is estimated to have at most `max_histories` histories.

    Random playouts advance side by side, and at each depth the mean number of children scales the
    estimate of the next depth's width. Sharing the sample keeps the estimate from being ruled by a
    rare long game, as separate playouts are.
    """
    rng = random.Random(0)
    beam, width, histories = [rules.game.new_initial_state()], 1.0, 1.0
    with reporting_failures(rules.signature.game):
        while beam:
            width *= sum(len(state.legal_actions()) for state in beam) / len(beam)
            histories += width
            if histories > max_histories:
                return False
            edges = [(state, action) for state in beam for action in state.legal_actions()]
            kept = rng.sample(edges, min(_BEAM, len(edges)))
            beam = [state.child(action) for state, action in kept]
    return True


def _typical_length(rules: Rules) -> float:
    """The mean number of decisions in a few random games, which also try out the tensor."""
    rng = random.Random(0)
    with reporting_failures(rules.signature.game):
        playouts = [_playout(rules, rng) for _ in range(_PLAYOUTS)]
        if not (decisions := sum(length for length, _ in playouts)):
            raise ValueError("it ends before anyone moves")
        for state in playouts[0][1]:
            rules.observe(state, state.current_player())
    return decisions / _PLAYOUTS


def _playout(rules: Rules, rng: random.Random) -> tuple[int, list[SpielState]]:
    """A random game's number of decisions, and the states of its first two."""
    state, listed = rules.game.new_initial_state(), 0
    opening: list[SpielState] = []
    for step in range(_LONGEST_PLAYOUT):
        resolve_chance(state, rng)
        if state.is_terminal():
            return step, opening
        if not (actions := state.legal_actions()):
            raise ValueError("a player has no legal action")
        listed += len(actions)
        if listed > _MOST_LISTED or step * rules.signature.view_bytes > _MOST_BYTES:
            raise RnadError(
                f"{rules.signature.game} is too big: the limits for one game are "
                f"{_MOST_LISTED:,} moves on offer and 4 GiB of views; choose a smaller game"
            )
        opening += [state.clone()] if step < 2 else []
        state.apply_action(rng.choice(actions))
    return _LONGEST_PLAYOUT, opening
