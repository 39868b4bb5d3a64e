"""The git commands whose loss no checkpoint brings back."""

from collections.abc import Iterable, Sequence

from stepwatch.model.text import listed
from stepwatch.shell.arguments import Arguments
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.listings import matched
from stepwatch.shell.git_files import (
    changed_in_worktree,
    cleaned,
    only_in_worktree,
    untracked_in_submodules,
)
from stepwatch.shell.losses import asks_for_help
from stepwatch.shell.places import UNKNOWN, Places, absolute
from stepwatch.shell.writes import git_command

_Earlier = list[tuple[str, list[str]]]
_JJ_VALUED = "-R --repository --config --at-op --color --remote -b --bookmark -c --change -r"


def history_loss(
    command: ShellCommand, before: Sequence[ShellCommand], places: Places
) -> str | None:
    """Says what a command of git or jj loses for good, or None if it loses nothing.

    `before` are the commands of its line that will have run by then.
    """
    if command.name == "git":
        return _git_loss(command, before, places)
    if command.name == "jj":
        return _jj_loss(command, before)
    return None


def _git_loss(command: ShellCommand, before: Sequence[ShellCommand], places: Places) -> str | None:
    folder, verb, rest = git_command(command)
    if asks_for_help("git", rest) or "--dry-run" in rest:
        return None
    if verb == "push":
        return _push(Arguments(rest, "-o --push-option --repo"))
    folder = places.resolve(folder)
    if folder == UNKNOWN and verb == "clean" and not Arguments(rest).has("-n"):
        return "deletes untracked files in a folder that cannot be known beforehand"
    if UNKNOWN in folder or places.is_scratch(folder):
        return None
    earlier = [git_command(each)[1:] for each in before if each.name == "git"]
    given = Arguments(rest, "-e --exclude -m")
    loss = _branch_loss(verb, rest, given, earlier, folder, places)
    if loss is None:
        loss = _store_loss(verb, given, earlier, folder, places)
    if loss is None and _discards(verb, given, rest):
        loss = _discarding_loss(verb, rest, before, folder, places)
    return loss


def _branch_loss(
    verb: str, rest: list[str], given: Arguments, earlier: _Earlier, folder: str, places: Places
) -> str | None:
    """Says which commits a command loses by deleting or moving a branch."""
    first = "".join(given.operands[:1])
    deletes_by_force = given.has("-D") or (given.has("-d --delete") and given.has("-f --force"))
    match verb:
        case "branch" if deletes_by_force:
            if not given.has("-r --remotes"):
                return _branches(given, earlier, folder, places)
        case "branch" | "checkout" | "switch":
            if reset := _reset_branch(verb, rest):
                return _overwritten(*reset, earlier, folder, places)
        case "update-ref" if given.has("-d") and first.startswith("refs/heads/"):
            return _branches(Arguments([first.removeprefix("refs/heads/")]), [], folder, places)
    return None


def _store_loss(
    verb: str, given: Arguments, earlier: _Earlier, folder: str, places: Places
) -> str | None:
    """Says what a command loses of the stashes, the reflog, objects, worktrees and submodules."""
    match [verb, *given.operands]:
        case ["stash", ("drop" | "clear") as action, *_]:
            return _stash(action, earlier, folder, places)
        case ["reflog", "expire" | "delete" | "drop", *_] if not given.has("-n"):
            return "expires the reflog, by which lost commits are found"
        case ["gc" | "prune", *_] if not given.has("-n"):
            if verb == "prune" or {"now", "all"} & {*given.values("--prune")}:
                return "prunes the commits that no branch holds"
        case ["worktree", "remove", *_]:
            return _worktree(given, earlier, folder, places)
        case ["submodule", "deinit", *paths]:
            return _deleted(untracked_in_submodules(paths, folder, places), places)
        case ["rm", _, *_] if not given.has("-n --cached"):
            return _deleted(untracked_in_submodules(given.operands, folder, places), places)
        case ["filter-branch" | "filter-repo", *_] if not given.has("--analyze --version"):
            return f"rewrites the repo's history with git {verb}"
    return None


