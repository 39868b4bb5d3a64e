"""A commit's files as a checkout would write them, with nothing written to the user's repo.

git itself applies the filters, line endings and sparse cone, and fetches what a partial clone or
LFS lacks. It gets an index, a work tree and a place for new objects in a temporary folder.
"""

import json
import os
import re
import shlex
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line
from stepwatch.repo.git import ask_git, git_output, run_with_users_tools
from stepwatch.repo.repository import Repo, is_safe_path

SUBMODULE = 0o160000
_SETTINGS = r"^(filter\.|core\.sparsecheckout$|lfs\.storage$|remote\..*\.promisor$)"
_SCRATCH_VARIABLES = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY"
"""A filter must not inherit these: it may start git on another repo, such as a local remote."""
_BATCH = 500


class CommittedFile(NamedTuple):
    """A file or a submodule, as a commit has it."""

    mode: int
    id: str
    path: bytes
    """From the folder that the checkout is about."""
    is_outside_cone: bool = False


def _settings(repo: Repo) -> dict[str, str]:
    """Gives those of git's settings that bear on a checkout."""
    listing = git_output(repo.top, "config", "-z", "--get-regexp", _SETTINGS)
    entries = (os.fsdecode(entry).partition("\n") for entry in listing.split(b"\0")[:-1])
    return {key: value for key, _, value in entries}


def _index_entries(listing: bytes) -> Iterator[tuple[bytes, int, str, bytes]]:
    """Yields the tag, mode, id and path of each line of `git ls-files -z -s -v`."""
    for line in listing.split(b"\0")[:-1]:
        details, _, path = line.partition(b"\t")
        tag, mode, id, _ = details.split()
        yield tag, int(mode, 8), id.decode(), path


def untouched_files(folder: Path, *, with_skipped: bool = False) -> dict[bytes, str]:
    """Gives the blob of each file below a folder that is as git last wrote or read it."""
    repo = Repo.around(folder)
    options = ["-c", "core.trustctime=true", "-c", "core.checkStat=default"]
    settings = _settings(repo) if repo else {}
    for name in {key.rpartition(".")[0] for key in settings}:
        if name.startswith("filter."):  # One may write to the repo. A file in doubt is touched.
            options += ["-c", f"{name}.clean=", "-c", f"{name}.process="]
            options += ["-c", f"{name}.required=false"]
    words = "diff-files", "-z", "--name-only", "--relative", "--ignore-submodules"
    listing = ask_git(folder, "ls-files", "-z", "-s", "-v")
    touched = ask_git(folder, *options, *words)
    if listing is None or touched is None:
        return {}
    changed = set(touched.split(b"\0"))
    tags = (b"H", b"S") if with_skipped else (b"H",)  # Any but H: git was told not to look.
    entries = _index_entries(listing)
    return {path: id for tag, _, id, path in entries if tag in tags and path not in changed}


def _lfs_storage_in(scratch: Path, repo: Repo) -> dict[str, str]:
    """Gives the variables that have LFS download into a scratch folder.

    They hold for this repo alone, or a remote on this machine would look for its own files there.
    """
    storage = json.dumps(str(scratch / "lfs"), ensure_ascii=False)
    (scratch / "lfs.config").write_bytes(os.fsencode(f"[lfs]\nstorage = {storage}\n"))
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", str(repo.git_dir.resolve()))
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"includeIf.gitdir:{pattern}.path",
        "GIT_CONFIG_VALUE_0": str(scratch / "lfs.config"),
    }


