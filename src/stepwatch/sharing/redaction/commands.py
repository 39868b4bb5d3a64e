"""Finds the passwords that commands and calls take as arguments.

A command that is given as a list of words is read as the shell line that it stands for.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator

from stepwatch.sharing.redaction.assignments import find_assigned
from stepwatch.sharing.redaction.hits import Hit, starts_word
from stepwatch.sharing.redaction.literals import is_phrase_with_number
from stepwatch.sharing.redaction.names import find_names, kind_of_name
from stepwatch.sharing.redaction.scan import NEXT_LINE, ScannedText, TextKind, find_matches
from stepwatch.sharing.redaction.values import Grade

_QUOTED = r"""[bfr]?(?:"(?:[^"\\\n]|\\.){0,400}+"|'(?:[^'\\\n]|\\.){0,400}+'|`[^`\n]{0,400}+`)"""
_BARE = r"""[^\s,"'`()\[\]{}]{1,200}+(?:\([^()\n]{0,100}+\)|\[[^\[\]\n]{0,100}+\])?"""
_GAP = rf"[ \t]{{0,40}}+(?:(?:(?:#|//) [^\n]{{0,200}}+)?{NEXT_LINE}){{0,3}}+"
_ARGS = rf"{NEXT_LINE}[\"']?args[\"']?:"
"""A container's arguments follow its command in a list of their own."""

_LIST_START = re.compile(rf"[\[({{]{_GAP}(?P<item>{_QUOTED}|{_BARE})(?=[,\]])")
_LIST_NEXT = re.compile(
    rf"(?:,{_GAP}(?:\[{_GAP})?|\],?{_ARGS} \[{_GAP})(?P<item>{_QUOTED}|{_BARE})"
)
_BLOCK_ITEM = rf"- (?P<item>{_QUOTED}|\S++(?: (?!#)\S++){{0,30}}+)"
_BLOCK_START = re.compile(rf"(?<!\S){_BLOCK_ITEM}")
_BLOCK_NEXT = re.compile(rf"{_GAP}(?:args:{_GAP})?(?<!\S){_BLOCK_ITEM}")

_HAS_OPTION = re.compile(r"[\"'`,] ?--?[A-Za-z]|- --?[A-Za-z]|redis-cli")
_OPTION = re.compile(r"--?[A-Za-z]")
_STRING = re.compile(r"[bfr]?[\"'`](.*)[\"'`]")
_BEFORE_VALUE = re.compile(r"[\w.-]+=|-\w")
_NEEDS_QUOTES = re.compile(r"[\s;&|]")
_UNKNOWN_WORD = "$WORD"

_PASSWORD_FLAGS = {
    program: re.compile(rf"{program}[\w-]{{0,10}}+(?:[^\n|;&]|(?<=\\)\n){{0,300}}?\s{flag}")
    for program, flag in {
        "mysql": r"-p(?=\S)",
        "mariadb": r"-p(?=\S)",
        "sshpass": r"-p ?",
        "mongo": r"-p ?",
        "login": r"-p ",
        "twine": r"-p ",
        "7z": r"-p(?=\S)",
        "redis-cli": r"-a ",
        "redis-server": r"--requirepass ",
        "ldap": r"-w ",
        "ssh-keygen": r"-[NP] ",
        "mosquitto": r"-P ",
        "smbclient": r"-U ?[^\s%]{1,100}%",
        "htpasswd": r"-\w{0,3}b\w{0,3} (?:-\w )*+\S{1,200} \S{1,100} ",
        "gh secret": r"(?:-b|--body)[ =]",
        "sqlcmd": r"-P ?",
        "openssl": r"(?:-pass(?:in|out)? pass:|-k )",
        "zip": r"-P ",
        "curl": r"(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])[\"']?[^\s:\"']{0,100}:",
    }.items()
}
_PASSWORD_KEYWORDS = {
    "pass ": re.compile(r"pass (?:(?<=-storepass )|(?<=-keypass ))"),
    "redis-cli": re.compile(r"redis-cli[^\n|;&]{0,200}? auth (?:default )?"),
    "identified ": re.compile(r"identified (?:with \S{1,40} )?by (?:password )?"),
    "password '": re.compile(r"password (?=')"),
}
_ARGUMENT = r"(?:\"[^\"\n]{1,200}\"|'[^'\n]{1,200}'|[\w$.]{1,40}),\s{0,40}"
_LOGIN_CALLS = {
    name: re.compile(rf"{name} ?=? ?\(\s{{0,40}}{_ARGUMENT}(?=[\"'])")
    for name in ("auth", "login", "credential", "credentials", "authentication")
} | {
    name: re.compile(rf"{name}\(\s{{0,40}}{_ARGUMENT}{_ARGUMENT}(?=[\"'])")
    for name in (
        *("connect", "getconnection", "new pdo", "new mysqli", "new sequelize"),
        *("create_superuser", "objects.create_user"),
    )
}
"""A password as the argument after a user, or after an address and a user."""
_PIPED_PASSWORD = re.compile(
    r"echo (?:-n )?(?:[\"']?\w{1,40}:(?=\S{1,200} ?\| ?(?:sudo )?chpasswd))?(?=[^|\n]{4,400}\|"
    r"[^|;&\n]{0,200}?(?:-stdin\b|--with-token|sudo -S|chpasswd|secret set|--passphrase-fd))"
)
_STORES_SECRETS = {
    cue: re.compile(rf"{cue}{rest}\b(?:[^\n|;&]|(?<=\\)\n){{0,2000}}+")
    for cue, rest in {
        "create secret ": "generic",
        "secrets": "[ :](?:set|create)",
        "kv p": "(?:ut|atch)",
    }.items()
}
_STORED_NAME = re.compile(r"(?:--from-literal[ =]|\s)[\"']?(\w[\w.-]{0,80}+)=")
"""In a command that stores secrets, a value is one whatever its name."""
_FLAG_OR_PORT = re.compile(r"-.*|[\d:.]+:\d+")


