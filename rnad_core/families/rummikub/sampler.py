"""Games that look alike to the mover: the tiles that the mover cannot see are dealt afresh."""

import numpy as np

from rnad_core.families.rummikub.batch import TILES, RummikubBatch
from rnad_core.families.rummikub.tiles import KINDS, counted
from rnad_core.types import take


class RummikubSampler:
    def draw(
        self, batch: RummikubBatch, game: int, count: int, repeats: int, rng: np.random.Generator
    ) -> RummikubBatch:
        true = take(batch.games, game)
        copies, other = take(batch.games, np.full(count, game)), 1 - true.mover
        unseen = np.repeat(np.arange(KINDS), 2 - true.racks[true.mover] - true.on_table)
        shuffled, held = rng.permuted(np.tile(unseen, (count, 1)), axis=1), true.racks[other].sum()
        copies.racks[:, other] = [counted(tiles[:held]) for tiles in shuffled]
        copies.pool[:] = np.pad(shuffled[:, held:], ((0, 0), (0, TILES - len(unseen) + held)))
        return batch.holding(take(copies, np.tile(np.arange(count), repeats)))