def _discarding_loss(
    verb: str, rest: list[str], before: Sequence[ShellCommand], folder: str, places: Places
) -> str | None:
    """Says which files are lost by a command that discards changes, such as `git clean`."""
    if places.is_outside(folder):
        return f"discards changes in {places.shown(folder)}, outside the project"
    if verb != "clean":
        return _discarded(_restored_paths(verb, rest), folder, places)
    if any(map(_takes_ignore_rules, before)):
        rest = ["-x", *rest]
    return _deleted(cleaned(Arguments(rest, "-e --exclude"), folder, places), places)


def _jj_loss(command: ShellCommand, before: Sequence[ShellCommand]) -> str | None:
    """Says what a `jj git push` takes from the remote, where its line shows that.

    Each push of jj is one with a lease, so only the line's bookmark commands tell a rewrite.
    """
    given = Arguments(command.words[1:], _JJ_VALUED)
    if given.operands[:2] != ["git", "push"] or given.has("--dry-run -h --help"):
        return None
    remote = [*given.values("--remote"), "the remote"][0]
    if given.has("--deleted"):
        return f"deletes bookmarks on {remote}"
    for earlier in (Arguments(each.words[1:], _JJ_VALUED) for each in before if each.name == "jj"):
        match earlier.operands:
            case ["bookmark" | "b", "delete" | "d", *names]:
                if gone := [name for name in given.values("-b --bookmark") if name in names]:
                    return f"deletes {listed(gone)} on {remote}"
            case ["bookmark" | "b", *_] if earlier.has("-B --allow-backwards"):
                return f"pushes by force to {remote}"
    if given.has("-f --force"):
        return f"pushes by force to {remote}"
    return None


def _deleted(paths: Iterable[str], places: Places) -> str | None:
    lost = [places.shown(path) for path in paths if places.unsaved(path)]
    if not lost:
        return None
    return f"deletes {listed(lost)}, which no checkpoint has"


def _discarded(paths: Sequence[str], folder: str, places: Places) -> str | None:
    lost = [places.shown(path) for path in changed_in_worktree(folder, paths, places)]
    if not lost:
        return None
    return f"discards changes to {listed(lost)}, which no checkpoint has"


def _restored_paths(verb: str, rest: list[str]) -> list[str]:
    """Gives the paths that a discarding command is limited to, which may be none."""
    if verb == "restore":
        return Arguments(rest, "-s --source").operands
    if "--" in rest:
        return rest[rest.index("--") + 1 :]
    return [word for word in rest if word == "."]


def _takes_ignore_rules(command: ShellCommand) -> bool:
    """Whether it takes a `.gitignore` away, after which a plain clean takes what that spared."""
    names_one = any(word.endswith(".gitignore") for word in command.words)
    return names_one and command.name in ("rm", "mv", ">")


def _push(given: Arguments) -> str | None:
    remote, *refs = given.operands or ["the remote"]
    if given.has("-n"):
        return None
    gone = refs if given.has("-d --delete") else [ref[1:] for ref in refs if ref[0] == ":"]
    if any(gone) or given.has("--prune"):
        return f"deletes {listed(gone) or 'branches'} on {remote}"
    if given.has("-f --force --force-with-lease --mirror") or any(ref[0] == "+" for ref in refs):
        return f"pushes by force to {remote}"
    return None


def _branches(given: Arguments, earlier: _Earlier, folder: str, places: Places) -> str | None:
    for name in given.operands:
        if UNKNOWN in name:
            return "deletes branches, merged or not"
        if _is_kept(name, earlier):
            continue
        only = places.ask_git(folder, *_own_commit(name, given.operands))
        if only is None:
            return f"deletes the branch {name}, merged or not"
        if only:
            return f"deletes the branch {name}, whose commits no other has"
    return None


def _is_kept(branch: str, earlier: _Earlier) -> bool:
    return any(verb in ("merge", "push") and branch in rest for verb, rest in earlier)


def _own_commit(branch: str, going: Sequence[str], *staying: str) -> list[str]:
    """Gives git's arguments to find a branch's commit that only the branches `going` have."""
    others = *(f"--exclude={name}" for name in going), "--branches", "--remotes", "--tags"
    return ["rev-list", "-1", f"refs/heads/{branch}", "--not", *others, *staying, "--"]