class _ListedCommand:
    """A list's words as one shell line, and the way back to their places in the text."""

    def __init__(self, scan: ScannedText, items: list[re.Match[str]]) -> None:
        self.text = ""
        self._starts: list[int] = []
        self._spans: list[tuple[int, int]] = []
        has_bare_option = any(_OPTION.match(item["item"]) for item in items)
        is_yaml = (
            scan.text_kind == TextKind.CONFIG or has_bare_option or items[0].re is _BLOCK_START
        )
        for item in items:
            string = _STRING.fullmatch(scan.text, *item.span("item"))
            if string:
                self._add_word(scan.text, *string.span(1))
            elif is_yaml:
                self._add_word(scan.text, *item.span("item"))
            else:
                self.text += _UNKNOWN_WORD
            self.text += " "

    def in_original(self, hit: Hit) -> Hit | None:
        """Returns a hit in `text` as one in the list. None if it is in none of the list's words."""
        part = bisect_right(self._starts, hit.start) - 1
        if part < 0:
            return None
        start, end = self._spans[part]
        shift = start - self._starts[part]
        if hit.start + shift >= end:
            return None
        return hit._replace(start=hit.start + shift, end=min(hit.end + shift, end))

    def _add_word(self, text: str, start: int, end: int) -> None:
        """Appends a part of the original text as one word, in quotes if it needs them."""
        if start < end and not _NEEDS_QUOTES.search(text, start, end):
            self._copy(text, start, end)
            return
        option = _BEFORE_VALUE.match(text, start, end)
        if option:
            self._copy(text, start, option.end())
            start = option.end()
        quote = '"' if "'" in text[start:end] else "'"
        self.text += quote
        self._copy(text, start, end)
        self.text += quote

    def _copy(self, text: str, start: int, end: int) -> None:
        """Appends a part of the original text, and notes where it came from."""
        self._starts.append(len(self.text))
        self._spans.append((start, end))
        self.text += text[start:end]


def _listed_commands(scan: ScannedText) -> Iterator[_ListedCommand]:
    """Yields each list with an option in it: in brackets, as a call's arguments, or in YAML."""
    if not _HAS_OPTION.search(scan.text):
        return
    for first, following in (_LIST_START, _LIST_NEXT), (_BLOCK_START, _BLOCK_NEXT):
        for items in _lists(scan.text, first, following):
            if not _HAS_OPTION.search(scan.text, items[0].start(), items[-1].end()):
                continue
            command = _ListedCommand(scan, items)
            declares_option = items[0][0].startswith("(") and command.text.startswith("-")
            if not declares_option:
                yield command


def _lists(
    text: str, first: re.Pattern[str], following: re.Pattern[str]
) -> Iterator[list[re.Match[str]]]:
    """Yields the items of each list of two or more, in the notation that the patterns describe."""
    at = 0
    while item := first.search(text, at):
        items = [item]
        while item := following.match(text, items[-1].end()):
            items.append(item)
        at = items[-1].end()
        if len(items) > 1:
            yield items


def find_in_listed_commands(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the secrets in the commands that are given as lists of words."""
    text_kind = TextKind.TEXT if scan.text_kind == TextKind.TEXT else TextKind.FILE
    for command in _listed_commands(scan):
        line = ScannedText(command.text, text_kind)
        for find in find_in_commands, find_in_stores, _in_options:
            yield from map(command.in_original, filter(None, find(line)))


def _in_options(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the values of `--password …` and `PASSWORD=…` in a command line."""
    for name in find_names(scan):
        if name.is_flag or scan.text.startswith("=", name.end):
            yield find_assigned(scan, name)[0]


def find_in_stores(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the values in a command that stores secrets, such as `kubectl create secret`."""
    for command in find_matches(_STORES_SECRETS, scan.text):
        for name in _STORED_NAME.finditer(scan.text, *command.span()):
            is_named = name[1].lower() == "key" or kind_of_name(name[1])
            least = scan.least_if_certain if is_named else Grade.MIXED
            value = scan.value_at(name.end())
            if value and not scan.text.startswith("@", value.start):  # That names a file.
                yield scan.hit(value.start, value.end, "secret", least)


def find_in_commands(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the passwords after a program's flag, in a pipe into a login, or in a call."""
    done = 0
    for at, least in sorted(_password_starts(scan)):
        if at < done:
            continue
        value = scan.value_at(at)
        if not value:
            continue
        done = value.end
        if is_phrase_with_number(scan.text_of(value)):
            least = Grade.STAND_IN
        if not _FLAG_OR_PORT.fullmatch(scan.text, value.start, value.end):
            yield scan.hit(value.start, value.end, "password", least)


def _password_starts(scan: ScannedText) -> Iterator[tuple[int, Grade]]:
    """Yields each place where a password may start, with the least grade that it needs there."""
    least = Grade.MIXED if scan.text_kind == TextKind.CODE else scan.least_if_certain
    if " -" in scan.text:
        for match in find_matches(_PASSWORD_FLAGS, scan.text):
            # `zip` also counts at the end of a word, as in `unzip`.
            if match[0].startswith("zip") or starts_word(scan.text, match.start()):
                yield match.end(), least
    for match in find_matches({"echo ": _PIPED_PASSWORD}, scan.text):
        yield match.end(), least
    for match in find_matches(_PASSWORD_KEYWORDS | _LOGIN_CALLS, scan.lower):
        yield match.end(), Grade.MIXED
