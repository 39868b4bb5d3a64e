import pytest

from tests.forking import fork_own_programs


@pytest.fixture(autouse=True)
def _forks(monkeypatch):
    fork_own_programs(monkeypatch)
