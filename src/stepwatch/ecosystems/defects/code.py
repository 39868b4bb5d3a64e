"""Source with its comments and the insides of its strings blanked, so that all else is code."""

import re
from dataclasses import dataclass

_DOUBLE = r'"(?:[^"\\\r\n]|\\.|\\\n)*+"'
_SINGLE = r"'(?:[^'\\\r\n]|\\.|\\\n)*+'"
_CHARACTER = r"'(?:[^'\\\r\n]|\\[^\r\n][^'\r\n]{0,9})'"
_COMMENT = r"//[^\r\n]*|/\*.*?(?:\*/|\Z)"
_LONG_DOUBLE = r'"(?:[^"\\]|\\.)*+(?:"|\Z)'
_LEXERS = {
    "javascript": (_COMMENT, rf"{_DOUBLE}|{_SINGLE}|`|/"),
    "go": (_COMMENT, rf"{_DOUBLE}|{_CHARACTER}|`[^`]*`?"),
    "rust": (
        r"//[^\r\n]*|/\*",
        rf'\b[bc]?r(?P<hashes>#*)".*?(?:"(?P=hashes)|\Z)|{_LONG_DOUBLE}|{_CHARACTER}',
    ),
    "c": (
        rf"{_COMMENT}|(?m:^)[ \t]*#(?!include)(?:[^\n\\]|\\\r?.)*+",
        r'""".*?(?:"""|\Z)|R"(?P<tag>\w{0,16})\(.*?(?:\)(?P=tag)"|\Z)|@"(?:[^"]|"")*+"'
        rf"|{_DOUBLE}|{_CHARACTER}",
    ),
    "php": (
        rf"{_COMMENT}|#(?!\[)[^\r\n]*|(?:\A(?!<\?)|\?>).*?(?=<\?|\Z)",
        r"<<<['\"]?(?P<tag>\w+).*?(?:\n\s*(?P=tag)\b|\Z)|'(?:[^'\\]|\\.)*+'|" + _LONG_DOUBLE,
    ),
    "dart": (_COMMENT, rf"'''.*?(?:'''|\Z)|\"\"\".*?(?:\"\"\"|\Z)|{_DOUBLE}|{_SINGLE}"),
    "ruby": (
        r"#[^\r\n]*|(?m:^)=begin.*?(?:\n=end|\Z)|(?m:^)__END__.*",
        r"<<[~-]?['\"]?(?P<tag>[A-Z_]+)\b.*?(?:\n[ \t]*(?P=tag)\b|\Z)|'(?:[^'\\]|\\.)*+'"
        r"|%[qQwWir]?(?:\([^)]*\)?|\[[^\]]*\]?|\{[^}]*\}?)|" + _LONG_DOUBLE + "|/",
    ),
}
_REGEX = re.compile(r"/(?![*/>])(?:[^/\\\[\r\n]|\\.|\[(?:[^\]\\\r\n]|\\.){0,200}+\]){1,500}+/")
_BEFORE_REGEX = re.compile(r"(?:\A|[(,=:\[!&|?{;~+*%-]|=>|\b(?:return|typeof|case|when))\s*\Z")
_IN_TEMPLATE = re.compile(r"\\.|`|\$\{", re.DOTALL)
_IN_SUBSTITUTION = re.compile(rf"{_DOUBLE}|{_SINGLE}|[`{{}}]")
_CLOSES = {")": "(", "]": "[", "}": "{"}


@dataclass(frozen=True)
class Code:
    text: str
    """As long as the source. A comment is spaces, and a string `"   "`."""
    closing: dict[int, int]
    """For each opening bracket, where it is closed."""

    def skip_space(self, at: int) -> int:
        while at < len(self.text) and self.text[at].isspace():
            at += 1
        return at

    def trimmed(self, start: int, end: int) -> tuple[int, int]:
        start = self.skip_space(start)
        return start, start + len(self.text[start:end].rstrip())

    def find(self, start: int, stops: str, end: int | None = None) -> int:
        """The first of `stops` outside brackets, or else the end of the enclosing bracket."""
        at, end = start, len(self.text) if end is None else end
        while at < end and self.text[at] not in stops and self.text[at] not in _CLOSES:
            at = self.closing.get(at, at) + 1
        return min(at, end)

    def outline(self, start: int, end: int) -> str:
        """A span with what is inside its brackets blanked."""
        parts, at = [], start
        while at < end:
            close = min(self.closing.get(at, at), end - 1)
            parts.append(self.text[at] + (" " * (close - at - 1) + self.text[close]) * (close > at))
            at = close + 1
        return "".join(parts)


def code_of(text: str, language: str) -> Code:
    comment, string = _LEXERS[language]
    lexer = re.compile(f"(?P<comment>{comment})|{string}", re.DOTALL)
    parts, at, done = [], 0, 0
    while found := lexer.search(text, at):
        start, end = found.span()
        if found[0] == "/":
            regex = _REGEX.match(text, start)
            if not (regex and _BEFORE_REGEX.search(text[max(start - 40, 0) : start])):
                at = end
                continue
            end = regex.end()
        elif found[0] == "`" and language == "javascript":
            end = _template_end(text, end)
        elif found[0] == "/*":
            end = _nested_comment_end(text, start)
        if found["comment"] is not None:
            blank = re.sub(r"[^\r\n]", " ", text[start:end])
        else:
            quote = "/" if found[0] == "/" else "'" if found[0][0] == "'" else '"'
            blank = f"{quote}{' ' * (end - start - 2)}{quote}"[: end - start]
        parts += [text[done:start], blank]
        done, at = end, max(end, start + 1)
    code = "".join([*parts, text[done:]])
    return Code(code, _pairs(code))


def _template_end(text: str, at: int) -> int:
    nesting = ["`"]
    while nesting:
        found = (_IN_TEMPLATE if nesting[-1] == "`" else _IN_SUBSTITUTION).search(text, at)
        if found is None:
            return len(text)
        at = found.end()
        if found[0] == "}" or found[0] == nesting[-1] == "`":
            nesting.pop()
        elif found[0] in ("`", "{", "${"):
            nesting.append(found[0])
    return at


def _nested_comment_end(text: str, start: int) -> int:
    depth = 0
    for found in re.compile(r"/\*|\*/").finditer(text, start):
        depth += 1 if found[0] == "/*" else -1
        if not depth:
            return found.end()
    return len(text)


def _pairs(code: str) -> dict[int, int]:
    closing, opened = {}, []
    for found in re.finditer(r"[()\[\]{}]", code):
        if found[0] not in _CLOSES:
            opened.append(found.start())
        elif opened and code[opened[-1]] == _CLOSES[found[0]]:
            closing[opened.pop()] = found.start()
    return closing
