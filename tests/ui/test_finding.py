"""Searching, jumping, copying and opening a file at its line, with real keys."""

import base64
import re
import subprocess

import pytest

from stepwatch.ui.external_programs import editor_command
from stepwatch.ui.places import FilePlace, locate, places_in
from tests.bench import until
from tests.ui import mouse
from tests.ui.test_cockpit import breaks_it, open_cockpit
from tests.ui.test_step_list import SAMPLES
from tests.verify.shop import BUG, PYTEST, TAX, shop


def cursor_is_on(screen, pattern):
    until(lambda: re.search(f"▸[^│┃]*{pattern}", screen.screen()), f"the cursor on {pattern}")


def program(bench, name, script):
    (file := bench.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_a_search_goes_through_diffs_and_outputs_and_round_the_end(bench, size):
    screen = open_cockpit(bench, "Escape", size=size)
    bench.agent_runs(
        "{ seq 200; printf 'a nee%s\\n' dle; seq 200; printf 'b NEE%s\\n' DLE; } > hay",
        "true",
        "printf 'c \\033[1mnee\\033[0m%s\\n' dle",
        "{ seq -s, 3000 | tr -d '\\n'; printf 'd nee%s\\n' dle; } > minified",
    )
    screen.wait_for("Diff · step 4")
    screen.keys("Home")
    screen.type("/needle\r")
    cursor_is_on(screen, "201 \\+ a needle")
    screen.wait_for('"needle" in 3 rows')
    screen.keys(".")
    cursor_is_on(screen, "b NEEDLE")
    screen.keys(".")
    cursor_is_on(screen, "c needle")
    screen.keys(".")
    screen.wait_for("2999,3000")
    screen.keys(".")
    cursor_is_on(screen, "a needle")
    screen.keys(",", ",")
    cursor_is_on(screen, "c needle")
    screen.type("/NEEDLE\r")
    screen.wait_for('"NEEDLE" in 1 row')
    screen.keys("Escape")
    screen.wait_gone('"NEEDLE" in')
    screen.type("/[b].*\r")
    screen.wait_for('No step, output or diff has "[b].*"')


def test_a_search_finds_what_a_check_printed_and_brings_its_tab(bench):
    screen = open_cockpit(bench, "Escape", "rev app.txt; grep -q good app.txt", size=(80, 24))
    breaks_it(bench, screen, "echo broken > app.txt")
    screen.keys("Home")
    screen.type("/nekorb\r")
    screen.wait_for("[3 Verify")
    cursor_is_on(screen, "nekorb")


def test_jumps_to_changes_failures_and_the_files_of_a_diff(bench):
    screen = open_cockpit(bench, "Escape")
    bench.agent_runs(
        "ls", "seq 50 > a; seq 50 > b", "false", "ls", "sed -i.b 's/^.0$/x/' a; rm a.b"
    )
    screen.wait_for("Diff · step 5")
    screen.keys("Home", "]", "J", "J")
    cursor_is_on(screen, "b  new")
    screen.keys("}")
    cursor_is_on(screen, "false")
    screen.keys("}")
    screen.wait_for("No failure after this row")
    screen.keys("Enter", "]", "]")
    cursor_is_on(screen, "20 - 20")
    screen.keys("[", "[")
    screen.wait_for("Diff · step 2")


def test_the_next_finding_is_each_step_that_the_log_names(bench):
    steps = sorted({one["step"] for one in bench.json("log", SAMPLES / "loop.jsonl")["findings"]})
    screen = bench.terminal("replay", SAMPLES / "loop.jsonl")
    screen.wait_for("REPLAY")
    assert steps
    for n in steps:
        screen.keys(")")
        screen.wait_for(f"STEP {n}/")


def test_a_copied_diff_applies_and_no_copy_holds_a_control_character(bench):
    bench.write({"dos.txt": "one\r\ntwo\r\n", "old name": "kept\n" * 5, "gone": "no end"})
    bench.sh("cp -R . ../twin")
    program(bench, "wl-copy", f"cat > {bench.folder}/taking; mv {bench.folder}/taking $PUPPET/clip")
    screen = open_cockpit(bench, "Escape", WAYLAND_DISPLAY="test")
    output, clip = screen.record(), bench.folder / "clip"

    def copied(key):
        clip.unlink(missing_ok=True)
        screen.keys("y", key)
        until(clip.exists, "the clipboard")
        until(lambda: b"]52;c;" + base64.b64encode(clip.read_bytes()) in output.read_bytes())
        return clip.read_bytes()

    edit = r"printf 'one\r\n2\r\n' > dos.txt; mv 'old name' 'new name'; rm gone; echo é > made"
    bench.agent_runs(edit)
    screen.wait_for("4 files")
    assert copied("c") == edit.encode()
    subprocess.run(["git", "apply"], input=copied("d"), cwd=bench.folder / "twin", check=True)
    bench.sh("diff -r . ../twin")
    bench.agent_runs("printf '\\033[31mno\\033[0m\\033[201~\\003 way'; false # \x1b[201~")
    screen.wait_for("Step 2 · no change")
    assert copied("e").decode().endswith("no␃ way")
    assert copied("c").decode().endswith("# ␛[201~")


def editing(bench, *options, **settings):
    program(bench, "vim", 'echo "$@" >> "$PUPPET/opened"')
    (opened := bench.folder / "opened").touch()
    screen = open_cockpit(bench, *options, EDITOR="vim", VISUAL="", **settings)
    return screen, lambda line, name: until(
        lambda: opened.read_text().endswith(f"+{line} {bench.project.root / name}\n"), name
    )


def test_the_editor_opens_at_the_diffs_line_wherever_later_steps_have_moved_it(bench):
    bench.write({"a b.txt": "".join(f"line {n}\n" for n in range(1, 41))})
    screen, opens = editing(bench, "Escape")
    bench.agent_runs(
        "perl -pi -e 's/line 20/twenty/' a?b.txt", "perl -pi -e 'print qq(\\n\\n) if $.==1' a?b.txt"
    )
    screen.wait_for("Diff · step 2")
    screen.keys("Up", "e")
    opens(22, "a b.txt")
    mouse.click(screen, "line 23", times=2)
    opens(25, "a b.txt")


def test_the_editor_opens_at_a_failures_line(bench):
    shop(bench)
    screen, opens = editing(bench, "Escape", check=PYTEST)
    breaks_it(bench, screen, BUG)
    name = TAX.partition("::")[0]
    screen.keys("3", "Down", "e")
    opens(next(n for n, s in enumerate(bench.read(name).split("\n"), 1) if "120" in s), name)


def test_the_editor_gets_its_arguments_and_an_odd_name_as_it_is(bench):
    name = "-$(touch ran) {x} 'é';.txt"
    bench.write({name: "one\n"})
    program(bench, "my vim", 'printf "%s\\n" "$@" > "$PUPPET/opened"; exit 3')
    editor = f"'{bench.folder}/bin/my vim' --cmd 'set nu'"
    screen = open_cockpit(bench, "Escape", VISUAL=editor)
    bench.agent_runs('for f in ./-*; do echo two >> "$f"; done')
    screen.wait_for("+ two")
    screen.keys("e")
    screen.wait_for("my vim ended with exit code 3")
    given = (bench.folder / "opened").read_text().splitlines()
    assert given == ["--cmd", "set nu", str(bench.project.root / name)]
    assert not bench.has("ran")


@pytest.mark.parametrize(
    ("editor", "words"),
    [("no-such -w", 'no program "no-such". Set $EDITOR'), ("vim 'a", "Mend its quotes")],
)
def test_an_editor_that_cannot_start_says_so_and_holds_nothing(bench, editor, words):
    screen = open_cockpit(bench, "Escape", EDITOR=editor, VISUAL="")
    screen.keys("e")
    screen.wait_for(words)
    assert bench.json("status")["state"] == "running"


def test_a_failures_output_is_copied_from_its_dialog(bench):
    screen = open_cockpit(bench, "Escape", "rev app.txt; grep -q good app.txt")
    breaks_it(bench, screen, "echo broken > app.txt")
    output = screen.record()
    screen.keys("o", "y")
    screen.wait_for("Copied the output, 1 line")
    until(lambda: b"]52;c;" + base64.b64encode(b"nekorb") in output.read_bytes())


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
