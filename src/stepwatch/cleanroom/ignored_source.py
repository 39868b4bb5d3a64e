"""Tells ignored source that the agent wrote itself from what a build or an install generated.

The checks see small ignored files, and a clone does not. A generated one is made again there. One
that was written by hand is simply missing.
"""

import os
import re
from collections.abc import Iterable, Iterator

from stepwatch.ecosystems.builds import BUILD_FILES, GENERATED_NAME, GENERATOR, SAYS_GENERATED
from stepwatch.ecosystems.roles import CODE
from stepwatch.model.calls import Action, Call
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.shell import changes_packages, runs_checks
from stepwatch.shell.arguments import program_name
from stepwatch.shell.line import read_line
from stepwatch.shell.line_writes import writes
from stepwatch.shell.writes import WriteKind
from stepwatch.store.inputs import is_input
from stepwatch.store.snapshot import File, Snapshot
from stepwatch.store.trees import EMPTY, content, differences, find, read_tree

_LOCAL_SETTINGS = re.compile(
    r"(?:^|/)\.[^/]*$|\.(?:env|cfg|ini|conf|toml|ya?ml|properties|pem|key|crt|tfvars|lock)$"
)
_WORD = re.compile(r"[\w-]+")
_TEXT_WRITERS = frozenset({"echo", "printf", "cat", "tee", "sed", "perl"})
"""Programs whose output is the agent's own text, whatever that says of itself."""


def changed_ignored_files(before: Snapshot, after: Snapshot) -> Iterator[tuple[bytes, File]]:
    """Yields the ignored files that checks see, and that are new or changed."""
    trees = before.checkpoint.ignored, after.checkpoint.ignored
    for path, _, entry in differences(after.objects, *trees):
        if is_input(path.rpartition(b"/")[2], entry):
            file = after.file(path)
            if file:
                yield path, file


def newly_named_code(before: Snapshot, after: Snapshot) -> list[bytes]:
    """Gives the ignored files of hand-written code that only the later tree's code names."""
    words = _words_in(after, before.differing(after))
    ignored = Snapshot(after.objects, Checkpoint(after.checkpoint.ignored, EMPTY))
    stems = {
        path: os.fsdecode(os.path.basename(path)).partition(".")[0]
        for path in (ignored.paths() if words else ())
    }
    named = [path for path in stems if stems[path] in words and CODE.search(os.fsdecode(path))]
    if not named:
        return []
    named_before = _words_in(before, filter(before.is_tracked, before.paths()))
    files = ((path, after.file(path)) for path in named if stems[path] not in named_before)
    return [path for path, file in files if file and is_written_by_hand(path, file, None, before)]


def _words_in(tree: Snapshot, paths: Iterable[bytes]) -> set[str]:
    code = (tree.text(path) for path in paths if CODE.search(os.fsdecode(path)))
    return {word for text in code for word in _WORD.findall(text)}


def is_written_by_hand(path: bytes, file: File, call: Call | None, before: Snapshot) -> bool:
    """Whether an ignored file is source of the agent's own. `call` is what changed it, if known."""
    name = os.fsdecode(path)
    if _LOCAL_SETTINGS.search(name) or b"\0" in file.data:
        return False
    if _is_copy_of_a_template(path, file, before):
        return False
    says_generated = bool(SAYS_GENERATED.search(file.data[:1000]))
    if call and call.action == Action.WRITE and name in call.paths:
        return True
    if call and call.command:
        writers = _programs_that_write(call.command, os.path.basename(name))
        if writers:
            return not (says_generated and _TEXT_WRITERS.isdisjoint(writers))
        if runs_checks(call.command) or changes_packages(call.command):
            return False
    return not (says_generated or GENERATED_NAME.search(path) or _is_a_target(path, before))


def typed_paths(call: Call) -> list[str]:
    """Gives the files that a call plainly writes with the agent's own text."""
    if call.action == Action.WRITE:
        return list(call.paths)
    return [
        os.path.normpath(os.path.join(invocation.folder, write.path))
        for invocation in read_line(call.command or "").invocations
        if program_name(invocation.words[0]) in _TEXT_WRITERS
        for write in writes(invocation)
    ]


def _programs_that_write(command: str, name: str) -> set[str]:
    return {
        program_name(invocation.words[0])
        for invocation in read_line(command).invocations
        for write in writes(invocation)
        if write.how != WriteKind.REMOVE and os.path.basename(write.path) == name
    }


def _is_a_target(path: bytes, before: Snapshot) -> bool:
    """Whether one of the project's build files or generators names it."""
    named = re.compile(rf"(?<![\w.-]){re.escape(os.fsdecode(os.path.basename(path)))}\b")
    generators = [each for each in before.paths() if GENERATOR.search(each)][:50]
    return any(named.search(before.text(name)) for name in (*BUILD_FILES, *generators))


def _is_copy_of_a_template(path: bytes, file: File, before: Snapshot) -> bool:
    """Whether it is a `settings.example` or the like, copied as the project asks of everyone."""
    folder, slash, _ = path.rpartition(b"/")
    tree = before.checkpoint.tree
    inside = content(find(before.objects, tree, folder)) if folder else tree
    names = read_tree(before.objects, inside)
    templates = (name for name in names if re.search(rb"example|sample|template|\.dist", name))
    copied = (before.file(folder + slash + name) for name in templates)
    return any(template and template.data == file.data for template in copied)
