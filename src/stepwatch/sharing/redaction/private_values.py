"""Finds the values of a private file such as `.env`: in the file, and in excerpts of it.

An excerpt is a part of another text that is marked as the file's: in a patch, a heredoc or `grep`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath

from stepwatch.sharing.redaction.hits import CUT, PLACEHOLDER_START, Hit, Reach
from stepwatch.sharing.redaction.names import kind_of_name
from stepwatch.sharing.redaction.secret_files import is_env_file, is_secret_file
from stepwatch.sharing.redaction.values import (
    Grade,
    grade,
    is_generated,
    is_made_up,
    is_plain_name,
    reach_of,
)

IGNORED_KIND = "ignored_value"

MAX_VALUE_LENGTH = 1000
_LINE = re.compile(
    r"(?m)^[ \t]*+(?:\d{1,7}(?:[→\t]|[:|] ?))?[ \t]*+(?:(?:content|\w{3}_str(?:ing)?): )?"
    r"(?:- |export |set |# ?)?(?:[\"']?(?P<name>[\w.:/@-]{1,100}?)[\"']?[ \t]{0,40}(?:=|: |:$))?"
    r"[ \t]*+(?P<value>[^\n]*+)"
)
_QUOTED = re.compile(r"\"((?:[^\"\\]|\\.)*+)\"[,;]?(?:\s+#.*)?|'([^']*+)'[,;]?(?:\s+#.*)?")
_ASSIGNED = re.compile(
    r"(?<![\w$])(?<![^\n]-)"  # A dash may start the line, as in a diff.
    r"[A-Z][A-Z0-9_]{1,80}=(?:\"([^\"\n]++)\"|'([^'\n]++)'|([^\s\"'\\]++))"
)
_TRIVIAL = re.compile(r"(?i)true|false|yes|no|on|off|null|none|\d{1,5},?|\W*")
_NAMES_A_HASH = re.compile(r"(?i)sha|hash|commit|rev|digest|checksum|integrity|version|etag")
_WORD = re.compile(r"[^\s\"'`,;:=<>(){}\[\]\\]{8,}+")
_PASSWORD_FIELD = re.compile(
    r"(?m)^(?:[^:\s#]++:){4}(\S++)$|(?:^|\s)(?:password|passwd)[ \t]++\"?([^\s\"=:]\S*?)\"?(?=\s|$)"
)
"""As `.pgpass` and `.netrc` have it."""
_SETTINGS = re.compile(
    r"(?i)\.(?:ya?ml|json|toml|ini|cfg|conf|cnf|properties|tfvars|vars)\Z|\A[^.]*\Z|\A\.[^.]*\Z"
    r"|secret|credential|passw|token|key|local|settings|config"
)

_PATCH = re.compile(
    r"(?m)^[ \t]*+(?:(?:---|\+\+\+) (?:[ab]/)?|\*\*\* (?:Add|Update) File: )([^\t\r\n]{1,300}+).*+"
    r"((?:\n(?![ \t]*+(?:---|\+\+\+|\*\*\*) )[-+ @\\].*+)*+)"
)
_PATCH_LINE = re.compile(r"\n[ \t]*+(?:@@(?:[-+\d, @]*@@)?|[-+])?(.*+)")
"""After the numbers of a hunk, git repeats a line of the file."""
_MATCHED_LINE = re.compile(r"(?m)^([^\s:]{1,300}+):(?:\d+:)?(?! )(.++)")
_HEREDOC = re.compile(r"(?m)^(?=.*?<<-? ?[\"'\\]?(\w+)).++")
_WRITTEN_TO = re.compile(r"(?:> ?|\btee (?:-a )?)[\"']?([^\s\"'<>|;&]+)")
_ECHO = re.compile(r"\b(?:echo|printf) (?:-\w+ )?(?:\"([^\"]{1,4000}+)\"|'([^']{1,4000}+)') ?(?=>)")
IsSecret = Callable[[str], bool]
_Excerpt = tuple[str, int, int]
"""A secret file's path, and the start and the end of a part of it in some text."""


def holds_settings(path: str) -> bool:
    """Whether a file's name suggests settings or secrets, and not data or a lockfile."""
    name = PurePosixPath(path).name
    return is_secret_file(path) or (bool(_SETTINGS.search(name)) and "lock" not in name)


