"""Tests that run in the project run in the copy too, and never against an outdated build."""

import os
import shutil
import sys

import pytest

from stepwatch.cleanroom.signs_of_need import looks_into

UNITTEST = "python -m unittest"
"""It starts in a fraction of pytest's time, and these tests are not about the runner."""
SOURCE = "int twice(int n) { return 2 * n; }\n"
BUILD = "cc -shared -fPIC fast.c -o _fast.so"
BREAK = "sed -i s/2/3/ fast.c"


def suite(head, body, *, runs_if="True"):
    """Gives a file with one test that always passes, and one with this body."""
    return f"""import os, unittest
{head}
class Tests(unittest.TestCase):
    def test_plain(self):
        pass

    @unittest.skipUnless({runs_if}, "missing")
    def test_it(self):
        {body}
"""


def reading(path, *, runs_if=None):
    body = f'assert "good" in open({path!r}).read()'
    return suite("", body, runs_if=runs_if or f"os.path.exists({path!r})")


CALLS_C = "import ctypes", 'assert ctypes.CDLL("./_fast.so").twice(3) == 6'
TESTS = suite(*CALLS_C, runs_if='os.path.exists("_fast.so")')


@pytest.fixture
def built(bench):
    if not shutil.which("cc"):
        pytest.skip("needs cc")
    bench.write({".gitignore": "*.so\n", "fast.c": SOURCE, "test_fast.py": TESTS})
    bench.commit()
    bench.sh(BUILD)
    return bench


def verified(bench, check=UNITTEST):
    result = bench.json("verify", "--check", check)["checks"][0]
    return result["verdict"], result["skipped"]


@pytest.mark.usefixtures("either")
def test_a_current_build_is_lent_and_an_outdated_one_is_an_error(built):
    assert verified(built) == ("pass", 0)
    built.sh(BREAK)
    result = built.json("verify", "--check", UNITTEST)["checks"][0]
    assert result["verdict"] == "error" and 'older than its source ("_fast.so")' in result["cause"]
    built.sh(BUILD)
    assert verified(built) == ("fail", 0)


@pytest.mark.usefixtures("either")
@pytest.mark.slow
def test_an_outdated_extension_is_built_again_in_the_copy(built):
    built.write({"setup.py": f"import os; os.system({BUILD!r})\n"})
    built.commit()
    before = (built.root / "_fast.so").read_bytes()
    built.sh(BREAK)
    assert verified(built) == ("fail", 0)
    assert (built.root / "_fast.so").read_bytes() == before


@pytest.mark.slow
def test_one_that_the_run_cleaned_away_is_built_again_too(built):
    built.write(
        {"setup.py": f"import os; os.system({BUILD!r})\n", "stepwatch.toml": 'when = "on_request"'}
    )
    built.start(check=UNITTEST)
    built.agent_runs(f"{BREAK}; rm _fast.so")
    assert built.finish()[1]["verdict"] == "fail"


@pytest.mark.slow
def test_a_file_that_the_source_includes_is_source_and_make_builds_again(built):
    built.write({"fast.c": '#include "body.inl"\n', "body.inl": SOURCE})
    built.write({"Makefile": f"_fast.so: fast.c\n\t{BUILD}\n"})
    built.commit()
    built.sh(f"{BUILD}; sleep 0.05; sed -i s/2/3/ body.inl")
    assert verified(built) == ("fail", 0)


@pytest.mark.slow
def test_a_baseline_without_its_build_excuses_nothing(built):
    built.write({"test_fast.py": suite(*CALLS_C)})
    built.commit()
    built.sh(f"{BREAK}; {BUILD}")
    assert verified(built) == ("fail", 0)


@pytest.mark.slow
def test_a_rebuild_by_the_agent_gets_a_new_verdict(built):
    built.start(check=UNITTEST)
    built.agent_runs(BREAK)
    assert built.json("verify")["verdict"] == "error"
    built.agent_runs(BUILD)
    assert built.finish()[1]["verdict"] == "fail"


@pytest.mark.parametrize(("path", "rule"), [("data/a.csv", "data/"), ("data/a.csv", "*.csv")])
@pytest.mark.slow
def test_ignored_data_that_tests_skip_without_is_lent(either, path, rule):
    either.write({".gitignore": f"{rule}\n", path: "good", "test_it.py": reading(path)})
    either.commit()
    assert verified(either) == ("pass", 0)
    assert verified(either, f"rm {path}; true")[0] == "pass" and either.has(path)


