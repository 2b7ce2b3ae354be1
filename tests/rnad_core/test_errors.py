import pickle

import pytest

from rnad_core.errors import DivergedError, ErrorContext, RnadError


def test_a_cause_may_hold_a_semicolon_and_gains_its_context():
    with pytest.raises(RnadError) as caught, ErrorContext("runs.main"):
        raise RnadError("a; b.json is damaged", "restore it")
    assert str(caught.value) == "runs.main: a; b.json is damaged; restore it"
    assert caught.value.cause == "runs.main: a; b.json is damaged"


@pytest.mark.parametrize("text", ["too big", "too big; lower it; or wait", "a;b"])
def test_one_text_reads_as_it_was_written(text):
    assert str(RnadError(text)) == text


def test_an_error_crosses_to_another_process_whole():
    for error in (RnadError("too big", "lower it"), DivergedError(7, 2)):
        assert vars(pickle.loads(pickle.dumps(error))) == vars(error)
