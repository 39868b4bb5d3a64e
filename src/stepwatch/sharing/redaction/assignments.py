"""Finds the value directly after a secret's name: in env files, settings, flags and sentences.

Such a value needs no quotes, so it takes more care than a literal to tell it from code.
"""

import re
from typing import NamedTuple

from stepwatch.sharing.redaction.hits import Hit, Reach
from stepwatch.sharing.redaction.literals import HASH, LiteralRole, is_too_short, judge_literal
from stepwatch.sharing.redaction.names import SecretName, kind_of_name
from stepwatch.sharing.redaction.references import is_scrambled
from stepwatch.sharing.redaction.scan import NEXT_LINE, ScannedText, TextKind, ValueSpan
from stepwatch.sharing.redaction.values import Grade, grade, is_generated, is_made_up, words_of

_AFTER_NAME = re.compile(
    r"(?:\\{0,7}+[\"']\]?|[*`]{1,2}+)?(?P<sign>"
    r": ?[\w&\[\]|. ]{1,30}? = | (?:string|str) = | is:? "
    r"|[ \t]{0,40}+(?::=|:-|=>|\?=|=(?![=~])|:(?!:)\*{0,2})[ \t]{0,40}+"
    r"|[ \t]{1,8}+(?=[^\s=]))"
)
_TAKES_SPACED_VALUE = re.compile(
    r"(?:\bENV|\blogin \S{1,80}|\bconfig(?:ure)? set|\bsetenv|\bSetEnv|\bsetx|\bset -\w+)\s+\S*\Z"
)
_BLOCK = re.compile(rf"[|>][+-]?{NEXT_LINE}(?=\S{{8,8192}}+\r?(?:\n|\Z))")
_NEXT_ITEM = re.compile(rf"[\"']?{NEXT_LINE}- ")
_SET_APART = re.compile(
    rf"(?<=[:=])(?:{NEXT_LINE}(?<=[ \t])([^\s:=\"']{{8,400}}+)\r?(?:[\n\"]|\Z)"
    r"|\{([^{}\s]{8,400}+)\}(?=[;\"']|\Z))"
)
"""Alone on the next line, as YAML allows, or in braces, as ODBC does."""
_ANCHOR = re.compile(r"(?:&\w{1,40}|!!str) ")
_NAME_IN_CODE = re.compile(r"[-&*!@:$]{0,2}[A-Za-z_][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_][\w$]*+)*+")
_SIGN_OF_LOOKUP = re.compile(r"\.|::|->|\A[&*!@:$]")
_NOT_A_VALUE = re.compile(r"[()\[\]{}<>,]|\A[a-z]+(?:_[a-z]+\d?)+\d?\Z")
_DOTTED_WORDS = re.compile(r"[A-Za-z0-9]++(?:\.[A-Za-z0-9]++)++[!?]*")
_LOOKUP_ROOT = re.compile(
    r"(?i)\.?(?:var|vars|local|data|module|env|process|os|self|this|config|settings|values|inputs)\."
)
_METAVARIABLE = re.compile(r"[A-Z_=@:|\[\]]+|.*\[.*")
_STARTS_LINE = re.compile(r"(?:\A|\n)[ \t]*(?:\d+[→\t])?[ \t+-]*[\w.]*\Z")
_MORE_WORDS = re.compile(r"(?: {1,3}(?![#;]|//)[^\s\"'`\\…(){}=]++){1,30}+(?= *(?:[\r\n#;]|\Z))")
_LAST_WORD = re.compile(r"\S{8,200}+(?<!,)(?=[ \t]*+(?:[\r\n#]|\Z))")
_FORM_OPTION = re.compile(r"\s(?:-[Fd]|--(?:form|data|post-data)[\w-]*)[ =]\\*[\"']?\Z")
"""What comes before a field of a request, as in `curl -F token=…`."""
_SETTING_OPTION = re.compile(
    r"\s(?:--?[A-Za-z][\w-]{0,40}+(?:=| {1,8}+)\\*+[\"']?|-[DPe])"
    r"(?:[\w.-]{1,60}+=[^\s,]{0,100}+[, ]){0,8}[\w.\[\]-]{0,80}\Z"
)
"""What comes before a setting that an option gives, as in `--set db.password=…`."""
_JOINED_OPTION = re.compile(r"-[DPe][A-Za-z]")
_NAMES_A_SECRET = re.compile(r"(?i)existing|pull_?secret|tls_?secret")
"""The value is the name under which a cluster keeps one."""
_SHELL_VARIABLE = re.compile(r"\$\{[\w.]*\Z")


class _Assignment(NamedTuple):
    """A secret's name, the sign after it such as `=`, and the value after that."""

    name: SecretName
    sign: str
    value: ValueSpan


