"""A check reads the user's files through the project's links, and cannot alter them."""

import sqlite3
from contextlib import closing

import pytest

from tests.trees import picture
from tests.verify.shop import PYTEST, shop

EMPTY_THE_TABLE = """import sqlite3
def test_db():
    with sqlite3.connect({}) as db:
        assert db.execute("select * from t").fetchall() == [(1,)]
        db.execute("delete from t")
"""


def make_database(file):
    file.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(file)) as db:
        db.executescript("pragma journal_mode=wal; create table t(a); insert into t values(1)")


def verdict(room, command, **options):
    check = room.json("verify", "--check", command, **options)["checks"][0]
    if check["verdict"] == "error":
        assert "kept from writing" in check["cause"]
    return check["verdict"]


@pytest.mark.parametrize(
    ("links", "read", "write"),
    [
        ("ln -s ../disk/photo it", "it", "it"),
        ("ln -s disk/photo ../hop; ln -s ../hop it", "it", "it"),
        ("mkdir ../hop; ln -s ../disk ../hop/on; ln -s ../hop it", "it/on/photo", "it/on/photo"),
        ("ln -s ../disk/new it", "../disk/photo", "it"),
    ],
    ids=["a file", "a chain", "a link in a linked folder", "dangling"],
)
def test_a_write_through_a_link_is_thrown_away_or_denied(room, links, read, write):
    room.write({"../disk/photo": "mine"})
    room.sh(links)
    read = read.replace("..", str(room.folder))
    before = picture(room.folder / "disk")
    found = verdict(room, f"grep mine {read} && echo lost > {write}")
    assert found == ("pass" if room.kind == "namespace" else "error")
    assert picture(room.folder / "disk") == before


def test_a_file_beside_the_project_is_protected_alone(room):
    room.write({"../notes": "mine"})
    room.sh("ln -s ../notes it")
    assert verdict(room, "grep mine it") == "pass"
    assert verdict(room, "echo lost > it") == "error"
    assert room.read("it") == "mine"


def test_a_link_in_a_lent_folder_is_protected_and_no_old_failure(room):
    test = "import os\ndef test_clear():\n    os.remove('storage/uploads/photo')\n"
    shop(room, {"tests/test_clear.py": test, ".gitignore": "storage/\n", "../disk/photo": ""})
    room.sh("mkdir storage; ln -s ../../disk storage/uploads")
    assert verdict(room, PYTEST) == ("pass" if room.kind == "namespace" else "error")
    assert room.has("storage/uploads/photo")


@pytest.mark.parametrize(
    "link",
    [
        "node_modules/lib",
        "node_modules/@us/lib",
        "vendor/us/lib",
        ".venv/lib/python3/site-packages/lib",
    ],
)
def test_a_package_that_is_linked_in_is_left_alone(room, link):
    room.write({".gitignore": "node_modules\nvendor\n.venv\n", ".venv/pyvenv.cfg": ""})
    room.write({"../lib/index.js": "mine"})
    room.sh(f"mkdir -p $(dirname {link}); ln -sr ../lib {link}")
    assert verdict(room, f"grep mine {link}/index.js") == "pass"
    found = verdict(room, f"rm {link}/index.js")
    assert found == ("pass" if room.kind == "namespace" else "error")
    assert room.read("../lib/index.js") == "mine"


@pytest.mark.parametrize("way", ["link", ".env"])
def test_tests_use_a_database_elsewhere_and_it_keeps_its_rows(room, way):
    make_database(file := room.folder / "data/dev.db")
    name = "'dev.db'" if way == "link" else "open('.env').read().split(':///')[1].strip()"
    shop(room, {"tests/test_db.py": EMPTY_THE_TABLE.format(name), ".gitignore": ".env\ndev.db\n"})
    room.sh(f"ln -s {file} dev.db" if way == "link" else f"echo DB=sqlite:///{file} > .env")
    before = picture(file.parent)
    assert [verdict(room, PYTEST), verdict(room, PYTEST + " -x")] == ["pass", "pass"]
    assert picture(file.parent) == before


@pytest.mark.parametrize("place", ["../tree", ".trees/one"])
def test_the_main_checkout_of_a_worktree_is_left_alone(room, place):
    room.write({".gitignore": ".trees\nnode_modules\n", "node_modules/.cache/old": ""})
    room.write({"check.sh": f"test ! -e node_modules/.cache && rm {room.root}/app.txt"})
    room.commit()
    room.sh(f"git worktree add -q {place}; ln -s {room.root}/node_modules {place}")
    found = verdict(room, "sh check.sh", cwd=room.root / place)
    assert found == ("pass" if room.kind == "namespace" else "error")
    assert room.has("app.txt") and room.has("node_modules/.cache/old")
