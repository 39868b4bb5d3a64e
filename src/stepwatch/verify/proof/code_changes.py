"""Tells which of a file's changed lines are code that a test could run. Nothing here does I/O."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from stepwatch.ecosystems.file_names import ALL_NAMES, any_of
from stepwatch.ecosystems.outline import CodeLine, Outline
from stepwatch.ecosystems.registry import DEFINES, outline_of
from stepwatch.ecosystems.roles import CODE
from stepwatch.verify.code_edits import edits_between
from stepwatch.verify.proof.alterations import Alteration, Cause
from stepwatch.verify.proof.finding_alterations import find_alterations
from stepwatch.verify.proof.names import NameChanges, name_changes
from stepwatch.verify.proof.taking_back import taken_back
from stepwatch.verify.tampering.hunks import LineChange, hunks_between
from stepwatch.verify.tampering.renames import module_words

_MARKUP = re.compile(r"\.(?:md|markdown|rst|adoc)$", re.IGNORECASE)
_FOR_THE_PRODUCT = re.compile(r"(?:^|/)(?:prompts?|templates?|skills|resources)/")
_PROSE = re.compile(
    r"\.(?:pyi|d\.[cm]?ts)$|^(?:docs?|\.github|\.changeset|changelog)/"
    r"|(?:^|/)(?:README|CHANGE|HISTORY|NEWS|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIB|TODO|NOTES)"
    r"[^/.]*(?:\.(?:txt|md|markdown|rst|adoc))?$|(?:^|/)(?:\.(?!env)[^/]+|py\.typed)$"
    r"|^(?:mkdocs|azure-pipelines|appveyor|codecov|renovate)\.(?:ya?ml|json)$",
    re.IGNORECASE,
)
"""Docs, declarations of types and tools' own settings, unless the tests are seen to use one.
A function's lines are code wherever they lie."""
_MANIFEST = re.compile(
    rf"(?:^|/){any_of(names.manifests for names in ALL_NAMES)}$|\.(?:lock|sum)$"
    r"|^(?:MANIFEST\.in|requirements/.*)$"
)
_LOCK_FILE = re.compile(r"[.-](?:lock|sum)\b[^/]*$")
_WHAT_IS_SHIPPED = frozenset({
    "main", "module", "exports", "bin", "type", "files", "preinstall", "install", "postinstall",
    "project.scripts", "entry_points", "packages", "exclude", "replace",
})  # fmt: skip
"""Keys of a manifest that change how a package is installed or loaded."""
_OWN_VERSION = re.compile(r'^[ \t]*"?version"? *[:=].*', re.MULTILINE)
_COMMENT = re.compile(r"Token.Comment(?!.Preproc|.Hashbang)")
_DOES_NOTHING = re.compile(
    rf"\W*(?:(?:else|end|try|do)\W*$|(?:pub\S* |async |static )*(?:{DEFINES}|import|use|require)\b)"
)
"""In a language with no outline: punctuation, a definition or an import."""


class ChangeKind(Enum):
    PROSE = auto()
    """It changes no behaviour, unless a test reads or loads the file."""
    WIRING = auto()
    """Imports, or what a manifest gains, which count for nothing beside other changes."""
    CODE = auto()
    DATA = auto()


@dataclass(frozen=True)
class CodeChange:
    """A change to one file of the product, in more than its comments and its layout."""

    path: str
    kind: ChangeKind
    language: str = ""
    """Empty if no runner of it can be watched."""
    lines: tuple[CodeLine, ...] = ()
    is_new: bool = False
    is_deleted: bool = False
    may_be_the_tests_own: bool = False
    """It lies in a folder that is named for tests, so it is theirs if they use it."""
    alterations: tuple[Alteration, ...] = ()
    """What it alters with no line to count."""
    names: NameChanges = field(default_factory=NameChanges, repr=False)
    moved_from: str = ""
    old_text: str | None = field(default=None, repr=False)
    text: str = field(default="", repr=False)

    @property
    def without_alterations(self) -> str | None:
        """The file's text with those taken back, or with none, its old text."""
        if self.is_deleted or not self.alterations:
            return self.old_text
        counted = {line.number for line in self.lines if line.is_in_function}
        text = taken_back(self.path, self.text, self.alterations, counted)
        return None if self.is_new and not text.strip() else text


