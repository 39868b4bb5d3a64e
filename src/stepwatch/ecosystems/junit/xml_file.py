"""Reads one JUnit file. There is no standard, so this follows what the producers write."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from stepwatch.decoding import decode_unicode
from stepwatch.ecosystems.file_names import ALL_NAMES, all_of
from stepwatch.ecosystems.reports import GarbledReport, Test, TestStatus, clipped

_UNMARKED = {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}
_DECLARED = re.compile(rb"\s*<\?xml[^>]*encoding=[\"'](?!(?i:utf))([\w.-]+)")
# Producers copy a test's output as it is, though XML forbids these.
_FORBIDDEN = re.compile(
    r"(?:\x1b|&#(?:27|x1[bB]);|#x1B)\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45]);"
    r"|&#x0*(?i:[0-8bcef]|1[0-9a-f]|d[89a-f][0-9a-f]{2}|fff[ef]);"
)
_SUITES = ("testsuites", "testsuite")
_SAYS_NOTHING = ("", "pytest", "test", "Root Suite", "Mocha Tests", "undefined")
_NOT_A_TEST = ("", "initializationError", "classMethod", "executionError")
_NOT_RUN = {"skipped", "skip", "notrun", "disabled", "ignored", "pending", "suppressed"}
_MAX_DEPTH = 100
_CLASS_FILES = all_of(names.class_files for names in ALL_NAMES)


def decoded(data: bytes) -> str:
    """Gives a file's text, in the encoding that XML's own rules tell."""
    declared = _DECLARED.match(data)
    encoding = declared[1].decode() if declared else _UNMARKED.get(data[:2])
    if encoding is None:
        return decode_unicode(data)
    try:
        return data.decode(encoding, errors="replace")
    except (LookupError, UnicodeError):
        raise GarbledReport(f"its encoding {encoding} is unknown") from None


def read_xml(text: str, root: Path, home: str) -> list[Test] | None:
    """Gives a file's tests, or None for other XML. `home` is the folder of its module."""
    top = _parsed(_FORBIDDEN.sub("", text).lstrip())
    return list(_Reading(root, home).suite(top, (), "", 0)) if top.tag in _SUITES else None


def _parsed(text: str) -> Element:
    def refuse(*_: object) -> None:
        raise GarbledReport("it declares entities, which no test report needs")

    builder, parser = TreeBuilder(), expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, named: builder.start(tag.rpartition(":")[2], named)
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
    try:
        parser.Parse(text.encode(errors="replace"), True)
    except expat.ExpatError as error:
        raise GarbledReport(f"it is not XML: {error}") from None
    return builder.close()


def _faults(element: Element) -> list[Element]:
    """Gives an element's failures. A `flakyFailure` is none: the test passed in the end."""
    return [child for child in element if child.tag in ("failure", "error")]


def _reason(faults: list[Element]) -> str:
    parts = []
    for fault in faults:
        message, text = fault.get("message", ""), "".join(fault.itertext()).strip()
        parts += [text] if message in text else [message, text]
    return clipped("\n".join(parts))


def _status(case: Element) -> TestStatus:
    skipped = case.find("skipped")
    words = {case.get(key, "").lower() for key in ("status", "result")}
    if skipped is not None and skipped.get("type") == "todo":
        return TestStatus.SKIPPED  # It is not meant to pass yet, though its failure may be added.
    if _faults(case) or words & {"fail", "failed", "failure", "error"}:
        return TestStatus.FAILED
    if skipped is not None or words & _NOT_RUN:
        return TestStatus.SKIPPED
    return TestStatus.PASSED


def _counts_unlisted_faults(suite: Element) -> bool:
    """Whether a suite says that something failed, and none of its cases has."""
    counts = (suite.get(key, "") for key in ("errors", "failures"))
    is_counted = any(re.fullmatch(r"[1-9]\d*", count) for count in counts)
    return is_counted and not any(map(_faults, suite.iter("testcase")))


class _Reading:
    """Reads the suites of one file."""

    def __init__(self, root: Path, home: str) -> None:
        self._root, self._home = root, home
        self._prefixes = {f"{folder}/" for folder in (root, root.resolve())}
        self._file = lru_cache(maxsize=None)(self._find_file)

    def _get(self, element: Element, name: str) -> str:
        """Gives an attribute, without the room's path."""
        text = element.get(name, "").strip()
        for prefix in sorted(self._prefixes, key=len, reverse=True):
            text = text.replace(prefix, "")
        return text

    def suite(self, suite: Element, path: tuple[str, ...], file: str, depth: int) -> Iterator[Test]:
        """Yields a suite's tests. `path` and `file` are what the suites around it have said."""
        if depth > _MAX_DEPTH:
            raise GarbledReport(f"its suites are nested more than {_MAX_DEPTH} deep")
        name = self._get(suite, "name") if suite.tag == "testsuite" else ""
        if name not in _SAYS_NOTHING:
            path = (*path, name)
        file = self._get(suite, "file") or self._get(suite, "filepath") or file
        tests: list[Test] = []
        for child in suite:
            if child.tag in _SUITES:
                tests += self.suite(child, path, file, depth + 1)
            elif child.tag == "testcase":
                tests.append(self._case(child, path, file))
        yield from tests
        any_red = any(test.status.is_red for test in tests)
        if _faults(suite) or (not any_red and _counts_unlisted_faults(suite)):
            reason = _reason(_faults(suite) or suite.findall("system-err"))
            id = "::".join(path) or name or "tests"
            yield Test(id, TestStatus.BROKEN, unit="".join(path[:1]), output=reason)

    def _case(self, case: Element, path: tuple[str, ...], suites_file: str) -> Test:
        name = self._get(case, "name")
        owner = self._get(case, "classname")
        if owner in _SAYS_NOTHING or owner == name:
            owner = ""
        suites = [suite for suite in path if not owner.startswith(suite)]
        id = "::".join(filter(None, [*suites, owner, name])) or "tests"
        unit = "".join(path[:1])
        faults = _faults(case)
        did_not_load = any(fault.get("message") == "collection failure" for fault in faults)
        if did_not_load and not owner:
            owner = name
        file = self._first_file(self._get(case, "file") or suites_file, owner, unit)
        status = _status(case)
        if not status.is_red:
            return Test(id, status, file, name, unit)
        # A file that did not load may be reported as a test of that name.
        if not (file or path) and self._file(name) == name:
            file = name
            did_not_load = True
        if did_not_load or name in _NOT_A_TEST:
            return Test(id, TestStatus.BROKEN, file, "", unit, _reason(faults))
        return Test(id, status, file, name, unit, _reason(faults))

    def _first_file(self, *hints: str) -> str:
        for hint in hints:
            if hint and self._file(hint):
                return self._file(hint)
        return ""

    def _find_file(self, hint: str) -> str:
        """Finds a file from a path, or from the dotted name of a class."""
        words = hint.partition("$")[0].split(".")[:20]
        stems = ["/".join(words[:n]) for n in range(len(words), 0, -1)]
        places = [hint, *(form.format(stem) for form in _CLASS_FILES for stem in stems)]
        for place in places:
            for home in dict.fromkeys((self._home, "")):
                path = posixpath.normpath(posixpath.join(home, place))
                if not path.startswith(("/", "../")) and os.path.isfile(self._root / path):
                    return path
        return ""