def _line_values(text: str) -> Iterator[tuple[str, int, int]]:
    """Yields each line's name, or "", and where its value starts and ends.

    A line may have a number in front, as tools print it.
    """
    for line in _LINE.finditer(text):
        start, value = line.start("value"), line["value"].rstrip()
        if line["name"] and value in ("", "=") and is_generated(line["name"]):
            yield "", line.start("name"), start + len(value)  # Base64, with its padding.
            continue
        quoted = _QUOTED.fullmatch(value)
        if quoted:
            start, value = start + 1, quoted[quoted.lastindex or 0]
        if not CUT.fullmatch(f"\n{line[0]}\n"):
            yield line["name"] or "", start, start + len(value)


def secrets_in(text: str, path: str) -> Iterator[Hit]:
    """Finds the values in a private file that are to be redacted wherever else they stand."""
    is_short_file = text.strip().count("\n") < 3
    if not (is_short_file or holds_settings(path)):
        return
    for name, start, end in _line_values(text):
        value = text[start:end].partition(" #")[0].rstrip()
        end = start + len(value)
        found, kind = grade(value), kind_of_name(name)
        if _NAMES_A_HASH.search(name) and not kind:
            continue
        least = Grade.MIXED if kind == "key" else Grade.STAND_IN
        if kind and found >= least:
            yield Hit(start, end, kind, reach_of(value, is_private=True))
        elif found == Grade.RANDOM and not is_plain_name(value):
            yield Hit(start, end, IGNORED_KIND)
        elif _is_private_setting(name, value, path, is_short_file=is_short_file):
            yield Hit(start, end, IGNORED_KIND, Reach.TEXT)


def _is_private_setting(name: str, value: str, path: str, *, is_short_file: bool) -> bool:
    """Whether a value that is no secret is still too particular to show, as a host's name is."""
    if len(value) < 12 or PLACEHOLDER_START in value or "localhost" in value:
        return False
    is_graded = grade(value) != Grade.NONE
    if is_short_file and is_graded and " " not in value:
        return True
    if not name or not is_env_file(path):
        return False
    return is_graded or "://" in value


def secret_words(text: str) -> Iterator[Hit]:
    """Finds the passwords and the made-up words of a secret file, whatever its format."""
    for field in _PASSWORD_FIELD.finditer(text):
        group = field.lastindex or 0
        yield Hit(*field.span(group), "password", reach_of(field[group], is_private=True))
    for word in _WORD.finditer(text):
        is_name = text[word.end() : word.end() + 1] == "=" and word[0].isupper()
        if is_generated(word[0]) and not is_plain_name(word[0]):
            yield Hit(*word.span(), IGNORED_KIND)
        elif is_made_up(word[0]) and not is_name:
            yield Hit(*word.span(), IGNORED_KIND, Reach.TEXT)


def revealing_lines(text: str) -> Iterator[tuple[str, int]]:
    """Yields each line that would give a secret file away, and where in it the value starts."""
    for name, start, end in _line_values(text):
        line_start = text.rfind("\n", 0, start) + 1
        line = text[line_start:end].lstrip()
        value = text[start:end]
        shortest = 8 if name else 16
        if len(line) < shortest or _TRIVIAL.fullmatch(value):
            continue
        if grade(value) or "://" in value:
            yield line, len(line) - len(value)


def all_values(text: str, path: str, spared: tuple[str, ...] = ()) -> Iterator[Hit]:
    """Finds every value in a private file's content, but for those with a `spared` word in them."""
    for name, start, end in _line_values(text):
        value = text[start:end]
        is_pin = value.isdigit() and kind_of_name(name)
        if _TRIVIAL.fullmatch(value) and not is_pin:
            continue
        if not any(word in value for word in spared):
            yield Hit(start, end, IGNORED_KIND, Reach.HERE, path)


def assigned_values(text: str, path: str) -> Iterator[Hit]:
    """Finds the values of the `NAME=value` lines in a text that has an env file's among others."""
    for match in _ASSIGNED.finditer(text):
        group = match.lastindex or 0
        value = match[group]
        if not _TRIVIAL.fullmatch(value) and not value.startswith("$"):
            yield Hit(*match.span(group), IGNORED_KIND, Reach.HERE, path)


