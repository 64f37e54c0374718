import pytest
from cli.terminal import terminal
from harness import environment
from report.driving import DRIVE, drive


def on_terminal(seconds, columns=80, env=None, **settings):
    command = [DRIVE, "start", f"slow={seconds}"]
    with terminal(command, environment(**settings) | (env or {}), columns) as screen:
        return screen.finish()


def test_a_terminal_gets_one_line_that_is_erased_at_the_end():
    line = r"gpuguard: [#####...............] 25%, 0:31 left: slow\x1b[2J"
    assert on_terminal(10) == f"\r{line}\x1b[K\r\x1b[K"


def test_the_line_fits_a_narrow_terminal():
    assert len(on_terminal(10, columns=40).split("\x1b")[0].strip()) == 39


@pytest.mark.parametrize(
    "seconds, settings", [(1, {}), (10, {"progress": "off"}), (10, {"level": "silent"})]
)
def test_silence(seconds, settings):
    assert on_terminal(seconds, **settings) == ""


def test_plain_lines_elsewhere(run):
    line = r"gpuguard: 25%, 1:00:01 left: slow\x1b[2J"
    assert drive(run, "start", "slow=1200").err == ""
    assert drive(run, "start", "slow=1200", progress="on").err == line + "\n"
    assert on_terminal(1200, env={"TERM": "dumb"}) == line + "\r\n"
