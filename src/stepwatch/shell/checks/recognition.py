"""Which programs are checks, of what kind, and how much of the project they take in."""

import posixpath
import re
from enum import StrEnum
from functools import lru_cache
from itertools import dropwhile, pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.shell.arguments import (
    leading_options,
    name_parts,
    operands,
    program_name,
    skip_options,
)
from stepwatch.shell.checks import tools
from stepwatch.shell.wrappers import script_of


class CheckKind(StrEnum):
    """What a check checks. Of several in one line, the first here names the line."""

    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPES = "types"
    FORMAT = "format"


class CheckCommand(Struct, frozen=True):
    kind: CheckKind
    tool: str
    """`pytest`, `go test`, or for a task of the project's own, its runner: `make`, `npm`."""
    task: str = ""
    """The target or package script, whose commands the line does not show."""
    paths: tuple[str, ...] = ()
    """The files, packages or names that it is limited to."""
    filters: tuple[str, ...] = ()
    """Options that leave tests out, each with its value."""
    variant: str = ""
    """Build tags, features or a configuration file, which may bring other tests in."""
    folder: str = "."
    """Where an option such as `make -C` sends it."""
    script: str = ""
    """The file that it runs, if it is known as a check only by that file's name."""


_JAVASCRIPT = ("npm", "pnpm", "yarn", "bun")
_TASK_RUNNER = re.compile(
    r"g?make|just|task|mise|rake|ninja|invoke|poe|turbo|nx|gradlew?|mvnw?|sbt|composer"
)
FOLDER_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory")
_PACKAGE_OPTIONS = "-F -w -pl --filter --workspace --tests"
_TASK_VALUED = (
    f"{' '.join(FOLDER_OPTIONS)} {_PACKAGE_OPTIONS} -f -x -p --file --justfile --exclude-task"
)
_TEST_SCRIPT = re.compile(r"(?:^|[._-])(?:run|unit|self|smoke)?tests?(?:[._\d-]|$)")
_ONLY_ASKS = frozenset(
    {"--help", "-h", "--version", "--collect-only", "--co", "--listTests", "--list", "-list"}
    | {"--init", "--showConfig", "--print-config", "--fix-only", "--fixtures", "--markers"}
)
_EVERYTHING = re.compile(r"\.|(?:\./)?\.\.\.|(?:src/)?(?:tests?|specs?|__tests__)(?:/\*.*)?|src")
_CHECKS_ONLY = re.compile(r"--(?:check(?:-only)?|list-different|dry-run|verify-no-changes)")


@lru_cache(maxsize=512)
def recognise_check(words: tuple[str, ...]) -> CheckCommand | None:
    """Describes the check that a command runs. None if it is none, or only rewrites files."""
    name, rest = program_name(words[0]), list(words[1:])
    if _ONLY_ASKS.intersection(rest):
        return None
    if name == "node" and "--test" in rest:
        return _tests("node --test", rest)
    script = script_of(words)
    if script and script[0] != words[0]:
        name, rest = program_name(script[0]), script[1:]
    if found := _known_tool(name, rest):
        return found
    if "--dry-run" in rest:
        return None
    if name in _JAVASCRIPT:
        return _package_script(name, rest)
    if _TASK_RUNNER.fullmatch(name):
        return _task("make" if name == "gmake" else name, rest)
    if not script or script[0].endswith("/usr/bin/test"):
        return None
    stem = name.partition(".")[0]
    if _TEST_SCRIPT.search(name):
        return replace(_tests(name, rest), script=script[0])
    if name.endswith(".sh") or "." not in name:
        kind = _task_kind(stem)
        return CheckCommand(kind, name, stem, script=script[0]) if kind else None
    return None


def _known_tool(name: str, rest: list[str]) -> CheckCommand | None:
    """Recognises a program that the tables list, alone or with its subcommand."""
    options = leading_options(rest, "-C --manifest-path --config")
    verb = "".join(rest[len(options) : len(options) + 1])
    if f"{name} {verb}" in tools.KINDS:
        return _tool_check(f"{name} {verb}", [*options, *rest[len(options) + 1 :]])
    if name == "cmake" and "--build" in rest:
        return CheckCommand(CheckKind.BUILD, name)
    if name not in tools.KINDS or verb in tools.NO_CHECK:
        return None
    environment = _environment(rest)
    if name in ("tox", "nox") and environment:
        kind = _task_kind(environment)
        if kind and kind != CheckKind.TESTS:
            return CheckCommand(kind, name, environment)
        if {*tools.NOT_CHECKING_TASKS, "docs", "format"}.intersection(name_parts(environment)):
            return None
    return _tool_check(name, rest)


def _tool_check(tool: str, rest: list[str]) -> CheckCommand | None:
    """Describes a run of a listed tool, whose options may make it another kind of check or none."""
    kind = CheckKind(tools.KINDS[tool])
    tool = tools.SAME.get(tool, tool)
    if tool in ("cargo test", "go test") and {"--no-run", "-c"} & {*rest}:
        return CheckCommand(CheckKind.BUILD, tool)
    if kind == CheckKind.TESTS:
        return _tests(tool, rest)
    if kind == CheckKind.FORMAT and not _only_checks_format(tool, rest):
        return None
    if tool == "tsc" and "--noEmit" not in rest and {"-b", "--build", "--outDir"} & {*rest}:
        kind = CheckKind.BUILD
    return CheckCommand(kind, tool, paths=_paths(operands(rest, tools.VALUED)))


