"""Secrets that are known by their name, or by their place in a URL, a header, a call or a command.

Every pattern starts with a literal and has bounded or possessive repeats, so the cost is linear.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress

from stepwatch.sharing.redaction.assignments import find_assigned
from stepwatch.sharing.redaction.commands import listed_commands
from stepwatch.sharing.redaction.escapes import unescaped_lines
from stepwatch.sharing.redaction.hits import Hit, starts_word
from stepwatch.sharing.redaction.names import find_names
from stepwatch.sharing.redaction.pairs import find_in_pair
from stepwatch.sharing.redaction.phrases import is_phrase_with_number
from stepwatch.sharing.redaction.scan import ScannedText, TextKind
from stepwatch.sharing.redaction.statements import find_arguments, find_in_statement
from stepwatch.sharing.redaction.urls import find_url_passwords
from stepwatch.sharing.redaction.uses import find_in_use, find_inserted
from stepwatch.sharing.redaction.values import Grade, grade, is_made_up, kind_of_name

_ESCAPE_LEVELS = 3
_REREAD_MOST = 200
"""A value that is no secret may hold another assignment. A long one is not read again for each."""
_TAKES_A_KEY = {
    cue: re.compile(rf"{cue}{rest}(?=\()")
    for cue, rest in {
        "jwt.": "(?:sign|verify|encode|decode)",
        "hmac": r"(?:\.new|\d*)",
        "bcrypt.": "hash(?:sync|pw)?",
        "fernet": "",
        "secretkeyspec": "",
        "signedstring": "",
        "cookieparser": "",
    }.items()
}
_SIGNED = {
    name: re.compile(rf"{name}(?<=[?&-]{name})([a-z0-9%+/_=-]{{16,}}+)")
    for name in ("sig=", "signature=", "key=", "appid=")
}
_CREDENTIALS = r"([a-z0-9._~+/=:|-]{6,8192}+)(?![({\[])"
_HEADERS = {
    "authorization": re.compile(
        r"authorization[\\\"'\]]{0,9} ?[:=,]>? ?[\\\"'`]{0,9}"
        rf"(?:(bearer|basic|token|bot|api-?key|negotiate|key) )?{_CREDENTIALS}"
    ),
    "bearer ": re.compile(rf"(bearer) {_CREDENTIALS}"),
}
_COOKIES = re.compile(r"cookie(?:[\\\"'\]]{0,9} ?[:=] ?| )[\\\"']{0,9}([^\n\"'\\]{8,8192}+)")
_COOKIE = re.compile(r"(?:\A|; ?)([\w.-]{1,80})=([^;\s…]++)")
_ATTRIBUTES = "path", "domain", "expires", "max-age", "samesite"
_FLAGS = {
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
_KEYWORDS = {
    "pass ": re.compile(r"pass (?:(?<=-storepass )|(?<=-keypass ))"),
    "redis-cli": re.compile(r"redis-cli[^\n|;&]{0,200}? auth (?:default )?"),
    "identified ": re.compile(r"identified (?:with \S{1,40} )?by (?:password )?"),
    "password '": re.compile(r"password (?=')"),
}
_ARGUMENT = r"(?:\"[^\"\n]{1,200}\"|'[^'\n]{1,200}'|[\w$.]{1,40}),\s{0,40}"
_CALLS = {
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
_PIPED = re.compile(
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
_STORED = re.compile(r"(?:--from-literal[ =]|\s)[\"']?(\w[\w.-]{0,80}+)=")
"""In a command that stores secrets, a value is one whatever its name."""
_NO_PASSWORD = re.compile(r"-.*|[\d:.]+:\d+")


def find_in_context(text: str, setting: TextKind, levels: int = _ESCAPE_LEVELS) -> Iterator[Hit]:
    """Searches a text, and then what its escaped lines stand for, up to `levels` deep."""
    scan = ScannedText(text, setting)
    yield from find_url_passwords(scan)
    for find in _in_queries, _in_headers, _in_cookies, _in_commands, _in_calls, _by_name:
        yield from filter(None, find(scan))
    yield from filter(None, find_inserted(scan))
    yield from filter(None, _in_stores(scan))
    yield from filter(None, _in_listed_commands(scan))
    if levels:
        for line in unescaped_lines(text):
            yield from map(line.placed, find_in_context(line.text, setting, levels - 1))


def _matches(patterns: dict[str, re.Pattern[str]], text: str) -> Iterator[re.Match[str]]:
    """`in` is several times faster than a pattern's own search for its start."""
    for cue, pattern in patterns.items():
        if cue in text:
            yield from pattern.finditer(text)