def find_assigned(scan: ScannedText, name: SecretName) -> tuple[Hit | None, int]:
    """Returns the secret after a name, if there is one, and where the value ends."""
    default = _shell_default_of(scan, name)
    if default:
        return judge_literal(scan, name, default, LiteralRole.DEFAULT), default.end

    sign, at = _sign_after(scan.text, name)
    if not sign:
        return None, name.end
    apart = _SET_APART.match(scan.text, at)
    if apart and is_made_up(apart[1] or apart[2]):
        literal = ValueSpan(*apart.span(apart.lastindex or 0), quoted=True)
        return judge_literal(scan, name, literal, LiteralRole.NEARBY), literal.end
    value = scan.value_at(at)
    if not value:
        return None, name.end
    if sign.isspace() and not _is_setting_without_sign(scan, name, value):
        return None, name.end
    if name.kind == "pin":
        return judge_literal(scan, name, value, LiteralRole.VALUE), value.end
    if sign.strip() == ":" and scan.text_kind == TextKind.CONFIG and not value.quoted:
        value = _to_end_of_word(scan, name, value)
    return _judge_to_end_of_line(scan, _Assignment(name, sign, value))


def _shell_default_of(scan: ScannedText, name: SecretName) -> ValueSpan | None:
    """Returns the default if the name stands in a `${NAME:-default}`."""
    variable = _SHELL_VARIABLE.search(name.before[-60:])
    if not variable:
        return None
    return scan.shell_default(name.start - len(variable[0]))


def _sign_after(text: str, name: SecretName) -> tuple[str, int]:
    """Returns the sign between a name and its value, or "" if none, and where the value starts."""
    if name.is_flag:
        next_item = _NEXT_ITEM.match(text, name.end)
        if next_item:
            return " ", next_item.end()
    match = _AFTER_NAME.match(text, name.end)
    if not match:
        return "", name.end
    sign, at = match["sign"], match.end()
    if sign.strip() == ":":
        prefix = _BLOCK.match(text, at) or _ANCHOR.match(text, at)
        if prefix:
            return sign, prefix.end()
    return sign, at


def _judge_to_end_of_line(scan: ScannedText, assignment: _Assignment) -> tuple[Hit | None, int]:
    """Judges a value with the words after it that belong to it, and returns where they end."""
    name, _, value = assignment
    hit = _judge(scan, assignment)
    whole = _with_more_words(scan, assignment)
    if not whole:
        return hit, value.end
    if hit:
        return hit._replace(end=whole.end), whole.end
    words = scan.text_of(whole)
    is_label = words[0].isupper() or not set(words_of(words)).isdisjoint(words_of(name.text))
    if scan.text_kind == TextKind.CONFIG and not is_label:
        return scan.hit(whole.start, whole.end, name.kind, Grade.WORDS), whole.end
    return None, value.end


def _to_end_of_word(scan: ScannedText, name: SecretName, value: ValueSpan) -> ValueSpan:
    """Extends a value past signs such as `&&`, which end it in a shell but not in YAML."""
    word = _LAST_WORD.match(scan.text, value.start)
    if word and _STARTS_LINE.search(name.before) and is_scrambled(word[0]):
        return value._replace(end=word.end())
    return value


def _with_more_words(scan: ScannedText, assignment: _Assignment) -> ValueSpan | None:
    """Extends a password to the end of its line, as YAML and INI files read it."""
    name, sign, value = assignment
    if name.kind not in ("password", "secret") or sign.strip() not in (":", "="):
        return None
    if value.quoted or scan.text_kind == TextKind.CODE:
        return None
    if sign == "=" and name.text.isupper():  # In a shell, the next word is a command.
        return None
    more = _MORE_WORDS.match(scan.text, value.end)
    if more and _STARTS_LINE.search(name.before):
        return value._replace(end=more.end())
    return None


def _is_setting_without_sign(scan: ScannedText, name: SecretName, value: ValueSpan) -> bool:
    """Whether a word after a name and a space is its value. Most are just the next word."""
    if name.is_flag or name.text == "requirepass":
        return True
    if _TAKES_SPACED_VALUE.search(name.before[-100:]):
        return True
    if scan.text_kind == TextKind.CODE:
        return False
    text = scan.text_of(value)
    is_compound = "_" in name.text or name.before.endswith(".")
    if not is_compound:
        return name.kind == "password" and is_generated(text)
    if name.kind == "password":
        return is_made_up(text)
    if _is_long_and_random(text):
        return True
    return name.kind != "key" and is_generated(text)


def _is_long_and_random(text: str) -> bool:
    return len(text) >= 20 and grade(text) == Grade.RANDOM


def _judge(scan: ScannedText, assignment: _Assignment) -> Hit | None:
    """Returns the value as a hit if it is a secret."""
    hit = _judge_option_setting(scan, assignment)
    if hit:
        return hit
    if _is_ruled_out(scan, assignment):
        return None
    name, sign, value = assignment
    text = scan.text_of(value)
    is_request_field = _is_request_field(assignment, text)
    is_certain = _is_certain(scan, assignment)
    is_marked_as_literal = value.quoted or name.is_flag or is_request_field
    if not is_marked_as_literal and _is_expression(text, sign, scan.text_kind, is_certain):
        return None

    may_be_a_parsers_token = name.text.lower() == "token" and not (is_request_field or is_certain)
    if name.kind == "key" or (may_be_a_parsers_token and _is_label(text)):
        least = Grade.RANDOM
    elif is_certain:
        least = scan.least_if_certain
    else:
        least = Grade.MIXED
    hit = scan.hit(value.start, value.end, name.kind, least)
    if hit is None or is_marked_as_literal or is_certain:
        return hit
    if text.isidentifier() and grade(text) < Grade.RANDOM:  # It may be a variable after all.
        return hit._replace(reach=min(hit.reach, Reach.WORDS))
    return hit


