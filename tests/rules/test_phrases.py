"""A cue must never hide a match."""

import re
from re import _constants as op
from re import _parser

import pytest

from stepwatch.rules.claims import phrases
from stepwatch.rules.claims.phrase_matching import CuedPattern, Phrase

WAYS = [
    pytest.param(way, id=f"{name}-{n}")
    for name, phrase in vars(phrases).items()
    if isinstance(phrase, Phrase)
    for n, way in enumerate(phrase.ways)
]


def uncued(items, cues, ends):
    """How the texts end that these items can match with no cue in them, after those that `ends`."""
    for kind, value in items:
        if kind is op.LITERAL:
            ends = grown(ends, [chr(value)], cues)
        elif kind is op.IN and all(each is op.LITERAL for each, _ in value):
            ends = grown(ends, [chr(code) for _, code in value], cues)
        elif kind is op.BRANCH:
            ends = set().union(*(uncued(branch, cues, ends) for branch in value[1]))
        elif kind is op.SUBPATTERN:
            ends = uncued(value[3], cues, ends)
        elif kind in (op.MAX_REPEAT, op.MIN_REPEAT):
            least, most, body = value
            more = uncued(body, cues, ends)
            ends = more if least else ends | more
            while most > 1 and not (more := uncued(body, cues, ends)) <= ends:
                ends |= more
        elif kind is op.ASSERT and not uncued(value[1], cues, {""}):
            ends = set()
        elif kind not in (op.AT, op.ASSERT, op.ASSERT_NOT):
            ends = {""} if ends else ends
    return ends


def grown(ends, letters, cues):
    """Of each text only the end is kept with which a cue may begin."""
    texts = (end + letter for end in ends for letter in letters)
    return {
        next(text[n:] for n in range(len(text) + 1) if any(c.startswith(text[n:]) for c in cues))
        for text in texts
        if not text.endswith(tuple(cues))
    }


def is_safe(way):
    items = _parser.parse(way.source)
    return not any(uncued(items, cues, {""}) for cues in (way.cues, way.also) if cues)


@pytest.mark.parametrize("way", WAYS)
def test_whatever_a_pattern_matches_holds_one_of_its_cues(way):
    assert is_safe(way)


def test_a_missing_cue_is_noticed():
    assert is_safe(CuedPattern(r"(?:is|are) (?:now )*(?:green|pass\w+)", "green|pass"))
    assert not is_safe(CuedPattern(r"(?:is|are) (?:now )*(?:green|pass\w+)", "green|now"))


def test_the_first_match_of_each_text_is_found_whichever_way_it_is_put():
    ways = CuedPattern(r"all \w+", "all"), CuedPattern(r"\w+ pass", "pass"), CuedPattern(r"^ok")
    texts = ["tests pass, all green", "none", "all pass", "ok, all green"]
    either = re.compile("|".join(way.source for way in ways))
    found = Phrase(*ways).among(texts)
    assert [(n, match[0]) for n, match in found.items()] == [
        (n, either.search(texts[n])[0]) for n in (0, 2, 3)
    ]
