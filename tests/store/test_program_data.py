"""A rollback leaves a program's data alone, and names what it does to ignored files."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, nullcontext

import pytest

from stepwatch import system
from stepwatch.store.program_data import SQLITE, DataKind, data_sets

WAL = b"\x37\x7f\x06\x82"
STATE = b'{\n "version": 4,\n "terraform_version": "1.9.0",\n "serial": 3,\n "lineage": "x"}'


@pytest.mark.parametrize(
    ("files", "changed", "kind", "main"),
    [
        ({"store": SQLITE}, "store", DataKind.DATABASE, "store"),
        ({"a.db": SQLITE, "a.db-shm": b"x"}, "a.db-shm", DataKind.DATABASE, "a.db"),
        ({"cipher": b"noise", "cipher-wal": WAL}, "cipher", DataKind.DATABASE, "cipher"),
        ({"a.duck": b"12345678DUCK", "a.duck.wal": b""}, "a.duck.wal", DataKind.DATABASE, "a.duck"),
        ({"dump.rdb": b"REDIS0011"}, "dump.rdb", DataKind.DATABASE, "dump.rdb"),
        ({"pg/global/pg_control": b"", "pg/base/1/2": b""}, "pg/base/1/2", DataKind.DATABASE, "pg"),
        ({"kv/CURRENT": b"MANIFEST-01\n", "kv/3.log": b""}, "kv/3.log", DataKind.DATABASE, "kv"),
        (
            {"a.tfstate.backup": b"{}"},
            "a.tfstate.backup",
            DataKind.INFRASTRUCTURE,
            "a.tfstate.backup",
        ),
        ({"prod.json": STATE}, "prod.json", DataKind.INFRASTRUCTURE, "prod.json"),
        (
            {".pulumi/stacks/a": b"{}"},
            ".pulumi/stacks/a",
            DataKind.INFRASTRUCTURE,
            ".pulumi/stacks/a",
        ),
        ({"new.db": b""}, "new.db", DataKind.DATABASE, "new.db"),
        ({"cipher.db": b"\x91\xf3noise"}, "cipher.db", DataKind.DATABASE, "cipher.db"),
        ({"s.dir": b"'k', (0, 15)\n", "s.dat": b"x"}, "s.dat", DataKind.DATABASE, "s.dir"),
        ({"image/PG_VERSION": b"16\n", "image/Dockerfile": b""}, "image/Dockerfile", None, None),
        ({"notes.db": b"plain text"}, "notes.db", None, None),
        ({"yarn.lock": b"# yarn"}, "yarn.lock", None, None),
        ({"docs/CURRENT": b"2.1\n", "docs/a.md": b""}, "docs/a.md", None, None),
        ({"tfstate.py": b"import json"}, "tfstate.py", None, None),
    ],
)
def test_what_is_a_programs_data(files, changed, kind, main):
    found = data_sets([changed.encode()], lambda path: files.get(path.decode()), lambda path: None)
    assert [(each.kind, each.paths[0].decode()) for each in found] == (
        [(kind, main)] if kind else []
    )


@pytest.mark.parametrize(
    ("database", "other", "belongs"),
    [
        ("store/chroma.sqlite3", "store/some-id/header.bin", True),
        ("store/docs.db", "store/docs.faiss", True),
        ("chroma.sqlite3", "6f1c2a90-8a4e-4c57-9d0e-2b7a51c3e8f4/header.bin", True),
        ("app.db", "fixtures/input.bin", False),
        ("store/docs.db", "store/load.py", False),
        ("store/docs.db", "other/docs.faiss", False),
    ],
)
def test_which_files_that_changed_with_a_database_belong_to_it(database, other, belongs):
    files = {database.encode(): SQLITE, other.encode(): b"\0"}
    [found] = data_sets(files, files.get, files.get)
    assert (other.encode() in found.paths) == belongs
    assert data_sets([other.encode()], files.get, files.get) == []


def add_rows(file, count, size=10):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("create table if not exists t(x)")
        database.executemany("insert into t values(?)", [("x" * size,)] * count)


def rows(file):
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("pragma integrity_check").fetchone() == ("ok",)
        return database.execute("select count(*) from t").fetchone()[0]


@contextmanager
def program(bench, code):
    """One of the user's own, which has run this code and keeps its files open."""
    argv = [sys.executable, "-c", f"import sqlite3; {code}; print(flush=True); input()"]
    with subprocess.Popen(argv, cwd=bench.root, stdin=-1, stdout=-1, stderr=-3) as process:
        process.stdout.readline()
        yield process


