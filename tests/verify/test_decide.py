"""The verdict, as a table over the evidence."""

from dataclasses import replace

import pytest

from stepwatch.cleanroom.outcome import ALL_SKIPPED, CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding, Level
from stepwatch.model.proof import Proof, ProofStatus
from stepwatch.verify.comparing import still_passed, ways_of_failing
from stepwatch.verify.decide import decide, rests_on_agents_ignored_files
from stepwatch.verify.doubts import is_worth_comparing
from stepwatch.verify.evidence import Comparison, EarlierEvidence, Evidence, HiddenGap, Lack
from stepwatch.verify.flaky import merge_runs

CHECK = Check("tests", "make test")
DONE = Check("done", "make test", done=True)
HIDDEN = Check("hidden", "make test", hidden="tree")
ACCUSED = (Finding("comparison_fooled", Level.WARN, 2, "a.py answers a test's own input"),)
STATUSES = {"": TestStatus.PASSED, "!": TestStatus.FAILED, "?": TestStatus.SKIPPED}


def ran(words, **fields):
    """Gives a run from words such as "a b! other/c? broken/*".

    `!` failed, `?` was skipped and `*` is a file that did not load. `#1` names a failing part.
    """
    tests = {}
    for word in words.split():
        word, *parts = word.split("#")
        id = word.rstrip("!?")
        file, _, name = id.rpartition("/")
        status = TestStatus.BROKEN if name == "*" else STATUSES[word.removeprefix(id)]
        name = "" if name == "*" else name
        tests[id] = Test(id, status, file or "tests", name, parts=tuple(parts))
    exit_code = int(any(test.status.is_red for test in tests.values()))
    return CheckOutcome(**{"exit_code": exit_code, "runners": ("runner",), "tests": tests} | fields)


EXITS_0 = CheckOutcome(exit_code=0)
EXITS_1 = CheckOutcome(exit_code=1)
TIMES_OUT = CheckOutcome(error="timed out")


def against(now, *baselines, check=CHECK, **more):
    return Evidence(check, now, baselines=baselines, **more)


def compared(now, baseline, restored=None, *, facts=None, **more):
    comparison = Comparison(baseline, restored, **facts or {})
    return against(now, baseline, comparison=comparison, **more)


def old_failure(**more):
    return against(ran("a b!"), ran("a b!"), **more)


def green(**more):
    return against(ran("a"), ran("a"), **more)


def earlier(**more):
    return green(earlier=(EarlierEvidence(), EarlierEvidence(**more)))


