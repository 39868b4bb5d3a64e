"""Carrying out a plan, also where the files have changed since it was made."""

import errno
import os
import stat

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.store.plan import PlanRules, make_plan
from stepwatch.store.restore import restore
from tests.store.described import (
    ObjectsInMemory,
    as_text,
    checkpoint_of,
    file,
    folder,
    lay_out,
    link,
)
from tests.trees import picture

CHANGED = "changed during the rollback"
STATES = {
    "nothing": {},
    "a file": {"a": "1"},
    "another file": {"a": "2"},
    "a program": {"a": file("1", 0o4750)},
    "a link": {"a": link("1")},
    "a link to a folder": {"a": link("../outside")},
    "an empty folder": {"a": folder(0o700)},
    "a folder": {"a/b/c": "1", "a/d": "1"},
    "a read-only folder": {"a": folder(0o555), "a/d": "2"},
}


@pytest.fixture
def objects():
    return ObjectsInMemory(None)


@pytest.fixture
def root(tmp_path):
    outside = lay_out(tmp_path / "outside", {"d": "1"})
    before = picture(outside)
    yield tmp_path / "project"
    assert picture(outside) == before


def plan_of(objects, now, then):
    sides = checkpoint_of(objects, now), checkpoint_of(objects, then)
    return make_plan(objects, *sides, PlanRules())


def looks_like(root, description):
    return picture(root) == picture(lay_out(root.with_name("expected"), description))


@pytest.mark.parametrize("now", STATES.values(), ids=STATES)
def test_from_any_state_to_any_other_and_once_more(objects, root, now):
    for name, then in STATES.items():
        place = lay_out(root.with_name(f"to {name}"), now)
        expected = picture(lay_out(root.with_name(f"as {name}"), then))
        plan = plan_of(objects, now, then)
        for _ in ("first", "as after a crash"):
            assert (restore(place, objects, plan), picture(place)) == ({}, expected), name


MEANWHILE = {
    # The files as planned from, as wanted, and as they have become.
    "a file to replace was edited": ({"a": "2"}, {"a": "1"}, {"a": "3"}, ["a"]),
    "or given another mode": ({"a": "2"}, {"a": "1"}, {"a": file("2", 0o600)}, ["a"]),
    "or removed": ({"a": "2"}, {"a": "1"}, {}, ["a"]),
    "or made a folder": ({"a": "2"}, {"a": "1"}, {"a": folder()}, ["a"]),
    "a file to remove was edited": ({"a": "2"}, {}, {"a": "3"}, ["a"]),
    "or has gone": ({"a": "2"}, {}, {}, []),
    "or its folder has": ({"a/d": "2"}, {}, {}, []),
    "or its folder is a file": ({"a/d": "2"}, {}, {"a": "3"}, ["a"]),
    "a file took a missing one's place": ({}, {"a": "1"}, {"a": "3"}, ["a"]),
    "or a missing folder's": ({}, {"a/d": "1"}, {"a": "3"}, ["a", "a/d"]),
    "a file that was to be a folder was edited": ({"a": "2"}, {"a": folder()}, {"a": "3"}, ["a"]),
    "a folder has gone": ({"a/d": "2"}, {"a/d": "1"}, {}, ["a/d"]),
    "a folder leads elsewhere": ({"a/d": "1"}, {"a/d": "2"}, {"a": link("../outside")}, ["a/d"]),
    "nothing is removed there": ({"a/d": "1"}, {"a": folder()}, {"a": link("../outside")}, []),
}


@pytest.mark.parametrize(("now", "then", "on_disk", "left"), MEANWHILE.values(), ids=MEANWHILE)
def test_what_has_changed_since_the_plan_stays(objects, root, now, then, on_disk, left):
    plan = plan_of(objects, now | {"z": "2"}, then | {"z": "1"})
    lay_out(root, on_disk | {"z": "2"})
    assert as_text(restore(root, objects, plan)) == dict.fromkeys(left, CHANGED)
    assert looks_like(root, on_disk | {"z": "1"})


def test_a_folder_that_has_got_new_content_stays(objects, root):
    lay_out(root, {"a/old": "1", "a/new": "1"})
    left = restore(root, objects, plan_of(objects, {"a/old": "1"}, {}))
    assert left == {b"a": os.strerror(errno.ENOTEMPTY)}
    assert looks_like(root, {"a/new": "1"})


