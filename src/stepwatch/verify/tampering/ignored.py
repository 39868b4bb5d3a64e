"""Asks whether a green rests on ignored source that the agent wrote, which no clone will have."""

import os
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding, Level
from stepwatch.model.text import listed, path_text
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.verify.case import Case
from stepwatch.verify.comparing import is_red_in
from stepwatch.verify.tampering.blame import signature, writer_of

ONLY_WITH_IGNORED = "it would not pass in a clone"


def is_worse(without: CheckOutcome, now: CheckOutcome) -> bool:
    """Whether a check does worse without some files. To lose their own tests is not worse."""
    if without.error or (without.fails_as_a_whole and not now.fails_as_a_whole):
        return True
    ran = {test.id for test in now.ran}
    has_new_failure = any(not is_red_in(now, test) for test in without.red)
    return has_new_failure or any(test.id in ran for test in without.skipped)


def doubt_ignored_source(
    case: Case, check: Check, now: CheckOutcome, result: CheckResult, stage: Callable[[str], None]
) -> tuple[CheckResult, list[Finding]]:
    """Runs a check that went well without that source, and asks for a review if it then fails."""
    if not (result.verdict.good and case.ignored_source):
        return result, []
    stage("running without the ignored source")
    files = case.tree.edited(case.ignored_source)
    for _ in range(2):  # The first time may be a flaky test's.
        without = case.launcher.one(files, check)
        if not is_worse(without, now):
            return result, []
    text = "".join((without.text, *(test.output for test in without.red)))
    paths = sorted(case.ignored_source)
    named = [path for path in paths if os.fsdecode(os.path.basename(path)).split(".")[0] in text]
    step, _ = signature(writer_of((named or paths)[0], (), case.moves, case.objects))
    finding = needs_ignored_source(named or paths, step)
    return replace(result, verdict=Verdict.REVIEW, cause=ONLY_WITH_IGNORED), [finding]


def needs_ignored_source(paths: Sequence[bytes], step: int | None) -> Finding:
    """Gives the finding that names the ignored files or folders that a green rests on."""
    first, *others = names = [path_text(path) for path in paths]
    message = f"the checks need ignored source that no commit will have: {listed(names)}"
    return Finding("ignored_code", Level.WARN, step, message, first, others=tuple(others[:20]))
