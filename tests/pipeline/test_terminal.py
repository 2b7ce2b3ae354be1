import itertools

from pipeline.cli import terminal


def test_away_from_a_terminal_progress_is_plain_lines_with_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(terminal.time, "monotonic", itertools.count(step=4).__next__)
    with terminal.progress_bar("run", total=100) as advance:
        for done in range(10, 70, 10):
            advance(done, "note")
    assert (
        capsys.readouterr().err
        == "run: 30/100, 0:00:28 left  note\nrun: 60/100, 0:00:16 left  note\n"
    )