def variables(text: str) -> Iterator[tuple[str, str]]:
    """Yields a file's names and values, without the comment that may follow a value."""
    for name, start, end in _line_values(text):
        if name:
            yield name, text[start:end]
            yield name, text[start:end].partition(" #")[0].rstrip()


def known_variables(text: str, paths: Mapping[tuple[str, str], str]) -> Iterator[tuple[str, Hit]]:
    """Yields the name and the value of each line of a secret file that a text has.

    `env`, a check or a debug page may print an env file's lines, and never name the file.
    """
    if not paths or "=" not in text:
        return
    for match in _ASSIGNED.finditer(text):
        group = match.lastindex or 0
        value = match[group]
        name, start = match[0].partition("=")[0], match.start(group)
        line = text[start : start + MAX_VALUE_LENGTH].partition("\n")[0].rstrip()
        for shown in line, value:  # `env` puts no quotes around a value with spaces.
            path = paths.get((name, shown))
            if path and not _TRIVIAL.fullmatch(shown):
                yield name, Hit(start, start + len(shown), IGNORED_KIND, Reach.HERE, path)
                break


def copied_files(text: str, paths: Mapping[tuple[str, str], str]) -> set[str]:
    """Finds the secret files of which a text has most lines, as a saved `env` or `cat` has."""
    here = paths.keys() & variables(text)
    shown = Counter(path for _, path in {(name, paths[name, value]) for name, value in here})
    sizes = Counter(path for _, path in {(name, path) for (name, _), path in paths.items()})
    return {path for path, count in shown.items() if count * 2 > sizes[path]}


def revealing_values(text: str) -> Iterator[str]:
    """Yields the values that would give a file away in the output of a command that names it."""
    for _, start, end in _line_values(text):
        if end - start >= 6 and not _TRIVIAL.fullmatch(text, start, end):
            yield text[start:end]


def find_excerpts(text: str, is_secret: IsSecret) -> Iterator[Hit]:
    """Finds the values in all parts of a text that are marked as a secret file's."""
    for find in _in_patches, _in_matches, _in_heredocs, _in_echoes:
        yield from _values_in_excerpts(text, find(text, is_secret))


def find_in_patches(text: str, is_secret: IsSecret) -> Iterator[Hit]:
    """Finds the values in the patches of secret files that a text has."""
    return _values_in_excerpts(text, _in_patches(text, is_secret))


def _values_in_excerpts(text: str, excerpts: Iterator[_Excerpt]) -> Iterator[Hit]:
    for path, start, end in excerpts:
        for hit in all_values(text[start:end], path):
            yield hit._replace(start=start + hit.start, end=start + hit.end)


def _in_patches(text: str, is_secret: IsSecret) -> Iterator[_Excerpt]:
    """Yields the lines of each patch of a secret file."""
    if "+++ " not in text and " File: " not in text:
        return
    header_path = ""
    for patch in _PATCH.finditer(text):
        path = header_path if patch[1] == "/dev/null" else patch[1]  # A file that was deleted.
        header_path = patch[1]
        if is_secret(path):
            for line in _PATCH_LINE.finditer(text, *patch.span(2)):
                yield path, *line.span(1)


def _in_matches(text: str, is_secret: IsSecret) -> Iterator[_Excerpt]:
    """Yields the lines of secret files that `grep` prints as `path:line`."""
    for line in _MATCHED_LINE.finditer(text):
        if "." in line[1] and is_secret(line[1]):
            yield line[1], *line.span(2)


def _in_heredocs(text: str, is_secret: IsSecret) -> Iterator[_Excerpt]:
    """Yields each heredoc that is written to a secret file."""
    if "<<" not in text:
        return
    at = 0
    while opening := _HEREDOC.search(text, at):
        at = opening.end()
        path = next(filter(is_secret, _WRITTEN_TO.findall(opening[0])), None)
        if path:
            closing = re.compile(rf"\n[ \t]*{opening[1]}\b").search(text, at)
            at = closing.start() if closing else len(text)
            yield path, opening.end(), at


def _in_echoes(text: str, is_secret: IsSecret) -> Iterator[_Excerpt]:
    """Yields what each `echo` or `printf` writes to a secret file."""
    for echo in _ECHO.finditer(text):
        target = _WRITTEN_TO.match(text, echo.end() + text.startswith(">>", echo.end()))
        if target and is_secret(target[1]):
            yield target[1], *echo.span(echo.lastindex or 0)
