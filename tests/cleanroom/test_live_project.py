"""A check in a plain copy leaves the user's own files and environments alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from stepwatch.cleanroom import write_tracer
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.write_guard import LANDLOCK, WriteGuard
from stepwatch.ecosystems.path_map import PathMap
from tests.trees import picture
from tests.verify.shop import PYTEST, shop


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("A={top}/uploads", "A=/copy/uploads"),
        ("A='{top}' B=\"{top}/a b\"", "A='/copy' B=\"/copy/a b\""),
        ("DB=sqlite:///{top}/a.db URL=file://{top}", "DB=sqlite:////copy/a.db URL=file:///copy"),
        ("A=~/my app/x", "A=/copy/x"),
        ("A=$HOME/link/x:${{HOME}}/link", "A=/copy/x:/copy"),
        ("A={top}-old/x B=/mnt{top} C=https://host{top}", None),
    ],
)
def test_which_paths_are_turned_to_the_copy(text, moved):
    (top := Path.home() / "my app").mkdir()
    (Path.home() / "link").symlink_to(top)
    text = text.format(top=top)
    assert PathMap(((bytes(top), b"/copy"),)).settings(text.encode()).decode() == (moved or text)


def test_paths_in_settings_variables_and_the_command_lead_to_the_copy(copy):
    copy.write({".gitignore": ".env\n", ".env": f"ONE={copy.root}/one\n"})
    copy.write({"conf/app.ini": f"{copy.root}/two", **dict.fromkeys(("one", "two", "3", "4"), "")})
    check = f'. ./.env; rm "$ONE" "$(cat conf/app.ini)" "${{URL#file://}}" {copy.root}/4'
    before = picture(copy.root)
    gone = "! ls one two 3 4 2>/dev/null | grep ."
    copy.ok("verify", "--check", f"{check} && {gone}", URL=f"file://{copy.root}/3")
    assert picture(copy.root) == before


@pytest.mark.parametrize(
    "write", ["rm {}/app.txt", "echo x > {}/new; true", "cd {} && mv app.txt other || ls {}/x"]
)
def test_a_write_to_the_project_is_denied_and_is_an_error(guarded, write):
    guarded.write({"check.sh": write.replace("{}", str(guarded.root))})
    before = picture(guarded.root)
    check = guarded.json("verify", "--check", "mktemp && touch own && sh check.sh")["checks"][0]
    assert (check["verdict"], "guard = false" in check["cause"]) == ("error", True)
    assert picture(guarded.root) == before


@pytest.mark.parametrize(
    "write",
    [
        "open(LIVE, 'w')",
        "__import__('sqlite3').connect(LIVE)",
        "__import__('os').system(f'touch {LIVE} 2>&-'); open(LIVE)",
    ],
)
@pytest.mark.slow
def test_a_blocked_test_is_no_old_failure(guarded, write):
    test = f"def test_log(LIVE='{guarded.root}/log'):\n    {write}\n"
    shop(guarded, {"tests/test_log.py": test})
    guarded.write({"notes.md": ""})
    assert guarded.json("verify", "--check", PYTEST)["verdict"] == "error"


def hiding_test(path, instead, first="pass"):
    """A test that writes to a path and, if it cannot, does something else and tells nothing."""
    return f"""import os, pytest, shop
PATH = bytes.fromhex("{bytes(path).hex()}")
def wrote():
    try:
        return bool(open(PATH, "w"))
    except OSError:
        return False
def test_log():
    {first}
    if not wrote():
        {instead}
def test_other():
    pass