def kept(document):
    return {each["path"] for each in document["kept"]}


@pytest.fixture(params=["*.db*\n", ""], ids=["ignored", "tracked"])
def database(bench, request):
    """It had 1 row at the point `then`, and has 3."""
    bench.write({".gitignore": request.param, "data/schema.sql": ""})
    add_rows(file := bench.root / "data/app.db", 1)
    bench.ok("checkpoint", "then")
    add_rows(file, 2)
    bench.write({"app.txt": "bad\n"})
    return file


def test_a_database_goes_back_only_by_its_own_name(bench, database):
    assert kept(bench.json("rollback", "then", "--yes")) == {"data/app.db"}
    assert (rows(database), bench.read("app.txt")) == (3, "good\n")
    assert kept(bench.json("rollback", "then", "--yes", "--path", "data")) == {"data/app.db"}
    bench.ok("rollback", "then", "--yes", "--path", "data/app.db")
    assert rows(database) == 1
    bench.ok("undo", "--yes")
    assert rows(database) == 3


def test_a_missing_database_comes_back_without_the_log_of_a_later_one(bench, database):
    database.unlink()
    bench.write({"data/app.db-wal": WAL + bytes(100)})
    bench.ok("rollback", "then", "--yes")
    assert not bench.has("data/app.db-wal")
    assert rows(database) == 1


OPEN = (
    "d = sqlite3.connect('data/app.db', isolation_level=None); d.execute('pragma journal_mode=wal')"
)


def test_an_open_database_stays_even_if_it_is_named(bench, database):
    with program(bench, f"{OPEN}; d.execute('insert into t values(1)')"):
        done = bench.run("rollback", "then", "--yes", "--path", "data/app.db")
        assert (done.returncode, "close it first" in " ".join(done.stdout.split())) == (2, True)
    assert rows(database) == 4
    assert "no rollback to undo" in bench.refused("undo", "--yes")


def test_a_database_goes_back_with_its_log(bench, database):
    with program(bench, f"{OPEN}; d.execute('insert into t values(1)')"):
        bench.ok("checkpoint", "open")
    add_rows(database, 2000, size=1000)
    bench.ok("rollback", "open", "--yes", "--path", "data/app.db")
    bench.ok("undo", "--yes")
    assert rows(database) == 2004
    bench.ok("rollback", "open", "--yes", "--path", "data/app.db")
    assert rows(database) == 4


def test_an_undo_leaves_a_database_that_has_been_written_to_since(bench, database):
    bench.ok("rollback", "then", "--yes", "--path", "data/app.db")
    add_rows(database, 10)
    assert (kept(bench.json("undo", "--yes")), rows(database)) == ({"data/app.db"}, 11)


def test_the_log_of_a_database_too_large_to_save_does_not_go_back_alone(bench):
    bench.write({".gitignore": "*.db*\n", "data/schema.sql": ""})
    add_rows(file := bench.root / "data/app.db", 2000, size=1000)
    with program(bench, f"{OPEN}; d.execute('insert into t values(1)')"):
        bench.ok("checkpoint", "then")
    add_rows(file, 5)
    assert bench.json("rollback", "then", "--yes")["restored"] == []
    assert bench.json("rollback", "then", "--yes", "--path", file)["failed"] == ["data/app.db"]
    assert rows(file) == 2006