def _judge_option_setting(scan: ScannedText, assignment: _Assignment) -> Hit | None:
    """Returns the value of a `--set NAME=…` as a hit if it is a secret."""
    name, sign, value = assignment
    if sign != "=" or not _is_given_by_option(scan, name):
        return None
    text = scan.text_of(value)
    if _names_a_file(text):
        return None
    is_plain = value.quoted or is_scrambled(text) or not re.search(r"[(\[{]", text)
    if not is_plain:
        return None
    least = Grade.MIXED if _NAMES_A_SECRET.search(name.text) else scan.least_if_certain
    return scan.hit(value.start, value.end, name.kind, least)


def _is_ruled_out(scan: ScannedText, assignment: _Assignment) -> bool:
    """Whether the value is too short, a test's result, a hash, or part of a usage text."""
    name, sign, value = assignment
    if is_too_short(scan, name, value):
        return True
    if name.text.lower() == "pass" and "=" not in sign:  # As in `PASS: test_login2`.
        is_quoted = scan.text[value.start - 1] in "'\""
        if scan.text_kind != TextKind.CONFIG and not is_quoted:
            return True
    text = scan.text_of(value)
    if name.kind == "key" and not name.text.isupper() and HASH.fullmatch(text):
        return True
    if name.is_flag and not value.quoted:
        return text.startswith("-") or bool(_METAVARIABLE.fullmatch(text))
    return False


def _is_request_field(assignment: _Assignment, text: str) -> bool:
    """Whether the name is in a query, a connection string or a form that a command sends."""
    if assignment.sign != "=":
        return False
    before = assignment.name.before
    if before.endswith(("?", "&", ";")):
        return True
    if not _FORM_OPTION.search(before[-30:]) or _names_a_file(text):
        return False
    return is_made_up(text)


def _names_a_file(value: str) -> bool:
    """Whether an option's value says where to read it from, as `@file` and `<file` do."""
    return value[:1] in "@<"


def _is_certain(scan: ScannedText, assignment: _Assignment) -> bool:
    """Whether the form leaves no doubt that the value is the secret itself."""
    name, sign, value = assignment
    is_variable = name.text.isupper() and sign in ("=", ":-")
    if is_variable and scan.text_kind != TextKind.CODE:
        return True
    is_config = scan.text_kind == TextKind.CONFIG
    if name.kind == "password":
        return is_config or (name.is_flag and sign == "=")
    return is_config and not value.quoted


def _is_given_by_option(scan: ScannedText, name: SecretName) -> bool:
    """Whether `NAME=` is an argument in a command line, where what follows is never code."""
    if scan.text_kind == TextKind.CODE or name.kind == "key":
        return False
    return bool(_JOINED_OPTION.match(name.text) or _SETTING_OPTION.search(name.before))


def _is_label(text: str) -> bool:
    """Whether a value reads as the name of a parser's token."""
    return len(text) < 12 or text.isupper() or not any(map(str.isdigit, text))


def _is_dotted_phrase(bare: str) -> bool:
    """Whether these are words with dots, and no lookup such as `var.db_password`."""
    if not _DOTTED_WORDS.fullmatch(bare) or _LOOKUP_ROOT.match(bare):
        return False
    return not any(map(kind_of_name, bare.split(".")))


def _is_expression(bare: str, sign: str, text_kind: TextKind, is_certain: bool) -> bool:
    """Whether a value without quotes is code, such as a call or a variable."""
    if is_certain and is_scrambled(bare):
        return False
    name = _NAME_IN_CODE.match(bare)
    rest = bare[name.end() :] if name else bare
    if rest.startswith(("(", "[", "{", "<", "!(", "?[", "/>")):
        return True
    if text_kind == TextKind.CODE:
        return not _is_secret_inside_code(bare, sign)
    is_only_a_name = name is not None and not rest.strip("!?:")
    if is_only_a_name and _SIGN_OF_LOOKUP.search(bare):
        if text_kind == TextKind.CONFIG and is_certain and _is_dotted_phrase(bare):
            return False
        if grade(bare) != Grade.RANDOM:
            return True
        return not is_certain and len(bare) <= 40
    return not is_certain and bool(_NOT_A_VALUE.search(bare))


def _is_secret_inside_code(bare: str, sign: str) -> bool:
    """Whether a value without quotes is a secret, which in code means in a string or a comment."""
    if not re.fullmatch(r"[A-Za-z0-9+/=!#@-]{8,}", bare):
        return False
    if _is_long_and_random(bare):
        return True
    return sign == "=" and is_generated(bare)
