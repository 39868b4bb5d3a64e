"""How a check that the agent ran relates to those of the contract."""

import posixpath
from functools import lru_cache

from msgspec.structs import replace

from stepwatch.model.contract import Check
from stepwatch.shell.arguments import name_parts
from stepwatch.shell.checks.recognition import CheckCommand, CheckKind, recognise_check
from stepwatch.shell.checks.tools import LANGUAGES, NAME_FILTERS
from stepwatch.shell.line import join_path, read_line

_APART = {
    "integration": "integration",
    "integ": "integration",
    "e2e": "e2e",
    "playwright": "e2e",
    "cypress": "e2e",
    "acceptance": "acceptance",
    "functional": "functional",
    "smoke": "smoke",
    "system": "system",
    "browser": "browser",
}
_WHOLE = frozenset(
    {"test", "tests", "unittest", "pytest", "spec", "specs", "check", "verify", "ci", "all", "run"}
    | {"cov", "coverage", "full", "race", "verbose", "quiet", "once"}
)


@lru_cache(maxsize=16)
def agreed(checks: tuple[Check, ...]) -> tuple[CheckCommand, ...]:
    """Gives what the contract's commands run, with each folder from the project's root."""
    return tuple(
        replace(found, folder=join_path(call.folder, found.folder))
        for check in checks
        for call in read_line(check.run).invocations
        if (found := recognise_check(call.words))
    )


@lru_cache(maxsize=1024)
def from_root(check: CheckCommand, folder: str, root: str) -> CheckCommand:
    """Gives a check with its folder from the project's root, and no absolute path into it."""
    paths = check.paths
    if root:
        paths = tuple(path.removeprefix(f"{root}/") for path in paths)
    if any(path in (root, "tests", "test") for path in paths):
        paths = ()
    return replace(check, folder=folder, paths=paths)


def suite_name(check: CheckCommand) -> str:
    """Names tests that projects keep apart, such as `integration` or `e2e`. Empty for others."""
    chosen = (each for each in check.filters if each.startswith(("-m ", "--project ")))
    names = [check.tool, check.task, check.variant, *(p for p in check.paths if "." not in p[-5:])]
    names += [each for each in chosen if "not " not in each]
    names += [path.removesuffix("/...") for path in check.paths if path.endswith("/...")]
    for part in name_parts(" ".join(names)):
        if part in _APART:
            return _APART[part]
    return ""


@lru_cache(maxsize=1024)
def is_whole(check: CheckCommand, contract: tuple[CheckCommand, ...]) -> bool:
    """Whether these tests are the project's suite, and not a part of it."""
    suites = [each for each in contract if each.kind == CheckKind.TESTS]
    if any(_same_program(check, suite) and _includes(check, suite) for suite in suites):
        return True
    if check.paths or check.filters or check.folder.startswith(("/", "..")):
        return False
    if suite_name(check) and not check.variant:
        return False
    if check.task and not _WHOLE.issuperset(name_parts(check.task)):
        return False
    if check.script:  # `python test_cart.py` runs one file, `./run-tests.sh` all of them.
        stem = posixpath.splitext(posixpath.basename(check.script))[0]
        if not (_WHOLE | {"runtests"}).issuperset(name_parts(stem)):
            return False
    return not suites or any(_related(check, s) and _within(s.folder, check.folder) for s in suites)


def is_covered(check: CheckCommand, contract: tuple[CheckCommand, ...]) -> bool:
    """Whether the contract has it, in whatever spelling, or has more than it."""
    return any(_covers(each, check) for each in contract)


def _covers(ours: CheckCommand, check: CheckCommand) -> bool:
    """Whether a check of the contract does all that another does."""
    if not _within(check.folder, ours.folder):
        return _same_tool(ours, check) and _within(ours.folder, check.folder)
    if ours.kind != check.kind:
        return False
    if check.kind == CheckKind.TESTS:
        return _related(ours, check) and _covers_tests(ours, check)
    if ours.tool == check.tool:
        return True
    return bool(ours.task or check.task) and _related(ours, check)


def _covers_tests(ours: CheckCommand, check: CheckCommand) -> bool:
    name = suite_name(check)
    if suite_name(ours):
        return name == suite_name(ours)
    if name and (_is_run_apart(check) or any(name in each for each in ours.filters)):
        return False
    if ours.paths and check.paths:
        return _includes(replace(ours, filters=()), check)
    return True


def _is_run_apart(check: CheckCommand) -> bool:
    """Whether it has a task, settings or a runner of its own, which the usual run may lack."""
    if check.task or check.variant or check.script:
        return True
    return check.tool.startswith(("playwright", "cypress"))


def is_picked_by_name(check: CheckCommand) -> bool:
    """Whether it runs single tests that are named, which makes it no check of the project's."""
    if any(each.startswith(NAME_FILTERS) for each in check.filters):
        return True
    return any("::" in path for path in check.paths)


def _same_tool(one: CheckCommand, other: CheckCommand) -> bool:
    return (one.kind, one.tool, one.task) == (other.kind, other.tool, other.task)


def _same_program(one: CheckCommand, other: CheckCommand) -> bool:
    return one.task == other.task and (one.tool == other.tool or bool(one.task))


def _includes(outer: CheckCommand, inner: CheckCommand) -> bool:
    """Whether one takes in every test that the other does."""
    wide, narrow = _reach(outer), _reach(inner)
    reaches = all(any(_within(path, folder) for folder in wide) for path in narrow)
    return reaches and set(outer.filters) <= set(inner.filters)


def _reach(check: CheckCommand) -> list[str]:
    paths = (path.removesuffix("/...").partition("*")[0] or "." for path in check.paths or ["."])
    return [join_path(check.folder, path) for path in paths]


def _within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith((f"{folder}/", f"{folder}::"))


def _related(one: CheckCommand, other: CheckCommand) -> bool:
    """Whether one could be another spelling of the other. `make` may run any language."""
    first, second = _language(one), _language(other)
    return first == second or "" in (first, second)


def _language(check: CheckCommand) -> str:
    program = check.tool.partition(" ")[0]
    for language, tools in LANGUAGES.items():
        if program in tools.split():
            return language
    return ""