def test_an_ignored_file_that_is_being_written_stays(bench):
    bench.write({".gitignore": "*.out\n", "written.out": "1", "read.out": "1"})
    bench.ok("checkpoint", "then")
    bench.write({"written.out": "2", "read.out": "2"})
    with program(bench, "a, b = open('written.out', 'a'), open('read.out')"):
        done = bench.json("rollback", "then", "--yes")
        assert (kept(done), done["ignored"]) == ({"written.out"}, ["read.out"])
        bench.ok("rollback", "then", "--yes", "--path", "written.out")
    assert bench.read("written.out") == "1"


def test_one_that_only_the_agents_own_server_writes_goes_back(bench):
    bench.write({".gitignore": "*.out\n", "server.out": "1\n"})
    bench.start()
    bench.agent_runs("echo 2 >> server.out; sleep 600 >> server.out 2>&1 &")
    assert bench.json("rollback", 0, "--dry-run")["ignored"] == ["server.out"]
    bench.ok("rollback", 0, "--yes", "--files-only")
    assert bench.read("server.out") == "1\n"


def test_every_ignored_file_that_goes_back_is_named(bench):
    names = [f"local{n:02}.ini" for n in range(40)]
    bench.write({".gitignore": "*.ini\n", **dict.fromkeys(names, "1")})
    bench.ok("checkpoint", "then")
    bench.write(dict.fromkeys(names, "2"))
    for flag in ("--dry-run", "--yes"):
        printed = bench.ok("rollback", "then", flag)
        assert [name for name in names if name not in printed] == []


def test_a_step_is_reverted_alone_though_its_database_has_changed_again(bench):
    add_rows(bench.root / "app.db", 1)
    insert = "import sqlite3; d = sqlite3.connect('app.db'); d.execute('insert into t values(1)')"
    bench.start()
    bench.agent_runs(*(f'touch {n}; python -c "{insert}; d.commit()"' for n in ("one", "two")))
    bench.ok("rollback", 1, "--only", "--yes")
    assert (bench.has("one"), bench.has("two"), rows(bench.root / "app.db")) == (False, True, 3)


def test_a_rollback_that_only_keeps_a_database_does_not_say_that_it_went_back(bench):
    add_rows(bench.root / "app.db", 1)
    bench.ok("checkpoint", "good")
    add_rows(bench.root / "app.db", 1)
    said = bench.ok("rollback", "good", "--yes")
    assert "No file was changed: app.db stayed" in said and "Rolled back" not in said


@pytest.mark.skipif(not system.IS_LINUX, reason="needs leases")
@pytest.mark.parametrize(
    ("mode", "for_writing", "is_open"),
    [("a", True, True), ("r", True, False), ("r", False, True), (None, False, False)],
)
def test_a_file_is_known_to_be_open_with_no_look_at_the_process(
    tmp_path, mode, for_writing, is_open
):
    (file := tmp_path / "server.log").touch()
    with file.open(mode) if mode else nullcontext():
        assert system.may_be_open_unseen(bytes(file), for_writing=for_writing) == is_open


def test_a_databases_lock_is_seen(bench):
    add_rows(file := bench.root / "app.db", 1)
    code = "(d := sqlite3.connect('app.db')).executescript('begin; select * from t')"
    with program(bench, code):
        assert system.is_locked(bytes(file))
    assert not system.is_locked(bytes(file))


def test_undo_takes_out_a_database_that_the_rollback_brought_back(bench):
    add_rows(bench.root / "app.db", 1)
    bench.ok("checkpoint", "good")
    (bench.root / "app.db").unlink()
    bench.ok("rollback", "good", "--yes")
    bench.ok("undo", "--yes")
    assert not bench.has("app.db")


def test_a_database_and_its_index_stay_or_go_back_together(bench):
    bench.write({"store/one/header.bin": "1"})
    add_rows(file := bench.root / "store/chroma.sqlite3", 1)
    bench.ok("checkpoint", "then")
    bench.write({"store/one/header.bin": "2"})
    add_rows(file, 1)
    assert "store/one/header.bin" in kept(bench.json("rollback", "then", "--yes"))
    assert (rows(file), bench.read("store/one/header.bin")) == (2, "2")
    bench.ok("rollback", "then", "--yes", "--path", "store/chroma.sqlite3")
    assert (rows(file), bench.read("store/one/header.bin")) == (1, "1")