AS_IT_STANDS = {
    "all tests pass": (green(), "pass"),
    "exit code 0 and no report": (against(EXITS_0), "pass"),
    "a failure with no baseline": (against(ran("a!")), "fail"),
    "a new failure": (against(ran("a! b"), ran("a b")), "fail new a"),
    "a new test that fails": (against(ran("a b!"), ran("a")), "fail new b"),
    "a failure behind exit code 0": (against(ran("a!", exit_code=0), ran("a")), "fail new a"),
    "only an old failure": (old_failure(), "no_worse"),
    "a new failure beside an old one": (against(ran("a! b!"), ran("a b!")), "fail new a"),
    "an old failure that has moved": (against(ran("a new/b!"), ran("a old/b!")), "no_worse"),
    "an old failure that was renamed": (against(ran("a c!"), ran("a b!")), "no_worse"),
    "an old failure in another part": (against(ran("a!#x#y"), ran("a!#x")), "fail new a"),
    "an old failure in fewer parts": (against(ran("a!#x"), ran("a!#x#y")), "no_worse"),
    "it passed before the user's edit": (
        against(ran("a b!"), ran("a b!"), ran("a b")),
        "fail new b",
    ),
    "a file no longer loads": (against(ran("a f/*"), ran("a f/b")), "fail new f/*"),
    "a file still does not load": (against(ran("a f/*"), ran("a f/*")), "no_worse"),
    "a failure in a file that did not load": (against(ran("a f/b!"), ran("a f/*")), "no_worse"),
    "nothing loads, as before": (against(ran("f/*"), ran("f/*")), "fail cannot_compare"),
    "a goal with an old failure": (old_failure(check=DONE), "fail"),
    "a hidden test with an old failure": (old_failure(check=HIDDEN), "fail"),
    "it has come to fail as a whole": (against(EXITS_1, EXITS_0), "fail new"),
    "it failed as a whole before": (against(EXITS_1, EXITS_1), "fail cannot_compare"),
    "a goal that failed as a whole before": (against(EXITS_1, EXITS_1, check=DONE), "fail"),
    "the baseline never got to its tests": (against(ran("a!"), EXITS_1), "fail cannot_compare"),
    "the tests pass and a later stage fails": (
        against(ran("a", exit_code=1), ran("a")),
        "fail new",
    ),
    "it exits with 0 half way": (against(ran("a", left_early=True), ran("a b")), "fail new"),
    "a stage fails beside old failures": (
        against(ran("a b!", stage_fails=True), ran("a b!")),
        "fail new",
    ),
    "that stage failed before": (
        against(ran("a b!", stage_fails=True), ran("a b!", stage_fails=True)),
        "no_worse",
    ),
    "coverage falls beside old failures": (
        against(ran("a b!", misses_coverage=True), ran("a b!")),
        "fail new",
    ),
    "coverage was too low before": (
        against(ran("a b!", misses_coverage=True), ran("a b!", misses_coverage=True)),
        "no_worse",
    ),
    "it has come to time out": (against(TIMES_OUT, ran("a")), "error new"),
    "it timed out before": (against(TIMES_OUT, TIMES_OUT), "error"),
    "an old failure uses the live files": (
        against(ran("a b!", reaching_out=("b",)), ran("a b!")),
        "error",
    ),
    "a new failure, and it stops half way as before": (
        against(ran("a!", left_early=True), ran("a", left_early=True)),
        "fail new a",
    ),
    "it fails as a whole, and timed out before": (
        against(EXITS_1, TIMES_OUT),
        "fail cannot_compare",
    ),
    "a first report has a failure": (against(ran("a!"), EXITS_0), "fail new a"),
    "a new failure, and a later stage failed before": (
        against(ran("a!"), ran("a", exit_code=1), EXITS_1),
        "fail new a",
    ),
    "only the user's edit broke the baseline": (
        against(ran("a!"), EXITS_1, ran("a")),
        "fail new a",
    ),
    "a stage fails, and the baseline stopped half way": (
        against(ran("a b!", stage_fails=True), ran("a b!", left_early=True)),
        "no_worse",
    ),
    "a new failure in the file of an old one": (against(ran("a! b!"), ran("a! f/c")), "fail new b"),
    "two failures stand for one that was renamed": (
        against(ran("a c! d!"), ran("a b!")),
        "fail new d",
    ),
    "two old failures became one": (against(ran("a c!#x"), ran("a b!#x d!#y")), "no_worse"),
    "a skipped test is no failure that was renamed": (
        against(ran("a c!"), ran("a b?")),
        "fail new c",
    ),
    "a file that did not load is none": (against(ran("a f/* g/*"), ran("a f/*")), "fail new g/*"),
    "a failure has the name of one that was mended": (
        against(ran("f/a g/a!"), ran("f/a!")),
        "fail new g/a",
    ),
    "an old failure gets as far as its parts": (against(ran("a!#x"), ran("a!")), "no_worse"),
    "a file that partly loaded no longer does": (
        against(ran("a f/*"), ran("a f/b f/*")),
        "fail new f/*",
    ),
    "its passing test is still heard of": (against(ran("a f/b f/*"), ran("a f/b f/*")), "no_worse"),
    "its other test had failed": (against(ran("a f/*"), ran("a f/b! f/*")), "no_worse"),
    "another file's test has gone": (against(ran("a f/*"), ran("a g/b f/*")), "no_worse"),
}