def _only_checks_format(tool: str, rest: list[str]) -> bool:
    if any(map(_CHECKS_ONLY.fullmatch, rest)):
        return True
    return tool in tools.LISTS and "-w" not in rest and bool({"-l", "-d"} & {*rest})


def _environment(words: list[str]) -> str:
    """Gives the environment that tox or nox is asked for."""
    for option, name in pairwise(words):
        if option in ("-e", "-s") and "," not in name:
            return name
    return ""


def _tests(tool: str, words: list[str]) -> CheckCommand:
    selecting = tools.FILTERS.get(tool, tools.COMMON_FILTERS).split()
    switches = tools.FILTER_SWITCHES.split()
    filters, variants = [], []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, equals, value = word.partition("=")
        if not equals:
            value = following
        if option in switches:
            filters.append(option)
        elif option in selecting:
            filters.append(f"{option} {value}")
        elif option in tools.VARIANTS:
            variants.append(value)
    valued = f"{tools.VALUED} {tools.VALUED_BY.get(tool, '')} {' '.join(selecting)}"
    named = [name for name in operands(words, valued) if name not in tools.MODES]
    if tool == "unittest":
        named += [word for flag, word in pairwise(words) if flag == "-s"]
    return CheckCommand(CheckKind.TESTS, tool, "", _paths(named), (*filters,), " ".join(variants))


def _paths(names: list[str]) -> tuple[str, ...]:
    """Gives the paths that limit a check, which are none if one of them takes in everything."""
    paths = [posixpath.normpath(name) for name in names if name and not name.isdigit()]
    if any(map(_EVERYTHING.fullmatch, paths)):
        return ()
    return tuple(paths)


def _package_script(manager: str, words: list[str]) -> CheckCommand | None:
    rest, packages = skip_options(words, _TASK_VALUED), []
    if rest[:1] == ["workspace"]:
        rest, packages = rest[2:], [" ".join(rest[:2])]
    if rest[:1] in (["run"], ["run-script"]):
        rest = skip_options(rest[1:], _TASK_VALUED)
    elif rest[:1] == ["ci"] or (manager == "npm" and rest[:1] not in (["test"], ["t"])):
        return None
    if not rest or rest[0] in _JAVASCRIPT:
        return None
    task = "test" if rest[0] == "t" else rest[0]
    if task in tools.KINDS and task != "build":
        return recognise_check(tuple(rest))
    kind = CheckKind.LINT if task == "check" else _task_kind(task)
    if kind is None:
        return None
    return _as_task(kind, manager, task, words, rest[1:], packages)


def _task(runner: str, words: list[str]) -> CheckCommand | None:
    targets = [t for t in operands(words, _TASK_VALUED) if "=" not in t and not t.isdigit()]
    if runner == "make" and "-n" in words:
        return None
    kinds = {target: kind for target in targets if (kind := _task_kind(target))}
    if runner in ("make", "ninja") and not targets:
        kinds = {"all": CheckKind.BUILD}
    if runner.startswith(("mvn", "gradle")):
        kinds |= {t: CheckKind.BUILD for t in targets if t in ("package", "install", "assemble")}
    if not kinds:
        return None
    task = min(kinds, key=lambda target: list(CheckKind).index(kinds[target]))
    passed = list(dropwhile(lambda word: word != "--", words))
    chosen = [w for w in words if re.match(r"(?:-Dtest|TESTS?|T|K|FILE|PKG|\w*ARGS)=.", w)]
    return _as_task(kinds[task], runner, task, words, passed, chosen)


def _as_task(
    kind: CheckKind, runner: str, task: str, words: list[str], passed: list[str], only: list[str]
) -> CheckCommand:
    own = []
    for word in takewhile(lambda each: each != "--", words):
        if word.startswith("--"):
            own += word.split("=", 1)
        else:
            own.append(word)
    pairs = list(pairwise(own))
    folders = [value for option, value in pairs if option in FOLDER_OPTIONS]
    folder = folders[0] if folders else "."
    only = only + [f"{o} {value}" for o, value in pairs if o in _PACKAGE_OPTIONS.split()]
    inner = _tests("", passed)
    return CheckCommand(
        kind, runner, task, inner.paths, (*only, *inner.filters), inner.variant, folder
    )


@lru_cache(maxsize=256)
def _task_kind(name: str) -> CheckKind | None:
    parts = set(name_parts(name))
    if "/" in name or parts & tools.NOT_CHECKING_TASKS:
        return None
    if parts & {"fmt", "format", "formatting", "prettier", "spotless"}:
        return CheckKind.FORMAT if parts & {"check", "verify", "lint", "ci"} else None
    for kind, names in tools.TASKS:
        if parts.intersection(names.split()):
            return CheckKind(kind)
    return None
