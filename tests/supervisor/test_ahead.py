import os
import signal
import subprocess
import sys
from itertools import count

import psutil
import pytest

from stepwatch.errors import StepwatchError
from stepwatch.runs import ahead as module
from stepwatch.runs.ahead import ahead


@pytest.fixture(autouse=True)
def with_two_cores(monkeypatch):
    monkeypatch.setattr(module, "_may_fork", lambda: True)
    before = psutil.Process().children()
    yield
    assert set(psutil.Process().children()) <= set(before)


def numbered(most):
    for n in range(most):
        yield n, os.getpid()


def test_items_are_made_by_another_process():
    with ahead(numbered(5000), tuple[int, int]) as items:
        numbers, makers = zip(*items, strict=True)
    assert numbers == (*range(5000),)
    assert os.getpid() not in makers


def test_they_are_made_here_if_no_process_can_start(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    with ahead(numbered(3), tuple[int, int]) as items:
        assert [*items] == [*numbered(3)]


def test_an_error_is_raised_here_after_the_items_before_it():
    def failing():
        yield from "ab"
        raise StepwatchError("too large", "unpack it")

    got = []
    with pytest.raises(StepwatchError, match="too large"), ahead(failing(), str) as items:
        got.extend(items)
    assert got == ["a", "b"]


@pytest.mark.parametrize("odd", ["\udcb2", 2**70, 5], ids=["surrogate", "huge", "other type"])
def test_an_item_that_cannot_be_sent_still_arrives(odd):
    with ahead(iter(["a", odd, "b"]), str) as items:
        assert [*items] == ["a", odd, "b"]


def test_nothing_is_lost_or_repeated_if_the_child_is_killed():
    texts = ((n, os.getpid(), "x" * 100_000) for n in range(100))
    with ahead(texts, tuple[int, int, str]) as items:
        os.kill(next(items)[1], signal.SIGKILL)
        assert [n for n, _, _ in items] == [*range(1, 100)]


def test_the_child_ends_with_the_block():
    with pytest.raises(KeyboardInterrupt), ahead(count(), int) as items:
        assert next(items) == 0
        raise KeyboardInterrupt


def test_the_child_ends_if_its_parent_is_killed():
    code = """
import itertools, os
from stepwatch.runs.ahead import ahead
with ahead(itertools.count(), int) as items:
    print(next(items), flush=True)
    os.kill(os.getpid(), 9)
"""
    # This returns only once the child has let go of the output too.
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert (done.stdout, done.stderr) == (b"0\n", b"")


def test_a_child_with_time_to_spare_prepares_its_items():
    texts = ([str(os.getpid()), "x" * 10_000] for _ in range(300))
    with ahead(texts, list[str], lambda item: item.append("prepared")) as items:
        child = psutil.Process(int(next(items)[0]))
        while child.status() != psutil.STATUS_SLEEPING:  # It waits for room in the pipe.
            os.sched_yield()
        assert any("prepared" in item for item in items)
