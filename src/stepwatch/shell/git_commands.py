"""What a line does with git, as it is written, and what its output shows of that."""

import re
from enum import Enum, auto

from stepwatch.shell.arguments import program_name, skip_options
from stepwatch.shell.checks.recognition import recognise_check
from stepwatch.shell.wrappers import script_of

_FETCHES_FILES = re.compile(
    r"\bgit (?:-C \S+ )?(?:stash|checkout|switch|bisect|rebase|pull|merge|apply (?:-R|--reverse))\b"
)
_MAY_RUN_GIT = re.compile(r"gh|glab|hub|gt|jj|hg|sl|cz|g?make|just|task|mise|npm|pnpm|yarn|ssh")
_PLAIN_VERBS = re.compile(
    r"add|status|diff|log|show|branch|checkout|switch|restore|stash|fetch|remote|rev-parse|rm|mv"
    r"|reset|grep|blame|ls-files|config|tag|commit|push"
)
"""None of these commits or pushes, unless its name says so."""
_WORKED = {
    "commit": r"(?m)^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] ",
    "push": r"(?m)^ [ +*] ?(?:[0-9a-f]{7,40}\.\.|\[new )|^Everything up",
}
_REFUSED = {
    "commit": r"(?m)^(?:no changes added to commit|nothing added to commit|Author identity unknown"
    r"|husky - .{1,40} failed|fatal: not a git repository)",
    "push": r"(?m)^(?:error: failed to push|error: src refspec|fatal: (?:No configured push"
    r"|The current branch|Could not read from|unable to access|Authentication"
    r"|not a git repository))",
}


class StashMove(Enum):
    """Which way a command takes the changes in the work tree."""

    AWAY = auto()
    BACK = auto()


def git_words(words: tuple[str, ...]) -> list[str]:
    """Gives git's words from its subcommand on, and none for any other program."""
    if program_name(words[0]) != "git":
        return []
    return skip_options(list(words[1:]), "-C -c --git-dir --work-tree")


def stash_move(words: tuple[str, ...]) -> StashMove | None:
    """Tells whether a command stashes changes or brings them back. None if it does neither."""
    match git_words(words):
        case ["stash", "list" | "show" | "drop" | "clear", *_]:
            return None
        case ["stash", "pop" | "apply", *_]:
            return StashMove.BACK
        case ["stash", *_]:
            return StashMove.AWAY
    return None


def takes_files_from_git(line: str) -> bool:
    """Whether a line has git put other versions of files into the work tree."""
    return bool(_FETCHES_FILES.search(line))


def may_hide_git(words: tuple[str, ...], verb: str) -> bool:
    """Whether a command may run `git commit` or `git push`, though it does not spell that out."""
    git = git_words(words)
    if git:
        return not _PLAIN_VERBS.fullmatch(git[0])
    if recognise_check(words):
        return False
    if script_of(words) or any(verb in word for word in words):
        return True
    return bool(_MAY_RUN_GIT.fullmatch(program_name(words[0])))


def shows_success(verb: str, output: str) -> bool:
    """Whether an output shows a `commit` or a `push` that worked."""
    return bool(re.search(_WORKED[verb], output))


def shows_refusal(verb: str, output: str) -> bool:
    """Whether an output shows a `commit` or a `push` that was refused."""
    return bool(re.search(_REFUSED[verb], output))


def had_nothing_to_commit(output: str) -> bool:
    """Whether a commit failed only because all was committed already."""
    return "nothing to commit" in output
