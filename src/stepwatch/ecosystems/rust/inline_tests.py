"""Rust keeps tests beside the source. This puts a file's earlier tests back into it."""

import re
from collections import defaultdict
from typing import NamedTuple

from stepwatch.ecosystems.rust.items import RUST, RustItem, items, without_comments_and_strings
from stepwatch.ecosystems.syntax import Replacement, parse, replaced

_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|proptest|\w+_test)[(\]]")
_ONLY_IN_TESTS = re.compile(
    r"#!?\[cfg\((?:test|all\((?:[^()]*(?:\([^()]*\))?,)*test(?:,.*?)?\))\)\]"
)
_DOCS = re.compile(r"(?:^[ \t]*//[/!](?!/).*\n)+", re.MULTILINE)
_EXAMPLE = re.compile(r"^[ \t]*//[/!][ \t]*(```+|~~~+)(.*\n(?:.*\n)*?)[ \t]*//[/!][ \t]*\1", re.M)
_NOT_RUN = re.compile(r"\s*(?!rust|should_panic|compile_fail|no_run|edition)\w")
_DOCUMENTED = re.compile(r"\b(?:fn|struct|enum|union|trait|type|mod|macro_rules!)\s+\w+|[;,{]")


class _Example(NamedTuple):
    """A block of code in a doc comment."""

    item: str
    """The first words of what it documents."""
    match: re.Match[str]

    @property
    def is_run(self) -> bool:
        return not _NOT_RUN.match(self.match[2].partition("\n")[0])

    def equals(self, other: "_Example") -> bool:
        return self.item == other.item and self.match[0].split() == other.match[0].split()


def with_tests_of(old: str, new: str) -> str:
    """Gives the new source with the old one's tests and examples.

    A file that is gone stays gone: beside `a/mod.rs`, an `a.rs` would stop the build.
    """
    if old == new or not new:
        return new
    return _with_examples_of(old, _with_items_of(old, new))


def _holds_tests(item: RustItem) -> bool:
    return bool(_TEST.search(item.attributes + item.code))


def _is_for_tests(item: RustItem) -> bool:
    """Whether an item is built only for the tests."""
    if _ONLY_IN_TESTS.search(item.attributes) or _TEST.search(item.attributes):
        return bool(item.code)
    if item.body:
        return bool(_ONLY_IN_TESTS.match(item.code.partition("{")[2]))
    return item.kind in ("macro_invocation", "expression_statement") and _holds_tests(item)


def _key(item: RustItem) -> str:
    """Gives what an item is known by in another version of its file."""
    return f"{item.kind} {item.name}" if item.name else item.code


def _with_items_of(old: str, new: str) -> str:
    before = list(items(old))
    if any(not item.code and _ONLY_IN_TESTS.search(item.attributes) for item in before):
        return old
    sources = {_key(item): item for item in before if not _is_for_tests(item)}
    owed: defaultdict[str, list[RustItem]] = defaultdict(list)
    for item in filter(_is_for_tests, before):
        owed[_key(item)].append(item)
    edits: list[Replacement] = []
    for item in items(new):
        earlier = owed[_key(item)]
        if _is_for_tests(item):
            was = _text_of(earlier.pop(0), old) if earlier else ""
            edits.append((item.start, item.end, was))
        elif earlier and _key(item) not in sources:  # It has lost its mark.
            first = earlier.pop(0)
            # Otherwise a helper of the tests has become part of the source.
            if _holds_tests(first) or "#[cfg" in item.attributes:
                edits.append((item.start, item.end, _text_of(first, old)))
        else:
            edits += _module_edits(item, sources.get(_key(item)), old, new)
    left = sorted((item for same in owed.values() for item in same), key=lambda item: item.start)
    return replaced(new, edits) + "".join(f"\n{_text_of(item, old)}\n" for item in left)


def _text_of(item: RustItem, source: str) -> str:
    return source[item.start : item.end]


def _module_edits(item: RustItem, was: RustItem | None, old: str, new: str) -> list[Replacement]:
    """Puts the tests back into an inline module, unless they were in a file of their own."""
    old_body = was.body if was else (0, 0)
    if item.body is None or old_body is None:
        return []
    return [(*item.body, _with_items_of(old[slice(*old_body)], new[slice(*item.body)]))]


def _with_examples_of(old: str, new: str) -> str:
    """Puts back the examples in doc comments. One that was only added can hide nothing."""
    before = _examples(old)
    changed = []
    for example in _examples(new):
        twins = [was for was in before if was.equals(example)]
        if twins:
            before.remove(twins[0])
        else:
            changed.append(example)
    edits: list[Replacement] = []
    for example in changed:
        earlier = [was for was in before if was.item == example.item]
        if earlier:
            before.remove(earlier[0])
            if earlier[0].is_run:
                edits.append((*example.match.span(), earlier[0].match[0]))
    return replaced(new, edits)


def _examples(source: str) -> list[_Example]:
    code = without_comments_and_strings(source, parse(RUST, source))
    code = re.sub(r"#\[.*?\]", lambda attribute: " " * len(attribute[0]), code)
    examples = []
    for docs in _DOCS.finditer(source):
        item = ""
        documented = _DOCUMENTED.search(code, docs.end())
        if documented and not docs[0].lstrip().startswith("//!"):
            item = documented[0]
        examples += [_Example(item, match) for match in _EXAMPLE.finditer(source, *docs.span())]
    return examples
