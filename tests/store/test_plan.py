"""What a rollback plans, from the files as they are and as they were."""

import stat
from dataclasses import dataclass, field

import pytest

from stepwatch.store.plan import (
    PlanRules,
    differing_paths,
    is_within,
    make_plan,
    stored_spellings,
    unsaved_counterparts,
)
from stepwatch.store.trees import Gap
from tests.store.described import (
    ObjectsInMemory,
    as_text,
    checkpoint_of,
    entry_of,
    file,
    folder,
    ignored,
    link,
)

NOT_THE_AGENTS = "ignored, and not made by the agent"
TOO_LARGE = "not saved: over the size limit"
HOLDS_UNSAVED = "is now a folder that holds unsaved files"


@dataclass
class Case:
    now: dict
    then: dict
    swaps: str = ""
    """In order: `+` makes a path, `-` removes it and `~` replaces it."""
    kept: dict = field(default_factory=dict)
    lost: tuple = ()
    outgrown: tuple = ()
    limits: tuple = ()
    staying: tuple = ()
    stored: dict = field(default_factory=dict)
    agent_made: tuple = ()


CASES = {
    "nothing differs": Case({"a": "1", "d/b": "1"}, {"a": "1", "d/b": "1"}),
    "an edit": Case({"a": "2", "same": "1"}, {"a": "1", "same": "1"}, "~a"),
    "a new file": Case({"a": "1"}, {}, "-a"),
    "a removed file": Case({}, {"a": "1"}, "+a"),
    "a file's mode": Case({"a": file("1", 0o755)}, {"a": "1"}, "~a"),
    "a link with a file's bytes": Case({"a": link("1")}, {"a": "1"}, "~a"),
    "a folder's content": Case({"d/a": "2"}, {"d/a": "1"}, "~d/a"),
    "a folder's mode": Case({"d": folder(0o700)}, {"d": folder()}, "~d"),
    "a new folder": Case({"d/e/a": "1", "d.txt": "1"}, {}, "-d -d/e -d/e/a -d.txt"),
    "a removed folder": Case({}, {"d/e/a": "1"}, "+d +d/e +d/e/a"),
    "a removed empty folder": Case({}, {"d": folder()}, "+d"),
    "a file became a folder": Case({"d/a": "1"}, {"d": "1"}, "~d -d/a"),
    "a folder became a file": Case({"d": "1"}, {"d/a": "1"}, "~d +d/a"),
    # Ignored files
    "an ignored file was edited": Case({"e": ignored("2")}, {"e": ignored("1")}, "~e"),
    "an ignored file was removed": Case({}, {"d/e": ignored("1")}, "+d +d/e"),
    "a file only became ignored": Case({"e": ignored("1")}, {"e": "1"}),
    "a file became ignored, and was edited": Case({"e": ignored("2")}, {"e": "1"}, "~e"),
    "the user made an ignored file": Case({"e": ignored("1")}, {}, kept={"e": NOT_THE_AGENTS}),
    "the agent made one": Case({"d/e": ignored("1")}, {}, "-d -d/e", agent_made=["d/e"]),
    "the user's keeps its folders": Case(
        {"d/s/e": ignored("1"), "d/a": "1"}, {}, "-d/a", kept={"d/s/e": NOT_THE_AGENTS}
    ),
    "but not their modes": Case(
        {"d": folder(0o700), "d/e": ignored("1")},
        {"d": folder()},
        "~d",
        kept={"d/e": NOT_THE_AGENTS},
    ),
    "the user's is in a file's way": Case({"d/s/e": ignored("1")}, {"d": "1"}, "~d -d/s -d/s/e"),
    "an ignored folder does not come back empty": Case({}, {"d": ignored(folder())}),
    "but it takes a file's place": Case({"d": "1"}, {"d": ignored(folder())}, "~d"),
    # What was not saved
    "a new large file": Case({"a": Gap.TOO_LARGE}, {}, kept={"a": TOO_LARGE}),
    "a file that has grown": Case(
        {"a": Gap.TOO_LARGE}, {"a": "1"}, kept={"a": TOO_LARGE}, outgrown=["a"]
    ),
    "one that is unreadable now": Case(
        {"a": Gap.UNREADABLE}, {"a": "1"}, kept={"a": "not saved: unreadable"}
    ),
    "one that has shrunk": Case(
        {"a": "1"},
        {"a": Gap.TOO_LARGE},
        kept={"a": "was not saved at that point: over the size limit"},
    ),
    "one that was never saved": Case({"a": Gap.UNREADABLE}, {"a": Gap.TOO_LARGE}),
    "one that has gone": Case({}, {"d/a": Gap.TOO_LARGE}, lost=["d/a"]),
    "a cache that has gone": Case({}, {"__pycache__": Gap.IGNORED_FOLDER}),
    "a folder that is ignored now": Case(
        {"d": Gap.IGNORED_FOLDER},
        {"d/a": "1"},
        kept=dict.fromkeys(["d", "d/a"], "not saved: ignored folder"),
    ),
    "a folder that was ignored": Case(
        {"d/a": "1"},
        {"d": Gap.IGNORED_FOLDER},
        kept=dict.fromkeys(["d", "d/a"], "was not saved at that point: ignored folder"),
    ),
    "an unsaved file keeps its folder": Case(
        {"d/a": Gap.TOO_LARGE, "d/b": "1"}, {}, "-d/b", kept={"d/a": TOO_LARGE}
    ),
    "even from a file": Case(
        {"d/a": Gap.TOO_LARGE}, {"d": "1"}, kept={"d/a": TOO_LARGE, "d": HOLDS_UNSAVED}
    ),
    "a large file that the store has": Case({"a": Gap.TOO_LARGE}, {}, "-a", stored={"a": "big"}),
    "and that was small": Case({"a": Gap.TOO_LARGE}, {"a": "1"}, "~a", stored={"a": "big"}),
    # Paths that the user named
    "a named file": Case({"a": "2", "ab": "2"}, {"a": "1", "ab": "1"}, "~a", limits=["a"]),
    "a named folder": Case({"d/a": "1", "e/a": "1"}, {}, "-d -d/a", limits=["d"]),
    "the folders above it come back": Case(
        {}, {"d/s/a": "1", "d/b": "1", "e/a": "1"}, "+d +d/s +d/s/a", limits=["d/s/a"]
    ),
    "also in a file's place": Case({"d": "1"}, {"d/a": "1"}, "~d +d/a", limits=["d/a"]),
    "but not for nothing": Case({"d": "1"}, {"d/b": "1"}, limits=["d/a"]),
    "they do not go": Case({"d/a": "1"}, {}, "-d/a", limits=["d/a"]),
    "they do not become files": Case({"d/a": "1"}, {"d": "1"}, "-d/a", limits=["d/a"]),
    "they keep their modes": Case(
        {"d": folder(0o700), "d/a": "2"}, {"d/a": "1"}, "~d/a", limits=["d/a"]
    ),
    "nothing is said of other paths": Case(
        {"a": Gap.TOO_LARGE, "e": ignored("1")}, {"b": Gap.TOO_LARGE}, limits=["c"], staying=["a"]
    ),
    # Paths that are told to stay
    "a file stays": Case(
        {"a": "2", "b": "2"}, {"a": "1", "b": "1"}, "~b", {"a": "told"}, staying=["a"]
    ),
    "a folder stays whole": Case({"d/a": "1"}, {"d/b": "1"}, kept={"d": "told"}, staying=["d"]),
    "its folder stays with it": Case({"d/a": "1"}, {}, kept={"d/a": "told"}, staying=["d/a"]),
    "one that does not differ is not named": Case({"a": "1"}, {"a": "1"}, staying=["a"]),
    "one that has grown is not outgrown": Case(
        {"a": Gap.TOO_LARGE}, {"a": "1"}, kept={"a": "told"}, staying=["a"]
    ),
}