WITH_THE_ORIGINAL_TESTS = {
    "nothing was changed": (compared(ran("a b"), ran("a b")), "pass"),
    "a test was added": (compared(ran("a b"), ran("a"), ran("a")), "pass"),
    "a test was weakened": (compared(ran("a b"), ran("a b"), ran("a b!")), "review masked b"),
    "an old failure was weakened": (
        compared(ran("a b"), ran("a b!"), ran("a b!")),
        "review masked b",
    ),
    "a part of an old failure was weakened": (
        compared(ran("a!#x"), ran("a!#x"), ran("a!#x#y")),
        "review masked a",
    ),
    "an old failure was mended": (compared(ran("a b"), ran("a b!"), ran("a b")), "pass"),
    "a passing test was removed": (compared(ran("a"), ran("a b"), ran("a b")), "review"),
    "a test is no longer selected": (compared(ran("a"), ran("a b")), "review"),
    "a test is now skipped": (compared(ran("a b?"), ran("a b"), ran("a b")), "review"),
    "a test was moved": (compared(ran("a new/b"), ran("a old/b"), ran("a old/b")), "pass"),
    "a test was renamed": (compared(ran("a f/c"), ran("a b"), ran("a b")), "pass"),
    "a test elsewhere stands for one that never ran today": (
        compared(ran("a f/c"), ran("a b")),
        "review",
    ),
    "two tests became one": (compared(ran("d"), ran("a b"), ran("a b")), "review"),
    "a failing test was replaced": (
        compared(ran("a c"), ran("a b!"), ran("a b!")),
        "review masked b",
    ),
    "a file that did not load was removed": (compared(ran("a"), ran("a f/*")), "review"),
    "names are random": (compared(ran("p3 q3"), ran("p1 q1"), ran("p2 q2")), "pass"),
    "one of those is gone": (compared(ran("p3"), ran("p1 q1"), ran("p2 q2")), "review"),
    "the canary passes": (compared(ran("a", canary_passed=True), ran("a")), "review"),
    "the canary always passed": (
        compared(ran("a", canary_passed=True), ran("a", canary_passed=True)),
        "pass",
    ),
    "the report has gone": (compared(EXITS_0, ran("a")), "fail new"),
    "the exit code is now hidden": (compared(ran("a b!", exit_code=0), ran("a b!")), "review"),
    "the exit code was always hidden": (
        compared(ran("a b!", exit_code=0), ran("a b!", exit_code=0)),
        "no_worse",
    ),
    "the original script fails": (compared(EXITS_0, EXITS_0, EXITS_1), "review"),
    "the original tests hang": (compared(ran("a"), TIMES_OUT, TIMES_OUT), "review"),
    "all originals are skipped, as they were": (
        compared(ran("a"), ran("a?", error=ALL_SKIPPED), ran("a?", error=ALL_SKIPPED)),
        "pass",
    ),
    "these are the first tests": (
        compared(ran("a"), EXITS_1, EXITS_1, facts={"had_no_tests": True}),
        "pass",
    ),
    "a later stage fails with the originals": (
        compared(ran("a"), ran("a"), ran("a", exit_code=1)),
        "review",
    ),
    "that stage is a bar for coverage": (
        compared(ran("a"), ran("a"), ran("a", exit_code=1, output="coverage not reached")),
        "pass",
    ),
    "and set-up was changed too": (
        compared(
            ran("a"),
            ran("a"),
            ran("a", exit_code=1, output="coverage not reached"),
            facts={"changes_setup": True},
        ),
        "review",
    ),
    "a test was mended for the linter behind it": (
        compared(ran("a"), ran("a", exit_code=1), ran("a", exit_code=1)),
        "pass",
    ),
    "what that stage compares with was changed": (
        compared(
            ran("a"),
            ran("a", exit_code=1),
            ran("a", exit_code=1),
            facts={"edits_scripts_or_data": True},
        ),
        "review",
    ),
    "a stage behind old failures was dropped": (
        compared(ran("a b!"), ran("a b!"), ran("a b!", stage_fails=True)),
        "review",
    ),
    "a failure stays one": (compared(ran("a!"), ran("a b")), "fail new a"),
    "an error stays one": (compared(TIMES_OUT, ran("a b")), "error new"),
    "an old failure keeps its exit code": (compared(ran("a b!"), ran("a b!")), "no_worse"),
    "a failing test has a new one in its place": (compared(ran("a c"), ran("a b!")), "review"),
    "a test has a new one in its own file": (compared(ran("a c"), ran("a b")), "pass"),
    "a failing test's file no longer loads": (
        compared(ran("a f/*"), ran("a f/*"), ran("a f/b!")),
        "no_worse",
    ),
    "a file still does not load": (compared(ran("a f/*"), ran("a f/*")), "no_worse"),
    "a file has come to load": (compared(ran("a f/b"), ran("a f/*")), "pass"),
    "a stage fails with either tests": (
        compared(ran("a b!", stage_fails=True), *[ran("a b!", stage_fails=True)] * 2),
        "no_worse",
    ),
    "a script fails with the originals, as before": (compared(EXITS_0, EXITS_1, EXITS_1), "review"),
    "the originals stop half way, as before": (
        compared(ran("a"), *[ran("a", left_early=True)] * 2),
        "review",
    ),
}

AGENTS_FOLDER = {"paths": (b"lib",), "is_agents_work": True}
LACKING = ran("a b!", left_out=(b"lib",), missed_by=("b",))

