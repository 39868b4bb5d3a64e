"""Finds the string literals that a statement gives to a secret's name, in any language.

One rule covers assignments, calls and defaults. After the name comes something that gives: an
operator, the comma after a name in quotes, the bracket of a setter, or a later `or` or `||`. Every
literal from there to the end of the statement belongs to the name, unless it has another label, as
in `help="…"`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

from stepwatch.sharing.redaction.hits import Hit
from stepwatch.sharing.redaction.literals import LiteralRole, judge_literal
from stepwatch.sharing.redaction.names import SecretName, is_plural
from stepwatch.sharing.redaction.scan import NEXT_LINE, VALUE_LABEL, ScannedText, ValueSpan

MAX_TOKENS = 60
"""Tokens that are read for one name, which keeps the cost linear."""
MAX_TOKENS_OF_PLURAL = 600
MAX_REREADS, MAX_TOKENS_OF_REREAD = 6, 8
"""A name inside so many other names' statements is read only as far as its own first values."""

_FALLBACK = r"\|\||\?\?|\?:|//(?= ?[\"'])|or\b|\| ?default\b|\.(?:unwrap_or|[oO]r_?[eE]lse)"
_TYPE = (
    r"(?:[?!$]|\[\w{0,20}\])?"
    r"(?:(?:(?: ?:| [Aa]s) ?(?:[\w&*'|?. ]|\[[^\]\n]{0,60}\]|<[^>\n]{0,60}>){1,50}?"
    r"| [\w*\[\]]{1,30}(?:\(\w{1,5}\))?| \{ get;[ a-z;]{0,20} \})(?= :?= ))?"
)
"""What may stand between a name and its `=`."""
_GIVES = re.compile(
    r"[\])}!]{0,3}(?:"
    rf"{_TYPE}[ \t]{{0,40}}+(?P<assigns>[:?+]?=(?![=~])>?|(?:\|\||\?\?)=|<-|:(?!:))"
    rf"|[ \t]{{0,40}}+{NEXT_LINE}?(?={_FALLBACK})"
    r"| ?[=!]==?(?= ?[\"'])"
    r"|[ \t]{1,40}+(?=@?[\"']))"
)
_BLOCK = re.compile(r"\)? ?(?=\{)")
_ARGUMENT_FOLLOWS = re.compile(r"(?:\.\w{1,12}\(\)|(?P<closer>[)\]]))?,")
_OPENING_QUOTE = re.compile(r"[\"'][\w.:/#$@-]*\Z")
_NEVER_AFTER_QUOTED_NAME = re.compile(r",? ?(?:or\b|\|\|)")
"""These make it one of several names, in a sentence or a comparison."""
_BRANCH = re.compile(r"(?:\? ?|\bcase )[\"']?[\w.]*\Z")
_LOOKUP = re.compile(r"(?:\w\.|[\w!][(\[]{1,2}[\"']?)\Z")
_EARLIER_TARGETS = re.compile(r"(?:\A|[\n\"])[ \t]*(?:[\w.]+, )+[\w.]*\Z")
_DEFINE = re.compile(r"#define +\Z")
_SYMBOL = re.compile(r"[(, ]:\Z")
_FIRST_ARGUMENT = re.compile(r"\((?:\w+\.)*\Z")
_SETTINGS_CALL = re.compile(
    r"(?i)(?:env|define|default|property|config|setting|fetch)[\w.]{0,20}[!(]{1,2}\s*[\"':][\w.]*\Z"
)
_GETTER = re.compile(r"(?i)_?(?:get|read|load|fetch|find)")
_TOKEN = re.compile(
    rf"(?:[ \t]|\\\r?\n)*+(?:(?P<line>(?:(?:#|//)(?! ?[\"'])[^\n]{{0,200}}+)?{NEXT_LINE})"
    r"|(?P<string>(?:[bBrRuUfLN@$]|u8|r#|rb|br)?(?P<quote>\"{3}|'{3}|[\"'`])"
    r"(?:(?<=\"{3}|'{3})\s{1,80}+)?(?P<body>(?:\\.|(?!(?P=quote))[^\\\n…]){0,8192}+)(?:(?P=quote)#?|(?=…|\n)))"
    r"|(?P<other>\w{1,80}+|\|\||//|\?[?:.]|[=!]==?|[-=]>|::|\\(?=[A-Z])|[^\s\"'`\\]))"
)
_DEFAULTING = re.compile(
    r"(?i)\|\||\?\?|\?:|//|or|default\w*|fallback|unwrap_or\w*|(?:\w*or_?)?else"
)
_GIVES_VALUE = re.compile(rf"{VALUE_LABEL}|(?i:\w*default(?:_?(?:value|factory|fn|func))?|factory)")
"""A label whose value is the name's own, such as `default`, `devDefault` or `default_factory`."""
_READS_SETTING = re.compile(r"(?i)(?:get_?)?env|get|fetch|getProperty")
"""A call whose second argument is a default."""
_JOINING = {"||", "??", "?:", "?", ":", "=", ":=", "=>", "<-", "||=", "??=", "+", ".", "or", "else"}
"""With one of these at the end of a line or the start of the next, a statement goes on."""
_COMPUTING = {"==", "===", "!=", "!==", "in", "%", "+"}
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


