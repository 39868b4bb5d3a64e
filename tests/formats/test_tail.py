import gzip
import tracemalloc
from pathlib import Path

import pytest

from stepwatch.formats.tail import DAMAGED_LINE, Tail

TEXT = "één\n\n \n🙂 two\nthree\n"
LINES = ["één".encode(), "🙂 two".encode(), b"three"]
ENCODINGS = {
    "plain": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": ("\n" + TEXT.replace("\n", "\r")).encode(),
    "utf-16-le": ("\ufeff" + TEXT).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip members": gzip.compress(TEXT[:2].encode()) + gzip.compress(TEXT[2:].encode()),
    "gzip utf-16": gzip.compress(TEXT.encode("utf-16")),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("piece", [1, 1000])
def test_encoding_and_pieces_change_nothing(session: Path, encoding: str, piece: int) -> None:
    tail, data = Tail(session), ENCODINGS[encoding]
    seen = list(tail)
    with session.open("wb", buffering=0) as file:
        for start in range(0, len(data), piece):
            file.write(data[start : start + piece])
            seen += tail
    assert (seen, tail.restarts) == (LINES, 0)


def test_a_huge_line_in_pieces_comes_once(session: Path) -> None:
    tail, line = Tail(session), "é".encode() * 5_000_000
    with session.open("wb", buffering=0) as file:
        for start in range(0, len(line), 999_999):
            file.write(line[start : start + 999_999])
            assert list(tail) == []
        file.write(b"\n")
    assert list(tail) == [line]


@pytest.mark.parametrize("content", [b"x\n", b"uno\ndos\ntres\n"])
def test_a_rewritten_file_starts_over(session: Path, content: bytes) -> None:
    tail = Tail(session)
    session.write_bytes(b"one\ntwo\nhalf")
    assert list(tail) == [b"one", b"two"]
    session.write_bytes(content)
    assert list(tail) == content.split()
    session.unlink()
    assert list(tail) == []


@pytest.mark.parametrize("zipped", [False, True])
def test_a_line_past_the_limit_is_never_held(session: Path, zipped: bool) -> None:
    data = b"one\n" + b"x" * 20_000_000 + b"\ntwo\n"
    session.write_bytes(gzip.compress(data, 1) if zipped else data)
    tracemalloc.start()
    try:
        assert list(Tail(session, limit=100_000)) == [b"one", DAMAGED_LINE, b"two"]
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_a_broken_gzip_file_is_damaged_once(session: Path) -> None:
    session.write_bytes(gzip.compress(b"one\n") + b"not gzip" * 10_000)
    assert list(Tail(session)) == [b"one", DAMAGED_LINE]
