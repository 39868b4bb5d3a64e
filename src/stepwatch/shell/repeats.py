"""What is left of a call or a result without the times and ids that differ each time."""

import re
from itertools import zip_longest

from stepwatch.model.calls import Call
from stepwatch.model.text import without_escapes

# Strings, since most runs never need them compiled.
_PASSING = r"""(?xi)
      \d{4}[-/]\d\d[-/]\d\d(?:[T_\ ]\d\d[-:]?\d\d[-:\d.,]*(?:Z|[+-]\d\d:?\d\d)?)?
    | \d\d?:\d\d:\d\d(?:[.,]\d+)?
    | \b\d\d:\d\d(?:\.\d+)?\b(?!:)
    | \b(?:\d+[hm]\ ?){0,2}\d+(?:[.,]\d+)?\ ?(?:[mµnu]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?)\b
    | \b\d+(?:\.\d+)?\ ?(?:it|runs|assertions|ops)/s
    | \b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b
    | \b0x[\da-f]{6,}
    | \b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b
    | \b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,}\b
    | (?:\b|_)(?:p?id|seed|port|process|thread|goroutine|session|time|elapsed|duration(?:_ms)?)
      ["']?\ ?[-:=\#(\ ]\ ?["']?[a-z_-]{0,40}\d[\w.-]*
    | \b(?:req|call|toolu|msg|run|job|trace)[-_][a-z]{0,40}\d\w*
    | (?:\(node|localhost|127\.0\.0\.1):\d+
    | '\ \(\d+\)(?=\ panicked)
    | (?:/\.?tmp[.-]?|/pytest-|/go-build)\w+
"""
_REMARK = (
    r"\n(?:description|justification|explanation|instruction|thought|summary|timeout\w*"
    r"|yield_time_ms|max_output_tokens|security_risk):.*(?:\n  .*)*"
)
_LINE_NUMBER = r"(?:line |:)\d+"


def same_result(one: str, other: str, *, wherever: bool = False) -> bool:
    """Whether two outputs differ only in times, ids and the order of their lines.

    Tests that run side by side print in any order. `wherever` overlooks line numbers too.
    """
    if one == other:
        return True
    if one.count("\n") != other.count("\n"):
        return False
    lines, others = one.split("\n"), other.split("\n")
    shared = set(lines).intersection(others)
    rests = ([line for line in side if line not in shared] for side in (lines, others))
    for pair in zip_longest(*rests, fillvalue=""):
        if _gist(pair[0], wherever) != _gist(pair[1], wherever):
            return False
    # An output that is nothing but a time or an id was asked for that.
    return len(lines) > 2 or any(map(str.isalpha, _gist(one, wherever)))


def _gist(line: str, wherever: bool) -> str:
    gist = re.sub(_PASSING, "#", without_escapes(line))
    gist = re.sub(_LINE_NUMBER, "", gist) if wherever else gist
    return re.sub(r"([= -])\1+", r"\1", gist)  # A runner pads its summary to the screen's width.


def call_gist(call: Call) -> str:
    """Gives a call's arguments, without the model's remarks and how long it will wait."""
    return re.sub(_REMARK, "", f"\n{call.input}").strip()
