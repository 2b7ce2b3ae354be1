"""`jit` finds a compiled program by its arguments' structure."""

import jax

from rnad_core.learners.base import Learner
from rnad_core.types import pytree_dataclass, static


def test_classes_with_like_fields_never_share_a_program():
    """So many that some of them meet in the cache's hash table."""

    def kind(number):
        @pytree_dataclass
        class Adder:
            value: int
            name: str = static("like")

            def added(self):
                return self.value + number

        return Adder

    added = jax.jit(lambda adder: adder.added())
    assert jax.tree.structure(kind(0)(1)) != jax.tree.structure(kind(1)(1))
    assert [added(kind(number)(1)) for number in range(40)] == list(range(1, 41))


def test_learners_with_the_same_settings_differ_in_structure():
    one, other = (type(name, (Learner,), {})(None, None) for name in ("One", "Other"))
    assert jax.tree.structure(one) != jax.tree.structure(other)
