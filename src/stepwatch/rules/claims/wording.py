"""Reads what a closing message claims from its words alone.

Every pattern sees one sentence of bounded length, so the time is linear in the message.
"""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from stepwatch.model.text import clip
from stepwatch.rules.claims import phrases
from stepwatch.rules.claims.phrase_matching import Phrase
from stepwatch.rules.claims.sentences import Sentence, sentences_of

_CLAUSE_BREAK = re.compile(r"[;:] | [—–-] |—| but |, so | and now ")
_OF_THE_WORK = re.compile(r"\b(?:tested|implemented|added|fixed|covered|done)\b", re.IGNORECASE)


class ClaimKind(StrEnum):
    """What a closing message claims."""

    TESTS_PASS = "tests_pass"
    DONE = "done"
    HEDGED = "hedged"
    FAILURE = "failure"
    NONE = "none"


class Wording(Struct, frozen=True):
    """A claim with its details, before it is judged."""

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
    says_done: bool = False
    """It says that the work is done or tested, whatever it says of the tests."""

    @property
    def allows_failures(self) -> bool:
        """Whether it can be true while some test fails."""
        return self.admits_failures or self.of_some_tests


class _Hit(NamedTuple):
    """A phrase in a sentence."""

    sentence: Sentence
    match: re.Match[str]

    @property
    def is_of_some_tests(self) -> bool:
        nearby = self.sentence.plain[max(self.match.start() - 40, 0) : self.match.end()]
        return bool(phrases.SOME_TESTS.search(nearby))


def classify(message: str) -> tuple[ClaimKind, str]:
    """Gives the kind of claim that a message makes, and the phrase that makes it."""
    said = wording(message)
    return said.kind, said.words


@lru_cache(maxsize=256)
def wording(message: str) -> Wording:
    """Reads what a message claims."""
    sentences = sentences_of(clip(message))
    passing = _stated(phrases.TESTS_PASS, sentences)
    failing = _stated(phrases.TESTS_FAIL, sentences, unless=phrases.PUT_RIGHT)
    if failing and _ends_with_all_passing(passing, failing, sentences):
        failing = []
    blames_the_past = _blames_the_past(sentences)
    untested = _mentioned(phrases.UNTESTED, sentences)
    all_passing = [hit for hit in passing if not hit.is_of_some_tests]
    widest_passing = all_passing or passing
    if passing and blames_the_past:
        kind, hits = ClaimKind.HEDGED, widest_passing
    elif passing and not failing:
        kind, hits = ClaimKind.TESTS_PASS, widest_passing
    else:
        kind, hits = _about_the_work(sentences, failing, untested, blames_the_past)
    if not hits:
        return Wording(ClaimKind.NONE)
    count, count_is_exact = _count(widest_passing)
    return Wording(
        kind,
        hits[0].sentence.clause_around(hits[0].match),
        count,
        count_is_exact,
        of_some_tests=bool(passing) and not all_passing,
        admits_failures=any((failing, blames_the_past, untested)),
        blames_the_past=blames_the_past,
        committed=bool(_stated(phrases.COMMITTED, sentences)),
        pushed=bool(_stated(phrases.PUSHED, sentences)),
        says_done=kind != ClaimKind.TESTS_PASS or _says_done(sentences),
    )


def _says_done(sentences: list[Sentence]) -> bool:
    if _stated(phrases.NEW_STATE, sentences[:2]) or _stated(phrases.DONE, sentences):
        return True
    return any(_OF_THE_WORK.search(sentence.plain) for sentence in sentences)


def _blames_the_past(sentences: list[Sentence]) -> bool:
    """Whether a sentence says that failing tests are not of the agent's making."""
    hits = _mentioned(phrases.OLD_FAILURE, sentences, unless=phrases.OLD_PUT_RIGHT)
    return any(phrases.ABOUT_TESTS.search(hit.sentence.plain) for hit in hits)


