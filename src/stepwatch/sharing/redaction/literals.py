"""Decides whether a literal that belongs to a secret's name is a secret, a label or a message."""

import re
from enum import IntEnum

from stepwatch.sharing.redaction.hits import Hit, is_cut
from stepwatch.sharing.redaction.names import SecretName, is_plural, kind_of_name
from stepwatch.sharing.redaction.references import has_only_names, is_scrambled
from stepwatch.sharing.redaction.scan import ScannedText, ValueSpan
from stepwatch.sharing.redaction.values import Grade, grade, is_generated, is_made_up, words_of

HASH = re.compile("[0-9a-f-]+")
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]*+)+")
_PATTERN_OR_BYTES = re.compile(r"\[(?:A-Z|a-z|0-9)|\\[xuU][0-9a-f]{2}")
_CODE = re.compile(r"\A[,;.>)\]]|\$\{|\(\?:|\|\w+\|")
"""A pattern, a template, a relative import, or the code between two strings."""
_SIGN_OF_PATTERN = re.compile(r"[\[(|\\]")
_AFTER_PUBLIC_LABEL = re.compile(
    r"(?:(?<![A-Za-z])(?i:id|name|date|time)|Id|ID|Name|Date|Time)[\"']? ?[:=]>? ?[\"']?\Z"
)
_AFTER_DOCSTRING_QUOTES = re.compile(r"\n[\s\d→|:+]*+[ru]?(?:\"{3}|'{3})[\s\d→|:+]*+\Z")
_ONE_WORD = re.compile(r"[a-z]{6,}|\d{6,}|(?:[A-Z][a-z]+){2,}")
_AMBIGUOUS_NAMES = "token", "pass", "pw", "pwd", "credential", "credentials", "mnemonic"
"""Parsers have tokens, tests pass, and `pwd` is a folder."""
MIN_WALLET_WORDS = 12

_MESSAGE_WORDS = """
    enter type provide choose confirm repeat retype forgot forgotten reset show hide change update
    please must should cannot required optional invalid incorrect wrong missing expired failed
    error unexpected expected unknown unable blank empty least characters chars match matches
    minimum maximum weak passed skipped authentication authenticate sign login log placeholder
    your test example dummy fake sample label message prompt hint"""
_PLAIN_WORDS = """
    a an the this that is are was be been has have do does did don doesn can t s not no too at
    to of for in on or and with from it you me again here all new old current field value short
    long strong valid contain one number letter letters digit digits uppercase lowercase special
    character use used set found given up user account database api access client private
    personal app admin tests secret key token password passwords passphrase credentials"""
_OF_MESSAGES = frozenset(_MESSAGE_WORDS.split())
_COMMON_WORDS = _OF_MESSAGES.union(_PLAIN_WORDS.split())
_HARMLESS_IN_NAMES = frozenset({"test", "example", "sample", "login", "sign", "log", "confirm"})
"""In a name these do not tell of a message: `LOGIN_PASSWORD` holds a password."""
_SAYS_PASSWORD = re.compile(
    r"(?i)pass ?(?:w?ord|wort|phrase|code)|kennwort|mots? de passe|contrase|senha|palavra-passe"
    r"|wachtwoord|lösenord|adgangskode|salasan|hasł|hesl|jelsz|parol|şifre|kata sandi|mật khẩu"
    r"|парол|密码|密碼|パスワード|비밀번호"
)
_PHRASE = re.compile(r"(?![,;.>)\]+%|])[^\s\\]++(?: {1,2}[^\s\\]++){1,30}")
"""What starts with a space or one of these signs is the code between two strings."""
MIN_PHRASE_LENGTH = 6
_NUMBER = re.compile(r"\d")


class LiteralRole(IntEnum):
    """How a literal belongs to a name. The surer that is, the plainer a secret may look."""

    NEARBY = 0
    """It is only part of the value, such as an argument of the call that computes it."""
    VALUE = 1
    DEFAULT = 2
    """It stands in for a setting that is missing."""
    MEMBER = 3
    """It is in a list or a table that is the value."""


def judge_literal(
    scan: ScannedText, name: SecretName, value: ValueSpan, role: LiteralRole
) -> Hit | None:
    """Returns a literal as a hit if it is the secret that the name stands for."""
    text = scan.text_of(value)
    if name.kind == "pin":
        if role == LiteralRole.NEARBY or not text.isdigit():
            return None
        return scan.hit(value.start, value.end, name.kind, Grade.STAND_IN)
    if is_too_short(scan, name, value) or _is_code(name, text, role):
        return None
    if role == LiteralRole.MEMBER:
        return _judge_member(scan, name, value)
    least = _least_grade(scan, name, value, role)
    if least is None:
        return None
    return scan.hit(value.start, value.end, name.kind, least)


def is_too_short(scan: ScannedText, name: SecretName, value: ValueSpan) -> bool:
    """Whether a whole value is too short for a token or a key. A password may have any length."""
    if name.kind == "password" or value.end - value.start >= 8:
        return False
    return not is_cut(scan.text, value.end)


def _is_code(name: SecretName, text: str, role: LiteralRole) -> bool:
    """Whether a literal is a pattern, a template, or the name of something to look up."""
    if _PATTERN_OR_BYTES.search(text):
        return True
    if _CODE.search(text) and has_only_names(text):
        return True
    if _CONSTANT.fullmatch(text) and grade(text) < Grade.RANDOM:
        return True
    if role == LiteralRole.NEARBY and text.isidentifier() and _shares_a_word(name, text):
        return True
    is_in_a_lexers_table = name.text.lower() == "tokens"
    return is_in_a_lexers_table and bool(_SIGN_OF_PATTERN.search(text))


