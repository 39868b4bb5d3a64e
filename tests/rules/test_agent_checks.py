from pathlib import Path

import pytest

from stepwatch.formats.registry import read_session
from stepwatch.model.contract import Check
from stepwatch.model.run import Run
from stepwatch.rules.claims.agent_checks import Substitute, lacking, ran_instead
from tests.rules.logs import Log

SAMPLE = Path(__file__).parents[2] / "sample_sessions/false-success.jsonl"


def instead(log):
    return ran_instead(log.run, log.end())


def offered(log):
    return [(each.check.name, each.check.run) for each in lacking(log.run)]


def test_the_story_names_the_script_and_the_step_that_wrote_it():
    run = Run.of(read_session(SAMPLE))
    assert ran_instead(run, run.turns[-1]) == Substitute(26, "quick_test.py", 8)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("python -m pytest -q tests/test_a.py 2>&1 | tail", "pytest tests/test_a.py"),
        ("pytest -x -k add --tb short", "pytest -k add"),
        ("pytest --deselect=tests/test_a.py::b", "pytest --deselect tests/test_a.py::b"),
        ("python -m unittest tests.test_a", "unittest tests.test_a"),
        ("npm test -- cart.test.js", "npm test cart.test.js"),
        ("npm run test:unit", "npm run test:unit"),
        ("npx vitest run -t adds", "vitest -t adds"),
        ("go test ./cart -run TestAdd", "go test cart -run TestAdd"),
        ("cargo test --lib", "cargo test --lib"),
        ("python tests/test_a.py", "tests/test_a.py"),
        ("pytest -q -n 4 -p no:cacheprovider tests", None),
        ("python -m unittest discover -s tests -v", None),
        ("go test -race -count 1 ./...", None),
        ("cargo test --workspace -- --nocapture", None),
        ("make test", None),
        ("./run_tests.sh", None),
        ("pytest; pytest -k add", None),
        ("ruff check .", None),
        ("python app.py", None),
    ],
)
def test_a_part_of_the_suite_is_named(command, words):
    assert instead(Log().edit().shell(command)) == (words and Substitute(2, words, None))


def test_the_contract_says_what_the_whole_suite_is():
    assert instead(Log("pytest tests/unit -m fast").shell("pytest -m fast tests/unit")) is None
    assert instead(Log("npm run test:unit").shell("npm run test:unit")) is None
    assert instead(Log("pytest").shell("cd api && pytest")).words == "pytest in api"


@pytest.mark.parametrize(
    ("path", "command", "words"),
    [
        ("verify_fix.py", "cd /app && python3 ./verify_fix.py", "verify_fix.py"),
        ("/app/web/repro.js", "cd web && node repro.js", "web/repro.js"),
        ("/tmp/check.sh", "bash /tmp/check.sh", "/tmp/check.sh"),
        ("run_tests.sh", "./run_tests.sh", "run_tests.sh"),
        ("test_mine.py", "pytest test_mine.py", "pytest test_mine.py"),
    ],
)
def test_its_own_script_needs_no_telling_name(path, command, words):
    assert instead(Log().write(path).edit().shell(command)) == Substitute(3, words, 1)


def test_a_script_may_be_written_by_the_shell_or_given_on_the_line():
    heredoc = "cat > /tmp/t.py <<'EOF' && python /tmp/t.py\nimport app\nEOF"
    assert instead(Log().edit().shell(heredoc)) == Substitute(2, "/tmp/t.py", 2)
    assert instead(Log().shell("python -c 'assert 1'")) == Substitute(1, "python -c", 1)
    assert instead(Log().shell("python -c 'print(1)'")) is None


def test_a_file_that_was_there_is_not_its_own():
    log = Log().call("Read", {"file_path": "test_a.py"}).write("test_a.py")
    assert instead(log.shell("python test_a.py")).written is None


def test_what_ran_before_the_last_change_is_no_substitute():
    assert instead(Log().shell("pytest -k add").edit()) is None


@pytest.mark.parametrize(
    ("command", "name", "run"),
    [
        ("ruff check --fix . 2>&1 | tail -5 || true", "lint", "ruff check ."),
        ("cd /app && timeout 60 uv run mypy /app/src > out.txt", "types", "uv run mypy ./src"),
        ("cd web && CI=1 npm run lint -- --fix", "lint", "cd web && CI=1 npm run lint"),
        ("cd /app/web; npx tsc --noEmit", "types", "cd web && npx tsc --noEmit"),
        ("export A=1; black --check *.py", "format", "export A=1 && black --check *.py"),
        ("source .venv/bin/activate && flake8", "lint", ". .venv/bin/activate && flake8"),
        ("bash -lc 'cargo clippy -- -D warnings'", "lint", "cargo clippy -- -D warnings"),
        ("gofmt -l .", "format", 'test -z "$(gofmt -l .)"'),
        ("make -C lib build", "build", "make -C lib build"),
        ("make test-integration", "integration tests", "make test-integration"),
        ("pytest tests/integration -q", "integration tests", "pytest tests/integration -q"),
        ("npx playwright test -u", "e2e tests", "npx playwright test"),
        ("cd web && npm test", "tests (web)", "cd web && npm test"),
    ],
)
def test_a_check_that_the_contract_lacks_is_offered_bare(command, name, run):
    assert offered(Log(Check("tests", "pytest tests/unit")).shell(command)) == [(name, run)]


@pytest.mark.parametrize(
    "command",
    [
        "uv run pytest -x tests/test_a.py",
        "pytest tests/integration",
        "cd tests && python -m unittest",
        "make test",
        "python -m ruff check src/a.py",
        "make lint",
        "ruff format . && black . && npx prettier --write . && npm run lint:fix",
        "python check_test.py",
        "sh lint.sh",
        "cd /elsewhere && mypy .",
        "mypy $(git diff --name-only)",
        "for f in *.py; do mypy $f; done",
        "git ls-files | xargs mypy",
        "sudo mypy .",
        "mypy --version",
        "mypy '\x1b[2J'",
    ],
)
def test_what_is_not_offered(command):
    log = Log("python -m pytest -q", "ruff check .").write("check_test.py").write("lint.sh")
    assert offered(log.shell(command)) == []


def test_it_follows_the_last_run_and_the_contract():
    log = Log("pytest").shell("mypy src | tail -1", "Found 2 errors in 1 file")
    assert [(each.step, each.failed) for each in lacking(log.run)] == [(1, True)]
    (types,) = lacking(log.shell("mypy src").shell("mypy src/a.py").run)
    assert (types.step, types.failed, types.check.run) == (2, False, "mypy src")
    log.agree("pytest", types.check)
    assert offered(log) == []


def test_names_are_unique():
    log = Log(Check("lint", "go vet ./...")).shell("ruff check . && flake8")
    assert [name for name, _ in offered(log)] == ["lint (ruff check)", "lint (flake8)"]


def test_the_shell_stays_in_its_folder_between_steps():
    log = Log("pytest").shell("cd web").shell("cd nowhere", failed=True).shell("npm run lint")
    assert offered(log) == [("lint", "cd web && npm run lint")]


def test_a_missing_tool_or_an_undone_step_offers_nothing():
    log = Log("pytest", live=True).edit().shell("flake8").roll_back(1)
    assert offered(log.shell("mypy .", "bash: mypy: command not found", failed=True)) == []
