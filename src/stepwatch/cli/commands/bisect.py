"""`stepwatch bisect` finds the step that broke the checks."""

from dataclasses import dataclass

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_requests import follow
from stepwatch.cli.show.verdicts import explain_errors
from stepwatch.errors import NO_VERDICT
from stepwatch.model.bisection import Bisection
from stepwatch.model.checkpoints import Author
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed, one_line
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.rules.culprit import culprit_words, point_before
from stepwatch.runs import requests as rq
from stepwatch.runs.documents import culprit_fields

_WITH_NO_SEARCH = {
    None: ("the checks were stopped", NO_VERDICT),
    Verdict.FAIL: (
        "it failed at the start too: cannot compare, so no step is to blame",
        NO_VERDICT,
    ),
    Verdict.ERROR: ("the checks could not run", 2),
    Verdict.REVIEW: ("no test has been broken; `stepwatch verify` shows what needs review", 0),
    Verdict.NO_WORSE: ("nothing fails that did not fail at the baseline", 0),
    Verdict.PASS: ("the checks pass, so nothing is broken", 0),
}


@dataclass(frozen=True)
class BisectArguments:
    json: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.set_body(run_bisect, BisectArguments)


def run_bisect(args: BisectArguments) -> int:
    project = this_project()
    run, id = follow(project, rq.Bisect())
    verification = run.verdicts.judged(run.checkpoint)
    if verification is None:
        run, id = follow(project, rq.Verify(rq.PrepareVerify(in_run=True)))
        verification = run.verdicts.verifications[id]
        run, id = follow(project, rq.Bisect())
    search = run.verdicts.bisections.get(id)
    cause, code = _cause_and_exit_code(verification, search)
    if args.json:
        print_json(_document(run, verification, search) | {"cause": cause or None})
    elif search and search.culprit:
        _show_culprit(run, search)
    else:
        say(f"no culprit: {cause}")
    explain_errors(verification)
    return code


def _cause_and_exit_code(verification: Verification, search: Bisection | None) -> tuple[str, int]:
    """Says why there is no culprit, which is empty if there is one."""
    if search is None:
        return _WITH_NO_SEARCH[verification.verdict]
    if search.culprit:
        return "", 0
    return search.cause or "it was stopped", NO_VERDICT


def _document(run: Run, verification: Verification, search: Bisection | None) -> dict[str, object]:
    culprit = search.culprit if search else None
    document: dict[str, object] = {
        **culprit_fields(run, culprit),
        "verdict": verification.verdict,
        "before": None,
        "check": None,
        "failed": [],
        "runs": 0,
    }
    if culprit:
        document["before"] = point_before(run, culprit).step
    if search:
        document["check"] = search.symptom.check.name
        document["failed"] = [test.id for test in search.symptom.tests]
        document["runs"] = search.runs
    return document


def _show_culprit(run: Run, search: Bisection) -> None:
    found, symptom = search.culprit, search.symptom
    assert found
    tests = [test.id for test in symptom.tests if not symptom.check.hidden]
    what = listed(tests) or f'the check "{symptom.check.name}"'
    say(f"{what} broke {culprit_words(run, found)}", "bold")
    if found.author == Author.STEP:
        step = run.steps[found.step - 1]
        say(f"  {one_line(step.call.tool)}: {one_line(step.call.summary)}  → {listed(step.files)}")
        say(f"`stepwatch diff {step.n}` shows it; `stepwatch rollback {step.previous}` goes back.")
    say(f"found with {counted(search.runs, 'test run')}", "dim")
