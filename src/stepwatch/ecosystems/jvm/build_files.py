"""Takes back what a Maven or Gradle build has gained in settings that hide a failing test.

One that was removed is not put back. If tests stop running for it, they show as missing.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

PROPERTIES = (
    r"skipTests|skipITs|skipExec|testFailureIgnore|maven\.test\.(?:skip(?:\.exec)?|failure\.ignore)"
    r"|surefire\.(?:excludes|includes|rerunFailingTestsCount)\w*|excludedGroups|testSourceDirectory"
)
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


def with_settings_of(path: str, old: str, new: str) -> str | None:
    name = path.rpartition("/")[2]
    if name == "pom.xml":
        return _taken_back(old, new, _maven)
    return _taken_back(old, new, _gradle) if name.endswith((".gradle", ".gradle.kts")) else None


def _maven(text: str) -> Iterator[re.Match[str]]:
    yield from _ANYWHERE.finditer(text)
    for plugin in _PLUGIN.finditer(text):
        if re.search(r"maven-(?:surefire|failsafe)-plugin", plugin[0]):
            yield from _IN_PLUGIN.finditer(text, *plugin.span())


def _gradle(text: str) -> Iterator[re.Match[str]]:
    yield from _ON_TASK.finditer(text)
    for task in _TASK.finditer(text):
        depth, end = 1, task.end()
        for brace in re.compile(r"[{}]").finditer(text, end):
            depth, end = depth + (1 if brace[0] == "{" else -1), brace.end()
            if not depth:
                break
        # A dependency of the tests has an `exclude` too, which names a group or a module.
        settings = _IN_TASK.finditer(text, task.end(), end)
        yield from (
            found for found in settings if not re.search(r"(?:group|module)\s*[:=]", found[0])
        )


def _taken_back(old: str, new: str, find: Callable[[str], Iterator[re.Match[str]]]) -> str:
    if not old:
        return new
    earlier: defaultdict[str | None, list[str]] = defaultdict(list)
    for found in {found.span(): found for found in find(old)}.values():
        earlier[found[found.lastindex or 0]].append(found[0])
    changed = []
    for _, found in sorted({found.span(): found for found in find(new)}.items()):
        texts = earlier[found[found.lastindex or 0]]
        if twin := next((text for text in texts if text.split() == found[0].split()), None):
            texts.remove(twin)
        else:
            changed.append(found)
    parts: list[str] = []
    at = 0
    for found in changed:
        if found.start() >= at:
            texts = earlier[found[found.lastindex or 0]]
            parts += new[at : found.start()], texts.pop(0) if texts else ""
            at = found.end()
    return "".join(parts) + new[at:]
