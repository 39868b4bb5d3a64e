"""A binary file with a secret stays out of a bundle, and any other goes in unchanged."""

import pickle
import random
import sqlite3
import string
import zipfile
from contextlib import closing

import pytest

from stepwatch.sharing.redaction import Redactor
from tests.acting import act, cast

RANDOM = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
TOKEN, KNOWN = "ghp_" + RANDOM, "Zq81kkPw03x"
NOISE = b"\0\0" + random.Random(0).randbytes(5001)


def database(script):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(f"PRAGMA page_size=512; PRAGMA secure_delete=0; {script}")
        return connection.serialize()


def table(columns, *row):
    values = ", ".join(f"'{value}'" for value in row)
    return database(f"CREATE TABLE t({columns}); INSERT INTO t VALUES ({values})")


def stays_out(data):
    redactor = Redactor()
    redactor.learn(f"SMTP_PASS={KNOWN}".encode(), ".env")
    return redactor.must_leave_out(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize(
    "secret", [TOKEN, KNOWN, "sk_live_" + RANDOM[:24], "hf_" + RANDOM, "AKIA" + "Q7RZ2MXW4KTB6NDV"]
)
def test_a_secret_is_found_between_other_letters(secret, encoding):
    assert stays_out(NOISE + f"name{secret}next".encode(encoding) + NOISE)


LEFT_OUT = {
    "pickle": pickle.dumps({"smtp": KNOWN}),
    "protobuf": b"\x12\x0b" + KNOWN.encode() + b"2\x01a",
    "password column": table("name, password", "ann", "sunshine"),
    "token column": table("token", RANDOM),
    "named row": table("k, v", "smtp_password", "sunshine"),
    "named row with a type": table("name, type, value", "api_key", "text", RANDOM),
    "url": table("url", "postgres://app:Xk29vLq0Pz@db.internal/app"),
    "damaged": table("a", "b")[:512],
}
KEPT = {
    "noise": NOISE,
    "capitals": NOISE + b"SLOVAKIASLOVENIASOMALIASPAIN",
    "names": NOISE
    + b"task-3f2b8c1e-9a4d-4e7b-b1c6-5d0e8f7a2c93\0getnpm_configurationdirectoryandsoonandon",
    "text": f"token = '{TOKEN}'".encode(),
    "plain table": table("name, town", "ann", "Leeds"),
    "wal mode": table("a", "b")[:18] + b"\2\2" + table("a", "b")[20:],
    "empty column": table("name, password", "ann", ""),
    "words": table("token, tag", "running", "verb"),
    "translation": table("k, v", "password", "Passwort"),
    "full-text index": database("CREATE VIRTUAL TABLE t USING fts5(a); INSERT INTO t VALUES ('b')"),
}


@pytest.mark.parametrize("data", LEFT_OUT.values(), ids=LEFT_OUT)
def test_a_binary_with_a_secret_stays_out(data):
    assert stays_out(data)


@pytest.mark.parametrize("data", KEPT.values(), ids=KEPT)
def test_other_files_stay_in(data):
    assert not stays_out(data)


@pytest.mark.parametrize("then", ["", "DELETE FROM t"])
def test_a_secret_that_is_split_over_two_pages_is_found(then):
    # The value ends with the last page, which holds 508 bytes of it.
    value = "." * 1080 + KNOWN + "." * 503
    data = database(f"CREATE TABLE t(a); INSERT INTO t VALUES ('{value}'); {then}")
    assert KNOWN.encode() not in data
    assert stays_out(data)


def test_a_bundle_leaves_such_files_out_and_names_them(bench):
    cast(bench).write({".env": f"SMTP_PASS={KNOWN}\n", ".gitignore": ".env"})
    bench.commit()
    plain = table("name, town", "ann", "Leeds")
    files = {"a.db": table("k, v", "smtp", KNOWN), "b.db": table("password", RANDOM), "c.db": plain}
    for name, data in (files | {"b.db-wal": NOISE}).items():
        (bench.folder / name).write_bytes(data)
    act(bench, f"cp {bench.folder}/?.db* .; echo {RANDOM} > note")
    bundle = bench.folder / "run.stepwatch"
    assert bench.json("export", "-o", bundle)["left_out"] == [".env", "a.db", "b.db", "b.db-wal"]
    with zipfile.ZipFile(bundle) as archive:
        shared = b"".join(map(archive.read, archive.namelist()))
    assert plain in shared
    assert KNOWN.encode() not in shared
    assert RANDOM.encode() not in shared
