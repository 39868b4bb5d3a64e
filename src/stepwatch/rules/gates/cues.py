"""A quick look that tells most calls from those that a gate might ask about.

It saves a long session a shell parse of each command. A live call always gets the full look.
"""

import re
from collections.abc import Sequence

from stepwatch.model.calls import Call
from stepwatch.shell.destructive import DOWNLOADERS, OPENERS, PROGRAMS
from stepwatch.shell.tool_calls import workdir
from stepwatch.shell.wrappers import PREFIXED


def _set(words: str) -> frozenset[bytes]:
    return frozenset(words.encode().split())


_TO_WORDS = bytes.maketrans(b";|&()<>\"'`=\\/:@#+", b" " * 17)
_EVERYDAY = _set("npm pnpm yarn bun deno uv poetry pdm hatch cargo mvn mvnw gh glab docker podman")
_EVERYDAY |= _set("django flask console migrate")
_THEIR_DEEDS = _set(
    "publish unpublish deprecate yank deploy release delete push volume prune down reset dropAll"
    " flyway flush zero reset_db reset_schema downgrade drop doctrine d"
)
_RARE = _set(" ".join(PROGRAMS)) - _EVERYDAY | _set("sqlite3 duckdb rimraf -delete")
_RARE |= _set("pwsh powershell pwsh.exe powershell.exe cmd cmd.exe DROP TRUNCATE DELETE")
_RARE |= _set("fd fdfind jj dbshell") | _set(" ".join(PREFIXED))
_DROPS = _set("drop reset wipe purge destroy delete truncate nuke flush fresh refresh resetdb")
_OPENERS = _set(" ".join(OPENERS))
_DOWNLOADERS = _set(" ".join(DOWNLOADERS))
_WRITERS = _set(
    "rm unlink rmdir shred trash tee truncate touch mv cp ln install scp dd tar unzip patch curl"
    " wget chmod chown chgrp inplace --in-place reset clean restore checkout switch"
)
_EDITORS = _set("sed gsed perl ruby sort")
_DELETERS = _set("rm unlink shred")
_GIT_WORDS = _set("git push branch stash reflog filter-branch filter-repo update-ref worktree")
_OF_STAND_INS = _set("destroy apply state delete s3 down volume")
_WORDS = _EVERYDAY | _THEIR_DEEDS | _RARE | _DROPS | _WRITERS | _EDITORS | _set("find")
_WORDS |= _GIT_WORDS | _OF_STAND_INS
_TASK = re.compile(r"[-_](?:db|database|drop|reset|wipe|nuke|Item|Content|File|Volume|Disk)\b")
"""The end of a name such as `reset-db` or `Remove-Item`."""
_PACKAGE_ENDING = re.compile(r"-(?<=[a-z]-)(?:cli|tools|bin|v?\d)")

_GIT = (
    r"push[^\n;&|]*(?:\s-\w*[fd]|\s--(?:force|delete|mirror|prune)|[\s'\"][+:]|\$)"
    r"|branch[^\n;&|]*\s-(?:\w*[Df]|-force)|stash\s+(?:drop|clear)|reflog|prune|filter-|update-ref"
    r"|worktree\s+remove|alias\."
)
_MAY_DELETE_MUCH = r"rm\s.*-\w*[rR]|--recursive|xargs|parallel|`"
_TO_STAND_INS = r" (?:destroy|state rm|delete|s3 r[mb]|down|volume)\b|-auto-approve"
_RUNS_DOWNLOAD = r"\|.*\b(?:\w{0,2}sh|python[\d.]*|node|perl|ruby|php)\b|[$<]\((?:curl|wget)|`"
_REDIRECTS = r">(?!&\d|\s*/dev/null)"
_IN_CODE = ("open(", ".write_", "File(", "Sync(", "os.remove", "os.unlink", "rmtree")
_EDITS = r"\s-[a-zA-Z0]*[iIo]"
_LEAVES = r"[\s\"'=>({,]/(?!tmp/\w|dev/null)|\.\./|\.\.(?![\w.])|[~$]|\.git\b|:\\|cd\s*(?:[;&]|\n)"


def _words(command: str) -> list[bytes]:
    return command.encode(errors="replace").translate(_TO_WORDS).split()


class Cues:
    def __init__(self, root: str) -> None:
        self._root = root

    def in_paths(self, paths: Sequence[str]) -> bool:
        return any(path.startswith(("/", "..", "~")) or path[1:2] == ":" for path in paths)

    def in_command(self, call: Call) -> bool:
        command = call.command or ""
        words = _WORDS.intersection(_words(command))
        if _PACKAGE_ENDING.search(command):
            words |= _WORDS.intersection(_words(command.replace("-", " ")))
        if (words and self._has_deed(command, words)) or _TASK.search(command):
            return True
        writes = (
            words & _WRITERS
            or (words & _EDITORS and re.search(_EDITS, command))
            or (">" in command and re.search(_REDIRECTS, command))
            or ("(" in command and any(map(command.__contains__, _IN_CODE)))
        )
        return bool(writes and self._leaves(f"{command} {workdir(call)}")) or "mkfs." in command

    def may_open_shell(self, command: str) -> bool:
        return not _OPENERS.isdisjoint(_words(command))

    def _has_deed(self, command: str, words: frozenset[bytes]) -> bool:
        return bool(
            words & _RARE
            or (words & _DROPS and re.search("db|database|schema|migrat|table", command))
            or (b"find" in words and words & (_WRITERS | _EDITORS))
            or (words & _EVERYDAY and words & _THEIR_DEEDS)
            or (words & _GIT_WORDS and re.search(_GIT, command))
            or (words & _DELETERS and re.search(_MAY_DELETE_MUCH, command))
            or (words & _OF_STAND_INS and re.search(_TO_STAND_INS, command))
            or (words & _DOWNLOADERS and re.search(_RUNS_DOWNLOAD, command, re.DOTALL))
        )

    def _leaves(self, command: str) -> bool:
        """It may name a place outside the project."""
        command = f"{command} ".replace(f"{self._root}/", "./").replace(f"{self._root} ", ". ")
        return bool(re.search(_LEAVES, command))
