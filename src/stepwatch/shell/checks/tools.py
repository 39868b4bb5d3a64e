"""What is known of the programs that check code: their kinds and their options."""

_BUILD_AND_TEST = "cargo go dotnet swift zig bazel bazelisk stack cabal dune flutter hatch ng"
_BY_KIND = {
    # A colon joins a program and its subcommand.
    "tests": "pytest py.test unittest doctest nose2 nosetests tox nox behave jest vitest mocha ava"
    " tap jasmine karma rspec phpunit pest ctest bats prove gotestsum cargo:t cargo:nextest"
    " dune:runtest meson:test mix:test deno:test bun:test dart:test rails:test playwright:test"
    " cypress:run django-admin:test django:test manage.py:test artisan:test setup.py:test"
    " react-scripts:test vscode-test " + " ".join(f"{t}:test" for t in _BUILD_AND_TEST.split()),
    "build": "webpack xcodebuild build cargo:b cargo:check cargo:c meson:compile mix:compile"
    " setup.py:build uv:build poetry:build vite:build next:build astro:build nuxt:build"
    " react-scripts:build " + " ".join(f"{t}:build" for t in _BUILD_AND_TEST.split()),
    "lint": "ruff ruff:check flake8 pylint pyflakes pycodestyle pydocstyle bandit lint-imports"
    " eslint oxlint stylelint standard xo biome:check biome:lint biome:ci deno:lint next:lint"
    " ng:lint go:vet staticcheck golangci-lint:run golint revive cargo:clippy rubocop shellcheck"
    " hadolint yamllint markdownlint actionlint clang-tidy cppcheck ktlint swiftlint phpcs"
    " mix:credo dart:analyze flutter:analyze pre-commit:run",
    "types": "mypy pyright basedpyright pytype pyre:check ty:check pyrefly:check tsc vue-tsc tsgo"
    " svelte-check astro:check flow:check deno:check phpstan psalm srb:tc mix:dialyzer",
    "format": "ruff:format black isort prettier biome:format deno:fmt gofmt gofumpt goimports"
    " cargo:fmt rustfmt clang-format shfmt dotnet:format",
}
KINDS = {tool.replace(":", " "): kind for kind, tools in _BY_KIND.items() for tool in tools.split()}
SAME = {
    "py.test": "pytest",
    "ruff": "ruff check",
    "cargo t": "cargo test",
    "cargo nextest": "cargo test",
    "cargo b": "cargo build",
    "cargo c": "cargo build",
    "cargo check": "cargo build",
    "gotestsum": "go test",
    "rustfmt": "cargo fmt",
}
NO_CHECK = ("init", "clean", "rule", "config", "version", "help", "list", "server", "serve")
"""Subcommands with which a checker checks nothing."""
LISTS = ("gofmt", "gofumpt", "goimports", "shfmt", "prettier")
"""Formatters that only name the files, given `-l` or `-d`."""
MODES = ("discover", "run", "watch", "start")

LANGUAGES = {
    "python": "pytest unittest doctest nose2 nosetests tox nox behave manage.py django django-admin"
    " setup.py hatch poe uv poetry build ruff flake8 pylint mypy pyright black isort",
    "javascript": "npm pnpm yarn bun node jest vitest mocha ava tap jasmine karma turbo nx ng tsc"
    " react-scripts vite next webpack eslint prettier biome playwright cypress vscode-test",
    "go": "go golangci-lint staticcheck gofmt",
    "rust": "cargo",
    "java": "mvn mvnw gradle gradlew sbt",
    "ruby": "rspec rails rake rubocop",
    "php": "phpunit pest artisan composer phpstan",
}

TASKS = (
    # The first row with a word of a task's name gives its kind.
    ("types", "typecheck typechecks typing types type mypy pyright tsc"),
    ("lint", "lint linter linters eslint clippy vet ruff flake8 pylint checkstyle rubocop"),
    ("build", "build compile"),
    ("tests", "test tests unittest pytest spec specs e2e integration check ci verify"),
    ("build", "all"),
)
NOT_CHECKING_TASKS = frozenset(
    {"clean", "install", "deploy", "fix", "write", "watch", "update", "generate", "gen", "setup"}
    | {"publish", "release", "push", "serve", "dev", "seed", "up", "down", "ui", "open"}
)

COMMON_FILTERS = (
    "-k -t -g --grep --fgrep --filter --testNamePattern --testPathPattern --testPathPatterns"
    " --testPathIgnorePatterns --test-name-pattern --test-skip-pattern --exclude --ignore --shard"
    " --project --selectProjects --spec --example --tag"
)
FILTERS = {
    "pytest": "-k -m --deselect --ignore --ignore-glob",
    "unittest": "-k",
    "go test": "-run --run -skip",
    "cargo test": "-p --package --test --bin --example --skip --exclude -E",
    "ctest": "-R -E -L",
    "tox": "-k",
    "rspec": f"{COMMON_FILTERS} -e",
    "mocha": f"{COMMON_FILTERS} -f",
}
FILTER_SWITCHES = (
    "--lf --last-failed --lib --doc --bins -short --onlyChanged --changed --onlyFailures"
    " --only-failures --test-only"
)
VARIANTS = ("-tags", "--tags", "--features", "--config")
VALUED = (
    "--config --config-file --tags -tags --features --manifest-path --target --profile --jobs -j -C"
    " --timeout -timeout -count -parallel -coverprofile -covermode -coverpkg -ldflags -o --tb"
    " --maxfail --durations --cov --cov-report --cov-config --junitxml --junit-xml --rootdir"
    " --log-level --log-cli-level --basetemp --import-mode --dist --reporter --reporters --require"
    " --import --loader --test-reporter --test-reporter-destination --maxWorkers --outputFile"
    " --environment --env --pool --ui --settings --verbosity --format --output-format --select"
    " --ext --max-warnings --prefix --cwd --dir --workspace-root --python-version --test-threads"
    " --color"
)
"""Options that take the next word, whichever checker has them."""
VALUED_BY = {
    "pytest": "-p -c -W -n -r",
    "unittest": "-s -p -t --start-directory --pattern --top-level-directory",
    "go test": "-p -bench",
    "mocha": "-r -R",
    "jest": "-c",
    "vitest": "-c",
    "tox": "-e -c",
    "nox": "-s",
    "ctest": "--test-dir",
}
WRITING_FLAGS = (
    "--fix --unsafe-fixes --write --apply --apply-unsafe --unsafe --allow-dirty --allow-staged"
    " --autocorrect --auto-correct --autocorrect-all --add-noqa --install-types --non-interactive"
    " --update --updateSnapshot --update-snapshots --snapshot-update --test-update-snapshots"
    " -update --watch --watchAll --pdb --lf --last-failed"
)
"""Options that rewrite files, wait for ever, or depend on the run before."""


NAME_FILTERS = (
    "-k ",
    "-t ",
    "-g ",
    "-run ",
    "--grep ",
    "--testNamePattern ",
    "--test-name-pattern ",
)
"""How the filters start that pick tests by their names."""
ONE_SUMMARY = ("pytest", "unittest", "jest", "vitest", "mocha", "node --test")
"""The runners that count all their tests in one last summary."""
RUNNERS_AS_NOUNS = ("pytest", "jest", "vitest", "unittest", "unittests")
"""Agents use these names for the tests themselves, as in "pytest passes"."""
QUOTED_RUNNERS = ("pytest", "unittest", "jest", "vitest", "mocha", "rspec", "tox")
"""A quoted command with one of these words is taken for a run of tests."""
