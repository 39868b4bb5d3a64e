"""The values in a file that is nobody else's business, such as `.env`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath

from stepwatch.sharing.redaction.hits import CUT, MARK, Hit, Reach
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

IGNORED = "ignored_value"

_VALUE_MOST = 1000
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
_DIGEST = re.compile(r"(?i)sha|hash|commit|rev|digest|checksum|integrity|version|etag")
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


def holds_settings(path: str) -> bool:
    name = PurePosixPath(path).name
    return is_secret_file(path) or (bool(_SETTINGS.search(name)) and "lock" not in name)


def _values(text: str) -> Iterator[tuple[str, int, int]]:
    """Each line's name, if it has one, and its value. A line may have a number in front."""
    for line in _LINE.finditer(text):
        start, value = line.start("value"), line["value"].rstrip()
        if line["name"] and value in ("", "=") and is_generated(line["name"]):
            yield "", line.start("name"), start + len(value)  # Base64, with its padding.
            continue
        if quoted := _QUOTED.fullmatch(value):
            start, value = start + 1, quoted[quoted.lastindex or 0]
        if not CUT.fullmatch(f"\n{line[0]}\n"):
            yield line["name"] or "", start, start + len(value)


def secrets_in(text: str, path: str) -> Iterator[Hit]:
    """Those that are to be found again, wherever they stand."""
    is_bare = text.strip().count("\n") < 3
    for name, start, end in _values(text) if is_bare or holds_settings(path) else ():
        value = text[start:end].partition(" #")[0].rstrip()
        found, kind, end = grade(value), kind_of_name(name), start + len(value)
        if _DIGEST.search(name) and not kind:
            continue
        if kind and found and (kind != "key" or found > Grade.WORDS):
            yield Hit(start, end, kind, reach_of(value, is_private=True))
        elif found == Grade.RANDOM and not is_plain_name(value):
            yield Hit(start, end, IGNORED)
        elif len(value) >= 12 and MARK not in value and "localhost" not in value:
            is_word = is_bare and found and " " not in value
            if is_word or (name and (found or "://" in value) and is_env_file(path)):
                yield Hit(start, end, IGNORED, Reach.TEXT)


def secret_words(text: str) -> Iterator[Hit]:
    """Finds the passwords and the made-up words of a secret file, whatever its format."""
    for field in _PASSWORD_FIELD.finditer(text):
        group = field.lastindex or 0
        yield Hit(*field.span(group), "password", reach_of(field[group], is_private=True))
    for word in _WORD.finditer(text):
        is_name = text[word.end() : word.end() + 1] == "=" and word[0].isupper()
        if is_generated(word[0]) and not is_plain_name(word[0]):
            yield Hit(*word.span(), IGNORED)
        elif is_made_up(word[0]) and not is_name:
            yield Hit(*word.span(), IGNORED, Reach.TEXT)


def telling_lines(text: str) -> Iterator[tuple[str, int]]:
    """Yields each line that would give a secret file away, and where in it the value starts."""
    for name, start, end in _values(text):
        line_start = text.rfind("\n", 0, start) + 1
        line = text[line_start:end].lstrip()
        value = text[start:end]
        is_plain = _TRIVIAL.fullmatch(value) or (not grade(value) and "://" not in value)
        if len(line) >= (8 if name else 16) and not is_plain:
            yield line, len(line) - len(value)


def all_values(text: str, path: str, spared: tuple[str, ...] = ()) -> Iterator[Hit]:
    """For a text that is the file's content. Names stay, and so do lines with `spared` words."""
    for name, start, end in _values(text):
        value = text[start:end]
        is_trivial = _TRIVIAL.fullmatch(value) and not (value.isdigit() and kind_of_name(name))
        if not is_trivial and not any(word in value for word in spared):
            yield Hit(start, end, IGNORED, Reach.HERE, path)


def assigned_values(text: str, path: str) -> Iterator[Hit]:
    """For a text that has an env file's lines among others."""
    for match in _ASSIGNED.finditer(text):
        value = match[group := match.lastindex or 0]
        if not _TRIVIAL.fullmatch(value) and not value.startswith("$"):
            yield Hit(*match.span(group), IGNORED, Reach.HERE, path)


