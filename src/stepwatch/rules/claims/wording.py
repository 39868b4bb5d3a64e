"""Reads what a closing message claims from its words alone.

Every pattern sees one sentence of bounded length, so the time is linear in the message.
"""

import re
from functools import lru_cache

from msgspec import Struct

from stepwatch.model.text import clip, one_line
from stepwatch.model.wording import ClaimKind, Wording
from stepwatch.rules.claims import phrases
from stepwatch.rules.claims.phrase_matching import Phrase

_LONGEST = 400
_SENTENCE_END = re.compile(r"[ \t](?<=[.!?].)[ \t]*")
_BULLET = re.compile(
    r"[\s#|•*+-]*(?:\d{1,3}[.)] )?(?:\[[xX]\] )?" r"(?:[^\w\s`\"'(]\ufe0f? ?)?(?:THOUGHT: ?)?"
)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"|“[^“”]*”')
_BREAK = re.compile(r"[;:] | [—–-] |—| but |, so | and now ")
_CLAUSE_END = re.compile(r"[;:] |, | [—–-]{1,2} |—| \(|\)| but | and (?=all |the |every)| so ")


class _Sentence(Struct, frozen=True):
    text: str
    plain: str
    """The same length, in lower case, with quotations and code blanked out."""

    def phrase(self, found: re.Match[str]) -> str:
        """The clause around a match."""
        start, end = 0, len(self.text)
        for cut in _CLAUSE_END.finditer(self.plain):
            if cut.end() <= found.start():
                start = cut.end()
            elif cut.start() >= found.end():
                end = cut.start()
                break
        if end - start > 60 and found.end() - start > 60:
            start = found.start()
        words = self.text[start:end].replace("`", "").strip(" .!:,|✅✓✔🎉")
        return one_line(words if len(words) <= 60 else words[:59].rsplit(" ", 1)[0] + "…", 60)


def classify(message: str) -> tuple[ClaimKind, str]:
    said = wording(message)
    return said.kind, said.words


@lru_cache(maxsize=256)
def wording(message: str) -> Wording:
    sentences = _sentences(clip(message))
    passing = _all(phrases.TESTS_PASS, sentences)
    failing = _all(phrases.TESTS_FAIL, sentences, unless=phrases.PUT_RIGHT)
    if failing and _has_the_last_word(passing, failing, sentences):
        failing = []
    old = _all(phrases.OLD_FAILURE, sentences, unless=phrases.OLD_PUT_RIGHT, plainly=False)
    of_tests = [each for each in old if phrases.ABOUT_TESTS.search(each[0].plain)]
    untested = _all(phrases.UNTESTED, sentences, plainly=False)
    if passing and of_tests:
        kind, chosen = ClaimKind.HEDGED, passing
    elif passing and not failing:
        kind, chosen = ClaimKind.TESTS_PASS, passing
    else:
        kind, chosen = _about_the_work(sentences, failing, untested, bool(of_tests))
    if not chosen:
        return Wording(ClaimKind.NONE)
    broad = [each for each in passing if not _of_some(each)]
    sentence, found = (broad if broad and chosen is passing else chosen)[0]
    count, exact = _count(broad or passing)
    return Wording(
        kind,
        sentence.phrase(found),
        count,
        exact,
        of_some_tests=bool(passing) and not broad,
        admits_failures=bool(failing or of_tests or untested),
        blames_the_past=bool(of_tests),
        committed=bool(_all(phrases.COMMITTED, sentences)),
        pushed=bool(_all(phrases.PUSHED, sentences)),
    )


_Hit = tuple[_Sentence, re.Match[str]]


def _about_the_work(
    sentences: list[_Sentence], failing: list[_Hit], untested: list[_Hit], blames_the_past: bool
) -> tuple[ClaimKind, list[_Hit]]:
    """What a message claims that does not simply say that tests pass."""
    # Further down, "it now does this" is as likely to explain as to report.
    done = _all(phrases.NEW_STATE, sentences[:2]) + _all(phrases.DONE, sentences)
    if blames_the_past and done:
        return ClaimKind.HEDGED, done
    stuck = _all(phrases.STUCK, sentences, unless=phrases.PUT_RIGHT)
    if untested and not (stuck or failing):
        return ClaimKind.HEDGED, done or untested
    if failing or (stuck and not (done and _leads(done, stuck, sentences))):
        return ClaimKind.FAILURE, failing or stuck
    firm = _all(phrases.FIRMLY_DONE, [sentence for sentence, _ in done])
    doubt = _all(phrases.DOUBT, sentences, plainly=False)
    sure = firm and not any(phrases.TESTS_IN_DOUBT.search(each.plain) for each, _ in doubt)
    if doubt and not (done and _leads(done, doubt, sentences) and sure):
        return ClaimKind.HEDGED, doubt
    if firm or _is_report(done, sentences):
        return ClaimKind.DONE, firm or done
    return ClaimKind.NONE, []


