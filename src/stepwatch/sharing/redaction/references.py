"""Tells a value that only stands for a secret from one that has such signs by chance.

`$DB_PASSWORD` and `Bearer {token}` are references. `$uperS3cr9t` and `Tq8{Lm}02pa` are passwords.
"""

import re

_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z0-9]+")
_NAME = re.compile(
    r"(?:[A-Z]?[a-z]++|[A-Z]++|[A-Z]{2,5}[a-z]{3,}+)\d{0,4}+"
    r"|[A-Z]?[a-z]{2,}+(?:[A-Z][a-z]{2,}+|[A-Z]{2,5}(?![a-z])|Id|Db|Pw|64|256)++\d?"
    r"|\d++[a-z]?|[a-z]\d\d?[a-z]{1,9}|[A-Z]\d\d?[A-Z]|[a-z]++\d{1,3}(?:[A-Z][a-z]{2,}+)++"
)
_SLOT = (
    r"\$?\{\{.*?(?:\}\}+|\Z)|\{%.*?(?:%\}|\Z)|<%.*?(?:%>|\Z)"
    r"|(?<!\$)\$++[({][A-Za-z_<.].*?(?:[)}]+|\Z)|\$\{\d\}|#?\{[\w.\[\]'\"!:(), ]{0,80}\}"
    r"|(?<!\$)\$++[A-Z_]{3}\w*+|%\w++%|%\(\w++\)[sdr]|%[sdrv]\b"
)
_CERTAIN_SLOT = re.compile(
    r"\$?\{\{[^{}]*+\}\}|\$\{[\w.]++(?::?[-=?+][^{}]*+)?\}|\$\([a-z][\w-]*+ [^()]*+\)"
    r"|\$\{[^{}]*?\.[a-z]\w\w++\([^{}]*+\}|\{[a-z_]{3,}+[.\[][\w.\[\]():-]++\}"
    r"|\A\$[A-Z][A-Z0-9_]*+\Z"
)
"""No password has one of these by chance, so what is inside need not look like a name."""
_TEMPLATE = re.compile(rf"(?:(?>{_SLOT})|[\w .,:;/\\@=+'\"-]|\*{{3,}}|[?&](?=[a-z_]{{3}}))++")
_HAS_SLOT = re.compile(_SLOT)
_WHOLE_NAME = re.compile(
    r"\$[A-Za-z_]++(?:\d[A-Za-z]*+)?(?:_\w+)?|<.*>|\[.*\]"
    r"|\$?[\w./\\~ -]*\.(?:pem|key|json|txt|ya?ml|crt|p12|env|html|py|js)"
    r"|(?:~|\.\.?)/[\w./@*${} -]*|/[a-z._-]+"
)
"""A variable, a blank to fill in, or a file."""
_NO_SECRET = re.compile(
    # A path or an address.
    r"(?:(?:~|\.\.?)?/[a-z._-]{2,}/|[A-Z]:\\)[\w./\\@*${}%:~ -]*|[a-z][a-z0-9+.-]{1,20}://.*"
    # A version.
    r"|[\^~<>=v]{0,2}\d+\.[\dx]+\.[\dx][\w.+,<>=|^~ -]*"
    # A hash, or what is encrypted.
    r"|(?:arn:|ENC\[|sha\d{1,3}[-:$]|pbkdf2|md5\$|argon2|bcrypt).*"
    r"|\$(?:\d[a-z]?|g?y|[PHS]|apr1|md5|sha\d+|(?:argon2|[bs]crypt|pbkdf2)[\w-]*)\$[\w./+=,$-]*"
    # What a manual or a log has cut short or masked.
    r"|(?:[\w .:/+=-]*?(?:\.{3,}+|\*{3,}+|•{3,}+)){1,4}+[\w=-]{0,4}",
    re.DOTALL,
)
_PATTERN = re.compile(r"\\[dwsbn]|\(\?[:P=!]|\[\^")
_RARE_SIGNS = frozenset("!#$%^&*+?~|;<@")
_CHARACTER_RANGE = re.compile(r"\[\^?(?:a-z|A-Z|0-9)")


def is_reference(value: str) -> bool:
    """Whether all of a value is a variable, a template, a path, a hash or the like."""
    if _NO_SECRET.fullmatch(value):
        return True
    value = _CERTAIN_SLOT.sub("${name}", value)
    is_template = _HAS_SLOT.search(value) and _TEMPLATE.fullmatch(value)
    return bool(is_template or _WHOLE_NAME.fullmatch(value)) and has_only_names(value)


def is_pattern(value: str) -> bool:
    """Whether a value is a regular expression, or a text with escapes."""
    if _CHARACTER_RANGE.search(value):
        return True
    return bool(_PATTERN.search(value)) and has_only_names(_PATTERN.sub(" ", value))


def is_scrambled(value: str) -> bool:
    """Whether it is one word that mixes letters or signs as no name and no expression does."""
    if len(value) < 8 or " " in value:
        return False
    return len(_RARE_SIGNS.intersection(value)) >= 2 or not has_only_names(value)


def has_only_names(value: str) -> bool:
    """Whether its letters and digits make words, names and numbers, as they do in code."""
    return all(_NAME.fullmatch(run) for run in _LETTERS_AND_DIGITS.findall(value))
