"""Where JUnit files lie when the contract does not say. The tree is never walked."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_USUAL = {
    "junit.xml": ("",),
    "target": ("/*-reports/*.xml", "/nextest/*/*.xml"),
    "build": ("/test-results/**/*.xml", "/junit*.xml", "/logs/junit*.xml", "/reports/junit*.xml"),
    "test-results": ("/**/*.xml",),
    "test-reports": ("/**/*.xml",),
    "reports": ("/*.xml", "/junit/*.xml"),
}
_AT_THE_ROOT = (
    "*.xml",
    "junit/*.xml",
    "test_results/*.xml",
    "TestResults/*.xml",
    "coverage/junit*",
)
_FAMILIES = ("", "packages", "apps", "libs", "services", "modules")
_MAX_MODULES = 500
_WORD = re.compile(r"[^\s\"'=;&|<>(),:]+")


def matching(root: Path, pattern: str) -> list[str]:
    return sorted(glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True))


def candidates(root: Path, command: str, modules: Iterable[str]) -> Iterator[str]:
    """Yields paths from the root, of files that may be anything."""
    quoted = re.findall(r"[\"']([^\"']+\.xml)[\"']", command)
    words = [re.sub(r"^\$\{?PWD\}?/", "", word) for word in (*_WORD.findall(command), *quoted)]
    entered = ["", *re.findall(r"(?:\bcd|\s-C)\s+[\"']?([\w./-]+)", command)]
    for word in dict.fromkeys(words):
        for path in (os.path.join(folder, word) for folder in entered):
            if word.endswith(".xml"):
                yield path
            elif not os.path.isabs(word):
                yield from matching(root, f"{glob.escape(path)}/*.xml")
    for pattern in _AT_THE_ROOT:
        yield from matching(root, pattern)
    for module in dict.fromkeys([*entered, *modules, *_near(root)]):
        for name, tails in _USUAL.items():
            path = os.path.join(module, name)
            if os.path.exists(root / path):
                yield from (p for tail in tails for p in matching(root, glob.escape(path) + tail))


def _near(root: Path) -> Iterator[str]:
    """Yields the folders that are usually a project's modules."""
    for family in _FAMILIES:
        with suppress(OSError), os.scandir(root / family) as entries:
            names = sorted(e.name for e in entries if e.is_dir(follow_symlinks=False))
            yield from (os.path.join(family, name) for name in names[:_MAX_MODULES])
