"""What a shell command does, as far as its words tell. One that does not parse tells nothing."""

import re

from stepwatch.readers.shell_effects import effect
from stepwatch.readers.shell_syntax import (
    SHELLS,
    operands,
    program_name,
    programs,
    simple_commands,
    skip_options,
)

__all__ = ["lasting_effects", "runs_checks", "simple_commands"]

_RUNNER = re.compile(
    r"pytest|py\.test|unittest|doctest|nose2|nosetests|tox|nox|behave|jest|vitest|mocha|ava|tap"
    r"|jasmine|karma|tsc|webpack|rspec|phpunit|pest|ctest|bats|prove|gotestsum|xcodebuild|build"
)
_TASK_RUNNER = re.compile(
    r"g?make|just|task|mise|rake|ninja|invoke|poe|turbo|nx|gradlew?|mvnw?|sbt"
)
_BY_SUBCOMMAND = {
    "cargo": "test t build b nextest",
    "go": "test build",
    "dotnet": "test build",
    "swift": "test build",
    "zig": "test build",
    "bazel": "test build",
    "bazelisk": "test build",
    "stack": "test build",
    "cabal": "test build",
    "dune": "test runtest build",
    "flutter": "test build",
    "hatch": "test build",
    "meson": "test compile",
    "mix": "test compile",
    "ng": "test build",
    "deno": "test",
    "dart": "test",
    "composer": "test",
    "rails": "test",
    "playwright": "test",
    "cypress": "run",
    "django-admin": "test",
    "manage.py": "test",
    "artisan": "test",
    "setup.py": "test build",
    "uv": "build",
    "poetry": "build",
    "vite": "build",
    "next": "build",
}
_JAVASCRIPT = ("npm", "pnpm", "yarn", "bun")
_INTERPRETERS = (*SHELLS, "python", "node", "tsx", "ts-node", "ruby", "perl", "php")
_VALUED = (
    "-C -f -F -w -x -p -pl --prefix --cwd --dir --filter --workspace --directory --file"
    " --justfile --manifest-path --exclude-task"
)
_TARGET = re.compile(
    r"(?:.*[:_-])?(?:tests?|check|build|spec|e2e)(?:[:_A-Z-].*)?|.*[a-z]Test|ci|all|verify|compile"
)
_NOT_A_TARGET = re.compile(r"(?:clean|lint|fmt|format|install|deploy)\b|.*=")
_TEST_SCRIPT = re.compile(r"(?:^|[._-])(?:run|unit|self|smoke)?tests?(?:[._\d-]|$)")
_ONLY_ASKS = {"--help", "-h", "--version", "--collect-only", "--co", "--listTests", "--dry-run"}


def runs_checks(command: str) -> bool:
    """Whether it runs tests or a build."""
    return any(_checks(words) for words in programs(command))


def lasting_effects(command: str) -> list[str]:
    """What it does that no rollback of files undoes, such as "git push" or "npm install"."""
    return list(dict.fromkeys(filter(None, map(effect, programs(command)))))


def _checks(words: list[str]) -> bool:
    name, rest = program_name(words[0]), words[1:]
    if _ONLY_ASKS.intersection(rest):
        return False
    if name in _INTERPRETERS:
        script = skip_options(rest, "-W -X -I -r -o --import --require")
        options = set(rest[: len(rest) - len(script)])
        if name == "node" and "--test" in options:
            return True
        if not script or "-" in options or (name not in SHELLS and options & {"-c", "-e", "-p"}):
            return False
        if "-n" in options:  # Only a syntax check.
            return False
        words, name, rest = script, program_name(script[0]), script[1:]
    targets = operands(rest, _VALUED)
    if name in _JAVASCRIPT:
        return _package_script(name, targets)
    if _TASK_RUNNER.fullmatch(name):
        return _task(name, rest, targets)
    if name in _BY_SUBCOMMAND:
        return bool(targets) and targets[0] in _BY_SUBCOMMAND[name].split()
    if name == "cmake":
        return "--build" in rest
    if words[0] == "test" or words[0].endswith("/usr/bin/test"):  # The shell's own.
        return False
    return bool(_RUNNER.fullmatch(name) or _TEST_SCRIPT.search(name))


def _package_script(manager: str, targets: list[str]) -> bool:
    if targets[:1] == ["workspace"]:
        targets = targets[2:]
    if targets[:1] in (["run"], ["run-script"]):
        targets = targets[1:]
    elif manager == "npm" or targets[:1] == ["ci"]:
        return targets[:1] in (["test"], ["t"])
    if not targets:
        return False
    return _is_target(targets[0]) or (targets[0] not in _JAVASCRIPT and _checks(targets))


def _task(runner: str, words: list[str], targets: list[str]) -> bool:
    targets = [target for target in targets if "=" not in target and not target.isdigit()]
    if runner.endswith("make") and "-n" in words:
        return False
    if runner in ("make", "gmake", "ninja") and not targets:
        return True
    if runner.startswith(("mvn", "gradle")) and {"package", "install", "assemble"} & {*targets}:
        return True
    return any(map(_is_target, targets))


def _is_target(name: str) -> bool:
    return bool(_TARGET.fullmatch(name)) and not _NOT_A_TARGET.match(name)