class _Token(NamedTuple):
    text: str
    """`"` for a string, and a line feed for the end of a line."""
    literal: ValueSpan | None = None


def find_in_statement(scan: ScannedText, name: SecretName) -> Iterator[Hit | None]:
    """Yields the secrets among the literals that the statement around a name gives to it."""
    start = _start_of_value(scan.text, name)
    if not start:
        return
    at, statement = start
    most = MAX_TOKENS_OF_PLURAL if is_plural(name.text) else MAX_TOKENS
    for value, role in statement.literals(_tokens(scan, at, most)):
        yield judge_literal(scan, name, value, role)


def find_arguments(scan: ScannedText, at: int) -> Iterator[ValueSpan]:
    """Yields the literals without a label in the call whose bracket is at this place."""
    for value, _ in _Statement(LiteralRole.NEARBY).literals(_tokens(scan, at)):
        yield value


def _start_of_value(text: str, name: SecretName) -> "tuple[int, _Statement] | None":
    """Finds what gives a value to the name. Returns where that value starts, and its reader."""
    at, before = name.end, name.before[-80:]
    is_quoted = text[at : at + 1] in ("'", '"')
    if is_quoted:
        at += 1
        if not _OPENING_QUOTE.search(before) or _NEVER_AFTER_QUOTED_NAME.match(text, at):
            return None

    is_constant = name.text.isupper() and _FIRST_ARGUMENT.search(before)
    if is_quoted or is_constant or _SYMBOL.search(before):
        start = _start_after_argument(text, at, before, is_quoted=is_quoted)
        if start:
            return start
    if text.startswith(("(", '{"'), at):
        if _GETTER.match(name.text):
            return None  # Its arguments say which secret to get.
        return at, _Statement(LiteralRole.NEARBY)

    gives = _GIVES.match(text, at)
    if gives:
        return gives.end(), _statement_after(gives["assigns"] or "", before)
    is_looked_up = _LOOKUP.search(before) and (is_quoted or name.text.isupper())
    if is_looked_up:
        return at, _Statement(None)
    return None


def _start_after_argument(
    text: str, at: int, before: str, *, is_quoted: bool
) -> "tuple[int, _Statement] | None":
    """Finds the value of a name that is a call's argument: the next argument, or a block."""
    role = LiteralRole.DEFAULT if _SETTINGS_CALL.search(before) else LiteralRole.NEARBY
    comma = _ARGUMENT_FOLLOWS.match(text, at)
    if comma:
        if comma["closer"]:  # The next argument is that of an outer call.
            role = LiteralRole.NEARBY
        return comma.end(), _Statement(role, is_in_call=True)
    block = _BLOCK.match(text, at)
    if is_quoted and block:
        return block.end(), _Statement(role)
    return None


def _statement_after(operator: str, before: str) -> "_Statement":
    """Returns the reader for what follows a name and its operator, which may be empty."""
    if operator == "=" and _EARLIER_TARGETS.search(before):
        return _Statement(LiteralRole.VALUE, previous=operator, has_many_values=True)
    is_branch = operator == ":" and _BRANCH.search(before)
    if (operator and not is_branch) or _DEFINE.search(before):
        return _Statement(LiteralRole.VALUE, previous=operator)
    return _Statement(LiteralRole.NEARBY, previous=operator)


def _tokens(scan: ScannedText, at: int, most: int = MAX_TOKENS) -> Iterator[_Token]:
    """Yields the tokens from this place on, and notes in `scan` how far they were read."""
    start = at
    around = {first: end for first, end in scan.statements.items() if first <= start < end}
    is_reread = len(around) >= MAX_REREADS
    scan.statements = around
    if is_reread:
        most = MAX_TOKENS_OF_REREAD
    for _ in range(most):
        match = _TOKEN.match(scan.text, at)
        if not match:
            return
        at = match.end()
        if not is_reread:
            around[start] = at
        if match["string"]:
            literal = scan.shell_default(match.start("body")) or ValueSpan(
                *match.span("body"), True
            )
            yield _Token('"', literal)
        else:
            yield _Token(match["other"] or "\n")


@dataclass
class _Level:
    """The statement itself, or one pair of brackets in it."""

    role: LiteralRole | None
    """That of a literal at the present place. None where it is another name's value."""
    role_after_comma: LiteralRole | None = None
    role_after_label: LiteralRole | None = None


