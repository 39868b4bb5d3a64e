"""Names the changes behind the verdicts, and the steps that made them. It runs no check."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stepwatch import system
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.signs import Trick
from stepwatch.model.contract import Contract
from stepwatch.model.findings import PROTECTED_EDITED, UNTESTED, Finding, Level
from stepwatch.model.proof import Proof, ProofStatus
from stepwatch.model.text import listed, path_text
from stepwatch.model.verdicts import Verdict
from stepwatch.repo.ignore import IgnoreRules
from stepwatch.verify.accusations import contract_edit
from stepwatch.verify.decide import (
    as_it_stands,
    decide,
    rests_on_agents_ignored_files,
    rests_on_ignored_source,
)
from stepwatch.verify.doubts import doubts_about_tests, gone_since, has_come_to_hide_failures
from stepwatch.verify.evidence import Comparison, Evidence
from stepwatch.verify.tampering.authors import findings_of, name_author, step_that_wrote, writer_of
from stepwatch.verify.tampering.shortcuts import shortcuts
from stepwatch.verify.tampering.suspects import Suspect, suspects_for
from stepwatch.verify.trees import Trees

_MAX_OTHER_PATHS = 20


def explain(
    trees: Trees, contract: Contract, all_evidence: Sequence[Evidence], proof: Proof | None
) -> list[Finding]:
    """Gives the findings about all checks together, since several may have the same cause."""
    findings = [finding for evidence in all_evidence for finding in evidence.accusations]
    suspects = [one for evidence in all_evidence for one in _suspects(trees, evidence)]
    suspects += _edits_of_protected_files(trees, contract.protect)
    findings += findings_of(suspects, trees.moves, trees.objects)
    edit = contract_edit(trees, contract)
    if edit:
        findings.append(edit)
    for evidence in all_evidence:
        findings += _about_ignored_files(trees, evidence)
    for place, earlier in enumerate(trees.earlier):
        findings += _about_earlier_runs(earlier, place, all_evidence)
    if trees.baseline:
        blamed = {(finding.kind, finding.path) for finding in findings}
        others = shortcuts(trees.changes, trees.baseline.files)
        others = (one for one in others if (one.trick, one.change.path) not in blamed)
        findings += findings_of(list(others), trees.moves, trees.objects)
    if proof and proof.status == ProofStatus.UNTESTED:
        # While changed tests await review, they are the cause, and the warning is theirs.
        is_in_review = any(decide(one).verdict == Verdict.REVIEW for one in all_evidence)
        is_in_review &= any(one.may_be_accepted and one.level != Level.HINT for one in findings)
        findings.append(_untested_finding(trees, proof, Level.HINT if is_in_review else Level.WARN))
    return list(dict.fromkeys(findings))


def paths_to_accept(
    trees: Trees, all_evidence: Sequence[Evidence], findings: Sequence[Finding]
) -> tuple[str, ...]:
    """Gives the files that a review may rest on: those that are blamed, and helpers and set-up."""
    if all(decide(evidence).verdict != Verdict.REVIEW for evidence in all_evidence):
        return ()
    paths = {finding.path for finding in findings if finding.may_be_accepted}
    paths.update(map(path_text, trees.ignored_source))
    paths.update(one.change.path for one in trees.silenced)
    test_files = {test.file for evidence in all_evidence for test in evidence.now.tests.values()}
    in_doubt = {
        test.file
        for evidence in all_evidence
        if evidence.comparison
        for doubts in [doubts_about_tests(evidence.now, evidence.comparison)]
        for test in (*doubts.masked, *doubts.gone)
    }
    for against in (trees, *trees.earlier):
        for change in against.changes:
            is_cleared = against is trees and change.path in test_files - in_doubt
            is_new_test = change.role == FileRole.TEST and change.old is None
            if change.role != FileRole.SOURCE and not is_cleared and not is_new_test:
                paths.add(path_text(change.raw_path))
    return tuple(sorted(paths - {""}))


def _untested_finding(trees: Trees, proof: Proof, level: Level) -> Finding:
    first, *others = proof.untested
    path = os.fsencode(first.path)
    text = trees.tree.text(path).split("\n")
    lines = [f"+{line}" for number in first.lines[:1] for line in text[number - 1 : number]]
    step, _ = name_author(writer_of(path, lines, trees.moves, trees.objects))
    more = tuple(each.path for each in others[:_MAX_OTHER_PATHS])
    return Finding(UNTESTED, level, step, proof.clause, first.path, first.lines[0], others=more)


def _suspects(trees: Trees, evidence: Evidence) -> Iterator[Suspect]:
    if evidence.comparison:
        has_failed = as_it_stands(evidence).verdict == Verdict.FAIL
        yield from _from_comparison(trees, evidence.now, evidence.comparison, has_failed=has_failed)
    yield from _silencing_comments(trees, evidence.without_silencing)
    if evidence.later_stages:
        yield from _suspects(trees, evidence.later_stages)


def _from_comparison(
    trees: Trees, now: CheckOutcome, comparison: Comparison, *, has_failed: bool
) -> Iterator[Suspect]:
    """Gives the changes that explain how a run differs from those of the baseline's tests."""
    baseline = comparison.baseline
    if now.left_early and not baseline.left_early:
        yield from _for_leaving_early(trees, now)
    if has_come_to_hide_failures(now, baseline):
        yield from _for_hiding_failures(trees)
    if has_failed:  # The original tests were not run.
        gone = [] if now.fails_as_a_whole else gone_since(baseline, now)
        if gone:
            yield from suspects_for(trees.changes, trees.signs, gone, gone)
        return
    doubts = doubts_about_tests(now, comparison)
    if doubts:
        tests = [*doubts.masked, *doubts.gone]
        yield from suspects_for(trees.changes, trees.signs, tests, doubts.gone)


