"""Tests that lie outside the project, and that only the clean room sees."""

import os
import stat
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.file_names import CACHE_ENDINGS
from stepwatch.ecosystems.reports import TestStatus
from stepwatch.ecosystems.roles import CODE, FileRole, FileRoles, role_by_name
from stepwatch.errors import StepwatchError
from stepwatch.model.text import path_text
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Edits, File, Snapshot
from stepwatch.store.trees import Entry, walk, write_tree
from stepwatch.verify.left_out import is_test_file

SIZE_MOST = 50_000_000


def seal(folder: Path, objects: Objects) -> str:
    """Copies the folder into the store, where a later edit of it changes nothing."""
    size = 0

    def store(folder: Path, above: tuple[Path, ...] = ()) -> str:
        nonlocal size
        entries, above = {}, (*above, folder.resolve())
        for path in folder.iterdir():
            name = os.fsencode(path.name)
            if name == b".git" or name.endswith(CACHE_ENDINGS):
                continue
            if path.is_dir():
                if not any(one.is_relative_to(path.resolve()) for one in above):  # Else a loop.
                    entries[name] = Entry(stat.S_IFDIR | 0o755, store(path, above))
            elif path.is_file():
                if (size := size + path.stat().st_size) > SIZE_MOST:
                    raise StepwatchError(
                        f"the hidden tests are over {SIZE_MOST:,} bytes", "is it the right folder?"
                    )
                mode = path.stat().st_mode | stat.S_IWUSR
                entries[name] = Entry(mode, objects.write(b"blob", path.read_bytes()))
        return write_tree(objects, entries)

    return store(folder)


def placing(tree: str, baseline: Snapshot) -> Edits:
    """A folder laid out like the project goes over it. Any other goes among the project's tests."""
    objects, paths = baseline.objects, list(baseline.paths())
    files = {path: entry for path, entry in walk(objects, tree) if not entry.is_folder}
    tops = {path.partition(b"/")[0] for path in paths if b"/" in path}
    endings = {os.path.splitext(path)[1] for path in files}
    homes = Counter(
        path.rpartition(b"/")[0]
        for path in paths
        if os.path.splitext(path)[1] in endings and role_by_name(os.fsdecode(path)) == FileRole.TEST
    )
    mirrors = any(path.partition(b"/")[0] in tops for path in files if b"/" in path)
    home = b"" if mirrors or not homes else homes.most_common(1)[0][0]
    return {
        os.path.join(home, path): File(entry.mode, objects.read(entry.id))
        for path, entry in files.items()
    }


def source_under(placed: Edits, tree: Snapshot, roles: FileRoles) -> list[str]:
    """Code of the tree's that a hidden file covers, as a model solution would."""
    return [
        name
        for path, file in placed.items()
        if file and CODE.search(name := path_text(path)) and roles.of(name) == FileRole.SOURCE
        if (own := tree.file(path)) and own.data != file.data
        if name.endswith("sh") or not is_test_file(path, file.data)
    ]


def only_hidden(outcome: CheckOutcome, placed: Edits, visible: CheckOutcome | None) -> CheckOutcome:
    """`visible` is the same command's run with no hidden tests."""
    if not outcome.runners or outcome.error or outcome.fails_as_a_whole:
        return outcome
    known = visible.tests if visible else {}
    tests = {
        id: test
        for id, test in outcome.tests.items()
        if os.fsencode(test.file) in placed or not (test.file or id in known)
    }
    own = replace(outcome, tests=tests, exit_code=0)
    if own.red:
        return replace(own, exit_code=outcome.exit_code)
    if outcome.broken and not tests:  # Nothing compiles, so they cannot pass either.
        return outcome
    return own if own.ran else replace(own, error="the check ran none of the hidden tests")


def without_new_skips(outcome: CheckOutcome, baseline: CheckOutcome | None) -> CheckOutcome:
    """A hidden test that the source has come to skip has not passed."""
    ran = {test.id for test in baseline.ran} if baseline else set()
    skipped = (t for t in outcome.tests.values() if t.status == TestStatus.SKIPPED and t.id in ran)
    failed = {t.id: replace(t, status=TestStatus.FAILED, output="It was skipped.") for t in skipped}
    return replace(outcome, tests=outcome.tests | failed, error="") if failed else outcome
