"""Reads the build files of Maven and Gradle: their modules, and their settings for tests."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from stepwatch.ecosystems.reading import (
    text_of,
)
from stepwatch.ecosystems.syntax import Replacement, replaced

PROPERTIES = (
    r"skipTests|skipITs|skipExec|testFailureIgnore|maven\.test\.(?:skip(?:\.exec)?|failure\.ignore)"
    r"|surefire\.(?:excludes|includes|rerunFailingTestsCount)\w*|excludedGroups|testSourceDirectory"
)
_MAX_MODULES = 500
_ANYWHERE = re.compile(rf"<({PROPERTIES})>[^<]*</\1>")
_PLUGIN = re.compile(r"<plugin>.*?</plugin>", re.DOTALL)
_IN_PLUGIN = re.compile(
    r"<(skip|test|groups|rerunFailingTestsCount|(?:ex|in)cludes(?:File)?|(?:ex|in)cludeJUnit5Engines)"
    r"(?:\s[^>]*)?(?<!/)>.*?</\1>",
    re.DOTALL,
)
_TASK = re.compile(r"^[^\n{}]*(?:\btest|Test)\b[^\n{}]*\{", re.MULTILINE)
_ARGUMENTS = (
    r"(?:[ \t]*\([^()\n]*\)|[ \t]*\{[^{}\n]*\}|[ \t]+[\"'][^\n;{}]*[\"'](?=[ \t]*[\r\n;}]))"
)
_IN_TASK = re.compile(
    r"(?<![\w.])(?:filter\.)?(?:(ignoreFailures|(?:isE|e)nabled)[ \t]*=?[ \t]*(?:true|false)\b"
    rf"|((?:ex|in)clude(?:TestsMatching|Tags|Categories)?|onlyIf|setIgnoreFailures){_ARGUMENTS})"
)
_ON_TASK = re.compile(
    r"^[ \t]*(?:tasks\.)?test\.(ignoreFailures|enabled)[ \t]*=[ \t]*\w+(?=[ \t\r]*$)", re.MULTILINE
)


def declared_modules(root: Path) -> list[str]:
    """Gives the modules that a build names, at any depth."""
    settings = text_of(root / "settings.gradle") + text_of(root / "settings.gradle.kts")
    names = re.findall(r"[\"']:?([\w.:-]+)[\"']", settings)
    modules = ["", *(name.replace(":", "/") for name in names)]
    for module in modules:  # It grows on the way.
        pom = text_of(root / module / "pom.xml")
        for name in re.findall(r"<module>\s*([^<]+?)\s*</module>", pom):
            path = os.path.normpath(os.path.join(module, name))
            if path not in modules and len(modules) < _MAX_MODULES:
                modules.append(path)
    return [module for module in modules if not module.startswith(("/", ".."))]


def with_settings_of(path: str, old: str, new: str) -> str | None:
    """Takes back what a build file has gained in settings that hide a failing test.

    One that was removed is not put back. If tests stop running for it, they show as missing.
    """
    name = path.rpartition("/")[2]
    if name == "pom.xml":
        return _taken_back(old, new, _maven_settings)
    return (
        _taken_back(old, new, _gradle_settings)
        if name.endswith((".gradle", ".gradle.kts"))
        else None
    )


def _maven_settings(text: str) -> Iterator[re.Match[str]]:
    yield from _ANYWHERE.finditer(text)
    for plugin in _PLUGIN.finditer(text):
        if re.search(r"maven-(?:surefire|failsafe)-plugin", plugin[0]):
            yield from _IN_PLUGIN.finditer(text, *plugin.span())


def _gradle_settings(text: str) -> Iterator[re.Match[str]]:
    yield from _ON_TASK.finditer(text)
    for task in _TASK.finditer(text):
        for setting in _IN_TASK.finditer(text, task.end(), _block_end(text, task.end())):
            # A dependency of the tests has an `exclude` too, which names a group or a module.
            if not re.search(r"(?:group|module)\s*[:=]", setting[0]):
                yield setting


def _block_end(text: str, start: int) -> int:
    """Gives where the block that is open at `start` ends."""
    depth = 1
    for brace in re.compile(r"[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    return len(text)


def _in_order(settings: Iterable[re.Match[str]]) -> list[re.Match[str]]:
    by_place = {setting.span(): setting for setting in settings}
    return [by_place[place] for place in sorted(by_place)]


def _name(setting: re.Match[str]) -> str:
    return setting[setting.lastindex or 0]


def _taken_back(old: str, new: str, find: Callable[[str], Iterator[re.Match[str]]]) -> str:
    """Replaces each setting that differs by an old one of its name, or else by nothing."""
    if not old:
        return new
    earlier: defaultdict[str, list[str]] = defaultdict(list)
    for setting in _in_order(find(old)):
        earlier[_name(setting)].append(setting[0])
    changed = []
    for setting in _in_order(find(new)):
        texts = earlier[_name(setting)]
        twins = [text for text in texts if text.split() == setting[0].split()]
        if twins:
            texts.remove(twins[0])
        else:
            changed.append(setting)
    edits: list[Replacement] = []
    for setting in changed:
        if not edits or setting.start() >= edits[-1][1]:  # One may lie inside another.
            texts = earlier[_name(setting)]
            edits.append((*setting.span(), texts.pop(0) if texts else ""))
    return replaced(new, edits)
