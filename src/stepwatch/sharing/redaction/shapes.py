"""Finds the tokens that are known by their shape alone.

Each pattern starts with a literal, which `re` finds quickly, and then takes a whole run of
characters without going back. Its length is judged afterwards, so no line costs more than once.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stepwatch.sharing.redaction.hits import Hit, Reach, is_cut, starts_word
from stepwatch.sharing.redaction.values import Grade, grade, is_filler, is_wordy

_ALNUM, _WORD, _DASHED = "[A-Za-z0-9]", "[A-Za-z0-9_]", "[A-Za-z0-9_-]"
_DOTTED, _BASE64 = rf"(?:{_DASHED}|\.(?={_DASHED}))", "[A-Za-z0-9+/=_-]"


class _Shape(NamedTuple):
    kind: str
    pattern: re.Pattern[str]
    least: int
    """The length of the shortest token, after its prefix."""
    certain: bool
    """No name in code starts like this, so what follows need not look random."""


def _shape(kind: str, start: str, body: str, least: int, *, certain: bool = False) -> _Shape:
    return _Shape(kind, re.compile(f"{start}({body}++)"), least, certain)


_SHAPES = (
    _shape("github_token", "gh[pousr]_", _ALNUM, 20, certain=True),
    _shape("github_token", "github_pat_", _WORD, 30, certain=True),
    _shape("gitlab_token", "gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-", _DOTTED, 20, certain=True),
    _shape("anthropic_key", "sk-ant-", _DASHED, 20, certain=True),
    _shape("openai_key", "sk-(?:proj|svcacct|admin)-", _DASHED, 20, certain=True),
    _shape("api_key", "sk-(?!ant-|proj-|svcacct-|admin-)", _DASHED, 20),
    _shape("stripe_key", "sk_(?:live|test)_", _ALNUM, 16, certain=True),
    _shape("stripe_key", "rk_(?:live|test)_", _ALNUM, 16, certain=True),
    _shape("webhook_secret", "whsec_", _BASE64, 24),
    _shape("aws_key", r"A(?:KIA|SIA|BIA)(?![A-Za-z0-9]{17})", "[A-Z0-9]", 16, certain=True),
    _shape("google_key", "AIza", _DASHED, 30, certain=True),
    _shape("google_token", r"ya29\.", _DOTTED, 20, certain=True),
    _shape("google_secret", "GOCSPX-", _DASHED, 20, certain=True),
    _shape("slack_token", r"x(?:ox[abeoprs]|app)-(?=\d)", _DASHED, 16, certain=True),
    _shape("npm_token", "npm_", _ALNUM, 30, certain=True),
    _shape("pypi_token", "pypi-(?=Ag)", _DASHED, 30, certain=True),
    _shape("huggingface_token", "hf_", _ALNUM, 30),
    _shape("sendgrid_key", r"SG\.(?=[\w-]{16,32}+(?:\.|\n?…))", _DOTTED, 40),
    _shape("twilio_key", "SK(?=[0-9a-f]{32}(?![A-Za-z0-9]))", "[0-9a-f]", 32),
    _shape("digitalocean_token", "do[opr]_v1_", "[0-9a-f]", 40, certain=True),
    _shape("shopify_token", "shp(?:at|ca|pa|ss)_", "[0-9a-fA-F]", 32, certain=True),
    _shape("docker_token", "dckr_(?:pat|oat)_", _DASHED, 20, certain=True),
    _shape("vault_token", r"hv[sbr]\.", _DASHED, 24),
    _shape("age_key", "AGE-SECRET-KEY-1", "[A-Z0-9]", 50, certain=True),
    _shape("api_key", "(?:gsk_|glsa_|glc_)", _WORD, 32),
    _shape("api_key", "xai-", _ALNUM, 40),
    _shape("api_key", "lin_api_", _ALNUM, 32, certain=True),
    _shape("api_key", "rubygems_", "[0-9a-f]", 48, certain=True),
    _shape("api_key", "sntry[su]_", _BASE64, 40, certain=True),
    _shape("api_key", "ATATT3", _BASE64, 40, certain=True),
    _shape("api_key", "tskey-", _DASHED, 24),
    _shape("api_key", "sb(?:p|_secret)_", _DASHED, 30),
    _shape("api_key", "dapi(?=[0-9a-f]{32})", "[0-9a-f]", 32),
    _shape("api_key", "(?:pplx-|nvapi-|tvly-|sq0atp-|sq0csp-|PMAK-|figd_)", _DASHED, 20),
    _shape("api_key", "(?:r8|ntn|nfp)_", _ALNUM, 32),
    _shape("api_key", "pul-", "[0-9a-f]", 40),
    _shape("api_key", r"dp\.(?:st|pt|sa|ct)\.", _DOTTED, 32),
    _shape("google_token", "1//0", _DASHED, 40),
)  # fmt: skip
_JWT = re.compile(rf"eyJ{_DASHED}{{8,}}+((?:\.{_DASHED}++){{0,4}})")
_WEBHOOKS = (
    re.compile(r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]++)"),
    re.compile(rf"discord(?:app)?\.com/api/webhooks/\d{{1,24}}/({_DASHED}++)"),
    re.compile(rf"api\.telegram\.org/bot(\d{{1,16}}:{_DASHED}++)"),
)
_BOT_TOKENS = (
    re.compile(rf"(?<!\d)\d{{8,10}}:AA{_DASHED}{{32,}}+"),
    re.compile(rf"[MNO]{_DASHED}{{23,27}}+\.{_DASHED}{{6}}\.{_DASHED}{{27,}}+"),
)
"""Telegram's and Discord's have no prefix, so only the long words are searched for them."""
_IN_TOKEN = bytes(bool(re.match(rb"[\w.+/=:-]", bytes([code]))) for code in range(256))
_LONG = re.compile(b"\1" * 20 + b"+")
_AWS_KEY = re.compile(r"A(?:[KS]IA(?=[A-Z]{0,15}[2-7])|KIA(?<![A-Z]AKIA))[A-Z2-7]{16}")
"""Unlike its shape above, it may be inside a word. Without a digit, not one such as `SLOVAKIA`."""
_USUAL_LENGTHS = 24, 32, 36, 48
MIN_CUT_LENGTH = 4
"""So much of a token that was cut short is worth hiding."""


def find_shapes(text: str) -> Iterator[Hit]:
    """Finds the tokens, JWTs and webhook addresses in a text, also those that were cut short."""
    # A pattern is tried on the whole text only if it is found in this part.
    sample = text if "…" in text else _long_words(text)
    if not sample:
        return
    for shape in _SHAPES:
        if shape.pattern.search(sample):
            yield from _find_shape(text, shape)
    if "eyJ" in sample:
        yield from _find_jwts(text)
    for match in _matches(_WEBHOOKS, text, sample):
        if len(match[1]) >= 20 and not is_filler(match[1]):
            yield Hit(*match.span(1), "webhook")
    for match in _matches(_BOT_TOKENS, text, sample):
        if starts_word(text, match.start()) and not is_wordy(match[0]):
            yield Hit(*match.span(), "bot_token")


def _find_shape(text: str, shape: _Shape) -> Iterator[Hit]:
    for match in shape.pattern.finditer(text):
        body, is_cut_short = match[1], is_cut(text, match.end())
        if is_cut_short:
            least, reach = MIN_CUT_LENGTH, Reach.HERE
        else:
            least, reach = shape.least, Reach.EVERYWHERE
        if len(body) < least or is_filler(body) or not starts_word(text, match.start()):
            continue
        is_no_name = shape.certain and (is_cut_short or re.search(r"\d", body[6:]))
        if is_no_name or not is_wordy(body):
            yield Hit(*match.span(), shape.kind, reach)


def _find_jwts(text: str) -> Iterator[Hit]:
    for match in _JWT.finditer(text):
        if is_cut(text, match.end()):
            yield Hit(*match.span(), "jwt", Reach.HERE)
        elif match[1].count(".") >= 2 and starts_word(text, match.start()):
            yield Hit(*match.span(), "jwt")


def _matches(
    patterns: tuple[re.Pattern[str], ...], text: str, sample: str
) -> Iterator[re.Match[str]]:
    """Yields the matches in a text of those patterns that are found in a sample of it."""
    for pattern in patterns:
        if pattern.search(sample):
            yield from pattern.finditer(text)


def has_token_anywhere(text: str) -> bool:
    """Whether the text has a token, even one with other letters right before and after it."""
    sample = _long_words(text)
    for shape in _SHAPES:
        if any(_starts_with_token(match, shape) for match in shape.pattern.finditer(sample)):
            return True
    if any(match[1].count(".") >= 2 for match in _JWT.finditer(sample)):
        return True
    return bool(_AWS_KEY.search(sample)) or any(find_shapes(sample))


def _starts_with_token(match: re.Match[str], shape: _Shape) -> bool:
    """Whether what follows a prefix starts out random. Where the token ends is unknown."""
    body = match[1][: max(shape.least, *_USUAL_LENGTHS)]
    if len(body) < shape.least or is_filler(body[: shape.least]):
        return False
    is_mixed = all(re.search(letters, body) for letters in ("[a-z]", "[A-Z]", "[0-9]"))
    if shape.certain and is_mixed:
        return True
    if match.start(1) - match.start() < 4 and not is_mixed:
        return False  # So short a prefix also ends words, as in `task-` before a UUID.
    lengths = [length for length in (shape.least, *_USUAL_LENGTHS) if length >= shape.least]
    return any(grade(body[:length]) == Grade.RANDOM for length in lengths)


def _long_words(text: str) -> str:
    """Returns all words that could be a whole token: a small part of a text, quick to search."""
    classes = text.encode("ascii", "replace").translate(_IN_TOKEN)
    return " ".join([text[slice(*run.span())] for run in _LONG.finditer(classes)])
