"""Values that are given to a secret's name: in env files, JSON, YAML, TOML, code and flags."""

import re
from collections.abc import Iterator

from stepwatch.insight.redaction.hits import Hit, Reach, is_cut
from stepwatch.insight.redaction.scan import Scan, Setting, Value
from stepwatch.insight.redaction.values import Grade, grade, kind_of_name

_CUES = "pass pw secret token key credential auth salt pepper _pat psk mnemonic"
_AFTER_NAME = (
    r"[\w-]{0,40}+(?P<close>\\{0,7}+[\"']\]?|[*`]{1,2}+)?(?P<sign>"
    r": ?[\w&\[\]|. ]{1,30}? = | (?:string|str) = | is:? "
    r"|[ \t]{0,40}+(?::=|:-|=>|\?=|=(?![=~])|:(?!:)\*{0,2})[ \t]{0,40}+"
    r"|, ?(?=[\"'])|[ \t]{1,8}+(?=[^\s=])|>(?=[^\s<]{4,200}</)|(?=,?\r?\n[ \t]{0,80}\"?value))"
)
_NAMED = {cue: re.compile(cue + _AFTER_NAME) for cue in _CUES.split()}
_NAME_BACKWARDS = re.compile(r"(?:[A-Za-z0-9_-](?!\\)){0,60}")
_SETTER = re.compile(r"(?i)(?:env(?:iron)?(?:\.get|\.setdefault|\.fetch)?|define|property)\(.\Z")
_FIELD = re.compile(r"\.(?:fill|type)\(.#?\Z")
_ATTRIBUTE = re.compile(r"value=(?=[\"'])|\{[^{}]{0,200}?\bdefault {1,20}= (?=\")")
"""After a name in quotes, as XML and Terraform have it."""
_QUALIFIER = re.compile(r"(?i)\b(?:api|secret|access|private|license) \Z")
_SPACED = re.compile(r"(?:\bENV|\blogin \S{1,80}|\bconfig(?:ure)? set|\bsetenv)\s+\S*\Z")
_ENV_ITEM = re.compile(r"[\"']?,?\s{1,80}\"?value\"?[:=] ?")
_BLOCK = re.compile(r"[|>][+-]?\r?\n[ \t]{1,80}(?=\S{8,8192}+\r?(?:\n|\Z))")
_NAME_IN_CODE = re.compile(r"[-&*!@:$]{0,2}[A-Za-z_][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_][\w$]*+)*+")
_NOT_A_VALUE = re.compile(r"[()\[\]{}<>,]|\A[a-z]+(?:_[a-z]+\d?)+\d?\Z")
_METAVARIABLE = re.compile(r"[A-Z_=@:|\[\]]+|.*\[.*")
_HASH = re.compile("[0-9a-f-]+")
_MADE_BY_A_PERSON = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z!#@])[\w!#@%^*+-]{8,64}")
_REREAD_MOST = 200
"""A value that is no secret may hold another assignment. A long one is not read again for each."""


def find_assigned(scan: Scan) -> Iterator[Hit]:
    for cue, pattern in _NAMED.items():
        done = 0
        for match in pattern.finditer(scan.lower) if cue in scan.lower else ():
            if match.start() < done or not (found := _assignment(scan, match)):
                continue
            name, kind, value = found
            if hit := _judge(scan, name, match["sign"], kind, value):
                yield hit
            if hit or value.end - value.start > _REREAD_MOST:
                done = value.end