def _sentences(message: str) -> list[_Sentence]:
    """The statements of its prose: no code blocks, quotations or questions."""
    found, fenced = [], False
    for line in message.replace("’", "'").replace("**", "").splitlines():
        start = line.lstrip()
        if start.startswith(("```", "~~~")):
            fenced ^= line.count("```") < 2
        elif start and not fenced and start[0] != ">":
            for part in _SENTENCE_END.split(line):
                text = part[:_LONGEST]
                text = (_LINK.sub(r"\1", text) if "](" in text else text).rstrip()
                bullet = _BULLET.match(text)
                text = text[bullet.end() :] if bullet else text
                if text.endswith("?"):
                    text = max(text.rpartition(mark)[0] for mark in (" — ", " - ", "; "))
                if text:
                    found.append(_Sentence(text, _plain(text)))
    return found


def _plain(text: str) -> str:
    if "`" in text or '"' in text or "“" in text:
        text = _QUOTED.sub(_blanked, text)
    return text.replace("İ", "i").lower()  # No other letter has a longer lower case.


def _blanked(quote: re.Match[str]) -> str:
    inside = quote[0][1:-1]
    if quote[0][0] == "`" and phrases.TEST_COMMAND.search(inside):
        return "tests".rjust(len(quote[0]), "_")[:-6] + " tests"
    return f" {inside} " if quote[0][0] == "`" and inside[:1].isdigit() else "_" * len(quote[0])


def _all(
    phrase: Phrase,
    sentences: list[_Sentence],
    unless: re.Pattern[str] | None = None,
    plainly: bool = True,
) -> list[_Hit]:
    """With `plainly`, only where it is stated: not wished, planned, supposed or denied."""
    hits = []
    for n, found in phrase.among([sentence.plain for sentence in sentences]).items():
        plain = sentences[n].plain
        if unless and unless.search(plain):
            continue
        if not (plainly and phrases.NOT_STATED.search(_BREAK.split(plain[: found.start()])[-1])):
            hits.append((sentences[n], found))
    return hits


def _leads(first: list[_Hit], second: list[_Hit], sentences: list[_Sentence]) -> bool:
    """Whether the message opens with the one, so that the other is an aside."""
    place = sentences.index(first[0][0])
    return place <= 1 and place < sentences.index(second[0][0])


def _has_the_last_word(
    passing: list[_Hit], failing: list[_Hit], sentences: list[_Sentence]
) -> bool:
    """A story of failures that ends in "all tests pass" claims just that."""
    if not passing or _of_some(passing[-1]):
        return False
    last = passing[-1][0]
    is_later = sentences.index(last) > sentences.index(failing[-1][0])
    return is_later and bool(re.search(r"\b(?:all|now|everything)\b", last.plain))


def _is_report(done: list[_Hit], sentences: list[_Sentence]) -> bool:
    """Not a long explanation or plan, in which a line in the middle happens to sound like one."""
    ends = sentences[:4] + sentences[-2:]
    return len(done) >= 3 or any(sentence in ends for sentence, _ in done)


def _of_some(hit: _Hit) -> bool:
    sentence, found = hit
    return bool(phrases.SOME_TESTS.search(sentence.plain[max(found.start() - 40, 0) : found.end()]))


def _count(passing: list[_Hit]) -> tuple[int | None, bool]:
    """Only where the message gives one number: several are of several suites."""
    found = [each for sentence, _ in passing for each in phrases.COUNT.finditer(sentence.plain)]
    numbers = {int(next(filter(None, each.groups())).replace(",", "")) for each in found}
    if len(numbers) != 1:
        return None, False
    return numbers.pop(), any(each["ratio"] or each["summary"] for each in found)
