"""`make test` plays each test in the first kind of room, and `make test-all` in the others."""

from functools import cache

import pytest

from stepwatch.cleanroom import landlock, machine, namespace
from stepwatch.cleanroom.write_guard import LANDLOCK, MOUNT
from tests.cleanroom.sites import make_site
from tests.forking import fork_own_programs


def first_is_fast(first, *others):
    return [first, *(pytest.param(other, marks=pytest.mark.slow) for other in others)]


@pytest.fixture(autouse=True)
def _forks(monkeypatch):
    fork_own_programs(monkeypatch)


@pytest.fixture(params=first_is_fast("namespace-", "copy-", "namespace-ordinary", "copy-ordinary"))
def site(request):
    """Each isolation, for whoever runs the tests and for an ordinary user."""
    with make_site(*request.param.split("-")) as site:
        yield site


@pytest.fixture(params=first_is_fast("copy-", "namespace-ordinary"))
def tool_site(request):
    """For tests that run a real installer, which costs too much for all four."""
    with make_site(*request.param.split("-")) as site:
        yield site


@pytest.fixture(params=first_is_fast("copy", "namespace"))
def my_site(request):
    """For what does not depend on who the user is."""
    with make_site(request.param) as site:
        yield site


@pytest.fixture
def copy_site():
    with make_site("copy") as site:
        yield site


@pytest.fixture(params=first_is_fast("namespace", "copy"))
def either(bench, request):
    """A project whose checks run in a namespace, or in a plain copy."""
    bench.env["STEPWATCH_ISOLATION"] = request.param
    return bench


@pytest.fixture
def copy(bench):
    bench.env["STEPWATCH_ISOLATION"] = "copy"
    return bench


_best_guard = cache(machine.write_guard)


def _in_room_of_kind(bench, kind, monkeypatch):
    is_available = landlock.is_available() if kind == LANDLOCK else _best_guard() == MOUNT
    if not is_available:
        pytest.skip(f"this host has no {kind}")
    if kind == LANDLOCK:
        monkeypatch.setattr(namespace, "enter", lambda scratch: False)
    bench.kind = kind
    bench.env["STEPWATCH_ISOLATION"] = "namespace" if kind == "namespace" else "copy"
    return bench


@pytest.fixture(params=first_is_fast(MOUNT, LANDLOCK))
def guarded(bench, request, monkeypatch):
    """A project whose checks run in a plain copy, with one of the guards."""
    return _in_room_of_kind(bench, request.param, monkeypatch)


@pytest.fixture(params=first_is_fast("namespace", MOUNT, LANDLOCK))
def room(bench, request, monkeypatch):
    """A project whose checks run in a namespace, or in a plain copy with one of the guards."""
    return _in_room_of_kind(bench, request.param, monkeypatch)
