import pytest

from stepwatch.supervisor.process.draft import Draft


@pytest.mark.parametrize(
    ("keys", "may_exist"),
    [
        (b"!echo ", True),
        ("é".encode(), True),
        (b"\x1b[A", True),
        (b"\x1b[200~x\x1b[201~\x7f", True),
        (b"see @fil\r", True),
        (b"ab\x7f\x7f", False),
        (b"/clear\r", False),
        (b"text\x1b[99;5u", False),
        (b"\x1b[<0;3;4M\x1b[I\x1b[?62;22c\x1b]11;rgb:00/00/00\x07\x1b[27u", False),
    ],
)
def test_text_in_the_prompt_is_told_from_other_input(keys, may_exist):
    draft = Draft()
    draft.hear(keys)
    assert draft.may_exist == may_exist