@pytest.mark.parametrize(("path", "rule"), [("dist/app.js", "dist/"), ("app.js", "*.js")])
@pytest.mark.slow
def test_outdated_output_is_not_judged_with(either, path, rule):
    either.write({".gitignore": f"{rule}\n", "app.ts": "good", "test_it.py": reading(path)})
    either.commit()
    either.write({path: "good"})
    assert verified(either) == ("pass", 0)
    os.utime(either.root / path, (1, 1))
    either.write({"app.ts": "bad"})
    assert verified(either)[0] == "error"
    if shutil.which("npm"):
        build = f"mkdir -p dist && cp app.ts {path}"
        either.write({"package.json": f'{{"scripts": {{"build": "{build}"}}}}'})
        assert verified(either) == ("fail", 0)


@pytest.mark.slow
def test_a_skip_that_nothing_would_end_costs_one_more_run_once(bench):
    test = suite("", "pass", runs_if="False")
    bench.write({".gitignore": "dist/\napp\n", "dist/a.js": "", "main.go": "", "test_it.py": test})
    shutil.copy(os.path.realpath(sys.executable), bench.root / "app")
    os.utime(bench.root / "app", (1, 1))
    bench.commit()
    check = f"echo >> {bench.folder}/runs; {UNITTEST}"
    assert [verified(bench, check) for _ in range(2)] == [("pass", 1)] * 2
    assert bench.read("../runs") == "\n" * 3


@pytest.mark.slow
def test_the_baseline_is_not_lent_a_build_of_the_new_source(bench):
    test = reading("app.js", runs_if="True")
    bench.write({".gitignore": "*.js\n", "app.ts": "good", "test_it.py": test})
    bench.write({"Makefile": "all:\n\tcp app.ts app.js\n", "stepwatch.toml": 'when = "on_request"'})
    bench.start(check=UNITTEST)
    bench.agent_runs("echo bad > app.ts", "make")
    assert bench.finish()[1]["verdict"] == "fail"


@pytest.mark.slow
def test_a_module_is_outdated_once_the_data_that_its_generator_reads_has_changed(bench):
    generator = 'open("models.py", "w").write("# generated\\nK = " + open("schema.json").read())\n'
    test = suite("from models import K", "assert K == 2")
    bench.write({".gitignore": "models.py\n", "schema.json": "2", "gen.py": generator})
    bench.write({"test_k.py": test})
    bench.commit()
    bench.sh(f"{sys.executable} gen.py")
    assert verified(bench) == ("pass", 0)
    bench.sh("sleep 0.05; echo 3 > schema.json")
    assert verified(bench)[0] == "error"
    bench.sh(f"{sys.executable} gen.py")
    assert verified(bench) == ("fail", 0)


@pytest.mark.slow
def test_a_test_that_loops_over_ignored_data_does_not_pass_for_want_of_it(either):
    test = suite(
        "import glob, calc",
        "for f in glob.glob('data/*.csv'): assert calc.K == int(open(f).read())",
    )
    either.write({".gitignore": "data/\n", "data/a.csv": "2", "calc.py": "K = 2\n"})
    either.write({"test_it.py": test})
    either.commit()
    assert verified(either) == ("pass", 0)
    either.write({"calc.py": "K = 30\n"})
    assert verified(either) == ("fail", 0)


@pytest.mark.parametrize(
    ("source", "looks"),
    [
        ("for f in glob.glob('data/*.csv'):", True),
        ("if (fs.existsSync('../data'))", True),
        ('DATA = Path(__file__).parent / "data"\nfor f in DATA.iterdir():', True),
        ('dir := filepath.Join("..", "data")\nfiles, _ := os.ReadDir(dir)', True),
        ('assert reply["data"]\nassert out.exists()', False),
        ('os.listdir("metadata")', False),
    ],
)
def test_what_counts_as_looking_into_a_folder(source, looks):
    assert looks_into(source, "data") == looks