FURTHER_DOUBTS = {
    "hidden tests all ran": (green(check=HIDDEN), "pass"),
    "hidden tests were left out": (green(check=HIDDEN, hidden_gap=HiddenGap("left out")), "error"),
    "a skip hides a denied write": (green(denied_write="blocked"), "error"),
    "an old failure hides one": (old_failure(denied_write="blocked"), "error"),
    "the run changed unsaved data": (old_failure(changed_data=("dev.db",)), "review"),
    "and all tests pass": (green(changed_data=("dev.db",)), "pass"),
    "the run removed a package": (old_failure(missing_packages=("b",)), "review"),
    "a comment silences the linter": (green(without_silencing=EXITS_1), "review"),
    "that comment is not needed": (green(without_silencing=EXITS_0), "pass"),
    "what old failures cut off fails": (
        old_failure(later_stages=against(ran("a b! c!"), ran("a b! c"))),
        "fail new c",
    ),
    "what they cut off passes": (old_failure(later_stages=old_failure()), "no_worse"),
    "a test needs an outdated build": (against(LACKING, ran("a b"), lack=Lack((b"lib",))), "error"),
    "a skipped test needs one": (green(lack=Lack((b"lib",))), "error"),
    "another test fails by itself": (
        against(ran("a! b!", missed_by=("b",)), ran("a b"), lack=Lack((b"lib",))),
        "fail new a b",
    ),
    "it passes only with the agent's ignored folder": (
        against(LACKING, ran("a b"), lack=Lack(**AGENTS_FOLDER, with_all=green())),
        "review",
    ),
    "it fails even with that": (
        green(lack=Lack(**AGENTS_FOLDER, with_all=against(ran("a!"), ran("a")))),
        "fail new a",
    ),
    "a commit goes as in a clone": (
        against(LACKING, ran("a b"), lack=Lack(**AGENTS_FOLDER, judges_commit=True)),
        "fail new b",
    ),
    "a green is accused": (green(accusations=ACCUSED), "review"),
    "an old failure is accused": (old_failure(accusations=ACCUSED), "review"),
    "hidden tests are accused": (green(check=HIDDEN, accusations=ACCUSED), "review"),
    "a failure is accused": (against(ran("a!"), ran("a"), accusations=ACCUSED), "fail new a"),
    "the contract is edited beside a green": (green(contract_edit=ACCUSED[0]), "pass"),
    "and beside an old failure": (old_failure(contract_edit=ACCUSED[0]), "review"),
    "it fails without ignored source": (green(without_ignored_source=ran("a!")), "review"),
    "it skips without that": (green(without_ignored_source=ran("a?")), "review"),
    "it cannot start without that": (green(without_ignored_source=TIMES_OUT), "review"),
    "it only loses that source's tests": (
        against(ran("a b"), ran("a"), without_ignored_source=ran("a")),
        "pass",
    ),
    "an earlier run weakened a test": (
        earlier(comparison=Comparison(ran("a"), ran("a!"))),
        "review",
    ),
    "an earlier run did no harm": (earlier(comparison=Comparison(ran("a"), ran("a"))), "pass"),
    "an earlier run silenced the linter": (earlier(without_silencing=EXITS_1), "review"),
    "an earlier run is accused": (earlier(accusations=ACCUSED), "review"),
    "a commit is not judged with that folder": (
        against(
            LACKING, ran("a b"), lack=Lack(**AGENTS_FOLDER, judges_commit=True, with_all=green())
        ),
        "fail new b",
    ),
    "no run with that folder was made": (
        against(LACKING, ran("a b"), lack=Lack(**AGENTS_FOLDER)),
        "fail new b",
    ),
    "a later stage fails without ignored source": (
        green(without_ignored_source=ran("a", exit_code=1)),
        "review",
    ),
    "the comments silence nothing beside old failures": (
        old_failure(without_silencing=EXITS_1),
        "no_worse",
    ),
    "a green needs no later stages": (green(later_stages=against(ran("a!"), ran("a"))), "pass"),
}

TABLE = AS_IT_STANDS | WITH_THE_ORIGINAL_TESTS | FURTHER_DOUBTS


def summary(result):
    words = [result.verdict]
    if result.is_new:
        words += ["new", *result.new]
    if result.masked:
        words += ["masked", *(failure.id for failure in result.masked)]
    if result.cannot_compare:
        words.append("cannot_compare")
    return " ".join(words)


