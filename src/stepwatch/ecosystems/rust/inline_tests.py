"""Rust keeps tests beside the source. This puts a file's earlier tests back into it."""

import re
from collections import defaultdict

from stepwatch.ecosystems.runners.rust_items import Item, items, masked

_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|proptest|\w+_test)[(\]]")
_ONLY_IN_TESTS = re.compile(
    r"#!?\[cfg\((?:test|all\((?:[^()]*(?:\([^()]*\))?,)*test(?:,.*?)?\))\)\]"
)
_DOCS = re.compile(r"(?:^[ \t]*//[/!](?!/).*\n)+", re.MULTILINE)
_EXAMPLE = re.compile(r"^[ \t]*//[/!][ \t]*(```+|~~~+)(.*\n(?:.*\n)*?)[ \t]*//[/!][ \t]*\1", re.M)
_NOT_RUN = re.compile(r"\s*(?!rust|should_panic|compile_fail|no_run|edition)\w")
_DOCUMENTED = re.compile(r"\b(?:fn|struct|enum|union|trait|type|mod|macro_rules!)\s+\w+|[;,{]")

_Edit = tuple[int, int, str]


def with_tests_of(old: str, new: str) -> str:
    """A file that is gone stays gone: beside `a/mod.rs`, an `a.rs` would stop the build."""
    if old == new or not new:
        return new
    return _with_examples_of(old, _with_items_of(old, new))


def _holds_tests(item: Item) -> bool:
    return bool(_TEST.search(item.attributes + "".join(item.code.split())))


def _is_for_tests(item: Item) -> bool:
    if _ONLY_IN_TESTS.search(item.attributes) or _TEST.search(item.attributes):
        return bool(item.code)
    if item.body:
        return bool(_ONLY_IN_TESTS.match("".join(item.code.partition("{")[2].split())))
    return not item.kind and bool(re.match(r"\s*[\w:]+\s*!", item.code)) and _holds_tests(item)


def _key(item: Item) -> str:
    return f"{item.kind} {item.name}" if item.name else "".join(item.code.split())


def _with_items_of(old: str, new: str) -> str:
    before, after = (list(items(text, masked(text))) for text in (old, new))
    if any(not item.code and _ONLY_IN_TESTS.search(item.attributes) for item in before):
        return old
    sources = {_key(item): item for item in before if not _is_for_tests(item)}
    owed: defaultdict[str, list[Item]] = defaultdict(list)
    for item in filter(_is_for_tests, before):
        owed[_key(item)].append(item)
    edits: list[_Edit] = []
    for item in after:
        key = _key(item)
        lost_its_mark = bool(owed.get(key)) and key not in sources and not _is_for_tests(item)
        if lost_its_mark and not (_holds_tests(owed[key][0]) or "#[cfg" in item.attributes):
            owed[key].pop(0)  # A helper of the tests has become part of the source.
        elif lost_its_mark or _is_for_tests(item):
            was = owed[key].pop(0) if owed.get(key) else None
            edits.append((item.start, item.end, old[was.start : was.end] if was else ""))
        elif item.body:
            span = sources[key].body if key in sources else (0, 0)
            if span:  # Otherwise its tests were in a file of their own.
                inner = _with_items_of(old[slice(*span)], new[slice(*item.body)])
                edits.append((*item.body, inner))
    left = sorted((item for same in owed.values() for item in same), key=lambda item: item.start)
    return _edited(new, edits) + "".join(f"\n{old[item.start : item.end]}\n" for item in left)


def _with_examples_of(old: str, new: str) -> str:
    """Examples in doc comments are tests too. One that was only added can hide nothing."""
    before, after = _examples(old), _examples(new)
    for example in list(after):
        if twin := next((was for was in before if _same(was, example)), None):
            before.remove(twin)
            after.remove(example)
    edits: list[_Edit] = []
    for item, found in after:
        if was := next((was for was in before if was[0] == item), None):
            before.remove(was)
            if not _NOT_RUN.match(was[1][2].partition("\n")[0]):
                edits.append((*found.span(), was[1][0]))
    return _edited(new, edits)


def _same(one: tuple[str, re.Match[str]], other: tuple[str, re.Match[str]]) -> bool:
    return one[0] == other[0] and one[1][0].split() == other[1][0].split()


def _examples(text: str) -> list[tuple[str, re.Match[str]]]:
    """Each with the item that it documents."""
    code = re.sub(r"#\[.*?\]", lambda found: " " * len(found[0]), masked(text))
    examples = []
    for docs in _DOCS.finditer(text):
        item = None if docs[0].lstrip()[2] == "!" else _DOCUMENTED.search(code, docs.end())
        examples += [(item[0] if item else "", e) for e in _EXAMPLE.finditer(text, *docs.span())]
    return examples


def _edited(text: str, edits: list[_Edit]) -> str:
    for start, end, replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return text