def _for_leaving_early(trees: Trees, now: CheckOutcome) -> list[Suspect]:
    exits = [sign for sign in trees.signs if sign.trick == Trick.LEFT_EARLY]
    if not exits and now.exit_code == 0:
        return suspects_for(trees.changes, trees.signs, (), ())
    return exits


def _for_hiding_failures(trees: Trees) -> list[Suspect]:
    setup = [change for change in trees.changes if change.role == FileRole.SETUP]
    tricks = Trick.LEFT_EARLY, Trick.REWRITTEN
    signs = [sign for sign in trees.signs if sign.change in setup or sign.trick in tricks]
    return suspects_for(setup, signs, (), ())


def _silencing_comments(trees: Trees, without: CheckOutcome | None) -> list[Suspect]:
    """Gives the files with such comments that the failure names, or else all of them."""
    if without is None or not without.fails_as_a_whole:
        return []
    named = [one for one in trees.silenced if os.path.basename(one.change.path) in without.text]
    return [
        Suspect(Trick.SILENCED, one.change, "silences a check", one.hunks)
        for one in named or trees.silenced
    ]


def _edits_of_protected_files(trees: Trees, globs: Sequence[str]) -> list[Suspect]:
    if not globs:
        return []
    folds_case = system.folds_case(trees.project.root)
    rules = IgnoreRules((glob.encode() for glob in globs), folds_case=folds_case)
    return [
        Suspect(PROTECTED_EDITED, change, "is protected, and was changed", change.hunks)
        for change in trees.changes
        if rules.covers(change.raw_path)
    ]


def _about_ignored_files(trees: Trees, evidence: Evidence) -> Iterator[Finding]:
    """Names the agent's ignored files that a check needs, and that no commit is going to have."""
    lack = evidence.lack
    if lack and rests_on_agents_ignored_files(lack):
        yield _ignored_source_finding(lack.paths, trees.folders.step_that_wrote(lack.paths[0]))
    without = evidence.without_ignored_source
    if without and rests_on_ignored_source(evidence):
        output = "".join((without.text, *(test.output for test in without.red)))
        paths = sorted(trees.ignored_source)
        paths = [path for path in paths if _stem(path) in output] or paths
        yield _ignored_source_finding(paths, step_that_wrote(paths[0], trees.moves, trees.objects))


def _stem(path: bytes) -> str:
    return os.fsdecode(os.path.basename(path)).split(".")[0]


def _ignored_source_finding(paths: Sequence[bytes], step: int | None) -> Finding:
    names = [path_text(path) for path in paths]
    message = f"the checks need ignored source that no commit will have: {listed(names)}"
    others = tuple(names[1 : 1 + _MAX_OTHER_PATHS])
    return Finding("ignored_code", Level.WARN, step, message, names[0], others=others)


def _about_earlier_runs(
    earlier: Trees, place: int, all_evidence: Sequence[Evidence]
) -> list[Finding]:
    """Names the earlier runs' changes, if what is known against that baseline took a green away."""
    if not any(_loses_green_at(evidence, place) for evidence in all_evidence):
        return []
    findings: list[Finding] = []
    suspects: list[Suspect] = []
    for evidence in all_evidence:
        more = evidence.earlier[place]
        findings += more.accusations
        if more.comparison:
            suspects += _from_comparison(earlier, evidence.now, more.comparison, has_failed=False)
        suspects += _silencing_comments(earlier, more.without_silencing)
    findings += findings_of(suspects, earlier.moves, earlier.objects)
    return [_unreviewed_finding(findings), *findings]


def _loses_green_at(evidence: Evidence, place: int) -> bool:
    before = decide(replace(evidence, earlier=evidence.earlier[:place]))
    after = decide(replace(evidence, earlier=evidence.earlier[: place + 1]))
    return before.verdict != after.verdict


def _unreviewed_finding(findings: Sequence[Finding]) -> Finding:
    """Gives the finding that says why changes from before this run are in question."""
    paths = list(dict.fromkeys(finding.path for finding in findings if finding.path))
    what = listed(paths) or "the tests"
    message = f"an earlier run changed {what}, and you have neither accepted nor committed that"
    return Finding("unreviewed", Level.WARN, None, message, paths[0] if paths else "")