def _reset_branch(verb: str, rest: list[str]) -> tuple[str, str] | None:
    """Gives the branch that a command points elsewhere even if it exists, and where to."""
    flags = {"checkout": "-B", "switch": "-C --force-create"}.get(verb, "")
    given = Arguments(rest, flags)
    names = [*given.values(flags), *given.operands]
    if not names or not given.has(flags or "-f --force -M -C"):
        return None
    if len(names) == 1:
        return names[0], "HEAD"
    if verb == "branch" and given.has("-M -C -m -c --move --copy"):
        return names[-1], names[0]
    return names[0], names[1]


def _overwritten(name: str, to: str, earlier: _Earlier, folder: str, places: Places) -> str | None:
    """Says which commits a reset branch loses. Most are new, so with no repo to ask none does."""
    if _is_kept(name, earlier) or UNKNOWN in name + to:
        return None
    if places.ask_git(folder, *_own_commit(name, [name], to)):
        return f"resets the branch {name}, whose commits no other has"
    return None


def _stash(verb: str, earlier: _Earlier, folder: str, places: Places) -> str | None:
    """Says what a dropped stash loses. One that the line made or applied has only its files."""
    stashes = [Arguments(rest, "-m --message") for each, rest in earlier if each == "stash"]
    done = [each.operands[:1] for each in stashes]
    if ["apply"] not in done and ["pop"] not in done:
        for each in stashes:
            if loss := _stashed(each, folder, places):
                return loss
    if verb == "drop" and any(each not in (["list"], ["show"]) for each in done):
        return None
    if places.ask_git(folder, "rev-parse", "-q", "--verify", "refs/stash") == "":
        return None
    return "deletes a stash" if verb == "drop" else "deletes every stash"


def _stashed(given: Arguments, folder: str, places: Places) -> str | None:
    """Says what a `git stash` takes away that would be lost with the stash."""
    action, *paths = given.operands or ["push"]
    if action in ("list", "show", "drop", "clear", "branch", "create", "store"):
        return None
    if action == "save":
        paths = []
    elif action != "push":
        paths = given.operands
    loss = None
    if given.has("-a --all -u --include-untracked"):  # It takes them away with `git clean`.
        options = "-fdx" if given.has("-a --all") else "-fd"
        loss = _deleted(
            cleaned(Arguments([options, "--", *(paths or [":/"])]), folder, places), places
        )
    return loss or _discarded(paths, folder, places)


def _discards(verb: str, given: Arguments, rest: list[str]) -> bool:
    match verb:
        case "reset":
            return given.has("--hard")
        case "clean":
            return not given.has("-n")
        case "restore":
            return not given.has("-S --staged") or given.has("-W --worktree")
        case "checkout" | "switch":
            return "--" in rest or "." in rest or given.has("-f --force --discard-changes")
    return False


def _worktree(given: Arguments, earlier: _Earlier, folder: str, places: Places) -> str | None:
    """Says what `git worktree remove` loses. Without force, git spares all but ignored files."""
    is_forced = given.has("-f --force")
    for name in (name for word in given.operands[1:] for name in matched(word, folder, places)):
        tree = _worktree_named(name, folder, places)
        lost = None
        if UNKNOWN not in tree:
            lost = only_in_worktree(tree, places, with_changes=is_forced)
        shown = places.shown(tree)
        if lost:
            return f"deletes the worktree {shown} with {listed(lost)}, which no checkpoint has"
        if lost is None and is_forced and _may_hold_work(tree, name, earlier, places):
            return f"deletes the worktree {shown}, with any work that is not committed"
    return None


def _worktree_named(name: str, folder: str, places: Places) -> str:
    """Gives the path of a worktree, which git also finds by the end of that path."""
    tree = places.resolve(absolute(folder, name))
    ending_so = [path for path in places.worktrees if path.endswith(f"/{name}")]
    if ending_so and tree not in places.worktrees:
        return ending_so[0]
    return tree


def _may_hold_work(tree: str, name: str, earlier: _Earlier, places: Places) -> bool:
    """Whether a worktree that git cannot be asked about is neither new nor a throwaway."""
    if any(verb == "worktree" and {"add", name} <= {*rest} for verb, rest in earlier):
        return False
    start = tree.partition(UNKNOWN)[0]
    return any(path.startswith(start) for path in places.worktrees) or not places.is_scratch(tree)
