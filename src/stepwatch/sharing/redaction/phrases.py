"""Tells a secret of several words from a message or a label that has a secret's name."""

import re

from stepwatch.sharing.redaction.values import words_of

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
_KNOWN = _OF_MESSAGES.union(_PLAIN_WORDS.split())
_NAMES_OF_VALUES = frozenset({"test", "example", "sample", "login", "sign", "log", "confirm"})
"""In a name these do not tell of a message: `LOGIN_PASSWORD` holds a password."""
_SAYS_PASSWORD = re.compile(
    r"(?i)pass ?(?:w?ord|wort|phrase|code)|kennwort|mots? de passe|contrase|senha|palavra-passe"
    r"|wachtwoord|lösenord|adgangskode|salasan|hasł|hesl|jelsz|parol|şifre|kata sandi|mật khẩu"
    r"|парол|密码|密碼|パスワード|비밀번호"
)
_PHRASE = re.compile(r"(?![,;.>)\]+%|])[^\s\\]++(?: {1,2}[^\s\\]++){1,30}")
"""What starts with a space or one of these signs is the code between two strings."""
_SHORTEST = 6
_NUMBER = re.compile(r"\d")


def is_secret_phrase(name: str, text: str) -> bool:
    """Whether a name's value is several words that do not read as a message or a label."""
    if len(text) < _SHORTEST or not _PHRASE.fullmatch(text):
        return False
    return not _is_message(name, text)


def is_phrase_with_number(text: str) -> bool:
    """Whether it looks like `Blue Heron 88#`, which is a password in a less certain place too."""
    is_short = text.count(" ") <= 6 and not re.search(r"[(){}<>=:,/]", text)
    has_both = _NUMBER.search(text) and re.search("[a-z]{3}", text)
    words = words_of(text)
    if _SAYS_PASSWORD.search(text) or sum(word in _KNOWN for word in words) * 2 >= len(words):
        return False
    return bool(is_short and has_both) and is_secret_phrase("", text)


def _is_message(name: str, text: str) -> bool:
    words = words_of(text)
    known = sum(word in _KNOWN for word in words)
    if not _OF_MESSAGES.isdisjoint(words) and known * 3 >= len(words) * 2:
        return True
    if text.endswith((":", "…")):
        return True
    if _NUMBER.search(text):
        return False
    if known == len(words) and text.isascii():
        return True
    if _OF_MESSAGES.intersection(words_of(name)) - _NAMES_OF_VALUES:
        return True
    is_sentence = not text[0].islower()
    if _SAYS_PASSWORD.search(text):
        return is_sentence or known * 2 > len(words)
    names_itself = len(words_of(name)) > 1 and words[-2:] == words_of(name)[-2:]
    return is_sentence and names_itself
