"""Applies the source's renames, and nothing else, to the original tests."""

import re
from collections.abc import Collection, Sequence

from stepwatch.ecosystems.outline import Import, Outline, Token
from stepwatch.ecosystems.registry import outline_of
from stepwatch.ecosystems.syntax import replaced
from stepwatch.store.snapshot import Edits, File, Snapshot, encoded
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.tampering.hunks import hunks_between
from stepwatch.verify.tampering.moves import moved_files
from stepwatch.verify.tampering.renames import Renames, find_renames, leads_to, module_words

_NAMES_CODE = re.compile(r"patch|[gs]etattr|hasattr|spyOn|[mM]ock|stub|import|require")
"""On such a line, a string is the name of some code, and no expectation."""
_LOOKS_LIKE_CODE = re.compile(r"_|.[A-Z]")


def with_renames(edits: Edits, changes: Sequence[FileChange], tree: Snapshot) -> Edits:
    """Gives the edits that put the original tests back, with the source's renames made in them."""
    originals = [one for one in changes if edits.get(one.raw_path) and not one.is_mixed]
    if not any(outline_of(change.path, "") for change in originals):
        return edits
    renames = find_renames(changes, tree)
    if not renames.homes:
        return edits
    successors = {old: new for new, old in moved_files(changes).items()}
    changed_paths = [change.path for change in changes if change.new]
    renamed = dict(edits)
    for change in originals:
        today = successors.get(change, change)
        if change.old is None or today.new is None:
            continue
        text = renamed_text(today.path, change.old_text, today.new_text, renames, changed_paths)
        if text != change.old_text or renames.files:
            del renamed[change.raw_path]
            renamed.pop(today.raw_path, None)
            if text != today.new_text:
                renamed[today.raw_path] = File(change.old.mode, encoded(text))
    return renamed


def renamed_text(
    path: str, original: str, today: str, renames: Renames, changed_paths: Collection[str] = ()
) -> str:
    """Gives an original test file with the renames, on those of its lines that have changed."""
    old, new = outline_of(path, original), outline_of(path, today)
    if old is None or new is None:
        return original
    text = _with_new_names(old, set(today.split("\n")), renames)
    if not all(_may_import(one, old.imports, renames, changed_paths) for one in new.imports):
        return text
    with_names = Outline(old.rules, path, text)
    return _with_qualifiers(_with_imports(with_names, new), new, renames)


def _with_new_names(old: Outline, kept_lines: Collection[str], renames: Renames) -> str:
    lines = old.text.split("\n")
    replacements = []
    for token in old.tokens():
        if any(lines[number - 1] not in kept_lines for number in token.lines):
            text = renames.names.get(token.text, token.text)
            if token.node.type in old.rules.strings:
                text = _in_string(token, lines[token.lines[0] - 1], renames)
            replacements.append((token.node.start_byte, token.node.end_byte, text))
    return replaced(old.text, replacements)


def _in_string(token: Token, line: str, renames: Renames) -> str:
    """Renames in a string only what is plainly the name of code, since it may be an expectation."""
    text = token.text
    names_code = _NAMES_CODE.search(line) or re.fullmatch(r"\W+\w+(?:\.\w+){2,}\W+", text)
    for old_path, new_path in renames.files.items() if names_code else ():
        old, new = module_words(old_path), module_words(new_path)
        while len(old) > 1 and len(new) > 1 and old[0] == new[0]:
            old, new = old[1:], new[1:]
        dotted = re.escape(".".join(old))
        text = re.sub(rf"(?<![\w/]){dotted}(?=[.\"'])", ".".join(new), text)

    def renamed(word: re.Match[str]) -> str:
        is_code = names_code or _LOOKS_LIKE_CODE.search(word[0])
        return renames.names.get(word[0], word[0]) if is_code else word[0]

    return re.sub(r"\w+", renamed, text)


def _may_import(
    today: Import, original: Sequence[Import], renames: Renames, changed_paths: Collection[str]
) -> bool:
    """Whether an import of today's file leaves each name of the original with what it meant."""
    if today in original:
        return True
    names = renames.names
    before = [one for one in original if names.get(one.name, one.name) == today.name]
    member = today.member or "".join(module_words(today.module)[-1:])
    if any(names.get(one.member, one.member) != today.member for one in before if one.member):
        return False
    if any(one.module == today.module for one in before):
        return True
    if member in renames.homes:
        return leads_to(today, renames.homes[member])
    if before:  # A moved file passes on what it does not define, or the test itself has moved.
        was = [names.get(word, word) for word in module_words(before[0].module)[-1:]]
        is_moved = any(leads_to(today, path) for path in renames.files.values())
        return is_moved and was == module_words(today.module)[-1:]
    # It is a new name. A new or changed file that only it loads could patch the source.
    is_known = any(one.module == today.module for one in original)
    others = (path for path in changed_paths if path not in renames.homes.values())
    return is_known or not any(
        module_words(today.module)[-1:] == module_words(path)[-1:] for path in others
    )


def _import_lines(outline: Outline) -> set[int]:
    return {
        number
        for node in outline.import_statements
        for number in range(node.start_point.row + 1, node.end_point.row + 2)
    }


def _with_imports(original: Outline, today: Outline) -> str:
    """Gives the original with today's imports, less those that are in new tests."""
    old_imports, new_imports = _import_lines(original), _import_lines(today)
    old_functions = {original.function_around(node.children[-1]) for node in original.functions()}
    for node in today.import_statements:
        if today.function_around(node) not in ("", *old_functions):
            new_imports -= set(range(node.start_point.row + 1, node.end_point.row + 2))
    lines = original.text.split("\n")
    for hunk in reversed(hunks_between(original.text, today.text)):
        taken = [line for n, line in enumerate(hunk.added, hunk.line) if n in new_imports]
        kept = [line for n, line in enumerate(hunk.removed, hunk.old_line) if n not in old_imports]
        if not taken and len(kept) == len(hunk.removed):
            continue
        dropped = (n for n in hunk.old_lines if n in old_imports)
        place = next(dropped, hunk.old_line) - hunk.old_line
        start = hunk.old_line - 1
        lines[start : start + len(hunk.removed)] = [*kept[:place], *taken, *kept[place:]]
    return "\n".join(lines)


def _with_qualifiers(text: str, today: Outline, renames: Renames) -> str:
    """Takes today's form of each line that only reaches something by way of its new home."""
    homes = renames.homes
    qualified = re.compile(
        rf"(?<![\w.])((?:\w+\.)*)({'|'.join(map(re.escape, homes))})\b(?!\.\w+\.)"
    )

    def bare(line: str, *, is_checked: bool) -> str:
        def unqualified(found: re.Match[str]) -> str:
            words = found[1].split(".")[:-1]
            is_home = set(words) <= set(module_words(homes[found[2]]))
            return found[2] if is_home or not is_checked else found[0]

        return qualified.sub(unqualified, line)

    todays = set(today.text.split("\n"))
    by_bare = {bare(line, is_checked=True): line for line in sorted(todays)}
    return "\n".join(
        line if line in todays else by_bare.get(bare(line, is_checked=False), line)
        for line in text.split("\n")
    )
