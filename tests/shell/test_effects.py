import pytest

from stepwatch.shell import changes_packages, lasting_effects, runs_checks
from stepwatch.shell.line import simple_commands


@pytest.mark.parametrize(
    "command",
    [
        "cd app && CI=1 timeout -k 5 60 .venv/bin/pytest -q 2>&1 | tail -5",
        "python3.11 -W error -m unittest discover",
        "uv run --with pytest-cov python -m pytest",
        "env -u X A=b poetry run tox",
        "bash -lc 'cd web; npm run test:unit'",
        "npm --prefix web test",
        "pnpm --filter web build",
        "yarn jest",
        "bun test",
        "npx -y vitest@2 run",
        "npx playwright test",
        "node --test",
        "cargo +nightly nextest run",
        "go build ./...",
        "make -j 4",
        "make -C lib check",
        "just test",
        "mise run test:ci",
        "./gradlew :app:testDebugUnitTest",
        "mvn -q verify",
        "python manage.py test",
        "python quick_test.py",
        "sh scripts/run-tests.sh",
        "./test",
        "out=$(pytest)",
        "python -m coverage run -m pytest",
    ],
)
def test_runs_checks(command: str) -> None:
    assert runs_checks(command)


@pytest.mark.parametrize(
    "command",
    [
        "",
        "cat tests/x.py",
        "grep pytest pyproject.toml",
        'echo "npm test"',
        "cat > run.sh <<'EOF'\npytest\nEOF",
        "test -f a # pytest",
        "command -v pytest",
        "pytest --version",
        "pip install pytest",
        "npm install jest",
        "npm ci",
        "yarn add vitest",
        "npx playwright install",
        "make clean",
        "make clean-build",
        "python latest.py",
        "python -c 'import a_test.b'",
        "git commit -m 'make test'",
        "pytest 'unclosed",
    ],
)
def test_runs_no_checks(command: str) -> None:
    assert not runs_checks(command)


def test_changes_packages() -> None:
    changing = "python -m pip install x", "cd web && npm update", "yarn", "uv pip sync r.txt"
    others = "echo npm install", "npm test", "pip install --dry-run x", "git worktree add ../w"
    assert [line for line in (*changing, *others) if changes_packages(line)] == [*changing]


def test_simple_commands() -> None:
    line = "A=1 echo 'a b' \"c\\\"\" d\\ e x'y' $HOME >out z && ls \ud800"
    assert simple_commands(line) == [
        ["echo", "a b", 'c"', "d e", "xy", "$HOME", "z"],
        ["ls", "\ufffd"],
    ]
    assert simple_commands("if (") == []


@pytest.mark.parametrize(
    ("command", "effects"),
    [
        ("git add . && git -C a commit -m x && git push; git push", ["git commit", "git push"]),
        ("git status; git stash list; git branch -a; git tag -l 'v*'; git checkout -- a", []),
        ("git stash; git branch -D old", ["git stash", "git branch"]),
        ("git checkout -b new origin/main", ["git checkout"]),
        ("git push --dry-run; echo git push", []),
        ("npm i x; sudo apt-get -y install y", ["npm install", "apt-get install"]),
        ("python -m pip install x; uv pip install y; pip list", ["pip install", "uv pip install"]),
        ("gh pr view 1; gh pr create; gh api x -f a=b", ["gh pr create", "gh api POST"]),
        ("curl -fsSL example.test; wget example.test; http example.test a==b", []),
        ("curl -sX DELETE example.test; curl -d a example.test", ["curl DELETE", "curl POST"]),
        ("wget --post-data=a example.test; http PUT example.test", ["wget POST", "http PUT"]),
        ("rsync -a a b; scp host:a .; scp a me@host:b; ssh host ls", ["scp to a host", "ssh"]),
        ("docker ps; docker compose -f a.yml up -d", ["docker compose up"]),
        ("kubectl get pods; kubectl -n a delete pod b; terraform plan", ["kubectl delete"]),
        ("psql -c 'drop table a'; python manage.py migrate", ["psql", "manage.py migrate"]),
        ("bash -c 'bundle exec rails db:migrate'", ["rails db:migrate"]),
    ],
)
def test_lasting_effects(command: str, effects: list[str]) -> None:
    assert lasting_effects(command) == effects