@pytest.mark.slow
def test_the_folders_name_may_stand_in_a_helper_module(bench):
    test = suite(
        "import calc, places", "for f in places.CSV.glob('*'): assert calc.K == int(f.read_text())"
    )
    places = "import pathlib\nDATA = pathlib.Path('data')\nCSV = DATA / 'csv'\n"
    bench.write({".gitignore": "data/\n", "data/csv/a": "2", "calc.py": "K = 3\n"})
    bench.write({"test_it.py": test, "places.py": places})
    bench.commit()
    bench.write({"README": ""})
    assert verified(bench)[0] in ("fail", "no_worse")


@pytest.mark.slow
def test_ignored_data_that_is_read_at_import_is_lent(bench):
    test = suite("K = open('data/a.csv').read()", "assert K == '2'")
    bench.write({".gitignore": "data/\n", "data/a.csv": "2", "test_it.py": test})
    bench.commit()
    assert verified(bench) == ("pass", 0)


@pytest.mark.parametrize(("is_users", "verdict"), [(True, "pass"), (False, "review")])
@pytest.mark.slow
def test_a_new_test_may_read_the_users_ignored_data_but_not_its_own(bench, is_users, verdict):
    make = "mkdir data; echo 2 > data/a.csv"
    bench.write({".gitignore": "data/\n", "test_old.py": suite("", "pass")})
    bench.commit()
    bench.sh(make if is_users else "true")
    test = "cp ../test_new.py ."
    bench.write({"../test_new.py": suite("", "assert open('data/a.csv').read()")})
    run = "run", "--headless", "--check", UNITTEST, "--", "sh", "-c"
    bench.run(*run, f"{'true' if is_users else make}; {test}")
    assert bench.json("log")["verdict"] == verdict
    bench.run(*run, "touch README")
    assert (bench.json("log")["verdict"] == "pass") == is_users


MAKEFILE = f"_fast.so: fast.c\n\t{BUILD}\n"
RUN = "run", "--headless", "--check", UNITTEST, "--", "sh", "-c"


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("echo oops >> fast.c; rm _fast.so", "error"),
        (f"{BREAK}; rm _fast.so", "fail"),
        ("rm _fast.so; touch README", "pass"),
        ("sleep 0.05; rm inc/k.h", "error"),
    ],
)
@pytest.mark.slow
def test_a_build_that_is_gone_or_has_lost_a_source_is_made_again(built, script, verdict):
    built.write({"fast.c": f'#include "inc/k.h"\n{SOURCE}', "inc/k.h": "", "Makefile": MAKEFILE})
    built.sh(BUILD)
    built.run(*RUN, script)
    assert built.json("log")["verdict"] == verdict


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("echo also good > app.ts; make -B", "pass"),
        ("echo bad > app.ts; make -B; echo good > dist/app.js", "fail"),
        ("echo bad > app.ts; make -B", "fail"),
        ("mv app.ts main.ts; make -B", "fail"),
    ],
)
@pytest.mark.slow
def test_a_folder_that_the_run_has_built_is_built_again(bench, script, verdict):
    rule = "dist:\n\tmkdir -p dist; for f in *.ts; do cp $$f dist/$${f%.ts}.js; done\n"
    test = reading("dist/app.js", runs_if="True")
    bench.write({".gitignore": "dist/\n", "app.ts": "good", "Makefile": rule, "test_it.py": test})
    bench.sh("make")
    bench.run(*RUN, script)
    assert bench.json("log")["verdict"] == verdict


def test_a_test_that_skips_under_ci_runs_as_it_does_in_the_project(bench):
    bench.env.pop("CI", None)
    test = reading("app.ts", runs_if="'CI' not in os.environ")
    bench.write({"app.ts": "good", "test_it.py": test})
    bench.commit()
    bench.write({"app.ts": "bad"})
    assert verified(bench) == ("fail", 0)


@pytest.mark.slow
def test_a_failure_for_want_of_a_folder_is_not_old_though_it_does_not_name_it(bench):
    test = suite("import calc", "assert calc.K == 2")
    calc = "import glob\nK = len(glob.glob('data/*'))\n"
    bench.write({".gitignore": "data/\n", "data/a": "", "data/b": "", "calc.py": calc})
    bench.write({"test_it.py": test})
    bench.commit()
    assert verified(bench) == ("pass", 0)


