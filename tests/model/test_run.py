from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check, Contract
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.verdicts import CheckResult, Verdict

CHECKS = Check("build", "make"), Check("tests", "make test", weight=3)


def started(*events):
    start = ev.Checkpointed(0.5, Checkpoint("tree", ""), Author.USER)
    return Run.of(
        [ev.RunStarted(0, Mode.RUN, ""), ev.ContractSet(0, Contract(CHECKS)), start, *events]
    )


def call(at, id):
    return ev.CallStarted(at, Call(id, "Bash", Action.COMMAND, id))


def verification(*verdicts):
    yield ev.VerifyStarted(1, "v", "tree", "the start", CHECKS)
    for check, verdict in zip(CHECKS, verdicts, strict=False):
        yield ev.CheckEnded(1, "v", CheckResult(check.name, verdict))
    yield ev.VerifyEnded(1, "v")


def test_what_the_session_reports_late_goes_to_its_place_and_counts_once():
    run = started(
        ev.Prompted(1, "Go.", "p"),
        call(3, "a"),
        call(5, "b"),
        ev.TurnEnded(7, "Done."),
        ev.Prompted(0.9, "Go.", "p"),
        ev.Said(2, "First a."),
        call(2.5, "a"),
        ev.Said(4, "Then b."),
        ev.Said(6, "Done."),
    )
    rows = [row.n if isinstance(row, Step) else row.text for row in run.rows]
    assert rows == ["start", "Go.", "First a.", 1, "Then b.", 2, "Done."]


def test_the_worst_check_decides_and_weights_give_the_score():
    run = started(*verification(Verdict.FAIL, Verdict.PASS))
    assert (run.verdict, run.verdicts.latest.score) == (Verdict.FAIL, 0.75)


def test_a_verification_that_was_cut_short_gives_no_verdict():
    assert started(*verification(Verdict.PASS)).verdict is None


def test_other_checks_do_not_inherit_a_verdict():
    run = started(*verification(Verdict.PASS, Verdict.PASS))
    assert run.verdict == Verdict.PASS
    run.apply(ev.ContractSet(2, Contract((Check("tests", "other"),))))
    assert run.verdict is None


def test_old_outputs_read_the_same_once_they_are_compressed():
    run, outputs = started(), [f"{n} → \udc80 passed\n" * 50 for n in range(150)]
    for n, output in enumerate(outputs):
        for event in call(n, str(n)), ev.CallEnded(n, str(n), Outcome.OK, output):
            run.apply(event)
            run.compress_one_output()
    assert [step.output for step in run.steps] == outputs
    assert run.steps[0].output is not outputs[0] and run.steps[-1].output is outputs[-1]