class Checkout:
    """The files of one commit. Its `.gitattributes` count, and not those of the work tree."""

    def __init__(self, repo: Repo, folder: Path, commit: str, scratch: Path) -> None:
        self._commit, self._tree = commit, scratch / "tree"
        self._prefix = repo.prefix_of(folder)
        self._settings = _settings(repo)
        for name in ("tree", "objects/pack", "hooks"):
            (scratch / name).mkdir(parents=True)
        objects = str((repo.common_dir / "objects").resolve())
        self._env = {
            "GIT_DIR": str(repo.git_dir),
            "GIT_WORK_TREE": str(self._tree),
            "GIT_INDEX_FILE": str(scratch / "index"),
            "GIT_OBJECT_DIRECTORY": str(scratch / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(objects, ensure_ascii=False),
            "GIT_LITERAL_PATHSPECS": "1",
        }
        self._overrides = {
            "core.hooksPath": str(scratch / "hooks"),
            "core.splitIndex": "false",
            "index.sparse": "false",
            "sparse.expectFilesOutsideOfPatterns": "true",
            "submodule.recurse": "false",
            "gc.auto": "0",
            "maintenance.auto": "false",
            **self._filters_started_in(repo.top),
        }
        if "lfs.storage" not in self._settings:
            self._env |= _lfs_storage_in(scratch, repo)
        self._git("read-tree", commit)

    def _filters_started_in(self, top: Path) -> dict[str, str]:
        """Gives the user's filters, made to start in the work tree, where their scripts lie."""
        filters = {}
        for key, command in self._settings.items():
            if key.startswith("filter.") and key.endswith((".smudge", ".process")) and command:
                place = shlex.quote(str(top))
                if key.endswith(".smudge"):  # There git fills in `%f`.
                    place = place.replace("%", "%%")
                filters[key] = f"cd {place} && unset {_SCRATCH_VARIABLES} && {command}"
        return filters

    def _git(self, *argv: str | bytes, given: bytes = b"") -> bytes:
        options = [word for pair in self._overrides.items() for word in ("-c", "=".join(pair))]
        done = run_with_users_tools(self._tree, [*options, *argv], self._env, given)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().splitlines()
            lines = [line for line in said if line.strip() and _SCRATCH_VARIABLES not in line]
            cause = one_line(" ".join(lines[:2] + lines[2:][-1:]), 400)
            raise StepwatchError(
                f"git cannot check out {self._commit[:9]}: {cause}",
                "see that its filters work, and that a partial clone's remote can be reached",
            )
        return done.stdout

    def listing(self) -> list[CommittedFile]:
        """Gives all that the commit has below the folder."""
        if self._settings.get("core.sparsecheckout", "false").lower() not in ("false", "no", "0"):
            self._git("sparse-checkout", "reapply")
        listing = self._git("ls-files", "-z", "-s", "-v", "--", self._prefix or ".")
        return [
            CommittedFile(mode, id, path.removeprefix(self._prefix), tag.upper() == b"S")
            for tag, mode, id, path in _index_entries(listing)
            if is_safe_path(path)
        ]

    def contents(self, files: Sequence[CommittedFile]) -> Iterator[tuple[CommittedFile, bytes]]:
        """Yields each file with its bytes. They may be of any commit, but of only one."""
        if not files:
            return
        by_path = {self._prefix + file.path: file for file in files}
        lines = (b"%o %s\t%s\0" % (f.mode, f.id.encode(), path) for path, f in by_path.items())
        self._git("update-index", "-z", "--replace", "--index-info", given=b"".join(lines))
        if any(key.endswith(".promisor") for key in self._settings):
            ids = "".join(f"{file.id}\n" for file in files)  # This fetches them all at once.
            self._git("pack-objects", "-q", "--window=0", "unused", given=ids.encode())
        paths = list(by_path)
        for start in range(0, len(paths), _BATCH):
            wanted = b"".join(path + b"\0" for path in paths[start : start + _BATCH])
            written = self._git("checkout-index", "--temp", "-z", "--stdin", given=wanted)
            for line in written.split(b"\0")[:-1]:
                name, _, path = line.partition(b"\t")
                temporary = self._tree / os.fsdecode(name)
                yield by_path[path], temporary.read_bytes()
                temporary.unlink()


@contextmanager
def checkout(folder: Path, commit: str) -> Iterator[Checkout]:
    """Opens a commit of the repo that a folder lies in."""
    repo = Repo.around(folder)
    if repo is None:
        raise StepwatchError(f"{folder} is in no git repo", "name a step or a checkpoint instead")
    with tempfile.TemporaryDirectory(prefix="stepwatch-checkout-") as scratch:
        yield Checkout(repo, folder, commit, Path(scratch))


def is_file(mode: int) -> bool:
    """Whether a mode of git's is that of a file or a link, rather than a submodule or nothing."""
    return stat.S_ISREG(mode) or stat.S_ISLNK(mode)
