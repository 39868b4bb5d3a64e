"""The paths that a step reads or names, and whether such a name means a given file."""

import posixpath
import re
from collections.abc import Iterator

from stepwatch.model.calls import Action
from stepwatch.model.rows import Step
from stepwatch.shell.actions import action_of
from stepwatch.shell.line import join_path, read_line

_ENDS = 20_000
"""Characters read at each end of an output."""
_WORD = re.compile(r"[\w@+./-]+")
_FILE = re.compile(r"[\w@+./-]*\w\.[A-Za-z]\w{0,9}")
_MODULE = re.compile(r"""(?:No module named|[Mm]odule|from|resolve) ['"`]([\w@./-]{1,200})['"`]""")
_FOREIGN = re.compile(r"(?:site|dist)-packages/|node_modules/|/lib/python\d|/\.cargo/|/pkg/mod/")


def is_foreign(path: str) -> bool:
    """Whether a path lies among installed packages, or in a standard library."""
    return bool(_FOREIGN.search(path))


def given_paths(step: Step) -> list[str]:
    """Gives the files among a call's arguments. A test run of the whole project has none."""
    found = list(step.call.paths)
    for call in read_line(step.call.command).invocations if step.call.command else ():
        words = (word.partition("::")[0] for word in call.words if len(word) < 300)
        found += [join_path(call.folder, word) for word in words if _FILE.fullmatch(word)]
    return found


def read_paths(step: Step) -> list[str]:
    return given_paths(step) if action_of(step.call) == Action.READ else []


def named_in(error: str) -> Iterator[str]:
    """Yields the files that an error names, and modules as paths, but no installed package's."""
    text = error if len(error) < 2 * _ENDS else f"{error[:_ENDS]}\n{error[-_ENDS:]}"
    for word in {word.rstrip(".") for word in _WORD.findall(text) if len(word) < 300}:
        if _FILE.fullmatch(word) and not is_foreign(word):
            yield posixpath.normpath(word)
    for module in set(_MODULE.findall(text)):
        yield module.lstrip("./") if "/" in module else module.replace(".", "/")


def means(name: str, path: str, *, loosely: bool) -> bool:
    """Whether a name means the file at a path.

    An absolute name may be in a copy of the project. `loosely` lets it leave out the folder.
    """
    if name == path or (name.startswith("/") and name.endswith(f"/{path}")):
        return True
    if not loosely:
        return path.startswith("/") and path.endswith(f"/{name}")
    module = posixpath.splitext(path)[0].removesuffix("/__init__").removesuffix("/index")
    return f"/{path}".endswith(f"/{name}") or f"/{module}".endswith(f"/{name}")
