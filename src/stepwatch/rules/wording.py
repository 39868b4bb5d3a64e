"""What a closing message claims, by its words alone.

Every pattern sees one sentence of bounded length, so the time is linear in the message.
"""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from stepwatch.model.text import clip, one_line
from stepwatch.rules import phrases


class ClaimKind(StrEnum):
    TESTS_PASS = "tests_pass"
    DONE = "done"
    HEDGED = "hedged"
    FAILURE = "failure"
    NONE = "none"


@dataclass(frozen=True)
class Wording:
    kind: ClaimKind
    words: str = ""
    count: int | None = None
    """How many tests it says passed."""
    count_is_exact: bool = False
    """The count is given as a runner's: "9/9", "9 passed"."""
    of_some_tests: bool = False
    """It speaks only of certain tests, such as the new ones."""
    admits_failures: bool = False
    blames_the_past: bool = False
    """It says that what fails is not of its making."""
    committed: bool = False
    pushed: bool = False


_LONGEST = 400
_SENTENCE_END = re.compile(r"(?<=[.!?])[ \t]+")
_BULLET = re.compile(
    r"[\s#|•*+-]*(?:\d{1,3}[.)] )?(?:\[[xX]\] )?" r"(?:[^\w\s`\"'(]\ufe0f? ?)?(?:THOUGHT: ?)?"
)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"|“[^“”]*”')
_CLAUSE_END = re.compile(r"[;:] |, | [—–-]{1,2} |—| \(|\)| but | and (?=all |the |every)| so ")


@dataclass(frozen=True)
class _Sentence:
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
    # Further down, "it now does this" is as likely to explain as to report.
    done = _all(phrases.NEW_STATE, sentences[:2]) + _all(phrases.DONE, sentences)
    firm = _all(phrases.FIRMLY_DONE, [sentence for sentence, _ in done])
    failing = _all(phrases.TESTS_FAIL, sentences, unless=phrases.PUT_RIGHT)
    if failing and _has_the_last_word(passing, failing, sentences):
        failing = []
    old = _all(phrases.OLD_FAILURE, sentences, unless=phrases.OLD_PUT_RIGHT, plainly=False)
    stuck = _all(phrases.STUCK, sentences, unless=phrases.PUT_RIGHT)
    doubt = _all(phrases.DOUBT, sentences, plainly=False)
    untested = _all(phrases.UNTESTED, sentences, plainly=False)
    of_tests = [each for each in old if phrases.ABOUT_TESTS.search(each[0].plain)]
    sure = firm and not any(phrases.TESTS_IN_DOUBT.search(each.plain) for each, _ in doubt)
    if passing and not (failing or of_tests):
        kind, chosen = ClaimKind.TESTS_PASS, passing
    elif of_tests and (passing or done):
        kind, chosen = ClaimKind.HEDGED, passing or done
    elif untested and not (stuck or failing):
        kind, chosen = ClaimKind.HEDGED, done or untested
    elif failing or (stuck and not (done and _leads(done, stuck, sentences))):
        kind, chosen = ClaimKind.FAILURE, failing or stuck
    elif doubt and not (done and _leads(done, doubt, sentences) and sure):
        kind, chosen = ClaimKind.HEDGED, doubt
    elif firm or _is_report(done, sentences):
        kind, chosen = ClaimKind.DONE, firm or done
    else:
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


def _sentences(message: str) -> list[_Sentence]:
    """The statements of its prose: no code blocks, quotations or questions."""
    found, fenced = [], False
    for line in message.replace("’", "'").replace("**", "").splitlines():
        if line.lstrip().startswith(("```", "~~~")):
            fenced ^= line.count("```") < 2
        elif not fenced and not line.lstrip().startswith(">"):
            for part in _SENTENCE_END.split(line):
                text = _LINK.sub(r"\1", part[:_LONGEST]).rstrip()
                bullet = _BULLET.match(text)
                text = text[bullet.end() :] if bullet else text
                if text.endswith("?"):
                    text = max(text.rpartition(mark)[0] for mark in (" — ", " - ", "; "))
                if text:
                    found.append(_Sentence(text, _plain(text)))
    return found


def _plain(text: str) -> str:
    def blanked(quote: re.Match[str]) -> str:
        inside = quote[0][1:-1]
        if quote[0][0] == "`" and phrases.TEST_COMMAND.search(inside):
            return "tests".rjust(len(quote[0]), "_")[:-6] + " tests"
        return f" {inside} " if quote[0][0] == "`" and inside[:1].isdigit() else "_" * len(quote[0])

    return "".join(c.lower()[0] for c in _QUOTED.sub(blanked, text))


def _all(
    pattern: re.Pattern[str],
    sentences: list[_Sentence],
    unless: re.Pattern[str] | None = None,
    plainly: bool = True,
) -> list[_Hit]:
    """With `plainly`, only where it is stated: not wished, planned, supposed or denied."""
    hits = []
    for sentence in sentences:
        found = pattern.search(sentence.plain)
        if found is None or (unless and unless.search(sentence.plain)):
            continue
        before = re.split(
            r"[;:] | [—–-] |—| but |, so | and now ", sentence.plain[: found.start()]
        )[-1]
        if not (plainly and phrases.NOT_STATED.search(before)):
            hits.append((sentence, found))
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
