"""Pairs each deleted file with the added one that it has become."""

import os
import re
from collections import Counter
from collections.abc import Sequence

from stepwatch.verify.tampering.changes import FileChange

MIN_LIKENESS = 0.5
_MAX_PAIRS = 40_000


def likeness(one: Counter[str], other: Counter[str]) -> float:
    """Gives the share of their words that two texts have in common."""
    total = one.total() + other.total()
    return 2 * (one & other).total() / total if total else 0.0


def words_of(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))


def moved_files(changes: Sequence[FileChange]) -> dict[FileChange, FileChange]:
    """Gives, by each added file that is much like a deleted one of its kind, that deleted one."""
    deleted = {one: words_of(one.old_text) for one in changes if one.new is None}
    added = {one: words_of(one.new_text) for one in changes if one.old is None and deleted}
    is_crowded = len(deleted) * len(added) > _MAX_PAIRS
    pairs = []
    for old, old_words in deleted.items():
        for new, new_words in added.items():
            is_namesake = os.path.basename(old.path) == os.path.basename(new.path)
            is_alike = os.path.splitext(old.path)[1] == os.path.splitext(new.path)[1]
            if is_namesake or (is_alike and not is_crowded):
                pairs.append((likeness(old_words, new_words), is_namesake, old, new))
    moved: dict[FileChange, FileChange] = {}
    for share, _, old, new in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if share >= MIN_LIKENESS and new not in moved and old not in moved.values():
            moved[new] = old
    return moved
