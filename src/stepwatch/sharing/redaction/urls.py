"""Finds the passwords in URLs and in database addresses, whatever characters they have."""

import re
from collections.abc import Iterator

from stepwatch.sharing.redaction.hits import PLACEHOLDER_START, Hit, is_cut
from stepwatch.sharing.redaction.scan import ScannedText, find_matches
from stepwatch.sharing.redaction.values import Grade, grade, is_generated, reach_of

_USER = r"[^\s:/\"'`<>\[\]…]{0,200}+"
_USER_AND_REST = re.compile(rf"://({_USER}):((?:(?!://)[^\s…]){{1,1000}}+)")
_TOKEN_AS_USER = re.compile(r"://([^\s:/@\"'<>…]{20,400}+)(?::[^\s/@]{0,400}+)?@")
_WITHOUT_SCHEME = {
    "@tcp(": re.compile(r"(?<![^\s\"'`=(])[\w.-]{1,80}+:(?!//)(\S{1,200}?)@tcp\("),
    "oracle:": re.compile(r"oracle:\w{1,10}:\w{1,80}/(\S{1,200})@"),
    "sqlplus ": re.compile(r"sqlplus (?:-\w+ ){0,3}\w{1,80}/(\S{1,200})@"),
}
_HOST = re.compile(r"(?!sha\d+:)(?:[\w%$\[{<(/…]|\Z|[\"'`])")
_SURE_HOST = re.compile(
    r"(?:(?:[a-z0-9-]+\.)+(?:[a-z]{2,}|\d+)|localhost|[\w-]+(?=:\d))(?::\d+)?(?:[/?\"'`,;)]|\Z)"
)
_QUERY = re.compile(r"[?&;]\w+=")
_END_OF_STRING = re.compile(r"[\"'`](?:[,:;)\]}>+.]|\Z)|\A[\"'`]|\]\(|</|\\n")
_PORT = re.compile(r"(?:\d{1,5}|port|PORT|\*)(?:[^\w@]|\Z)")
_REFERENCE = re.compile(
    r"\$[{(]|\{\{|#\{|\{[\w.\[\]'\"!:()]*\}|%\(\w+\)|\A(?:\$[A-Za-z_]+\d?|%[sv]|%\w+%)(?:/|\Z)"
    r"|\A(?:<.*>|\[.*\]|\(.*\)[?*]?)\Z|\A\(?\[\^"
)
_STAND_IN = re.compile(r"(?i)(?:(?:my|your|db|the)[_-]?)?(?:pass(?:word|wd)?|pwd?)|x+|\W+|.{1,2}")
_LOCAL_HOST = re.compile(r"(?:localhost|127\.0\.0\.1|[\w-]+)(?![\w.-])")


def find_url_passwords(scan: ScannedText) -> Iterator[Hit]:
    """Yields the passwords in addresses, and the tokens that stand in a URL as its user."""
    text = scan.text
    for match in find_matches(_WITHOUT_SCHEME, text):
        if _is_password(match[1]):
            yield Hit(*match.span(1), "password", reach_of(match[1]))
    if "://" not in text:
        return
    for match in _TOKEN_AS_USER.finditer(text):
        if grade(match[1]) == Grade.RANDOM:
            yield Hit(*match.span(1), "token")
    for match in _USER_AND_REST.finditer(text):
        user, rest, start = match[1], match[2], match.start(2)
        default = scan.shell_default(start)
        if default:
            start, password = default.start, scan.text_of(default)
            if text[default.end + 1 : default.end + 2] != "@":
                continue
        else:
            scheme = text[max(match.start() - 20, 0) : match.start()].lower()
            password = _password_in(scheme, user, rest, is_cut(text, match.end()))
        is_local_default = password == user and _LOCAL_HOST.match(rest, len(password) + 1)
        if _is_password(password) and not is_local_default:
            yield Hit(start, start + len(password), "password", reach_of(password))


def _password_in(scheme: str, user: str, rest: str, is_cut_short: bool) -> str:
    """Returns the password at the start of what follows `user:`, or "" if that is no password."""
    end = _end_of_password(rest)
    if end is None:
        is_unfinished = is_cut_short and "@" not in rest and not _PORT.match(rest)
        return rest if is_unfinished else ""
    password = rest[:end]
    if _END_OF_STRING.search(password):
        return ""
    # With these characters, `user:password` may as well be a host with a port or a path.
    if re.search(r"[/?#]", password) and _is_host_and_path(scheme, user, password):
        return ""
    return password


def _is_host_and_path(scheme: str, user: str, password: str) -> bool:
    """Whether what reads as a user and a password is a host and its port, path or query."""
    if scheme.endswith(("file", "webpack")):
        return True
    if "@" in user and re.search("git|ssh", scheme):
        return True
    if not _PORT.match(password):
        return False
    is_domain = "." in user and "@" not in user
    if is_domain or user == "localhost" or _QUERY.search(password):
        return True
    if not re.search(r"(?:http|ws)s?\Z", scheme):
        return False
    return password.endswith("/") or not is_generated(password.replace("/", ""))


def _end_of_password(rest: str) -> int | None:
    """Finds the `@` before the host. A password, a path and a query may each have others."""
    end = None
    for at_sign in re.finditer("@", rest):
        at = at_sign.start()
        if end is not None and _is_past_the_host(rest[end + 1 : at]):
            break
        if _HOST.match(rest, at + 1):
            end = at
    return end


def _is_past_the_host(between: str) -> bool:
    """Whether the text between two `@` shows that the first of them came before the host."""
    if _SURE_HOST.match(between) and re.search(r"[/?\"'`,;)]", between):
        return True
    return bool(between.endswith("/") or _QUERY.search(between) or _END_OF_STRING.search(between))


def _is_password(text: str) -> bool:
    """Whether the text in a password's place is one, and no reference or stand-in."""
    if not text or PLACEHOLDER_START in text or _STAND_IN.fullmatch(text):
        return False
    return not _REFERENCE.search(text)