def test_a_file_that_the_store_has_lost_is_named_and_the_others_go_back(objects, root, monkeypatch):
    def read(id):
        if objects.stored[id] == b"lost":
            raise StepwatchError("it has gone")
        return objects.stored[id]

    now = {"a": "2", "b": "2"}
    plan = plan_of(objects, now, {"a": "lost", "b": "1"})
    monkeypatch.setattr(objects, "read", read)
    assert restore(lay_out(root, now), objects, plan) == {b"a": "it has gone"}
    assert looks_like(root, {"a": "2", "b": "1"})


def test_what_a_crash_left_half_written_goes(objects, root):
    lay_out(root, {".stepwatch-restoring": "ha"})
    assert restore(root, objects, plan_of(objects, {}, {"a": "half"})) == {}
    assert looks_like(root, {"a": "half"})


def test_another_name_of_a_replaced_file_keeps_its_bytes(objects, root):
    os.link(lay_out(root, {"a": "2"}) / "a", root / "b")
    restore(root, objects, plan_of(objects, {"a": "2"}, {"a": "1"}))
    assert looks_like(root, {"a": "1", "b": "2"})


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize(("mode", "owner"), [(0o644, 1234), (0o4755, 0), (0o2755, 0)])
def test_a_file_keeps_its_owner_unless_it_would_run_as_that(objects, root, mode, owner):
    os.chown(lay_out(root, {"a": "2"}) / "a", 1234, 1234)
    restore(root, objects, plan_of(objects, {"a": "2"}, {"a": file("1", mode)}))
    assert ((root / "a").stat().st_uid, (root / "a").stat().st_gid) == (owner, owner)
    assert looks_like(root, {"a": file("1", mode)})


@pytest.fixture
def as_ordinary_user(monkeypatch):
    """Heeds a folder's mode, which root need not."""

    def only_where(function, bit):
        def checked(*arguments, dir_fd=None, **options):
            if dir_fd is not None and not os.fstat(dir_fd).st_mode & bit:
                raise PermissionError(errno.EACCES, "Permission denied")
            return function(*arguments, dir_fd=dir_fd, **options)

        return checked

    monkeypatch.setattr(os, "unlink", only_where(os.unlink, stat.S_IWUSR))
    monkeypatch.setattr(os, "open", only_where(os.open, stat.S_IXUSR))


def test_a_read_only_folder_is_opened_up_only_meanwhile(objects, root, as_ordinary_user):
    now = {"a": folder(0o555), "a/b": "2", "a/c": "2"}
    then = {"a": folder(0o555), "a/b": "1"}
    assert restore(lay_out(root, now), objects, plan_of(objects, now, then)) == {}
    assert looks_like(root, then)


def test_a_folder_is_shut_only_after_those_inside_it(objects, root, as_ordinary_user):
    restore(lay_out(root, {}), objects, plan_of(objects, {}, {"a": folder(0o600), "a/b": folder()}))
    assert stat.S_IMODE((root / "a").stat().st_mode) == 0o600
    (root / "a").chmod(0o700)
    assert stat.S_IMODE((root / "a/b").stat().st_mode) == 0o755


def test_the_projects_own_folder_keeps_its_mode_and_no_file_stays_open(objects, root):
    now, then = {"a": "2", "d/e": "2"}, {"a": "1", "d/e": "1"}
    lay_out(root, now).chmod(0o555)
    handles = len(os.listdir("/dev/fd"))
    restore(root, objects, plan_of(objects, now, then))
    assert stat.S_IMODE(root.stat().st_mode) == 0o555
    assert len(os.listdir("/dev/fd")) <= handles


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_does_not_go_through_a_link(objects, root):
    os.chown(lay_out(root, {"a": "2"}) / "a", 1234, 1234)
    restore(root, objects, plan_of(objects, {"a": "2"}, {"a": link("../outside/d")}))
    assert ((root / "a").lstat().st_uid, (root / "a").stat().st_uid) == (1234, 0)


def test_a_file_that_has_gone_makes_room_for_a_folder_all_the_same(objects, root):
    assert restore(lay_out(root, {}), objects, plan_of(objects, {"a": "2"}, {"a/d": "1"})) == {}
    assert looks_like(root, {"a/d": "1"})