"""


@pytest.mark.parametrize("instead", ["assert False", "pytest.skip()"])
def test_a_denial_that_a_test_hides_is_an_error(guarded, instead):
    shop(guarded, {"tests/test_log.py": hiding_test(guarded.root / "log", instead)})
    for _ in range(2):
        check = guarded.json("verify", "--check", PYTEST)["checks"][0]
        assert (check["verdict"], f"{guarded.root}/log" in check["cause"]) == ("error", True)


@pytest.mark.slow
def test_a_denial_at_the_baseline_excuses_no_new_failure(guarded):
    test = hiding_test(guarded.root / "log", "assert False", "assert os.path.exists('app.txt')")
    shop(guarded, {"tests/test_log.py": test})
    (guarded.root / "app.txt").unlink()
    assert guarded.json("verify", "--check", PYTEST)["verdict"] == "error"


@pytest.mark.slow
def test_a_denial_that_a_passing_test_bears_leaves_an_old_failure_old(guarded):
    old = "def test_old():\n    open('own', 'w')\n    assert False\n"
    bearing = hiding_test(guarded.root / "log", "pass")
    shop(guarded, {"tests/test_log.py": bearing, "tests/test_old.py": old})
    assert guarded.json("verify", "--check", PYTEST)["verdict"] == "no_worse"


@pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")
@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("echo > new; echo >> old", {"new", "old"}),
        ("cat old; mkdir -p sub; rm -f missing; echo > missing/x; true", set()),
        ("cd sub && mv ../old moved", {"old", "sub/moved"}),
        ("rm -r sub", {"sub", "sub/deep"}),
        ("echo > link", {"old"}),
        ("rm link; ln -s old soft; ln old hard; mkdir made", {"link", "soft", "hard", "made"}),
    ],
)
def test_which_paths_the_tracer_lists(tmp_path, command, paths):
    (top := tmp_path / "top").mkdir()
    subprocess.run("mkdir sub; touch old sub/deep; ln -s old link", shell=True, cwd=top)
    tracer = [sys.executable, "-I", write_tracer.__file__, tmp_path / "list"]
    assert subprocess.run([*tracer, "sh", "-c", f"{command}; exit 7"], cwd=top).returncode == 7
    listed = (tmp_path / "list").read_text().split("\0")[:-1]
    assert {os.path.relpath(path, top) for path in listed} == paths


def test_a_folder_that_the_project_links_to_is_left_alone(either):
    either.write({"../disk/photo": "", ".gitignore": "uploads\n"})
    (either.root / "uploads").symlink_to(either.folder / "disk")
    either.run("verify", "--check", "test -e uploads/photo && rm uploads/*")
    assert either.has("uploads/photo")


def test_an_environment_that_only_the_makefile_names_is_guarded(guarded):
    guarded.sh(f"{sys.executable} -m venv --without-pip ../env")
    guarded.write(
        {"setup.py": INSTALL, "Makefile": f"test:\n\t{guarded.folder}/env/bin/python setup.py\n"}
    )
    assert guarded.json("verify", "--check", "make test")["verdict"] == "error"
    assert not list(guarded.folder.glob("env/lib/*/site-packages/mine.pth"))


def test_the_contract_can_turn_the_guard_off(guarded):
    guarded.write({"stepwatch.toml": "guard = false\n", "check.sh": f"touch {guarded.root}/made"})
    guarded.commit()
    guarded.ok("verify", "--check", "sh check.sh")
    assert guarded.has("made")


@pytest.mark.parametrize(
    ("output", "code", "is_blocked"),
    [
        ("PermissionError: [Errno 13] Permission denied: '/live/app/x'", 1, True),
        ("Error: EACCES: permission denied, mkdir '/live/new'", 1, True),
        ("sqlite3.OperationalError: attempt to write a readonly database", 1, True),
        ("PermissionError: [Errno 13] Permission denied: '/etc/shadow'", 1, False),
        ("test_permission_denied ... Permission denied, as expected", 0, False),
        ("OSError: Read-only file system: '/mnt/backup/x'", 1, False),
        ("reading /live/app/x\nAssertionError", 1, False),
    ],
)
def test_which_output_shows_a_blocked_write(output, code, is_blocked):
    guard = WriteGuard(LANDLOCK, (Path("/live/app"),))
    assert bool(guard.with_denials(CheckOutcome(code, output)).error) == is_blocked


INSTALL = """import os, site
open(site.getsitepackages()[0] + "/mine.pth", "w").write(os.getcwd() + "/src")
"""


@pytest.mark.parametrize("kind", ["venv", "base"])
def test_an_install_goes_into_a_layer_over_the_python_on_path(copy, kind):
    copy.write({"setup.py": INSTALL, "src/mine.py": "", "stepwatch.toml": "guard = false\n"})
    copy.commit()
    prefix, check = Path(sys.base_prefix), "python3 -c 'import mine'"
    if kind == "venv":
        copy.sh(f"{sys.executable} -m venv --without-pip ../env")
        prefix, check = copy.folder / "env", "tool"
        (next(prefix.glob("lib/*/site-packages")) / "theirs.py").touch()
        copy.write({"../env/bin/tool": f"#!{prefix}/bin/python\nimport mine, theirs\n"})
        (prefix / "bin/tool").chmod(0o755)
    path = f"{prefix}/bin{os.pathsep}{copy.env['PATH']}"
    # It must not get as far as to write to the machine's own Python.
    in_layer = f"python3 -c 'import sys; assert sys.prefix != \"{prefix}\"'"
    copy.ok("verify", "--check", f"{in_layer} && python3 setup.py && {check}", PATH=path)
    assert not list(prefix.glob("lib/*/site-packages/mine.pth"))