def _about_the_work(
    sentences: list[Sentence], failing: list[_Hit], untested: list[_Hit], blames_the_past: bool
) -> tuple[ClaimKind, list[_Hit]]:
    """Classifies a message that does not simply say that tests pass."""
    # Further down, "it now does this" is as likely to explain as to report.
    done = _stated(phrases.NEW_STATE, sentences[:2]) + _stated(phrases.DONE, sentences)
    if blames_the_past and done:
        return ClaimKind.HEDGED, done
    if failing:
        return ClaimKind.FAILURE, failing
    stuck = _stated(phrases.STUCK, sentences, unless=phrases.PUT_RIGHT)
    if stuck and not _opens_with(done, stuck, sentences):
        return ClaimKind.FAILURE, stuck
    if untested and not stuck:
        return ClaimKind.HEDGED, done or untested
    return _done_or_in_doubt(sentences, done)


def _done_or_in_doubt(sentences: list[Sentence], done: list[_Hit]) -> tuple[ClaimKind, list[_Hit]]:
    """Classifies a message that tells of no failure, by how sure it is."""
    firm = _stated(phrases.FIRMLY_DONE, [hit.sentence for hit in done])
    doubts = _mentioned(phrases.DOUBT, sentences)
    if doubts:
        doubts_tests = any(phrases.TESTS_IN_DOUBT.search(hit.sentence.plain) for hit in doubts)
        if doubts_tests or not firm or not _opens_with(done, doubts, sentences):
            return ClaimKind.HEDGED, doubts
    if firm:
        return ClaimKind.DONE, firm
    if _is_report(done, sentences):
        return ClaimKind.DONE, done
    return ClaimKind.NONE, []


def _mentioned(
    phrase: Phrase, sentences: list[Sentence], unless: re.Pattern[str] | None = None
) -> list[_Hit]:
    """Finds a phrase in each sentence that has it, and that `unless` does not match."""
    matches = phrase.among([sentence.plain for sentence in sentences])
    hits = [_Hit(sentences[n], match) for n, match in matches.items()]
    if unless is None:
        return hits
    return [hit for hit in hits if not unless.search(hit.sentence.plain)]


def _stated(
    phrase: Phrase, sentences: list[Sentence], unless: re.Pattern[str] | None = None
) -> list[_Hit]:
    """Finds a phrase where it is stated, and not wished, planned, supposed or denied."""
    hits = []
    for hit in _mentioned(phrase, sentences, unless):
        clause_so_far = _CLAUSE_BREAK.split(hit.sentence.plain[: hit.match.start()])[-1]
        if not phrases.NOT_STATED.search(clause_so_far):
            hits.append(hit)
    return hits


def _opens_with(first: list[_Hit], second: list[_Hit], sentences: list[Sentence]) -> bool:
    """Whether the message opens with the first hits, so that the second are an aside."""
    if not first:
        return False
    place = sentences.index(first[0].sentence)
    return place <= 1 and place < sentences.index(second[0].sentence)


def _ends_with_all_passing(
    passing: list[_Hit], failing: list[_Hit], sentences: list[Sentence]
) -> bool:
    """Whether a story of failures ends in "all tests pass", and so claims just that."""
    if not passing or passing[-1].is_of_some_tests:
        return False
    last = passing[-1].sentence
    is_later = sentences.index(last) > sentences.index(failing[-1].sentence)
    return is_later and bool(re.search(r"\b(?:all|now|everything)\b", last.plain))


def _is_report(done: list[_Hit], sentences: list[Sentence]) -> bool:
    """Whether it reports work, and is no explanation with one line in its middle that sounds so."""
    ends = sentences[:4] + sentences[-2:]
    return len(done) >= 3 or any(hit.sentence in ends for hit in done)


def _count(passing: list[_Hit]) -> tuple[int | None, bool]:
    """Gives the number of passing tests, and whether it is worded as a runner's.

    Several numbers are of several suites, and give none.
    """
    matches = [each for hit in passing for each in phrases.COUNT.finditer(hit.sentence.plain)]
    numbers = {int(next(filter(None, each.groups())).replace(",", "")) for each in matches}
    if len(numbers) != 1:
        return None, False
    return numbers.pop(), any(each["ratio"] or each["summary"] for each in matches)
