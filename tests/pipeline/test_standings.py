import itertools

import pytest

from pipeline.results.standings import cycle, lead


def standings(margins, even):
    """Each agent's results, when the first of each pair is ahead by its margin, give or take 1."""
    table = {name: {"vs": {}} for name in "abc"}
    for (a, b), margin in zip(itertools.combinations("abc", 2), margins, strict=True):
        for own, other, mean in ((a, b, even + margin), (b, a, even - margin)):
            table[own]["vs"][other] = {"mean_return": mean, "mean_return_low": mean - 1}
    return table


@pytest.mark.parametrize("even", [0, 50, -0.5])
def test_beating_an_agent_means_earning_more_than_a_draw(even):
    assert lead(standings((5, 5, 5), even), "b", "a") == -5
    assert cycle(standings((5, 5, 5), even)) is None
    assert cycle(standings((5, -0.5, 5), even)) is None
    assert sorted(cycle(standings((5, -3, 4), even))["margins"]) == [3, 4, 5]