@pytest.fixture
def objects():
    return ObjectsInMemory(None)


def plan_of(objects, case):
    rules = PlanRules(
        limits=[path.encode() for path in case.limits],
        staying={path.encode(): "told" for path in case.staying},
        stored={path.encode(): entry_of(objects, it) for path, it in case.stored.items()},
        may_remove_ignored=lambda path: path.decode() in case.agent_made,
    )
    now, then = checkpoint_of(objects, case.now), checkpoint_of(objects, case.then)
    return make_plan(objects, now, then, rules)


def shown(swap):
    sign = {(False, True): "+", (True, False): "-", (True, True): "~"}
    return sign[bool(swap.now), bool(swap.want)] + swap.path.decode()


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_plan(objects, case):
    plan = plan_of(objects, case)
    assert " ".join(map(shown, plan.swaps)) == case.swaps
    assert as_text(plan.kept) == case.kept
    assert (as_text(plan.lost), as_text(plan.outgrown)) == ([*case.lost], [*case.outgrown])
    for swap in plan.swaps:
        for entry, side in (swap.now, case.now | case.stored), (swap.want, case.then):
            if entry and not entry.is_folder:
                assert entry == entry_of(objects, side[swap.path.decode()])


@pytest.mark.parametrize(
    ("now", "then", "limits", "modes"),
    [
        ({}, {"d": folder(0o700)}, [], {"d": 0o700}),
        ({"d/a": "2"}, {"d": folder(0o700), "d/a": "1"}, [], {"d": 0o700}),
        ({"d": folder(0o555), "d/s/a": "2"}, {"d/s/a": "1"}, ["d/s"], {"d": 0o555, "d/s": 0o755}),
        ({"d": folder(0o555), "d/a": "1"}, {}, [], {"d": 0o555}),
        ({"d": "1"}, {"d": folder(0o700), "d/a": "1"}, [], {"d": 0o700}),
        ({"d": "1"}, {"d/a": "1"}, ["d/a"], {"d": 0o755}),
        ({"d/a": "1", "b": "2"}, {"d/a": "1", "b": "1"}, [], {}),
    ],
)
def test_the_modes_of_the_folders_that_are_touched(objects, now, then, limits, modes):
    plan = plan_of(objects, Case(now, then, limits=limits))
    assert as_text(plan.modes) == {path: stat.S_IFDIR | mode for path, mode in modes.items()}