class _Statement:
    """Reads one statement from where its value starts."""

    def __init__(
        self,
        role: LiteralRole | None,
        *,
        previous: str = "",
        is_in_call: bool = False,
        has_many_values: bool = False,
    ) -> None:
        """Starts with the role of a first literal. With none, only a default that follows counts.

        `is_in_call`: the name is an argument, and the value the next one or a labelled one.
        `has_many_values`: the statement assigns to several names, as in `a, b = 1, 2`.
        """
        self._levels = [
            _Level(LiteralRole.NEARBY, LiteralRole.NEARBY) if has_many_values else _Level(role)
        ]
        self._is_in_call = is_in_call
        self._previous = previous
        self._open_conditions = 0

    def literals(self, tokens: Iterator[_Token]) -> Iterator[tuple[ValueSpan, LiteralRole]]:
        """Yields the literals that belong to the name, each with its role."""
        for token, following in pairwise(chain(tokens, [_Token(";")])):
            if self._ends_at(token, following.text):
                return
            if token.text == "\n":
                continue
            if self._is_label(token, following.text):
                self._take_label(token.text)
            elif not token.literal:
                self._take_token(token.text)
            else:
                role = self._role_of_literal(following.text)
                if role is not None:
                    yield token.literal, role
            self._previous = token.text

    def _ends_at(self, token: _Token, following: str) -> bool:
        """Whether the statement ends at this token."""
        if token.text == ";":
            return True
        if len(self._levels) > 1:
            return False
        outermost = self._levels[0]
        if token.text in _CLOSING and self._is_in_call:
            return token.text != ")"
        if token.text in _CLOSING:
            return token.text == "}" or outermost.role is not None
        if self._is_in_call:
            return False
        if token.text == ",":
            return outermost.role_after_comma is None
        if token.text != "\n":
            return self._is_label(token, following)
        if self._previous == ":":  # What follows is a block, unless it is one string.
            return following != '"'
        return self._previous not in _JOINING and following not in _JOINING

    def _is_label(self, token: _Token, following: str) -> bool:
        """Whether a token names what follows it, as `help` does in `help="…"`."""
        if token.text == "lambda" or not (token.literal or token.text.isidentifier()):
            return False
        if following == ":":
            return not self._open_conditions
        return following in ("=", "=>")

    def _role_of_literal(self, following: str) -> LiteralRole | None:
        """Returns the role of the literal at the present place. An operand is only nearby."""
        role = self._levels[-1].role
        is_operand = self._previous in _COMPUTING or following in _COMPUTING
        follows_word = self._previous.isidentifier() and self._previous not in _JOINING
        if role is not None and (is_operand or follows_word):
            return LiteralRole.NEARBY
        return role

    def _take_label(self, label: str) -> None:
        level = self._levels[-1]
        level.role = LiteralRole.VALUE if _GIVES_VALUE.fullmatch(label) else level.role_after_label

    def _take_token(self, text: str) -> None:
        """Takes in a token that is no literal and no label."""
        level, is_outermost = self._levels[-1], len(self._levels) == 1
        if text in _OPENING:
            self._levels.append(self._level_inside(text))
        elif text in _CLOSING and is_outermost:
            self._is_in_call, level.role = False, None  # A default may follow the call.
        elif text in _CLOSING:
            self._levels.pop()
        elif text == ",":
            level.role = level.role_after_comma
        elif _DEFAULTING.fullmatch(text):
            if level.role == LiteralRole.MEMBER:
                return
            if level.role is not None or (is_outermost and not self._is_in_call):
                level.role = LiteralRole.DEFAULT
        elif text == "?":
            self._open_conditions += 1
            if level.role is not None:
                level.role = LiteralRole.NEARBY
        elif text == ":" and self._open_conditions:
            self._open_conditions -= 1

    def _level_inside(self, bracket: str) -> _Level:
        """Returns the roles that literals have inside a bracket that opens here."""
        outside = self._levels[-1].role
        if outside is None:
            return _Level(None)
        if outside in (LiteralRole.VALUE, LiteralRole.MEMBER) and self._starts_collection(bracket):
            return _Level(
                LiteralRole.MEMBER, LiteralRole.MEMBER, role_after_label=LiteralRole.MEMBER
            )
        is_grouping = bracket == "(" and self._previous in _JOINING
        is_block = bracket == "{" and not self._previous
        if is_grouping or is_block or _DEFAULTING.fullmatch(self._previous):
            return _Level(outside, LiteralRole.NEARBY)
        if outside != LiteralRole.NEARBY and _READS_SETTING.fullmatch(self._previous):
            return _Level(LiteralRole.NEARBY, LiteralRole.DEFAULT)
        return _Level(LiteralRole.NEARBY, LiteralRole.NEARBY)

    def _starts_collection(self, bracket: str) -> bool:
        """Whether a bracket that opens here starts a list or a table."""
        if bracket == "(":
            return self._previous in ("dict", "array")
        follows_element_type = bracket == "{" and self._previous == "string"
        return follows_element_type or self._previous in ("=", ":=", ":", "=>", ",", "[")
