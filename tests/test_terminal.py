import io
import threading

from augkit import terminal


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(monkeypatch, stream, delay):
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(terminal, "DELAY", delay)
    assert list(terminal.track(range(5), "Counting")) == [0, 1, 2, 3, 4]
    return stream.getvalue()


def test_long_work_shows_on_a_terminal_and_leaves_no_thread(monkeypatch):
    threads = set(threading.enumerate())
    assert "Counting" in shown(monkeypatch, Terminal(), delay=0)
    assert set(threading.enumerate()) <= threads


def test_short_work_shows_nothing(monkeypatch):
    assert shown(monkeypatch, Terminal(), delay=1000) == ""


def test_a_log_file_gets_nothing(monkeypatch):
    assert shown(monkeypatch, io.StringIO(), delay=0) == ""
