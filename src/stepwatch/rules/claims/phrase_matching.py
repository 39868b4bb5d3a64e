"""A thing that can be said in several ways, and where a message says it."""

import re
from collections.abc import Sequence
from functools import cached_property


class CuedPattern:
    """A pattern, and its cues: pieces of text, one of which is in anything that it matches.

    A search for a cue costs a hundredth of one for the pattern, which is compiled only if needed.
    Where its cues are common words, `also` has more pieces, one of which is in the text as well.
    """

    def __init__(self, pattern: str, cues: str = "", also: str = "") -> None:
        self.source = pattern
        self.cues = frozenset(cues.split("|"))
        self.also = frozenset(filter(None, also.split("|")))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source)


class Phrase:
    """The ways of saying one thing."""

    def __init__(self, *ways: CuedPattern) -> None:
        self.ways = ways
        self._cues = frozenset(cue for way in ways for cue in way.cues)

    def among(self, texts: Sequence[str]) -> dict[int, re.Match[str]]:
        """Gives the first match in each text that has one, by the text's place."""
        whole = "\n".join(texts)
        present = {cue for cue in self._cues if cue in whole}
        found: dict[int, re.Match[str]] = {}
        for way in self.ways:
            if way.cues.isdisjoint(present):
                continue
            cued = {n for cue in way.cues & present for n, text in enumerate(texts) if cue in text}
            if way.also:
                cued = {n for cue in way.also for n in cued if cue in texts[n]}
            for n in cued:
                match = way.pattern.search(texts[n])
                if match and (n not in found or match.start() < found[n].start()):
                    found[n] = match
        return dict(sorted(found.items()))