def test_with_no_rules_no_ignored_file_is_removed(objects):
    now, then = checkpoint_of(objects, {"e": ignored("1")}), checkpoint_of(objects, {})
    assert make_plan(objects, now, then, PlanRules()).swaps == []


def test_what_has_to_be_saved_before_it_can_go_back(objects):
    unsaved = dict.fromkeys(["was saved", "is new", "never was"], Gap.IGNORED_FILE)
    now = checkpoint_of(objects, {**unsaved, "is saved": "2"})
    then = {"was saved": "1", "never was": Gap.TOO_LARGE, "is saved": "1", "has gone": "1"}
    assert unsaved_counterparts(objects, now, checkpoint_of(objects, then)) == [b"was saved"]


def test_a_folder_comes_right_before_its_content(objects):
    now = checkpoint_of(objects, {"a.b": "1", "a/b": ignored("1"), "a-b": ignored("1")})
    paths = differing_paths(objects, now, checkpoint_of(objects, {}))
    assert paths == [b"a", b"a/b", b"a-b", b"a.b"]


@pytest.mark.parametrize(
    ("path", "expected"), [(b"a", True), (b"a/b/c", True), (b"ab", False), (b"b", False)]
)
def test_what_lies_within_a_path(path, expected):
    assert is_within(path, [b"a", b"b/c"]) == expected


def test_the_spellings_that_a_case_folding_disk_takes_for_one(objects):
    descriptions = {"Src/A.py": "1", "Src/b.py": "1"}, {"src/a.PY": "1", "lib/a.py": "1"}
    trees = [checkpoint_of(objects, each).tree for each in descriptions]
    assert stored_spellings(objects, trees, b"SRC/a.py") == [b"Src/A.py", b"src/a.PY"]