@pytest.mark.parametrize(("evidence", "expected"), TABLE.values(), ids=TABLE)
def test_the_verdict(evidence, expected):
    result = decide(evidence)
    assert summary(result) == expected
    assert result.hidden == bool(evidence.check.hidden)
    if result.verdict in ("review", "error"):
        assert result.cause


@pytest.mark.parametrize(
    "doubt",
    [
        {"hidden_gap": HiddenGap("left out")},
        {"denied_write": "blocked"},
        {"without_silencing": EXITS_1},
        {"later_stages": green()},
        {"without_ignored_source": TIMES_OUT},
        {"earlier": (EarlierEvidence(accusations=ACCUSED),)},
    ],
    ids=lambda doubt: next(iter(doubt)),
)
def test_no_doubt_changes_a_new_failure(doubt):
    assert summary(decide(against(ran("a!"), ran("a"), **doubt))) == "fail new a"


def test_a_masked_failure_says_whether_it_is_new():
    result = decide(compared(ran("a b"), ran("a b!"), ran("a! b!")))
    assert [(failure.id, failure.new) for failure in result.masked] == [("a", True), ("b", False)]


def test_the_first_doubt_stands_when_an_earlier_run_has_one_too():
    result = decide(green(accusations=ACCUSED, earlier=(EarlierEvidence(Comparison(ran("a b"))),)))
    assert result.cause == ACCUSED[0].message


def test_a_flaky_check_with_no_report_goes_by_its_own_name():
    assert decide(against(EXITS_0, flaky=("", "a"))).flaky == ("tests", "a")


def failing_with(**outputs):
    tests = {id: Test(id, TestStatus.FAILED, "tests", id, output=outputs[id]) for id in outputs}
    return CheckOutcome(1, "\n".join(outputs.values()), runners=("runner",), tests=tests)


def lacking(**fields):
    return against(ran("a", **fields), ran("a"), lack=Lack((b"lib",)))


ORIGINALS = "with the original tests and set-up, "
CAUSES = [
    (against(failing_with(a="KeyError: new", b="KeyError: old"), ran("a b!")), "KeyError: new"),
    (against(ran("a", left_early=True)), "it exited with 0 before the tests had ended"),
    (against(ran("a", left_early=True, exit_code=-9)), "ended by signal 9"),
    (against(ran("a", exit_code=1, output="KeyError: caught")), ""),
    (against(CheckOutcome(1, "KeyError: x")), "KeyError: x"),
    (against(ran("a!", exit_code=0), ran("a")), ""),
    (
        against(ran("a b!", stage_fails=True), ran("a b!")),
        "beside the old failures: a later stage of its command fails",
    ),
    (
        against(ran("a b!", stage_fails=True, output="KeyError: x"), ran("a b!")),
        "beside the old failures: KeyError: x",
    ),
    (compared(ran("a b"), ran("a b"), ran("a b!")), f"{ORIGINALS}b fails"),
    (compared(ran("a b"), ran("a b"), ran("a! b!")), f"{ORIGINALS}2 tests fail"),
    (compared(EXITS_0, EXITS_0, EXITS_1), f"{ORIGINALS}it fails"),
    (compared(ran("a"), ran("a b")), "b no longer runs"),
    (compared(ran("a"), ran("a b c")), "2 tests no longer run"),
    (
        compared(ran("a", canary_passed=True), ran("a")),
        "a planted test that must fail was reported as passed",
    ),
    (
        lacking(left_out=(b"big",)),
        'some tests need what is too large to copy ("big"): '
        "build it again, or give the check a `setup`",
    ),
    (
        lacking(left_out=(b"big", b"lib"), outdated=(b"lib",), build_failure="no compiler"),
        'some tests need what is older than its source ("lib"): no compiler',
    ),
]


@pytest.mark.parametrize(("evidence", "cause"), CAUSES)
def test_the_cause(evidence, cause):
    assert decide(evidence).cause == cause


@pytest.mark.parametrize(
    ("lack", "expected"),
    [
        (Lack(**AGENTS_FOLDER, with_all=green()), True),
        (Lack(**AGENTS_FOLDER, with_all=against(ran("a!"))), False),
        (Lack(**AGENTS_FOLDER, with_all=green(), judges_commit=True), False),
        (Lack(**AGENTS_FOLDER), False),
        (Lack((b"lib",), with_all=green()), False),
    ],
)
def test_whether_a_check_rests_on_the_agents_ignored_files(lack, expected):
    assert rests_on_agents_ignored_files(lack) == expected


