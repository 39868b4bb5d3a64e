"""Make's targets, from the text alone: even `make -n` would run `$(shell …)`."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.ecosystems.project_copy import ProjectCopy, RoomSupport
from stepwatch.ecosystems.reading import has, text_of
from stepwatch.ecosystems.searching import expand
from stepwatch.ecosystems.task_runners.names import MAKEFILES
from stepwatch.files import read_small

_MAX_INCLUDES = 100
_MAX_LINE = 20_000
_PREFIX = r"(?:(?:export|override|private)\s+)*"
_DEFINE = re.compile(rf"{_PREFIX}define\s+[^\s:=]")
_ASSIGNMENT = re.compile(rf"{_PREFIX}([^\s:=?+!]+)\s*(:{{0,3}}=|[?+!]=)(.*)")
_INCLUDE = re.compile(r"[-s]?include\s+(.*)")
_CONDITIONAL = re.compile(r"(?:ifn?eq|ifn?def|else|endif)(?:\s|\(|$)")
_VARIABLE = re.compile(r"\$[({]([\w.-]+)[)}]")
_WILDCARD = re.compile(r"\$\(wildcard ([^()]*)\)")
_CALL = re.compile(r"\$\([^()]*\)|\$\{[^{}]*\}")
_MAY_MAKE_A_FILE = re.compile(
    rb"(?m)^[^\s:#=.][^:#=\n]*[./%$][^:#=\n]*:(?!=)|^[%$][^:#=\n]*:(?!=)|^-?include |\$\(MAKE\)"
)
_ONLY_MKDIR = re.compile(r"\s*[@-]*mkdir [^\n;&]*\s*")


def read_recipes(folder: Path) -> dict[str, str]:
    """Gives the text of each target's rule."""
    present = [name for name in MAKEFILES if has(folder, name)]
    if not present:
        return {}
    makefile = _Makefile(folder)
    makefile.read(folder / present[0])
    recipes = {target: "\n".join(lines) for target, lines in makefile.rules.items()}
    if _ONLY_MKDIR.fullmatch(recipes.get("build", "")):
        del recipes["build"]  # The rule for an output folder, which builds nothing.
    return recipes


def command_for(target: str, folder: Path, recipes: Mapping[str, str]) -> str:
    """Gives the command that runs a target's recipe."""
    # Beside a folder `test`, a plain `make test` is "up to date" and passes without running.
    is_phony = target in recipes.get(".PHONY", "").split()
    if os.path.exists(folder / target) and not is_phony:
        return f"make -B {target}"
    return f"make {target}"


class MakeSupport(RoomSupport):
    """What make needs in a copy, and what it can build there."""

    def needs_project_dates(self, copy: ProjectCopy) -> bool:
        return any(_MAY_MAKE_A_FILE.search(copy.read(name.encode())) for name in MAKEFILES)

    def build_command(self, place: Path, home: Path) -> str:
        target = os.path.relpath(place, home)
        rule = rb"(?m)^(?:[^\s:#]+ +)*%s(?: +[^\s:]+)* *:" % re.escape(os.fsencode(target))
        if re.search(rule, read_small(home / "Makefile")):
            return f"make ./{shlex.quote(target)}"
        return ""

    def sources_by_rule(self, path: bytes, read: Callable[[bytes], bytes]) -> bytes:
        rule = rb"(?m)^%s[ \t]*:([^=\n]*)$" % re.escape(path)
        return b" ".join(re.findall(rule, read(b"Makefile")))


@dataclass
class _Makefile:
    """A Makefile's rules. Every branch of a conditional is read. Only plain variables expand."""

    folder: Path
    rules: dict[str, list[str]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=lambda: {"CURDIR": ".", "PWD": "."})
    seen: set[Path] = field(default_factory=set)

    def read(self, path: Path) -> None:
        if path in self.seen or len(self.seen) > _MAX_INCLUDES:
            return
        self.seen.add(path)
        targets: list[str] = []
        open_defines = 0
        for raw in text_of(path).replace("\\\n", " ").split("\n"):
            line = raw[:_MAX_LINE].partition("#")[0].strip()
            if raw.startswith("\t") and targets and not open_defines:
                self._add(targets, line)
            elif _DEFINE.match(line):
                open_defines += 1
            elif open_defines:
                if line == "endef":
                    open_defines -= 1
            elif line and not _CONDITIONAL.match(line):
                targets = self._statement(line)

    def _statement(self, line: str) -> list[str]:
        """Takes in a line outside a recipe, and gives the targets if it starts a rule."""
        assignment = _ASSIGNMENT.match(line)
        if assignment:
            name, sign, value = assignment.groups()
            if sign == "+=":
                value = f"{self.variables.get(name, '')} {value}"
            if sign != "?=" or name not in self.variables:
                self.variables[name] = self._expanded(value).strip()
            return []
        line = self._expanded(line)
        include = _INCLUDE.match(line)
        if include:
            for pattern in _WILDCARD.sub(r"\1", include[1]).split()[:_MAX_INCLUDES]:
                for path in expand(self.folder, pattern):
                    self.read(path)
            return []
        head, colon, rest = _CALL.sub("$", line).partition(":")
        needs, _, recipe = rest.lstrip(":").partition(";")
        if not colon or "=" in head or "=" in needs:  # `test: DEBUG = 1` only sets a variable.
            return []
        targets = head.rstrip("&").split()
        self._add(targets, f"{needs}\n{recipe}")
        return targets

    def _add(self, targets: list[str], line: str) -> None:
        text = self._expanded(line)
        for target in targets:
            self.rules.setdefault(target, []).append(text)

    def _expanded(self, text: str) -> str:
        for _ in range(3):
            text = _VARIABLE.sub(lambda use: self.variables.get(use[1], use[0]), text)
            text = text[:_MAX_LINE]
        return text
