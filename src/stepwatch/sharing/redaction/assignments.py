"""Finds the value directly after a secret's name: in env files, settings, flags and sentences.

Such a value needs no quotes, so it takes more care than a literal to tell it from code.
"""

import re

from stepwatch.sharing.redaction.hits import Hit, Reach, is_cut
from stepwatch.sharing.redaction.literals import LiteralRole, judge_literal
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
_SPACED = re.compile(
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
_NOT_A_VALUE = re.compile(r"[()\[\]{}<>,]|\A[a-z]+(?:_[a-z]+\d?)+\d?\Z")
_DOTTED_WORDS = re.compile(r"[A-Za-z0-9]++(?:\.[A-Za-z0-9]++)++[!?]*")
_LOOKUP_ROOT = re.compile(
    r"(?i)\.?(?:var|vars|local|data|module|env|process|os|self|this|config|settings|values|inputs)\."
)
_METAVARIABLE = re.compile(r"[A-Z_=@:|\[\]]+|.*\[.*")
_HASH = re.compile("[0-9a-f-]+")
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


def find_assigned(scan: ScannedText, name: SecretName) -> tuple[Hit | None, int]:
    """Returns the secret after a name, if there is one, and where the value ends."""
    text, is_flag = scan.text, name.text.startswith("--")
    if variable := _SHELL_VARIABLE.search(name.before[-60:]):
        default = scan.shell_default(name.start - len(variable[0]))
        if default:
            return judge_literal(scan, name, default, LiteralRole.DEFAULT), default.end

    if is_flag and (item := _NEXT_ITEM.match(text, name.end)):
        at, sign = item.end(), " "
    elif match := _AFTER_NAME.match(text, name.end):
        at, sign = match.end(), match["sign"]
    else:
        return None, name.end
    if sign.strip() == ":" and (prefix := _BLOCK.match(text, at) or _ANCHOR.match(text, at)):
        at = prefix.end()
    if (apart := _SET_APART.match(text, at)) and is_made_up(apart[1] or apart[2]):
        literal = ValueSpan(*apart.span(apart.lastindex or 0), quoted=True)
        return judge_literal(scan, name, literal, LiteralRole.NEARBY), literal.end
    value = scan.value_at(at)
    if not value:
        return None, name.end
    if sign.isspace() and not _is_setting_without_sign(scan, name, value):
        return None, name.end
    if name.kind == "pin":
        return judge_literal(scan, name, value, LiteralRole.VALUE), value.end

    if sign.strip() == ":" and scan.setting == TextKind.CONFIG and not value.quoted:
        value = _to_end_of_word(scan, name, value)
    hit = _judge(scan, name, sign, value)
    if name.kind in ("password", "secret") and (whole := _with_more_words(scan, name, sign, value)):
        if hit:
            return hit._replace(end=whole.end), whole.end
        words = text[whole.start : whole.end]
        is_label = words[0].isupper() or not set(words_of(words)).isdisjoint(words_of(name.text))
        if scan.setting == TextKind.CONFIG and not is_label:
            return scan.hit(whole.start, whole.end, name.kind, Grade.WORDS), whole.end
    return hit, value.end


def _to_end_of_word(scan: ScannedText, name: SecretName, value: ValueSpan) -> ValueSpan:
    """Extends a value past signs such as `&&`, which end it in a shell but not in YAML."""
    word = _LAST_WORD.match(scan.text, value.start)
    if word and _STARTS_LINE.search(name.before) and is_scrambled(word[0]):
        return value._replace(end=word.end())
    return value


def _with_more_words(
    scan: ScannedText, name: SecretName, sign: str, value: ValueSpan
) -> ValueSpan | None:
    """Extends a value to the end of its line, as YAML and INI files read it."""
    is_shell = sign == "=" and name.text.isupper()  # There the next word is a command.
    if value.quoted or is_shell or sign.strip() not in (":", "=") or scan.setting == TextKind.CODE:
        return None
    more = _MORE_WORDS.match(scan.text, value.end)
    if more and _STARTS_LINE.search(name.before):
        return value._replace(end=more.end())
    return None


def _is_setting_without_sign(scan: ScannedText, name: SecretName, value: ValueSpan) -> bool:
    """With only a space between them, most words after a secret's name are just the next word."""
    if name.text.startswith("--") or name.text == "requirepass":
        return True
    if _SPACED.search(name.before[-100:]):
        return True
    if scan.setting == TextKind.CODE:
        return False
    text = scan.text[value.start : value.end]
    is_compound = "_" in name.text or name.before.endswith(".")
    if name.kind == "password":
        return is_generated(text) or (is_compound and is_made_up(text))
    is_random = len(text) >= 20 and grade(text) == Grade.RANDOM
    return is_compound and (is_random or (name.kind != "key" and is_generated(text)))


def _judge(scan: ScannedText, name: SecretName, sign: str, value: ValueSpan) -> Hit | None:
    text, kind = scan.text[value.start : value.end], name.kind
    is_flag, is_upper = name.text.startswith("--"), name.text.isupper()
    is_one_of_many = sign == "=" and name.before.endswith(("?", "&", ";"))
    if sign == "=" and _FORM_OPTION.search(name.before[-30:]) and text[:1] not in "@<":
        is_one_of_many = is_one_of_many or is_made_up(text)
    if sign == "=" and _is_given_by_option(scan, name) and text[:1] not in "@<":
        least = Grade.MIXED if _NAMES_A_SECRET.search(name.text) else scan.stated
        is_plain = value.quoted or is_scrambled(text) or not re.search(r"[(\[{]", text)
        if is_plain and (hit := scan.hit(value.start, value.end, kind, least)):
            return hit
    if kind != "password" and len(text) < 8 and not is_cut(scan.text, value.end):
        return None
    is_test_result = name.text.lower() == "pass" and "=" not in sign
    if (
        is_test_result
        and scan.setting != TextKind.CONFIG
        and scan.text[value.start - 1] not in "'\""
    ):
        return None
    if kind == "key" and not is_upper and _HASH.fullmatch(text):
        return None
    if is_flag and (text.startswith("-") or _METAVARIABLE.fullmatch(text)) and not value.quoted:
        return None
    is_stated = (
        (is_upper and sign in ("=", ":-") and scan.setting != TextKind.CODE)
        or (scan.setting == TextKind.CONFIG and (not value.quoted or kind == "password"))
        or (is_flag and kind == "password" and sign == "=")
    )
    is_literal = value.quoted or is_flag or is_one_of_many
    if not (is_literal or _is_literal(text, sign, scan.setting, is_stated)):
        return None
    least = scan.stated if is_stated else Grade.MIXED
    is_parsers = name.text.lower() == "token" and not is_one_of_many and not is_stated
    if kind == "key" or (is_parsers and _is_label(text)):
        least = Grade.RANDOM
    hit = scan.hit(value.start, value.end, kind, least)
    if hit and not (is_literal or is_stated) and text.isidentifier() and grade(text) < Grade.RANDOM:
        return hit._replace(reach=min(hit.reach, Reach.WORDS))
    return hit


def _is_given_by_option(scan: ScannedText, name: SecretName) -> bool:
    """Whether `NAME=` is an argument in a command line, where what follows is never code."""
    if scan.setting == TextKind.CODE or name.kind == "key":
        return False
    return bool(_JOINED_OPTION.match(name.text) or _SETTING_OPTION.search(name.before))


def _is_label(text: str) -> bool:
    return len(text) < 12 or text.isupper() or not any(map(str.isdigit, text))


def _is_dotted_phrase(bare: str) -> bool:
    """Whether these are words with dots, and no lookup such as `var.db_password`."""
    if not _DOTTED_WORDS.fullmatch(bare) or _LOOKUP_ROOT.match(bare):
        return False
    return not any(map(kind_of_name, bare.split(".")))


def _is_literal(bare: str, sign: str, setting: TextKind, is_stated: bool) -> bool:
    """Whether a value without quotes is no expression."""
    name = _NAME_IN_CODE.match(bare)
    rest = bare[name.end() :] if name else bare
    if is_stated and is_scrambled(bare):
        return True
    if rest.startswith(("(", "[", "{", "<", "!(", "?[", "/>")):
        return False
    if setting == TextKind.CODE:  # It can only be inside a string or a comment.
        if not re.fullmatch(r"[A-Za-z0-9+/=!#@-]{8,}", bare):
            return False
        is_long_and_random = len(bare) >= 20 and grade(bare) == Grade.RANDOM
        return is_long_and_random or (sign == "=" and is_generated(bare))
    if name and not rest.strip("!?:") and re.search(r"\.|::|->|\A[&*!@:$]", bare):
        if setting == TextKind.CONFIG and is_stated and _is_dotted_phrase(bare):
            return True
        return grade(bare) == Grade.RANDOM and (is_stated or len(bare) > 40)
    return is_stated or not _NOT_A_VALUE.search(bare)