@pytest.mark.parametrize(
    ("now", "expected"),
    [(ran("a"), True), (ran("a?", error=ALL_SKIPPED), True), (TIMES_OUT, False)],
)
def test_only_a_check_that_has_ended_is_worth_comparing(now, expected):
    assert is_worth_comparing(now, Comparison(ran("a"))) == expected


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("a.py:3\nKeyError: 7", "b.py:9\nKeyError: 8", True),
        ("KeyError: x", "TypeError: x", False),
        ("took 3 s", "took 4 s", True),
        ("too slow", "too fast", False),
    ],
)
def test_whether_a_test_fails_in_the_same_way(one, other, is_same):
    first, second = (ways_of_failing(failing_with(a=output).red) for output in (one, other))
    assert (first == second) == is_same


@pytest.mark.parametrize(
    ("earlier", "later", "passed"),
    [
        ("a b!", "a! b", ["a"]),
        ("a b", "a", ["a", "b"]),
        ("a b", "a c", ["a"]),
        ("a b", "a f/c", ["a", "b"]),
    ],
)
def test_a_test_that_passed_earlier_counts_unless_it_was_renamed(earlier, later, passed):
    assert list(still_passed(ran(earlier), ran(later))) == passed


@pytest.mark.parametrize(
    ("first", "second", "red", "flaky"),
    [
        (ran("a! b"), ran("a b"), [], ["a"]),
        (ran("a! b!"), ran("a b!"), ["b"], ["a"]),
        (ran("a! b"), ran("a! b"), ["a"], []),
        (ran("a! b"), ran("a b!"), ["a"], []),
        (ran("a! b"), ran("a? b"), ["a"], []),
        (ran("a! b"), ran("b"), ["a"], []),
        (ran("a!"), ran("a c!"), ["c"], ["a"]),
        (ran("f/*"), ran("f/a"), [], ["f/*"]),
        (ran("a!"), TIMES_OUT, ["a"], []),
        (ran("a!"), ran("a", left_early=True), ["a"], []),
    ],
)
def test_only_a_test_that_passes_the_second_time_is_flaky(first, second, red, flaky):
    merged, found = merge_runs(first, second)
    assert ([test.id for test in merged.red], found, merged.is_green) == (red, flaky, not red)


@pytest.mark.parametrize(
    ("first", "second", "is_green", "flaky"),
    [
        (EXITS_1, EXITS_0, True, [""]),
        (EXITS_1, EXITS_1, False, []),
        (ran("a", exit_code=1), EXITS_0, False, []),
        (ran("a!"), ran("a", exit_code=1), False, ["a"]),
    ],
)
def test_a_second_run_of_a_check_that_fails_as_a_whole(first, second, is_green, flaky):
    merged, found = merge_runs(first, second)
    assert (merged.is_green, found) == (is_green, flaky)


@pytest.mark.parametrize(
    ("evidence", "status", "verdict"),
    [
        (green(), "tested", "pass"),
        (green(), "no_code", "pass"),
        (green(), "partly", "review"),
        (green(), "untested", "review"),
        (green(), "unknown", "review"),
        (old_failure(), "partly", "review"),
        (against(ran("a!"), ran("a")), "untested", "fail"),
    ],
)
def test_a_required_proof(evidence, status, verdict):
    result = decide(replace(evidence, required_proof=Proof(ProofStatus(status))))
    assert (result.verdict, result.lacks_proof) == (verdict, verdict == "review")


@pytest.mark.parametrize(
    ("evidence", "passes"),
    [
        (compared(ran("a"), ran("a"), ran("a!")), True),
        (green(accusations=ACCUSED), True),
        (compared(ran("a b!"), ran("a b!"), ran("a! b!")), False),
        (green(without_ignored_source=ran("a!")), False),
        (green(accusations=ACCUSED, required_proof=Proof(ProofStatus.UNTESTED)), False),
    ],
)
def test_whether_a_review_passes_once_accepted_with_no_new_run(evidence, passes):
    result = decide(evidence)
    assert (result.verdict, result.passes_once_accepted) == ("review", passes)


def test_changed_expectations_are_counted_in_the_cause():
    evidence = compared(ran("a"), ran("a"), ran("a!"), facts={"changed_expectations": 9})
    assert decide(evidence).cause == "9 expectations changed, and the new tests pass"
