"""A secret file does not get into a bundle inside an archive or a patch."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from stepwatch.sharing.redaction import archives
from stepwatch.sharing.redaction.archives import may_hold_private_file
from tests.acting import act, cast


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


PACKERS = {
    "tar": tar,
    "zip": zipped,
    "tgz": lambda files: gzip.compress(tar(files)),
    "tbz": lambda files: bz2.compress(tar(files)),
    "txz": lambda files: lzma.compress(tar(files)),
    "zipapp": lambda files: b"#!/usr/bin/env python\n" + zipped(files),
    "nested": lambda files: zipped({"inner": gzip.compress(tar(files))}),
}
ORDINARY = {"a.py": b"a = 1\n", ".env.example": b"A=\n"}


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_an_archive_is_judged_by_its_members(pack):
    assert not may_hold_private_file(pack(ORDINARY), "a.bin", ())
    assert may_hold_private_file(pack(ORDINARY | {"./app/.env": b"A=1\n"}), "a.bin", ())


@pytest.mark.parametrize(
    "data",
    [
        zipped(ORDINARY)[:-30],
        gzip.compress(tar(ORDINARY))[:-20],
        tar(ORDINARY).replace(b".env.example", b".env.exampl3"),
        b"7z\xbc\xaf\x27\x1c\0\4",
    ],
    ids=["zip", "tgz", "tar", "7z"],
)
def test_an_archive_that_cannot_be_read_stays_out(data):
    assert may_hold_private_file(data, "a.bin", ())


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_MEMBERS"])
def test_an_archive_over_a_limit_stays_out(monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 1)
    assert may_hold_private_file(zipped(ORDINARY), "a.zip", ())


@pytest.mark.parametrize("ignored", [".env", "other"])
def test_a_bundle_leaves_such_archives_out_and_names_them(bench, ignored):
    env = "TOWN=Ulverston\nA=1\nB=2\nC=3\nTENANT=acmeholdings\n"
    cast(bench).write({".env": env, ".gitignore": ignored})
    bench.commit()
    steps = (
        "tar czf deploy.tgz .env app.txt; tar czf source.tgz app.txt; gzip < .env > unnamed",
        "echo TENANT=zenithcorp > new; sed '$d' .env | cat - new > .env.new; rm new",
        "mv .env.new .env; git diff > change.patch",
    )
    act(bench, *steps)
    bundle = bench.folder / "run.stepwatch"
    left_out = bench.json("export", "-o", bundle)["left_out"]
    assert left_out == [".env", ".env.new", "deploy.tgz", "unnamed"]
    assert [file["path"] for file in bench.json("diff", bundle, 1)["files"]] == ["source.tgz"]
    with zipfile.ZipFile(bundle) as archive:
        shared = b"".join(map(archive.read, archive.namelist()))
    assert b"acmeholdings" not in shared
    assert b"Ulverston" not in shared
