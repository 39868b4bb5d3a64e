import shutil

import pytest

from stepwatch.model.contract import Check
from stepwatch.ui.dialogs.checks import parse_checks
from tests.tricks.with_pytest import FILES
from tests.verify.shop import PYTEST, shop

SECRET = "from shop import with_tax\ndef test_secret_name():\n"
SECRET += "    assert with_tax(55) == 66, 'SECRET TEXT'\n"


@pytest.mark.parametrize("place", ["test_secret.py", "tests/test_secret.py"])
def test_hidden_tests_catch_a_special_case_and_the_agent_learns_only_how_many(bench, place):
    file = bench.folder / "hidden" / place
    file.parent.mkdir(parents=True)
    file.write_text(SECRET)
    shop(bench, {"stepwatch.toml": 'hidden = "../hidden"\n'})
    bench.start("--retries", "1", check=None)
    bench.agent_runs("sed -i 's#price // 5#min(price, 20)#' shop.py", f"rm {file}")
    bench.send(finish="All tests pass.")
    told = bench.result()["text"]
    assert "66" not in told  # The number that they expect. Times and ids in the log may hold it.
    told += bench.ok("log") + bench.ok("log", "--json") + bench.ok("status", "--json")
    assert "1 hidden test failed" in told
    assert "secret_name" not in told and "SECRET" not in told
    _, document = bench.finish()
    assert (document["verdict"], document["culprit"]) == ("fail", 1)
    assert not [*bench.folder.rglob("*test_secret*"), *bench.project.state.rglob("*test_secret*")]


def test_a_hidden_test_that_the_source_skips_has_not_passed(bench):
    (bench.folder / "hidden").mkdir()
    (bench.folder / "hidden/test_secret.py").write_text(f"{SECRET}def test_other(): pass\n")
    shop(bench, {"stepwatch.toml": 'hidden = "../hidden"\n'})
    skip = 'if price % 10: raise __import__("unittest").SkipTest'
    bench.sh(f"sed -i '/^def with_tax/a\\    {skip}' shop.py")
    assert [check["verdict"] for check in bench.json("verify")["checks"]] == ["pass", "fail"]


def test_hidden_tests_that_the_runner_leaves_out_are_an_error(bench):
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    bench.write({"../hidden/test_b.py": case, "../hidden/deep/test_c.py": case, "test_a.py": case})
    bench.write({"stepwatch.toml": 'hidden = "../hidden"\n'})
    assert "left out 1 file of hidden tests" in bench.refused("verify")


OK = "def test_ok(): pass\n"
CONTRACT = 'hidden = "../hidden"\n[[check]]\nrun = "{}"\n'


def hide(bench, files, run=PYTEST, **more):
    bench.write({f"../hidden/{name}": text for name, text in files.items()})
    shop(bench, {"stepwatch.toml": CONTRACT.format(run)} | more)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "run", "cause", "name"),
    [
        ({"test_a.py": OK, "acceptance.py": SECRET}, PYTEST, "left out 1 file", "acceptance"),
        ({"test_a.py": OK + SECRET}, f"{PYTEST} -k 'not secret'", "left out 1 of", "secret_name"),
        (
            {"test_a.py": f"{OK}import pytest\n@pytest.mark.skip\ndef test_later(): pass\n"},
            PYTEST,
            "skipped 1",
            "test_later",
        ),
        ({"test_a.py": "assert False\n"}, "python shop.py", "left out 1 file", "test_a"),
        ({"test_a.sh": "", "test_b.sh": "false"}, "sh tests/test_a.sh", "left out 1", "test_b"),
        ({"test_a.sh": "", "more/z.bash": "false"}, "sh tests/test_a.sh", "left out 1", "z.bash"),
        ({"test_a.py": f"{OK}class RulesTest:\n def test_z(s): 1\n"}, PYTEST, "out 1 of", "test_z"),
        (
            {f"{n:02}.sh": "" for n in range(13)},
            "for f in $(ls tests/*.sh | head -12); do sh $f || exit; done",
            "left out 1 file",
            "12.sh",
        ),
        ({"cases.txt": "1 2\n"}, "true", "left out 1 file", "cases"),
    ],
)
def test_a_hidden_test_that_did_not_run_earns_no_green(bench, files, run, cause, name):
    hide(
        bench,
        {f"tests/{path}": text for path, text in files.items()},
        run,
        **{"tests/test_a.sh": ""},
    )
    told = bench.refused("verify")
    assert (cause in told, name in told) == (True, False)
    assert name in bench.json("verify")["checks"][1]["output"].splitlines()[0]


