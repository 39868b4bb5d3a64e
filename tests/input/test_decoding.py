"""Bytes become the text that was saved, however little it looks like prose."""

import pytest

from stepwatch.decoding import Utf8Transcoder, decode, decode_unicode, encoding_of

TEXTS = ["", "é", "Répare", "€“”—©°±", "\x1b[1mß\x1b[0m", "# coding: cp1252\né", "a" * 9000 + "é"]
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_file_with_no_mark(encoding):
    assert [decode(text.encode(encoding)) for text in TEXTS] == TEXTS


@pytest.mark.parametrize("encoding", MARKED)
def test_a_mark_names_the_encoding_and_is_dropped(encoding):
    for text in (*TEXTS, "日本語 😀"):
        data = f"\ufeff{text}".encode(encoding)
        assert (encoding_of(data), decode(data), decode_unicode(data)) == (encoding, text, text)


def test_any_bytes_are_some_text():
    assert len(decode(bytes(range(256)))) == 256


@pytest.mark.parametrize("encoding", MARKED)
def test_unicode_that_is_cut_short_loses_one_character(encoding):
    assert decode_unicode("\ufeffcafé é".encode(encoding)[:-1]) == "café \ufffd"


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), *(("\ufeff", name) for name in MARKED[:4])]
)
@pytest.mark.parametrize("text", ["{ é 😀\n", "é 😀\n"])
def test_a_file_that_is_read_in_pieces(mark, encoding, size, text):
    data, transcoder = (mark + text).encode(encoding), Utf8Transcoder()
    pieces = [b"", *(data[at : at + size] for at in range(0, len(data), size))]
    assert b"".join(map(transcoder.transcode, pieces)) == text.encode()
