"""Text from an agent or a repo, made safe to store and to show."""

import re

MAX_TEXT_LENGTH = 32_000
"""Characters kept of one input, output or message."""

CUT_MARK = r"… [\d,]{1,20} characters cut …"
"""A pattern for the line that `cut_line` gives. Stored journals hold it, so it cannot change."""

# Each is compiled when it is first used: every command loads this file.
_SURROGATE = "[\ud800-\udfff]"
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\`-~])"
_COLOUR = r"\x1b\[[0-9;]*m"
# Control characters, and the marks that reorder text on screen.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def clip(text: str, limit: int = MAX_TEXT_LENGTH) -> str:
    """Gives valid Unicode of bounded size: the head and the tail, with a line for what was cut."""
    if len(text) > limit:
        half = limit // 2
        text = text[:half] + cut_line(len(text) - 2 * half) + text[-half:]
    return valid_unicode(text)


def cut_line(characters: int) -> str:
    """Gives the line that stands in a text for so many characters that were cut out."""
    return f"\n… {characters:,} characters cut …\n"


def is_clipped(text: str) -> bool:
    """Whether `clip` has cut the middle out of a text, or out of one that held it."""
    return bool(re.search(CUT_MARK, text))


def valid_unicode(text: str) -> str:
    """Replaces each half of a surrogate pair, such as a byte that was not UTF-8."""
    if not text.isascii():
        try:
            text.encode("utf-16")  # Many times faster than a search.
        except UnicodeError:
            return re.sub(_SURROGATE, "\ufffd", text)
    return text


def inert(text: str) -> str:
    """Replaces control characters with visible signs. Newlines and tabs stay."""
    return text if text.isprintable() else re.sub(_CONTROL, _sign, text)


def _sign(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def without_escapes(text: str) -> str:
    """Takes the escape sequences out of a program's output."""
    return re.sub(_ESCAPE, "", text)


def only_colours(line: str) -> str:
    """Gives a line of output as a terminal leaves it, with no escape sequence but colours."""
    line = line.rstrip("\r").rpartition("\r")[2]
    colours = [*re.findall(_COLOUR, line), ""]
    parts = (inert(without_escapes(part)) for part in re.split(_COLOUR, line))
    return "".join(part + colour for part, colour in zip(parts, colours, strict=True))


def one_line(text: str, limit: int = 200) -> str:
    """Gives the start of a text on one line, with no control characters."""
    text = text[: limit * 4].strip()
    line = text[: limit + 1]
    if "  " in line or not line.isprintable():
        line = " ".join(text[: limit * 5 // 4].split())  # Nearly always enough of it.
        if len(line) <= limit < len(text):
            line = " ".join(text.split())
        line = inert(line[: limit + 1])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def path_text(path: bytes) -> str:
    """Gives a file name for people and JSON, with `\\xNN` for bytes that are not UTF-8."""
    return path.decode("utf-8", "backslashreplace")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(part: float) -> str:
    """Gives a share in whole percent, never rounded to all or nothing."""
    number = round(part * 100)
    if 1e-9 < part < 1 - 1e-9:
        number = min(max(number, 1), 99)
    return f"{number}%"


def listed(names: tuple[str, ...] | list[str], limit: int = 3) -> str:
    """Gives the first few names on one line, and how many more there are."""
    shown = ", ".join(one_line(name) for name in names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown
