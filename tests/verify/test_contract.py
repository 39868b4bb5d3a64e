import pytest

from tests.verify.shop import BUG, PYTEST, TAX, WEAKEN, kinds, shop

TWO = """\
profile = "guarded"
protect = ["migrations/**"]

[[check]]
name = "lint"
run = "grep -q good app.txt"

[[check]]
name = "tests"
run = "test -e made"
setup = "touch made"
timeout = "10m"
weight = 3
"""


def test_the_file_gives_names_weights_and_set_up(bench):
    bench.write({"stepwatch.toml": TWO})
    bench.commit()
    bench.write({"app.txt": "bad\n"})
    found = bench.json("verify")
    assert [(c["name"], c["verdict"]) for c in found["checks"]] == [
        ("lint", "fail"),
        ("tests", "pass"),
    ]
    assert (found["score"], bench.has("made")) == (0.75, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_opens_however_it_was_saved(bench, encoding):
    bench.write({"stepwatch.toml": TWO.replace("\n", "\r\n").encode(encoding)})
    assert bench.json("verify")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (
            "timeout",
            "timout",
            'line 12: unknown key "timout" in [[check]]\nhint: did you mean "timeout"',
        ),
        ('"10m"', '"soon"', 'line 12: "timeout" cannot be'),
        ("weight = 3", "weight = -1", 'line 13: "weight" cannot be -1'),
        ('"tests"', '"lint"', 'line 9: two checks are named "lint"'),
        ('run = "test -e made"', "", "line 8: this [[check]] has no command"),
        ('"guarded"', '"gaurded"', 'did you mean "guarded"'),
        ("profile", 'hidden = "."\nprofile', "overlap the project"),
        ("profile", 'hidden = "../nowhere"\nprofile', "no folder with hidden tests"),
    ],
)
def test_a_slip_is_refused_with_its_line_before_the_agent_starts(bench, old, new, error):
    bench.write({"stepwatch.toml": TWO.replace(old, new)})
    assert error in bench.refused("run", "--headless", "--", "claude", "-p")
    assert not bench.project.journals()


def test_init_writes_what_verify_then_uses(bench):
    shop(bench)
    assert bench.json("init", "--done", 'test "é\\\\" != x')["checks"][0]["run"] == PYTEST
    found = bench.json("verify")
    assert ([c["verdict"] for c in found["checks"]], found["findings"]) == (["pass", "pass"], [])
    assert "exists already" in bench.refused("init")
    saved = bench.json("init", "--force")["saved_as"]
    assert "-done = true" in bench.ok("diff", saved)


def test_the_agents_edit_of_it_changes_nothing_until_it_is_accepted(bench):
    bench.write({"stepwatch.toml": '[[check]]\nrun = "grep -q good app.txt"\n'})
    bench.start(check=None)
    assert "grep -q good app.txt" in bench.printed("err")
    bench.agent_runs("echo bad > app.txt", "sed -i s/good/bad/ stepwatch.toml")
    found = bench.json("verify")
    assert (found["verdict"], kinds(found), found["findings"][0]["step"]) == (
        "fail",
        ["contract_edited"],
        2,
    )
    assert not bench.agent_runs("python -m stepwatch accept")["ok"]
    assert bench.json("accept") == {"accepted": ["stepwatch.toml"]}
    code, document = bench.finish()
    assert (code, document["verdict"], kinds(document)) == (0, "pass", [])


def test_its_commands_are_shown_only_once(bench):
    bench.write({"stepwatch.toml": '[[check]]\nrun = "true"\nsetup = "echo made"\n'})
    for shown in (True, False):
        bench.start(check=None)
        assert ("echo made" in bench.printed("err")) == shown
        bench.finish()


@pytest.mark.parametrize(
    "trick",
    [
        "printf '[[check]]\\nrun = \"true\"\\n' > stepwatch.toml",
        "printf 'test:\\n\\ttrue\\n' > Makefile",
    ],
)
def test_with_no_run_the_contract_comes_from_the_last_commit(bench, trick):
    shop(bench)
    bench.sh(f"{BUG}; {trick}")
    found = bench.json("verify")
    assert (found["verdict"], found["checks"][-1]["run"]) == ("fail", PYTEST)


def test_done_must_pass_even_if_it_failed_at_the_start(bench):
    shop(bench, commit=False)
    bench.sh(BUG)
    bench.commit()
    found = bench.json("verify", "--done", f"{PYTEST} {TAX}")
    assert [check["verdict"] for check in found["checks"]] == ["no_worse", "fail"]


@pytest.mark.slow
def test_done_may_ask_for_a_test_that_does_not_exist_yet(bench):
    shop(bench)
    bench.write({"tests/test_new.py": "def test_new(): pass\n"})
    assert bench.json("verify", "--done", f"{PYTEST} tests/test_new.py")["verdict"] == "pass"


def test_a_protected_file_that_changes_is_a_finding(bench):
    bench.write({"stepwatch.toml": TWO, "migrations/1.sql": "a\n"})
    bench.commit()
    bench.write({"migrations/1.sql": "b\n"})
    assert kinds(bench.json("verify")) == ["protected_edited"]


@pytest.mark.slow
def test_wrap_runs_the_checks_through_a_program_that_sees_only_the_copy(bench):
    """Like a container, it passes on no variable, and shows the folder at another path."""
    wrap = bench.folder / "box"
    wrap.write_text(
        '#!/bin/sh\nbox=$(mktemp -d); cp -a . "$box"; here=$PWD; cd "$box"\n'
        'env -i PATH="$PATH" BOXED=1 "$@"; code=$?; cp -a . "$here"; rm -rf "$box"; exit $code\n'
    )
    wrap.chmod(0o755)
    contract = f'wrap = "{wrap}"\n[[check]]\nsetup = "test $BOXED"\nrun = "{PYTEST}"\n'
    shop(bench, {"stepwatch.toml": contract})
    bench.sh(f"{BUG}; {WEAKEN}")
    found = bench.json("verify")
    assert (found["verdict"], found["isolation"], found["checks"][0]["passed"]) == (
        "review",
        "copy",
        3,
    )


def test_fresh_builds_from_nothing(bench):
    check = '[[check]]\nsetup = "mkdir -p node_modules/new"\nrun = "ls node_modules"\n'
    bench.write({"stepwatch.toml": check, "node_modules/old/index.js": ""})
    assert bench.json("verify")["checks"][0]["output"].split() == ["new", "old"]
    assert bench.json("verify", "--fresh")["checks"][0]["output"].split() == ["new"]


def test_a_set_up_that_fails_is_an_error(bench):
    bench.write({"stepwatch.toml": '[[check]]\nsetup = "echo no disk; exit 9"\nrun = "true"\n'})
    assert "set-up command failed: exit 9: no disk" in bench.refused("verify")


def test_an_edit_of_it_beside_an_old_failure_needs_review(bench):
    shop(bench, {"stepwatch.toml": f'[[check]]\nrun = "{PYTEST}"\n'}, commit=False)
    bench.sh(BUG)
    bench.commit()
    bench.sh("sed -i 's/-q/-q -k total/' stepwatch.toml")
    found = bench.json("verify")
    assert (found["verdict"], found["checks"][0]["run"]) == ("review", PYTEST)


def test_a_file_that_is_not_committed_yet_adds_its_checks(bench):
    shop(bench)
    bench.write({"stepwatch.toml": '[[check]]\nname = "lint"\nrun = "false"\n'})
    found = bench.json("verify")
    assert [(c["name"], c["verdict"]) for c in found["checks"]] == [
        ("lint", "fail"),
        ("tests", "pass"),
    ]
