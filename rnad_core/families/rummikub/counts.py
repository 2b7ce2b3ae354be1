"""The form `features=counts`: how many tiles are where, in place of which tiles.

From single tiles, a network has to find 106 equal weights before it can tell that a play empties
the rack. Until then it dare not hold tiles back.
"""

import numpy as np
from jaxtyping import Float, Int

from rnad_core.families.rummikub.tiles import JOKER, KINDS, VALUES

OF_STATE, OF_ACTION = 16, 7


def of_state(
    observation: Float[np.ndarray, "B 114"], best: Float[np.ndarray, "B kinds"]
) -> Float[np.ndarray, "B 16"]:
    """`best` is the play with the most tiles. Those that it leaves are stuck."""
    rack, table, others = np.split(observation, [KINDS, 2 * KINDS], -1)
    stuck = rack - best
    columns = [
        *(x for tiles in (rack, table) for x in (tiles.sum(-1) / 20, tiles[:, JOKER])),
        stuck.sum(-1) / 10,
        1 / (1 + stuck.sum(-1)),
        stuck @ VALUES / 100,
        others[:, 1] == 0,
    ]
    return np.column_stack([*columns, others]).astype(np.float32)


def of_actions(
    rack: Int[np.ndarray, "B kinds"], features: Float[np.ndarray, "B A 57"]
) -> Float[np.ndarray, "B A 7"]:
    laid = features[..., :KINDS].sum(-1)
    columns = [
        features[..., KINDS],
        laid / 10,
        laid / np.maximum(laid[:, 1:2], 1),
        laid == rack.sum(-1, keepdims=True),
        features[..., JOKER],
        *np.moveaxis(features[..., -2:], -1, 0),
    ]
    return np.stack(columns, -1, dtype=np.float32)
