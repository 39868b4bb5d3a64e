"""What an alias of git stands for. It is looked up, and never run."""

import shlex

from stepwatch.shell.arguments import skip_options
from stepwatch.shell.places import UNKNOWN, Places

_COMMON_VERBS = """
    add am apply bisect blame branch checkout cherry-pick clean clone commit config diff fetch gc
    grep init log ls-files merge mv pull push rebase reflog remote reset restore rev-list rev-parse
    revert rm show stash status submodule switch tag worktree
"""
_BUILT_IN = frozenset(_COMMON_VERBS.split())
"""No alias can replace these, so the agent need not wait for git to be asked."""


def git_alias(words: list[str], folder: str, places: Places) -> str | None:
    """Gives the shell line that a git command stands for, if its subcommand is an alias."""
    rest = skip_options(words[1:], "-C -c --git-dir --work-tree --namespace")
    if not rest or rest[0] in _BUILT_IN or UNKNOWN in rest[0]:
        return None
    before, (verb, *arguments) = words[: -len(rest)], rest
    key = f"alias.{verb}"
    given = [word.partition("=")[2] for word in before if word.startswith(f"{key}=")]
    meaning: str | None = "".join(given[:1])
    if not meaning:
        meaning = places.ask_git(places.resolve(folder), "config", "--get", key)
    if not meaning:
        return None
    meaning = meaning.strip()
    if meaning.startswith("!"):  # git runs it with a shell, from the top of the repo.
        return f'cd "$(git rev-parse --show-toplevel)"; {meaning[1:]} {shlex.join(arguments)}'
    return f"{shlex.join(before)} {meaning} {shlex.join(arguments)}"
