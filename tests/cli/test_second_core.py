import os

import psutil
import pytest

from stepwatch.cli.second_core import made_in_a_fork
from stepwatch.errors import StepwatchError


@pytest.mark.parametrize("count", [0, 1, 200, 100_001])
def test_the_items_come_in_order_from_another_process(count):
    with made_in_a_fork(((n, os.getpid()) for n in range(count)), tuple[int, int]) as items:
        received = list(items)
    assert [n for n, _ in received] == list(range(count))
    assert os.getpid() not in {pid for _, pid in received}


def test_if_the_fork_dies_no_item_is_lost_or_repeated():
    here = os.getpid()

    def numbers():
        for n in range(1000):
            if n == 450 and os.getpid() != here:
                os._exit(1)
            yield n

    with made_in_a_fork(numbers(), int) as items:
        assert list(items) == list(range(1000))


def test_an_error_is_raised_here_as_it_was_there():
    def failing():
        yield 1
        raise StepwatchError("it is damaged", "use another copy")

    with (
        pytest.raises(StepwatchError, match="it is damaged"),
        made_in_a_fork(failing(), int) as items,
    ):
        list(items)


def test_a_fork_whose_items_are_not_wanted_is_ended():
    with made_in_a_fork(iter(os.getpid, None), int) as items:
        pid = next(items)
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize("lacking", ["tempfile.TemporaryFile", "os.fork"])
def test_with_no_temp_folder_or_no_fork_the_items_are_made_here(monkeypatch, lacking):
    def fail():
        raise OSError

    monkeypatch.setattr(lacking, fail)
    with made_in_a_fork(iter(range(3)), int) as items:
        assert list(items) == [0, 1, 2]