def _least_grade(
    scan: ScannedText, name: SecretName, value: ValueSpan, role: LiteralRole
) -> Grade | None:
    """Returns the grade that a literal needs to be this name's secret, or None if it is none."""
    text = scan.text_of(value)
    is_nearby = role == LiteralRole.NEARBY
    is_docstring = _AFTER_DOCSTRING_QUOTES.search(scan.text, max(value.start - 200, 0), value.start)
    if _is_phrase_for(name, text, role) and not is_docstring:
        return Grade.STAND_IN
    if name.kind == "key":
        is_doubtful = HASH.fullmatch(text) or (is_nearby and not is_generated(text))
        if is_doubtful and not name.text.isupper():
            return None
        return Grade.RANDOM
    if is_nearby or name.text.lower() in _AMBIGUOUS_NAMES:
        return Grade.MIXED if is_made_up(text) else None
    if _is_plain_secret(name, text, role):
        return Grade.WORDS
    return Grade.MIXED


def _judge_member(scan: ScannedText, name: SecretName, value: ValueSpan) -> Hit | None:
    """Judges a member of a collection, which may also be a label or a setting about the secret."""
    text = scan.text_of(value)
    if _AFTER_PUBLIC_LABEL.search(scan.text, max(value.start - 30, 0), value.start):
        return None
    if "passwords" in words_of(name.text):
        if _is_one_of_passwords(name, text):
            return scan.hit(value.start, value.end, "password", Grade.WORDS)
        return None
    if is_plural(name.text) and name.text != "tokens":
        may_be_typed = True
    elif is_generated(text) or (name.kind != "key" and name.text.isupper()):
        may_be_typed = name.kind != "key"
    else:
        return None
    least = Grade.MIXED if may_be_typed and is_scrambled(text) else Grade.RANDOM
    return scan.hit(value.start, value.end, name.kind, least)


def _is_one_of_passwords(name: SecretName, text: str) -> bool:
    """Whether a member of a collection of passwords is one of them, and no label."""
    if is_scrambled(text) or is_made_up(text):
        return True
    return _is_plain_secret(name, text, LiteralRole.VALUE) or _is_secret_phrase(name.text, text)


def _is_phrase_for(name: SecretName, text: str, role: LiteralRole) -> bool:
    """Whether several words are the secret that a name stands for."""
    if role == LiteralRole.NEARBY:
        return name.kind == "password" and is_phrase_with_number(text)
    if name.kind == "key" or name.text.lower() == "token":
        return False
    if name.text.lower() in _AMBIGUOUS_NAMES and _shares_a_word(name, text):
        return False
    if name.text.lower() == "mnemonic" and text.count(" ") < MIN_WALLET_WORDS - 1:
        return False
    return _is_secret_phrase(name.text, text)


def _is_plain_secret(name: SecretName, text: str, role: LiteralRole) -> bool:
    """Whether mere words are the secret itself, and not a label or the name of a field."""
    if role == LiteralRole.DEFAULT:
        return name.text.isupper() or not (" " in text or "_" in text)
    is_letters = text.isascii() and text.isalpha()
    if name.kind == "password" and is_letters and not has_only_names(text):
        return not _shares_a_word(name, text)
    if name.kind == "token" or kind_of_name(text) or not _ONE_WORD.fullmatch(text):
        return False
    return not _shares_a_word(name, text)


def _shares_a_word(name: SecretName, text: str) -> bool:
    """Whether a value repeats a word of its name, as labels and names of fields do."""
    shared = set(words_of(name.text)).intersection(words_of(text))
    return any(len(word) > 2 for word in shared)


def _is_secret_phrase(name: str, text: str) -> bool:
    """Whether a name's value is several words that do not read as a message or a label."""
    if len(text) < MIN_PHRASE_LENGTH or not _PHRASE.fullmatch(text):
        return False
    return not _is_message(name, text)


def is_phrase_with_number(text: str) -> bool:
    """Whether it looks like `Blue Heron 88#`, which is a password in a less certain place too."""
    if text.count(" ") > 6 or re.search(r"[(){}<>=:,/]", text):
        return False
    if not (_NUMBER.search(text) and re.search("[a-z]{3}", text)):
        return False
    words = words_of(text)
    is_mostly_common = sum(word in _COMMON_WORDS for word in words) * 2 >= len(words)
    if is_mostly_common or _SAYS_PASSWORD.search(text):
        return False
    return _is_secret_phrase("", text)


def _is_message(name: str, text: str) -> bool:
    """Whether several words under this name are meant for a reader, as "Enter your password" is."""
    words = words_of(text)
    common = sum(word in _COMMON_WORDS for word in words)
    if not _OF_MESSAGES.isdisjoint(words) and common * 3 >= len(words) * 2:
        return True
    if text.endswith((":", "…")):
        return True
    if _NUMBER.search(text):
        return False
    if common == len(words) and text.isascii():
        return True
    if _OF_MESSAGES.intersection(words_of(name)) - _HARMLESS_IN_NAMES:
        return True
    is_sentence = not text[0].islower()
    if _SAYS_PASSWORD.search(text):
        return is_sentence or common * 2 > len(words)
    names_itself = len(words_of(name)) > 1 and words[-2:] == words_of(name)[-2:]
    return is_sentence and names_itself
