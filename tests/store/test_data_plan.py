"""Which of a program's data a rollback leaves, and which goes back whole."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

import psutil
import pytest

from stepwatch import system
from stepwatch.store.data_plan import DataPlanner
from stepwatch.store.trees import Gap
from tests.store.described import ObjectsInMemory, as_text, checkpoint_of, ignored, lay_out


def database(rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t(x)")
        connection.executemany("insert into t values(?)", [("x" * 1000,)] * rows)
        connection.commit()
        return connection.serialize()


OLD, NEW, NEWER = map(database, (1, 2, 3))
CUT_SHORT = database(20)[:-4096]
OVERWRITTEN = OLD[:4096] + bytes(4096)
REDIS = b"REDIS0011"
PID, NO_PID = os.getpid(), 2**22 + 1
PROGRAM = f"{psutil.Process().name()} (pid {PID})"

UNLESS_NAMED = "a database: only --path takes it back"
NOT_ALL_SAVED = "a database of which not every file was saved"
CHANGED = "a database that has changed meanwhile"
TORN = "a database that was being written when that point was saved"
IS_OPEN = f"a database that {PROGRAM} has open: close it first"
IS_WRITTEN = f"{PROGRAM} is writing to it: only --path takes it back"


@dataclass
class Case:
    now: dict
    then: dict
    outcome: dict
    """What the plan does with each set, or with another file, and why."""
    limits: tuple = ()
    on_disk: dict = field(default_factory=dict)
    """What differs from `now`."""
    left_at: dict | None = None
    open_files: dict = field(default_factory=dict)
    """By path, "r" or "w" for a process that is seen, and "unseen r" or "unseen w" for another."""
    locked: tuple = ()
    ending: tuple = ()
    pid: int = PID


def named(outcome, now=NEW, then=OLD, **more):
    """A rollback of one database, which the user has named."""
    return Case({"a.db": now}, {"a.db": then}, {"a.db": outcome}, limits=["a.db"], **more)


def log(outcome, **more):
    """A rollback of an ignored file that is no database."""
    expected = {"log": ("kept", outcome)} if outcome else {}
    return Case({"log": ignored("2")}, {"log": ignored("1")}, expected, **more)


STAYS, GOES_BACK, RETURNS = ("stays", UNLESS_NAMED), ("goes back", ""), ("returns", "")
CASES = {
    "source is no data": Case({"a": "2"}, {"a": "1"}, {}),
    "a database stays": Case({"a.db": NEW}, {"a.db": OLD}, {"a.db": STAYS}),
    "an ignored one too": Case({"a.db": ignored(NEW)}, {"a.db": ignored(OLD)}, {"a.db": STAYS}),
    "a new one too": Case({"a.db": NEW}, {}, {"a.db": STAYS}),
    "an unsaved one too": Case(
        {"a.db": Gap.TOO_LARGE}, {"a.db": OLD}, {"a.db": STAYS}, on_disk={"a.db": NEW}
    ),
    "one that was unsaved is not looked for on disk": Case(
        {}, {"a.db": Gap.TOO_LARGE}, {}, on_disk={"a.db": NEW}
    ),
    "an unsaved folder of its name is not an empty one": Case({"a.db": Gap.IGNORED_FOLDER}, {}, {}),
    "state stays": Case(
        {"a.tfstate": "2"},
        {"a.tfstate": "1"},
        {"a.tfstate": ("stays", "infrastructure state: only --path takes it back")},
    ),
    "a missing one returns": Case({}, {"a.db": OLD}, {"a.db": RETURNS}),
    "also if it was torn": Case({}, {"a.db": CUT_SHORT}, {"a.db": RETURNS}),
    "but not in part": Case(
        {}, {"a.db": OLD, "a.db-wal": Gap.TOO_LARGE}, {"a.db": ("kept", NOT_ALL_SAVED)}
    ),
    "a folder of its name is no part of it": Case(
        {"a.db": NEW, "a.db.lock/x": "1"}, {"a.db": NEW}, {}
    ),
    # With --path
    "a named one goes back": named(GOES_BACK),
    "so does one whose companion is named": Case(
        {"a.db": NEW}, {"a.db": OLD}, {"a.db": GOES_BACK}, limits=["a.db-wal"]
    ),
    "its folder does not name it": Case(
        {"d/a.db": NEW}, {"d/a.db": OLD}, {"d/a.db": STAYS}, limits=["d"]
    ),
    "another path does not reach it": Case({"a.db": NEW}, {"a.db": OLD}, {}, limits=["b"]),
    "a file names the folder of its database": Case(
        {"pg/ibdata1": "2", "pg/s/t": "2", "pg/s/e": ignored("2")},
        {"pg/ibdata1": "1", "pg/s/t": "1"},
        {"pg": GOES_BACK},
        limits=["pg/s/t"],
    ),
    "which has to be saved whole": Case(
        {"pg/ibdata1": "2", "pg/s/t": Gap.TOO_LARGE},
        {"pg/ibdata1": "1"},
        {"pg": ("refused", NOT_ALL_SAVED)},
        limits=["pg"],
    ),
    "one that is unsaved now": named(
        ("refused", NOT_ALL_SAVED), now=Gap.TOO_LARGE, on_disk={"a.db": NEW}
    ),
    "one that was unsaved": named(("refused", NOT_ALL_SAVED), then=Gap.TOO_LARGE),
    "one that has changed since": named(("refused", CHANGED), on_disk={"a.db": NEWER}),
    "one that has gone back already": named(GOES_BACK, on_disk={"a.db": OLD}),
    "one that has appeared since": Case(
        {}, {"a.db": OLD}, {"a.db": ("kept", CHANGED)}, on_disk={"a.db": NEW}
    ),
    "a new one that has changed since": Case(
        {"a.db": NEW}, {}, {"a.db": ("refused", CHANGED)}, ["a.db"], on_disk={"a.db": NEWER}
    ),
    "a new one goes": Case({"a.db": NEW}, {}, {"a.db": GOES_BACK}, limits=["a.db"]),
    "one that was cut short": named(("refused", TORN), then=CUT_SHORT),
    "one that was half written": named(("refused", TORN), then=OVERWRITTEN),
    "one that SQLite cannot judge": named(GOES_BACK, now=REDIS + b"2", then=REDIS + b"1"),
    # Programs that use it
    "one that is being read": named(("refused", IS_OPEN), open_files={"a.db": "r"}),
    "by a program that is to be ended": named(
        GOES_BACK, open_files={"a.db": "w"}, locked=["a.db"], ending=[PID]
    ),
    "by one that has just ended": named(
        ("refused", f"a database that pid {NO_PID} has open: close it first"),
        open_files={"a.db": "w"},
        pid=NO_PID,
    ),
    "by another user's": named(
        ("refused", "a database that another user's program has open: close it first"),
        open_files={"a.db": "unseen r"},
    ),
    "one that is locked": named(
        ("refused", "a database that a program has open: close it first"), locked=["a.db"]
    ),
    "state may be open": Case(
        {"a.tfstate": "2"},
        {"a.tfstate": "1"},
        {"a.tfstate": GOES_BACK},
        limits=["a.tfstate"],
        open_files={"a.tfstate": "w"},
    ),
    # An undo
    "an undo takes it forth again": named(GOES_BACK, left_at={"a.db": NEW}),
    "unless it has been written since": named(STAYS, left_at={"a.db": NEWER}),
    "it takes out one that returned": Case(
        {"a.db": OLD}, {}, {"a.db": GOES_BACK}, left_at={"a.db": OLD}
    ),
    "unless that has been written since": Case(
        {"a.db": NEW}, {}, {"a.db": STAYS}, left_at={"a.db": OLD}
    ),
    "it leaves one that its rollback left": Case(
        {"a.db": NEW}, {"a.db": OLD}, {"a.db": STAYS}, left_at={"a.db": NEW}
    ),
    # Other ignored files
    "a log that nobody has open": log(None),
    "one that is being written": log(IS_WRITTEN, open_files={"log": "w"}),
    "one that is only read": log(None, open_files={"log": "r"}),
    "one that another user may be writing": log(
        "another user's program may be writing to it: only --path takes it back",
        open_files={"log": "unseen w"},
    ),
    "one that another user reads": log(None, open_files={"log": "unseen r"}),
    "one whose writer is to be ended": log(None, open_files={"log": "w"}, ending=[PID]),
    "one that is named": log(None, open_files={"log": "w"}, limits=["log"]),
    "one that is not reached": log(None, open_files={"log": "w"}, limits=["other"]),
    "one that was removed": Case({}, {"log": ignored("1")}, {}, open_files={"log": "w"}),
    "one that is not ignored": Case({"log": "2"}, {"log": "1"}, {}, open_files={"log": "w"}),
    "a database keeps its own reason": Case(
        {"a.db": ignored(NEW)}, {"a.db": ignored(OLD)}, {"a.db": STAYS}, open_files={"a.db": "w"}
    ),
}


@pytest.fixture
def planner_for(tmp_path, monkeypatch):
    def make(case):
        root = lay_out(tmp_path / "project", case.now | case.on_disk)
        uses = {bytes(root / path): use for path, use in case.open_files.items()}
        seen = [(path, case.pid, use == "w") for path, use in uses.items() if len(use) == 1]

        def is_open(path, *, for_writing):  # Like a lease, it knows of those that are seen too.
            return path in uses and (uses[path].endswith("w") or not for_writing)

        monkeypatch.setattr(system, "open_files", lambda paths: [u for u in seen if u[0] in paths])
        monkeypatch.setattr(system, "may_be_open_unseen", is_open)
        locked = [bytes(root / path) for path in case.locked]
        monkeypatch.setattr(system, "is_locked", locked.__contains__)
        objects = ObjectsInMemory(tmp_path)
        now, then = checkpoint_of(objects, case.now), checkpoint_of(objects, case.then)
        left_at = case.left_at and checkpoint_of(objects, case.left_at)
        limits = [path.encode() for path in case.limits]
        return DataPlanner(root, objects, now, then, limits, left_at)

    return make


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_plan(planner_for, case):
    def paths(*outcomes):
        return [path for path, (outcome, _) in case.outcome.items() if outcome in outcomes]

    def main_ones(paths):
        return [
            path for path in as_text(list(paths)) if path in case.now | case.then | case.outcome
        ]

    plan = planner_for(case).plan(case.ending)
    reasons = {path: why for path, (_, why) in case.outcome.items() if why}
    assert set(plan.kept.values()) == set(reasons.values())
    assert reasons.items() <= as_text(plan.kept).items()
    assert main_ones(plan.whole) == paths("goes back", "returns")
    assert as_text(plan.staying) == paths("stays")
    assert as_text(plan.refused) == paths("refused")
    assert as_text(plan.returning) == paths("returns")


@pytest.mark.parametrize(
    "name", ["a database stays", "a named one goes back", "one that is locked"]
)
def test_companions_share_the_fate_of_their_database(planner_for, name):
    plan = planner_for(CASES[name]).plan(())
    assert {b"a.db", b"a.db-wal", b"a.db-journal"} <= set(plan.kept or plan.whole)


def test_what_is_data(planner_for):
    now = {"pg/ibdata1": "2", "a.db": NEW, "app.py": "2"}
    planner = planner_for(Case(now, {}, {}))
    asked = [b"pg/ibdata1", b"a.db", b"a.db-wal", b"app.py"]
    assert list(map(planner.is_data, asked)) == [True, True, True, False]


@pytest.mark.parametrize(
    ("main", "limits", "expected"),
    [
        ({"a.db": NEW}, ["a.db"], [b"a.db-wal"]),
        ({"a.db": NEW}, [], []),
        ({}, [], [b"a.db-wal"]),
    ],
    ids=["named", "staying", "returning"],
)
def test_an_ignored_companion_is_saved_first_if_it_is_to_go(planner_for, main, limits, expected):
    now = {**main, "a.db-wal": Gap.IGNORED_FILE}
    assert planner_for(Case(now, {"a.db": OLD}, {}, limits)).to_save_first() == expected


def test_a_saved_database_is_judged_with_its_log(planner_for, tmp_path):
    """Its main file alone is torn, as when it was read while the log was being written back."""
    with closing(sqlite3.connect(tmp_path / "live", isolation_level=None)) as connection:
        connection.executescript(
            "create table t(x); pragma journal_mode=wal; insert into t values(1)"
        )
        main, wal = (tmp_path / "live").read_bytes(), (tmp_path / "live-wal").read_bytes()
    then = {"d/a.db": main[:4096] + bytes(4096), "d/a.db-wal": wal, "d/s/index.bin": "1"}
    case = Case({"d/a.db": NEW, "d/s/index.bin": "2"}, then, {}, limits=["d/a.db"])
    plan = planner_for(case).plan(())
    assert (plan.kept, b"d/s/index.bin" in plan.whole) == ({}, True)