def code_change(path: str, old: str | None, new: str | None) -> CodeChange | None:
    """Describes how two texts of a file differ. None is no file, and the answer if no code does."""
    before, after = outline_of(path, old or ""), outline_of(path, new or "")
    is_prose = _is_prose(path)
    if before is None or after is None or _MANIFEST.search(path):
        change = _without_outline(path, old, new, is_prose=is_prose)
    else:
        change = _with_outline(path, before, after)
        if change is None and new is None:  # Even an empty file may make its folder a package.
            change = CodeChange(path, ChangeKind.WIRING)
        if change and is_prose and not any(line.is_in_function for line in change.lines):
            change = replace(change, kind=ChangeKind.PROSE)
    if change is None:
        return None
    return replace(change, is_new=old is None, is_deleted=new is None, old_text=old, text=new or "")


def _with_outline(path: str, before: Outline, after: Outline) -> CodeChange | None:
    edits = edits_between(before, after)
    if not edits:
        return None
    has_code = any(edit.removed or edit.added for edit in edits)
    return CodeChange(
        path,
        ChangeKind.CODE if has_code else ChangeKind.WIRING,
        after.rules.language,
        tuple(line for edit in edits for line in edit.lines),
        alterations=tuple(find_alterations(edits, before, after)),
        names=name_changes(edits, before, after),
    )


def as_moved(change: CodeChange | None, old_path: str, path: str, old_text: str) -> CodeChange:
    """Gives a moved file's change, in which its module and all that it defines have moved."""
    outline = outline_of(old_path, old_text)
    if outline is None:
        kind = ChangeKind.PROSE if _is_prose(path) and _is_prose(old_path) else ChangeKind.DATA
        return change or CodeChange(path, kind, old_text=old_text)
    change = change or CodeChange(path, ChangeKind.WIRING, outline.rules.language, text=old_text)
    module = frozenset(module_words(old_path)[-1:])
    kept = (module | outline.definitions.keys()) - change.names.removed
    names = change.names | NameChanges(removed=kept, added=kept)
    found = change.alterations
    if module.isdisjoint(module_words(path)):
        found += (Alteration(LineChange(1, 1, [], []), Cause.MODULE_RENAMED, names=module),)
    return replace(change, moved_from=old_path, names=names, alterations=found)


def _is_prose(path: str) -> bool:
    return bool(_PROSE.search(path) or (_MARKUP.search(path) and not _FOR_THE_PRODUCT.search(path)))


def may_be_read_by_code(path: str) -> bool:
    """Whether a file is prose by its ending or its folder alone, and so data if source names it."""
    return _is_prose(path) and not _PROSE.search(os.path.basename(path))


def is_among_docs(path: str) -> bool:
    """Whether a file is prose by more than its ending."""
    return bool(_PROSE.search(path))


def _without_outline(
    path: str, old: str | None, new: str | None, *, is_prose: bool
) -> CodeChange | None:
    if is_prose:
        return CodeChange(path, ChangeKind.PROSE)
    before, after = _without_comments(path, old or ""), _without_comments(path, new or "")
    if (old or new) and _filled_lines(before) == _filled_lines(after):
        return None
    if _MANIFEST.search(path):
        was, now = _words_of(before), _words_of(after)
        only_gains = not was - now and (not old or _WHAT_IS_SHIPPED.isdisjoint(now - was))
        is_wiring = only_gains or _LOCK_FILE.search(path)
        return CodeChange(path, ChangeKind.WIRING if is_wiring else ChangeKind.DATA)
    if not CODE.search(path):
        return CodeChange(path, ChangeKind.DATA)
    lines = tuple(_plain_lines(hunks_between(before, after)))
    return CodeChange(path, ChangeKind.CODE, "", lines)


def _words_of(manifest: str) -> Counter[str]:
    """Counts the words of a manifest, less the project's own version."""
    return Counter(re.findall(r"[\w./-]+", _OWN_VERSION.sub("", manifest)))


def _filled_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line]


def _without_comments(path: str, text: str) -> str:
    """Gives a text with the same lines, less its comments and the spaces at the lines' ends."""
    from pygments.lexers import find_lexer_class_for_filename  # Slow to load.

    lexer = find_lexer_class_for_filename(path) if text else None
    if lexer:
        text = "".join(
            "\n" * part.count("\n") if _COMMENT.match(str(kind)) else part
            for kind, part in lexer(stripnl=False).get_tokens(text)
        )
    return "\n".join(line.rstrip() for line in text.split("\n"))


def _plain_lines(hunks: Sequence[LineChange]) -> Iterator[CodeLine]:
    for hunk in hunks:
        for number, text in enumerate(hunk.added, hunk.line):
            if re.search(r"\w", text) and not _DOES_NOTHING.match(text):
                yield CodeLine(number, 0, number, 0, number)
