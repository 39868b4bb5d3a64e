"""Make's targets, from the text alone: even `make -n` would run `$(shell …)`."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.ecosystems.detect.files import expand, has, read_text
from stepwatch.ecosystems.detect.tasks import Task, runner_tasks

NAMES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""

_MOST_INCLUDES = 100
_LONGEST_LINE = 20_000
_PREFIX = r"(?:(?:export|override|private)\s+)*"
_DEFINE = re.compile(rf"{_PREFIX}define\s+[^\s:=]")
_ASSIGNMENT = re.compile(rf"{_PREFIX}([^\s:=?+!]+)\s*(:{{0,3}}=|[?+!]=)(.*)")
_INCLUDE = re.compile(r"[-s]?include\s+(.*)")
_CONDITIONAL = re.compile(r"(?:ifn?eq|ifn?def|else|endif)(?:\s|\(|$)")
_VARIABLE = re.compile(r"\$[({]([\w.-]+)[)}]")
_WILDCARD = re.compile(r"\$\(wildcard ([^()]*)\)")
_CALL = re.compile(r"\$\([^()]*\)|\$\{[^{}]*\}")
_ONLY_MKDIR = re.compile(r"\s*[@-]*mkdir [^\n;&]*\s*")


def detect(folder: Path) -> list[Task]:
    name = next((name for name in NAMES if has(folder, name)), None)
    if name is None:
        return []
    makefile = _Makefile(folder)
    makefile.read(folder / name)
    recipes = {target: "\n".join(lines) for target, lines in makefile.rules.items()}
    if _ONLY_MKDIR.fullmatch(recipes.get("build", "")):
        del recipes["build"]  # The rule for an output folder, which builds nothing.
    phony = recipes.get(".PHONY", "").split()

    def command(target: str) -> str:
        # Beside a folder `test`, a plain `make test` is "up to date" and passes without running.
        shadowed = target not in phony and os.path.exists(folder / target)
        return f"make -B {target}" if shadowed else f"make {target}"

    return runner_tasks("make", recipes, command)


@dataclass
class _Makefile:
    """Every branch of a conditional is read, and only plain variables are expanded."""

    folder: Path
    rules: dict[str, list[str]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=lambda: {"CURDIR": ".", "PWD": "."})
    seen: set[Path] = field(default_factory=set)

    def read(self, path: Path) -> None:
        if path in self.seen or len(self.seen) > _MOST_INCLUDES:
            return
        self.seen.add(path)
        targets: list[str] = []
        defines = 0
        for raw in read_text(path).replace("\\\n", " ").split("\n"):
            line = raw[:_LONGEST_LINE].partition("#")[0].strip()
            if raw.startswith("\t") and targets and not defines:
                self._add(targets, line)
            elif _DEFINE.match(line):
                defines += 1
            elif defines:
                defines -= line == "endef"
            elif line and not _CONDITIONAL.match(line):
                targets = self._statement(line)

    def _statement(self, line: str) -> list[str]:
        """Takes in a line outside a recipe, and gives the targets if it starts a rule."""
        if assignment := _ASSIGNMENT.match(line):
            name, sign, value = assignment.groups()
            if sign == "+=":
                value = f"{self.variables.get(name, '')} {value}"
            if sign != "?=" or name not in self.variables:
                self.variables[name] = self._expanded(value).strip()
            return []
        line = self._expanded(line)
        if include := _INCLUDE.match(line):
            for pattern in _WILDCARD.sub(r"\1", include[1]).split()[:_MOST_INCLUDES]:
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
            text = text[:_LONGEST_LINE]
        return text