def _by_name(scan: ScannedText) -> Iterator[Hit | None]:
    done = 0
    for name in find_names(scan):
        if name.end <= done:
            continue
        hit, end = find_assigned(scan, name)
        if hit or end - name.end > _REREAD_MOST:
            done = end
        yield hit
        yield from find_in_statement(scan, name)
        yield from find_in_pair(scan, name)
        yield from find_in_use(scan, name)


def _in_listed_commands(scan: ScannedText) -> Iterator[Hit | None]:
    for command in listed_commands(scan):
        line = ScannedText(
            command.text, TextKind.TEXT if scan.setting == TextKind.TEXT else TextKind.FILE
        )
        for find in _in_commands, _in_stores, _in_options:
            yield from map(command.placed, filter(None, find(line)))


def _in_options(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields the values of `--password …` and `PASSWORD=…` in a command line."""
    for name in find_names(scan):
        if name.text.startswith("--") or scan.text.startswith("=", name.end):
            yield find_assigned(scan, name)[0]


def _in_calls(scan: ScannedText) -> Iterator[Hit | None]:
    for match in _matches(_TAKES_A_KEY, scan.lower):
        for value in find_arguments(scan, match.end()):
            if is_made_up(scan.text[value.start : value.end]):
                yield scan.hit(value.start, value.end, "secret", Grade.MIXED)


def _in_stores(scan: ScannedText) -> Iterator[Hit | None]:
    for command in _matches(_STORES_SECRETS, scan.text):
        for name in _STORED.finditer(scan.text, *command.span()):
            is_named = name[1].lower() == "key" or kind_of_name(name[1])
            least = scan.stated if is_named else Grade.MIXED
            value = scan.value_at(name.end())
            if value and not scan.text.startswith("@", value.start):  # That names a file.
                yield scan.hit(value.start, value.end, "secret", least)


def _in_queries(scan: ScannedText) -> Iterator[Hit | None]:
    for match in _matches(_SIGNED, scan.lower) if "?" in scan.text else ():
        yield scan.hit(*match.span(1), "token", Grade.RANDOM)


def _in_headers(scan: ScannedText) -> Iterator[Hit | None]:
    for match in _matches(_HEADERS, scan.lower):
        start, end = match.start(2), match.start(2) + len(match[2].rstrip(".:"))
        password = basic_password(scan.text[start:end]) if match[1] == "basic" else None
        if password is not None:
            yield Hit(start, end, "authorization") if grade(password) >= scan.stated else None
            continue
        is_long, is_header = end - start >= 16, match[0].startswith("authorization")
        least = Grade.MIXED if match[1] and (is_header or is_long) else Grade.RANDOM
        if match[1] and is_header and is_long:
            least = scan.stated
        yield scan.hit(start, end, "authorization", least)


def basic_password(credentials: str) -> str | None:
    with suppress(ValueError):
        user, colon, password = base64.b64decode(credentials + "==").decode().partition(":")
        return (password or user) if colon else None
    return None


def _in_cookies(scan: ScannedText) -> Iterator[Hit | None]:
    for match in _matches({"cookie": _COOKIES}, scan.lower):
        for pair in _COOKIE.finditer(scan.text[match.start(1) : match.end(1)]):
            start, end = (match.start(1) + at for at in pair.span(2))
            if end - start >= 8 and pair[1].lower() not in _ATTRIBUTES:
                yield scan.hit(start, end, "cookie", Grade.MIXED)


def _in_commands(scan: ScannedText) -> Iterator[Hit | None]:
    least = Grade.MIXED if scan.setting == TextKind.CODE else scan.stated
    flags = _matches(_FLAGS, scan.text) if " -" in scan.text else ()
    ends = [(m.end(), least) for m in flags if m[0][0] == "z" or starts_word(scan.text, m.start())]
    ends += [(match.end(), least) for match in _matches({"echo ": _PIPED}, scan.text)]
    ends += [(match.end(), Grade.MIXED) for match in _matches(_KEYWORDS | _CALLS, scan.lower)]
    done = 0
    for at, needed in sorted(ends):
        if at >= done and (value := scan.value_at(at)):
            done = value.end
            if is_phrase_with_number(scan.text[value.start : value.end]):
                needed = Grade.STAND_IN
            if not _NO_PASSWORD.fullmatch(scan.text, value.start, value.end):  # A flag, or a port.
                yield scan.hit(value.start, value.end, "password", needed)