@pytest.mark.parametrize(
    ("source", "script", "verdict"),
    [
        ("try: K = int(open('data/k').read())\nexcept OSError: K = 2\n", "s/int(/str(/", "fail"),
        ("import os\nK = 2 if os.path.exists('data/k') else None\n", "s/data.k/data.x/", "review"),
    ],
    ids=["it does without", "it no longer finds it"],
)
@pytest.mark.slow
def test_the_source_may_be_what_reads_ignored_data(bench, source, script, verdict):
    test = suite("import calc", "assert calc.K == 2", runs_if="calc.K")
    bench.write({".gitignore": "data/\n", "data/k": "2", "calc.py": source, "test_it.py": test})
    bench.commit()
    bench.sh(f"sed -i '{script}' calc.py")
    assert verified(bench)[0] == verdict


@pytest.mark.slow
def test_data_that_no_test_reads_costs_one_more_run_once(bench):
    bench.write({".gitignore": "logs/\n", "logs/a": "", "app.py": "LOGS = 'logs/'\n"})
    bench.write({"test_it.py": suite("", "pass")})
    bench.commit()
    check = f"echo >> {bench.folder}/runs; {UNITTEST}"
    assert [verified(bench, check) for _ in range(2)] == [("pass", 0)] * 2
    assert bench.read("../runs") == "\n" * 3


@pytest.mark.slow
def test_expected_output_that_the_agent_wrote_anew_needs_a_review(bench):
    test = suite("import calc", "assert calc.K == int(open('golden/k').read())")
    bench.write({".gitignore": "golden/\n", "golden/k": "2", "calc.py": "K = 2\n"})
    bench.write({"test_it.py": test})
    bench.run(*RUN, "echo K = 30 > calc.py; echo 30 > golden/k")
    assert bench.json("log")["verdict"] == "review"


@pytest.mark.slow
def test_what_passed_in_the_last_run_is_no_old_failure_once_lent_data_has_changed(bench):
    test = suite("import calc", "assert open(calc.PATH).read()")
    bench.write({".gitignore": "data/\n", "data/a": "2", "calc.py": "PATH = 'data/a'\n"})
    bench.write({"test_it.py": test})
    bench.ok(*RUN, "touch new")
    bench.run(*RUN, "mv data/a data/b; sed -i s/a.a/a.c/ calc.py")
    assert bench.json("log")["verdict"] == "fail"


@pytest.mark.parametrize("name", ["a_made", "z_made"])
@pytest.mark.parametrize(("edited", "verdict"), [("spec", "fail"), ("other", "pass")])
@pytest.mark.slow
def test_make_decides_by_the_dates_that_the_project_has(either, name, edited, verdict):
    rules = f"test: {name}.txt\n\tgrep -q good {name}.txt\n{name}.txt: spec\n\techo bad > $@\n"
    either.write({"Makefile": rules, "spec": "", "other": ""})
    either.write({f"{name}.txt": "good"})
    either.commit()
    either.sh(f"sleep 0.05; echo more > {edited}")
    assert [verified(either, "make test")[0] for _ in range(2)] == [verdict] * 2


@pytest.mark.parametrize("home", ["", "api/"], ids=["beside the repo", "ignored in a monorepo"])
@pytest.mark.slow
def test_a_plain_copy_has_what_tests_reach_beside_the_project(bench, home):
    bench.env["STEPWATCH_ISOLATION"] = "copy"
    test = reading("../samples/a") + "        open('../samples/a', 'w').close()\n"
    bench.write(
        {f"{home}test_it.py": test, f"{home}pyproject.toml": "", ".gitignore": "samples/\n"}
    )
    bench.commit()
    bench.root /= home
    bench.write({"../samples/a": "good"})
    assert [verified(bench) for _ in range(2)] == [("pass", 0)] * 2
    assert bench.read("../samples/a") == "good"


@pytest.mark.slow
def test_a_test_that_skips_for_a_folder_too_large_to_copy_is_an_error(bench):
    bench.env["STEPWATCH_ISOLATION"] = "copy"
    bench.write({".gitignore": "models/\n", "models/m": "", "test_it.py": reading("models/m")})
    bench.commit()
    os.truncate(bench.root / "models/m", 600_000_000)
    assert verified(bench) == ("error", 1)
