"""Opening the line under the cursor in the user's editor."""

import pytest

from stepwatch.model.verdicts import Failure
from stepwatch.ui.external_programs import editor_command
from stepwatch.ui.places import FilePlace, locate, places_in, places_of_failure
from tests.ui.pilot import program


@pytest.fixture
def opened(screens, bench, monkeypatch):
    """Gives the arguments that the editor last got."""
    program(bench, "vim", 'echo "$@" > "$PUPPET/opened"')
    monkeypatch.setenv("EDITOR", "vim")
    return lambda: bench.printed("opened").strip()


async def test_it_opens_at_a_diffs_line_wherever_later_steps_have_moved_it(
    replay, opened, recorded_project
):
    await replay.type("g8\re")
    assert opened() == f"+22 {recorded_project}/a b.txt"
    await replay.click("line 23", times=2)
    assert opened() == f"+25 {recorded_project}/a b.txt"


async def test_it_opens_at_a_failures_line(replay, opened, recorded_project):
    await replay.press("G", "3", "e")
    assert opened() == f"+7 {recorded_project}/a b.txt"


def test_a_failure_leads_to_its_own_file_first_and_never_to_a_dependency(tmp_path):
    output = ".venv/lib/site-packages/x.py:1: in f\nshop.py:2: in g\ntests/test_a.py:3: Error"
    places = places_of_failure(Failure("a", file="tests/test_a.py", output=output), tmp_path)
    assert list(dict.fromkeys((place.path, place.line) for place in places)) == [
        ("tests/test_a.py", 3),
        ("shop.py", 2),
        ("tests/test_a.py", 0),
    ]


@pytest.mark.parametrize(
    ("editor", "words"),
    [
        ("emacsclient -t", "emacsclient -t +7 /p/a"),
        ("env A=1 /opt/nvim.appimage", "env A=1 /opt/nvim.appimage +7 /p/a"),
        ("code --wait", "code --wait --goto /p/a:7"),
        ("hx", "hx /p/a:7"),
        ("pycharm.sh", "pycharm.sh --line 7 /p/a"),
        ("my-own", "my-own /p/a"),
    ],
)
def test_each_editor_gets_the_line_in_its_own_way(monkeypatch, editor, words):
    monkeypatch.setenv("VISUAL", editor)
    assert editor_command("/p/a", 7) == words.split()


@pytest.mark.parametrize(
    "printed",
    [
        '  File "/gone/room/src/a b.py", line 7, in f',
        "\x1b[1m\x1b[31msrc/a b.py\x1b[0m:7: AssertionError",
        "    at f (file:///gone/room/src/a b.py:7:12)",
        "src/c.py(7,3): error TS2322",
        "thread 'x' panicked at src/c.py:7:9:",
        "    c.py:7: got 1, want 2",
    ],
)
def test_a_line_is_found_in_what_runners_print(tmp_path, printed):
    (tmp_path / "src").mkdir()
    (file := tmp_path / ("src/c.py" if "c.py" in printed else "src/a b.py")).touch()
    assert (file, 7) in [locate(place, tmp_path, ["src"]) for place in places_in(printed)]
    assert locate(FilePlace("other.py", 7), tmp_path) is None
