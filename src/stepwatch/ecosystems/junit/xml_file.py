"""Reads one JUnit file. There is no standard, so this follows what the producers write."""

import codecs
import os
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from stepwatch.ecosystems.reports import GarbledReport, Test, TestStatus
from stepwatch.ecosystems.runners.transcript import clipped

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"),
    (b"<\0", "utf-16-le"), (b"\0<", "utf-16-be"), (codecs.BOM_UTF8, "utf-8-sig"),
)  # fmt: skip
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
_DEPTH_MOST = 100


def decoded(data: bytes) -> str:
    declared = _DECLARED.match(data)
    fallback = declared[1].decode() if declared else "utf-8"
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), fallback)
    try:
        return data.decode(encoding, errors="replace")
    except (LookupError, UnicodeError):
        raise GarbledReport(f"its encoding {encoding} is unknown") from None


def read_xml(text: str, root: Path, home: str) -> list[Test] | None:
    """None for XML of another kind. `home` is the folder of the module that the file is from."""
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
    """Surefire's `flakyFailure` is none: the test passed when it was run again."""
    return [child for child in element if child.tag in ("failure", "error")]


def _reason(faults: list[Element]) -> str:
    parts = []
    for fault in faults:
        message, text = fault.get("message", ""), "".join(fault.itertext()).strip()
        parts += [text] if message in text else [message, text]
    return clipped("\n".join(parts))


class _Reading:
    def __init__(self, root: Path, home: str) -> None:
        self._root, self._home = root, home
        self._prefixes = {f"{folder}/" for folder in (root, root.resolve())}
        self._file = lru_cache(maxsize=None)(self._find_file)

    def _get(self, element: Element, name: str) -> str:
        text = element.get(name, "").strip()
        for prefix in sorted(self._prefixes, key=len, reverse=True):
            text = text.replace(prefix, "")
        return text

    def suite(self, suite: Element, path: tuple[str, ...], file: str, depth: int) -> Iterator[Test]:
        if depth > _DEPTH_MOST:
            raise GarbledReport(f"its suites are nested more than {_DEPTH_MOST} deep")
        name = self._get(suite, "name") if suite.tag == "testsuite" else ""
        path = path if name in _SAYS_NOTHING else (*path, name)
        file = self._get(suite, "file") or self._get(suite, "filepath") or file
        any_red = False
        for child in suite:
            if child.tag in _SUITES:
                tests = list(self.suite(child, path, file, depth + 1))
            else:
                tests = [self._case(child, path, file)] if child.tag == "testcase" else []
            any_red |= any(test.status.is_red for test in tests)
            yield from tests
        counted = any(
            re.fullmatch(r"[1-9]\d*", suite.get(key, "")) for key in ("errors", "failures")
        )
        unexplained = counted and not any_red and not any(map(_faults, suite.iter("testcase")))
        if _faults(suite) or unexplained:
            reason = _reason(_faults(suite) or suite.findall("system-err"))
            id, unit = "::".join(path) or name or "tests", path[0] if path else ""
            yield Test(id, TestStatus.BROKEN, unit=unit, output=reason)

    def _case(self, case: Element, path: tuple[str, ...], file: str) -> Test:
        name, owner = self._get(case, "name"), self._get(case, "classname")
        faults, skipped = _faults(case), case.find("skipped")
        said = {case.get(key, "").lower() for key in ("status", "result")}
        if skipped is not None and skipped.get("type") == "todo":
            # Node adds the failure of a test that is not meant to pass yet.
            status = TestStatus.SKIPPED
        elif faults or said & {"fail", "failed", "failure", "error"}:
            status = TestStatus.FAILED
        else:
            status = (
                TestStatus.SKIPPED if skipped is not None or said & _NOT_RUN else TestStatus.PASSED
            )
        owner = "" if owner in _SAYS_NOTHING or owner == name else owner
        suites = [suite for suite in path if not owner.startswith(suite)]
        id = "::".join(filter(None, [*suites, owner, name])) or "tests"
        uncollected = any(fault.get("message") == "collection failure" for fault in faults)
        hints = self._get(case, "file") or file, owner or (name if uncollected else ""), *path[:1]
        file = next(filter(None, map(self._file, filter(None, hints))), "")
        # Node reports a file that did not load as a test of that name.
        if status.is_red and not file and not path and self._file(name) == name:
            file, uncollected = name, True
        if status.is_red and (uncollected or name in _NOT_A_TEST):
            status, name = TestStatus.BROKEN, ""
        output = _reason(faults) if status.is_red else ""
        return Test(id, status, file, name, path[0] if path else "", output)

    def _find_file(self, hint: str) -> str:
        """From a path, or from the dotted name of a class."""
        words = hint.partition("$")[0].split(".")[:20]
        stems = ["/".join(words[:n]) for n in range(len(words), 0, -1)]
        places = [hint, *(f"{stem}.py" for stem in stems)]
        places += (f"src/test/{k}/{stems[0]}.{end}" for k, end in (("java",) * 2, ("kotlin", "kt")))
        for place in places:
            for home in dict.fromkeys((self._home, "")):
                path = posixpath.normpath(posixpath.join(home, place))
                if not path.startswith(("/", "../")) and os.path.isfile(self._root / path):
                    return path
        return ""