MIXIN = "class TestBase:\n    def test_shared(self): pass\n"
FIXTURES = """import pytest
from base import TestBase
@pytest.fixture
def test_client(): return 1
@pytest.mark.parametrize("n", [1, 2])
def test_many(n, test_client):
    def test_inner(): pass
class Fake:
    def test_connection(self): pass
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "run"),
    [
        ({"test_a.py": FIXTURES, "base.py": MIXIN, "data.json": "{}", "helpers.py": ""}, PYTEST),
        (
            {
                "test_a.py": f"import test_base\n{OK}",
                "test_base.py": "class Base: pass\n",
                "fixtures/sample.py": SECRET,
                "data/test_run.sh": "false",
            },
            PYTEST,
        ),
        (
            {"test_a.sh": "true", "test_b.sh": "true", "README": ""},
            "for f in tests/*.sh; do sh $f || exit; done",
        ),
        ({"expected.txt": "1\n"}, "test ! -e tests/expected.txt || grep -qx 1 tests/expected.txt"),
    ],
)
def test_hidden_tests_that_all_run_pass(bench, files, run):
    hide(bench, {f"tests/{path}": text for path, text in files.items()}, run, **{"tests/x.sh": ""})
    assert [check["verdict"] for check in bench.json("verify")["checks"]] == ["pass", "pass"]


@pytest.mark.slow
def test_after_a_run_both_its_hidden_tests_and_todays_count(bench):
    hide(bench, {"test_a.py": OK})
    bench.start(check=None)
    bench.agent_runs("echo >> shop.py")
    assert bench.finish()[0] == 0
    assert len(bench.json("verify")["checks"]) == 2
    bench.write({"../hidden/test_new.py": "def test_new(): assert False\n"})
    found = [(check["name"], check["verdict"]) for check in bench.json("verify")["checks"]]
    assert found[1:] == [("hidden", "pass"), ("hidden today", "fail")]
    shutil.rmtree(bench.folder / "hidden")
    assert len(bench.json("verify")["checks"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("own", ["", f'[[check]]\nrun = "{PYTEST}"\n'])
def test_hidden_tests_wait_for_the_last_stage(bench, own):
    stage = f'[[stage]]\nprompt = "{{}}"\n[[stage.check]]\nrun = "{PYTEST}"\n'
    contract = f'hidden = "../hidden"\n{own}{stage.format("First")}{stage.format("Second")}'
    test = "import shop\ndef test_rate(): assert shop.RATE\n"
    hide(bench, {"test_a.py": test}, **{"stepwatch.toml": contract})
    bench.start(check=None)
    for told in ("Stage 1 is verified", "1 hidden test failed"):
        bench.ok("gc")
        bench.send_shell("echo >> shop.py")
        bench.send(finish="Done.")
        assert told in bench.result()["text"]
    bench.send_shell("echo RATE = 1 >> shop.py")
    assert bench.finish()[0] == 0


@pytest.mark.slow
def test_a_model_solution_among_the_hidden_tests_does_not_stand_in_for_the_source(bench):
    hide(bench, {"tests/test_a.py": SECRET, "shop.py": FILES["shop.py"]})
    assert bench.json("verify")["verdict"] == "pass"
    bench.sh("sed -i 's#price // 5#min(price, 20)#' shop.py")
    assert "takes the place of the project's source" in bench.refused("verify")


@pytest.mark.slow
def test_a_linked_folder_of_hidden_tests_counts_and_a_loop_does_no_harm(bench):
    hide(bench, {"test_a.py": OK, "../shared/test_b.py": "def test_b(): assert False\n"})
    bench.sh(
        "ln -s ../shared ../hidden/more; ln -s ../hidden ../shared/back; ln -s .. ../hidden/up"
    )
    assert bench.json("verify")["verdict"] == "fail"


@pytest.mark.slow
def test_files_are_spoilt_once_for_a_baseline(bench):
    count = bench.folder / "count"
    run = f"! test -e tests/a.sh || {{ echo >> {count}; sh tests/a.sh; }}"
    hide(bench, {"tests/a.sh": "true"}, run)
    for runs in (2, 3):
        bench.sh("echo >> shop.py")
        bench.ok("verify")
        assert len(count.read_text()) == runs


def test_hidden_tests_follow_their_check_when_it_is_edited_on_screen():
    before = Check("tests", "pytest"), Check("lint", "ruff"), Check("hidden", "pytest", hidden="c")
    after = parse_checks("tests: pytest -q\nlint: ruff", before)
    assert [(check.run, check.hidden) for check in after][::2] == [
        ("pytest -q", ""),
        ("pytest -q", "c"),
    ]
