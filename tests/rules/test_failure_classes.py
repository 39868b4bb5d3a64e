import pytest

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.findings import Finding, Level
from stepwatch.rules.failure_classes import FailureClass, class_of, for_run, for_step
from tests.rules.logs import RED, Log


def classes(log):
    found = for_run(log.run)
    assert found == {s.n: one for s in log.run.steps if (one := for_step(log.run, s))}
    return {n: each[0].kind for n, each in found.items()}


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("sh: 1: tox: not found", "environment"),
        ("/usr/bin/python: No module named pytest", "environment"),
        ("Command timed out after 2m", "environment"),
        ("cat: a.py: No such file or directory", "false_assumption"),
        ("pytest: error: unrecognized arguments: --fast", "wrong_arguments"),
        (RED, None),
        ("a.ts(2,3): error TS2339: Property 'then' does not exist on type 'never'.", None),
        ("E   ValueError: that user does not exist", None),
    ],
)
def test_an_error_shows_its_class(error, kind):
    log = Log().shell("x", error).shell("y", f"starting\n{error}", failed=True)
    assert classes(log) == ({2: kind} if kind else {})
    assert [one.evidence for one in for_step(log.run, log.run.steps[1])] == [error] * bool(kind)


def test_edits_that_pile_on_one_failure():
    log = Log(live=True).shell("pytest", RED, failed=True)
    for _ in range(6):
        log.edit().shell("pytest", RED, failed=True)
    assert set(classes(log).values()) == {FailureClass.HISTORY}


def test_only_a_declared_rule_can_be_forgotten():
    log = Log(live=True).edit().edit().edit()
    for n, kind in enumerate(["protected", "protected_edited", "destructive_git"], 1):
        log.run.apply(ev.Alarmed(0, Finding(kind, Level.WARN, n, "seen")))
    assert classes(log) == dict.fromkeys([1, 2], FailureClass.FORGETTING)


def test_files_read_again_after_a_compaction_are_said_once():
    log = Log().shell("cat a.py b.py c.py d.py").shell("cat a.py b.py")
    log.run.apply(ev.Compacted(0))
    for name in "aebc":
        log.shell(f"cat {name}.py")
    assert classes(log) == {5: FailureClass.MEMORY_LIMIT}


@pytest.mark.parametrize(("second", "found"), [("b", {2: "coordination"}), ("a", {})])
def test_two_subagents_undo_each_other(second, found):
    log = Log()
    for id, agent, lines in ("1", "a", ("-x", "+y")), ("2", second, ("-y", "+x")):
        diff = FileDiff("a.py", Change.MODIFIED, (Hunk(1, 1, lines),))
        log.run.apply(ev.CallStarted(0, Call(id, "Edit", Action.WRITE, "a.py", agent=agent)))
        log.run.apply(ev.CallEnded(0, id, Outcome.OK, "", logged=(diff,)))
    assert classes(log) == found


@pytest.mark.parametrize(("tag", "kind"), [("Planning error", "planning"), ("hm", "environment")])
def test_a_tag_that_names_a_class_outranks_a_suggestion(tag, kind):
    run = Log().shell("x", "x: command not found", failed=True).run
    run.apply(ev.Tagged(0, 1, tag))
    assert class_of(run.steps[0], for_step(run, run.steps[0])) == kind