def variables(text: str) -> Iterator[tuple[str, str]]:
    """Yields a file's names and values, without the comment that may follow a value."""
    for name, start, end in _values(text):
        if name:
            yield name, text[start:end]
            yield name, text[start:end].partition(" #")[0].rstrip()


def known_variables(text: str, paths: Mapping[tuple[str, str], str]) -> Iterator[tuple[str, Hit]]:
    """Yields the name and the value of each line of a secret file that a text has.

    `env`, a check or a debug page may print an env file's lines, and never name the file.
    """
    for match in _ASSIGNED.finditer(text) if paths and "=" in text else ():
        value = match[group := match.lastindex or 0]
        name, start = match[0].partition("=")[0], match.start(group)
        line = text[start : start + _VALUE_MOST].partition("\n")[0].rstrip()
        for shown in line, value:  # `env` puts no quotes around a value with spaces.
            if (path := paths.get((name, shown))) and not _TRIVIAL.fullmatch(shown):
                yield name, Hit(start, start + len(shown), IGNORED, Reach.HERE, path)
                break


def copied_files(text: str, paths: Mapping[tuple[str, str], str]) -> set[str]:
    """Finds the secret files of which a text has most lines, as a saved `env` or `cat` has."""
    here = paths.keys() & variables(text)
    shown = Counter(path for _, path in {(name, paths[name, value]) for name, value in here})
    sizes = Counter(path for _, path in {(name, path) for (name, _), path in paths.items()})
    return {path for path, count in shown.items() if count * 2 > sizes[path]}


def own_values(text: str) -> Iterator[str]:
    """What would give the file away, in the output of a command that names it."""
    for _, start, end in _values(text):
        if end - start >= 6 and not _TRIVIAL.fullmatch(text, start, end):
            yield text[start:end]


def find_excerpts(text: str, is_secret: IsSecret) -> Iterator[Hit]:
    for find in _in_patches, _in_matches, _in_heredocs, _in_echoes:
        yield from _values_in(text, find(text, is_secret))


def find_in_patches(text: str, is_secret: IsSecret) -> Iterator[Hit]:
    return _values_in(text, _in_patches(text, is_secret))


def _values_in(text: str, excerpts: Iterator[tuple[str, int, int]]) -> Iterator[Hit]:
    for path, start, end in excerpts:
        for hit in all_values(text[start:end], path):
            yield hit._replace(start=start + hit.start, end=start + hit.end)


def _in_patches(text: str, is_secret: IsSecret) -> Iterator[tuple[str, int, int]]:
    if "+++ " not in text and " File: " not in text:
        return
    header_path = ""
    for patch in _PATCH.finditer(text):
        path = header_path if patch[1] == "/dev/null" else patch[1]  # A file that was deleted.
        header_path = patch[1]
        if is_secret(path):
            for line in _PATCH_LINE.finditer(text, *patch.span(2)):
                yield path, *line.span(1)


def _in_matches(text: str, is_secret: IsSecret) -> Iterator[tuple[str, int, int]]:
    for line in _MATCHED_LINE.finditer(text):
        if "." in line[1] and is_secret(line[1]):
            yield line[1], *line.span(2)


def _in_heredocs(text: str, is_secret: IsSecret) -> Iterator[tuple[str, int, int]]:
    at = 0
    while "<<" in text and (opening := _HEREDOC.search(text, at)):
        at = opening.end()
        if path := next(filter(is_secret, _WRITTEN_TO.findall(opening[0])), None):
            closing = re.compile(rf"\n[ \t]*{opening[1]}\b").search(text, at)
            at = closing.start() if closing else len(text)
            yield path, opening.end(), at


def _in_echoes(text: str, is_secret: IsSecret) -> Iterator[tuple[str, int, int]]:
    for echo in _ECHO.finditer(text):
        target = _WRITTEN_TO.match(text, echo.end() + text.startswith(">>", echo.end()))
        if target and is_secret(target[1]):
            yield target[1], *echo.span(echo.lastindex or 0)