def _assignment(scan: Scan, match: re.Match[str]) -> tuple[str, str, Value] | None:
    """Its name, with the sign before it if it is one pair of many, its kind and its value."""
    text, cue, at, sign = scan.text, match.start(), match.end(), match["sign"].strip()
    behind = _NAME_BACKWARDS.match(text[max(cue - 61, 0) : cue][::-1])
    begin = cue - (behind.end() if behind else 0)
    name = text[begin : match.start("close" if match["close"] else "sign")]
    before, is_flag = text[max(begin - 100, 0) : begin], name.startswith("--")
    qualifier = _QUALIFIER.search(before[-9:]) if name.lower() == "key" else None
    if not (kind := kind_of_name(qualifier[0] + name if qualifier else name)):
        return None
    if name.isupper() and (item := _ENV_ITEM.match(text, begin + len(name))):
        at = item.end()  # `name:` and `value:`, as Kubernetes has it.
    elif match["close"] and not sign and (attribute := _ATTRIBUTE.match(text, at)):
        at = attribute.end()
    elif sign == ",":
        if not (is_flag or _SETTER.search(before) or _FIELD.search(before)):
            return None
    elif not sign:
        is_setting = is_flag or name == "requirepass" or _SPACED.search(before)
        if not (is_setting or _speaks_for_itself(scan, name, at)):
            return None
    elif sign == ":" and (block := _BLOCK.match(text, at)):
        at = block.end()
    joint = before[-1:] if before[-1:] in "?&;" and match["sign"] == "=" else ""
    return (joint + name, kind, value) if (value := scan.value_at(at)) else None


def _speaks_for_itself(scan: Scan, name: str, at: int) -> bool:
    """With only a space between them, most words after a secret's name are just the next word."""
    if scan.setting == Setting.CODE or not (value := scan.value_at(at)):
        return False
    text = scan.text[value.start : value.end]
    if name.lower() == "password":
        return grade(text) >= Grade.MIXED and bool(_MADE_BY_A_PERSON.fullmatch(text))
    return name.isupper() and "_" in name and len(text) >= 20 and grade(text) == Grade.RANDOM


def _judge(scan: Scan, name: str, sign: str, kind: str, value: Value) -> Hit | None:
    text, is_flag = scan.text[value.start : value.end], name.startswith("--")
    if kind != "password" and len(text) < 8 and not is_cut(scan.text, value.end):
        return None
    if name.lower() == "pass" and "=" not in sign and scan.setting != Setting.CONFIG:
        kind = "password" if scan.text[value.start - 1] in "'\"" else ""  # Tests pass, too.
    if not kind or (kind == "key" and not name.isupper() and _HASH.fullmatch(text)):
        return None
    if is_flag and (text.startswith("-") or _METAVARIABLE.fullmatch(text)) and not value.quoted:
        return None
    is_stated = (
        (name.isupper() and sign in ("=", ":-") and scan.setting != Setting.CODE)
        or (scan.setting == Setting.CONFIG and (not value.quoted or kind == "password"))
        or (is_flag and kind == "password" and sign == "=")
    )
    is_literal = value.quoted or name.startswith(("--", "?", "&", ";"))
    if not (is_literal or _is_literal(text, scan.setting, is_stated)):
        return None
    least = scan.stated if is_stated else Grade.MIXED
    is_parsers = name.lower() == "token" and not is_stated and _is_label(text)
    if kind == "key" or is_parsers:
        least = Grade.RANDOM
    hit = scan.hit(value.start, value.end, kind, least)
    if hit and not (is_literal or is_stated) and text.isidentifier() and grade(text) < Grade.RANDOM:
        return hit._replace(reach=min(hit.reach, Reach.WORDS))
    return hit


def _is_label(text: str) -> bool:
    return len(text) < 12 or text.isupper() or not any(map(str.isdigit, text))


def _is_literal(bare: str, setting: Setting, is_stated: bool) -> bool:
    """Whether a value without quotes is no expression."""
    name = _NAME_IN_CODE.match(bare)
    rest = bare[name.end() :] if name else bare
    if rest.startswith(("(", "[", "{", "<", "!(", "?[", "/>")):
        return False
    if setting == Setting.CODE:  # It can only be inside a string or a comment.
        return grade(bare) == Grade.RANDOM and bool(re.fullmatch(r"[A-Za-z0-9+/=-]{20,}", bare))
    if name and not rest.strip("!?:") and re.search(r"\.|::|->|\A[&*!@:$]", bare):
        return grade(bare) == Grade.RANDOM and (is_stated or len(bare) > 40)
    return is_stated or not _NOT_A_VALUE.search(bare)
