import time

from numba.core import event

from pcqa_dist import jit
from pcqa_dist.engine import progress


def test_compiling_is_announced_once(caplog):
    notice = jit._CompileNotice()
    notice.said = False

    def double(x):
        return 2 * x

    double.__module__ = "pcqa_dist.example"
    compiled = jit.subroutine(double)
    with event.install_listener("numba:compile", notice):
        compiled.compile("(int64,)")
        compiled.compile("(float64,)")
    assert caplog.text.count("Compiling kernels") == 1


def test_long_work_shows_progress_and_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with progress.progress_bar("Scoring", 4) as advance:
        time.sleep(0.25)
        advance(1)
    shown = capsys.readouterr()
    assert "Scoring  25%" in shown.err
    assert "left" in shown.err
    assert not shown.out
