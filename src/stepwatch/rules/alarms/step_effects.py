"""What a step did, in the terms of the alarms: the files that it changed and the checks it ran."""

import re

from msgspec import Struct

from stepwatch.model.calls import Outcome
from stepwatch.model.pulse import Ended
from stepwatch.rules.activity import THROWAWAY, ActivityIndex, CheckRun, FileWrite, Operation, Stash
from stepwatch.rules.alarms.logged_tree import LoggedTree
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.recognition import CheckKind
from stepwatch.shell.line import read_line
from stepwatch.shell.writes import WriteKind

_TEMPORARY = ("/tmp/", "/dev/", "/var/", "/private/")
_TROUBLE = ("fail", "FAIL", "Fail", "rror", "ERR", "not ok", "panic")
_GIT_MOVES = re.compile(
    r"\bgit (?:-C \S+ )?(?:stash|checkout|switch|bisect|rebase|pull|merge|apply (?:-R|--reverse))\b"
)
_PRINTERS = ("cat", "tee", "echo", "printf")


class Deed(Struct, gc=False):
    before: object
    tree: object
    """A checkpoint's tree, or what stands in for it."""
    files: tuple[str, ...] = ()
    """Those in the project that it changed; `.` where they are not known."""
    edits: tuple[str, ...] = ()
    """Of those, the agent's work: not its test scripts, nor what git has moved wholesale."""
    exact: bool = True
    """`tree` shows all of the change."""
    may_return: bool = False
    """It removed files or had git fetch them, which is meant to bring an earlier state back."""
    stashes: bool = False
    ran: tuple[CheckRun, ...] = ()
    stashed: bool = False
    """They ran while the agent's changes were put aside."""
    edits_last: bool = True
    """No test came after its change."""
    own_script: tuple[str, int] | None = None
    """A test script that it ran for the first time, and the step that wrote it."""


class Deeds:
    def __init__(self, acts: ActivityIndex) -> None:
        self.acts = acts
        self.scripts: set[str] = set()
        """The agent's own test scripts."""
        self._logged = LoggedTree()
        self._made: dict[str, int] = {}
        self._stashed = False

    def of(self, ended: Ended) -> Deed:
        tree = self._logged.sum
        deed = Deed(ended.before or tree, ended.tree or tree, ended.files)
        acts = self.acts.by_step.get(ended.step.n, ())
        if not (acts or ended.files or ended.logged):
            return deed
        refused = ended.outcome == Outcome.DENIED or (
            ended.outcome == Outcome.FAILED and ended.step.call.command is None
        )
        if refused:
            return deed
        wrote = self._follow(deed, acts)
        if ended.tree is None:
            if wrote or ended.logged:
                self._from_log(deed, ended, wrote)
        elif deed.ran and not wrote:
            deed.files = ()  # What a check leaves behind is no edit.
        if deed.files:
            self._stashed = self._stashed and deed.stashes
            self._sort_out(deed, wrote, ended.step.call.command)
        return deed

    def _sort_out(self, deed: Deed, wrote: list[FileWrite], command: str | None) -> None:
        if command:
            removes = bool(wrote) and all(act.how == WriteKind.REMOVE for act in wrote)
            by_git = bool(_GIT_MOVES.search(command))
            deed.may_return = removes or by_git
            tidies = removes and all(act.path in self._made for act in wrote)
            if tidies or (by_git and all(act.path == "." for act in wrote)):
                return
        deed.edits = tuple([path for path in deed.files if path not in self.scripts])

    def _follow(self, deed: Deed, acts: tuple[Operation, ...]) -> list[FileWrite]:
        wrote = []
        for act in acts:
            if isinstance(act, Stash):
                self._stashed, deed.stashes, deed.exact = not act.back, True, False
            elif isinstance(act, CheckRun):
                deed.ran, deed.stashed = (*deed.ran, act), self._stashed
                deed.edits_last = deed.edits_last and not is_test(act)
                self._note_script(deed, act)
            elif act.how != WriteKind.FOLDER:
                if act.how == WriteKind.REPLACE and self.acts.is_own(act.path, act.step.n):
                    self._made.setdefault(act.path, act.step.n)
                if self._is_inside(act.path):
                    wrote.append(act)
                    deed.edits_last = deed.edits_last or act.how != WriteKind.REMOVE
        return wrote

    def _note_script(self, deed: Deed, ran: CheckRun) -> None:
        path = ran.script
        is_new = path in self._made and path not in self.scripts
        if is_new and THROWAWAY.search(path.rpartition("/")[2]):
            self.scripts.add(path)
            deed.own_script = deed.own_script or (path, self._made[path])

    def _from_log(self, deed: Deed, ended: Ended, wrote: list[FileWrite]) -> None:
        if ended.logged and ended.step.call.may_write:  # A submitted patch is no new change.
            for diff in ended.logged:
                if self._is_inside(diff.path):
                    deed.files += (diff.path,)
                    self._logged.apply(diff, ended.step.n)
        elif wrote:
            deed.files = tuple(dict.fromkeys([act.path for act in wrote]))
            if len(wrote) == 1 and wrote[0].how == WriteKind.REPLACE and (text := _written(ended)):
                self._logged.write(wrote[0].path, text, ended.step.n)
            else:
                deed.exact = False
        deed.tree = self._logged.sum

    def _is_inside(self, path: str) -> bool:
        """Some formats do not say where the project is."""
        return path[:1] != "/" or not (self.acts.root or path.startswith(_TEMPORARY))


def is_test(ran: CheckRun) -> bool:
    return ran.check is None or ran.check.kind == CheckKind.TESTS


def is_red(ended: Ended, ran: CheckRun) -> bool | None:
    """None if that is not known, or not yet."""
    if ended.outcome == Outcome.UNKNOWN:
        passed = read_summary(ended.output).passed if is_test(ran) else None
    elif ended.outcome == Outcome.OK and (
        ran.call.passes_with_line or not any(map(ended.output.__contains__, _TROUBLE))
    ):
        passed = True  # Most runs end here, without a look at each line.
    else:
        passed = ran.passed
    return None if passed is None else not passed


def _written(ended: Ended) -> str:
    """The whole of the one file that it wrote, if the call holds that."""
    call = ended.step.call
    if call.command is None:
        return call.input
    for each in read_line(call.command).invocations:
        if each.words[0] in _PRINTERS and (each.targets or each.words[0] == "tee"):
            return each.text or (" ".join(each.words[1:]) if each.words[0] in _PRINTERS[2:] else "")
    return ""
