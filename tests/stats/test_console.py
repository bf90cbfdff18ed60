import io
import logging
from pathlib import Path

from tf_trainers.stats import BehaviorResult, Progress, Timers, console_logging, print_summary

logger = logging.getLogger("tf_trainers.example")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_logging_nests_and_undoes_itself(capsys):
    package = logging.getLogger("tf_trainers")
    before = list(package.handlers), package.level, package.propagate
    with console_logging(debug=False):
        with console_logging(debug=True):
            logger.debug("inner")
        logger.debug("hidden")
        logger.warning("outer")
    assert capsys.readouterr().out == "[DEBUG] inner\n[WARNING] outer\n"
    assert (package.handlers, package.level, package.propagate) == before


def test_a_name_can_neither_steer_nor_break_the_console(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), "ascii", newline="\n")
    monkeypatch.setattr("sys.stdout", output)
    with console_logging():
        logger.info("é\x1b[2J")
    assert output.buffer.getvalue() == b"[INFO] \\xe9\\x1b[2J\n"


def test_progress_is_silent_outside_a_terminal(capsys):
    with Progress() as progress:
        progress.update("B", 1, 2, 3.0)
    assert capsys.readouterr().out == ""


def test_progress_shows_in_a_terminal_beside_whole_log_lines(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr("sys.stdout", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    line = "word " * 40 + "[red]"
    with console_logging(), Progress() as progress:
        progress.update("[/bold]", 1000, 5000, None)
        progress.update("[/bold]", 2000, 5000, 1.5)
        logger.info(line)
    for expected in f"[INFO] {line}\n", "[/bold]", "step 2,000", "reward 1.500":
        assert expected in terminal.getvalue()


def test_the_summary_counts_only_this_runs_steps(capsys, monkeypatch):
    timers = Timers()
    monkeypatch.setattr(timers, "elapsed", lambda: 10.0)
    timers.add("game", 6.0)
    print_summary(timers, {"A": BehaviorResult(90_000, 20_000, 1.25, Path("A.onnx")), "B": BehaviorResult(0, 0)})
    assert [" ".join(line.split()) for line in capsys.readouterr().out.strip().splitlines()] == [
        "20,000 steps in 0:00:10 (2,000 steps/s after start-up)",
        "game 6.0 s 60%",
        "start-up and other 4.0 s 40%",
        "A: step 90,000, mean reward 1.250",
        "model A.onnx",
        "B: step 0, no episode ended",
    ]
