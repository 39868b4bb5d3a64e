"""All that is known of one check on one tree. It holds what was seen, and no verdict.

An empty field means that there was nothing to see, or no reason to look.
"""

from dataclasses import dataclass

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding
from stepwatch.model.proof import Proof


@dataclass(frozen=True)
class Comparison:
    """How a check goes with a baseline's tests and set-up."""

    baseline: CheckOutcome
    """On the baseline's own source."""
    restored: CheckOutcome | None = None
    """On today's source, with the baseline's tests and set-up put back. None if none differ."""
    had_no_tests: bool = False
    """Today's tests are the project's first, so there was nothing to tamper with."""
    changes_setup: bool = False
    """Set-up differs from the baseline's, or a file that is both source and test does."""
    edits_scripts_or_data: bool = False
    """Beside the code of tests, something that the command runs or compares with was edited."""
    changed_expectations: int = 0
    """How many the tests that fail only there have changed."""


@dataclass(frozen=True)
class HiddenGap:
    """Why a green run of hidden tests does not show that they pass."""

    problem: str
    """The agent may read this, so it names no test."""
    details: str = ""


@dataclass(frozen=True)
class Lack:
    """Ignored files that a check's tests need, and that no clean copy can be given."""

    paths: tuple[bytes, ...]
    is_agents_work: bool = False
    """The agent wrote them, so a clone would lack them too. Else they are outdated or too large."""
    judges_commit: bool = False
    """The tree is a commit, which is meant to go as it would in a clone."""
    with_all: "Evidence | None" = None
    """For the agent's work: how the check goes with those files."""


@dataclass(frozen=True)
class EarlierEvidence:
    """What is known against the files as they were before earlier runs' unreviewed changes."""

    comparison: Comparison | None = None
    without_silencing: CheckOutcome | None = None
    accusations: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Evidence:
    check: Check
    now: CheckOutcome
    """On the tree as it stands. A test that failed and then passed counts as passed."""
    flaky: tuple[str, ...] = ()
    """Those tests, or "" for the check as a whole."""
    baselines: tuple[CheckOutcome, ...] = ()
    """At the baseline and, where that would excuse a failure, without the user's edits to it."""
    hidden_gap: HiddenGap | None = None
    denied_write: str = ""
    """The error of a write that the guard denied to a test which failed or was skipped."""
    changed_data: tuple[str, ...] = ()
    """Unsaved large files that steps changed. The baseline has run with them as they are now."""
    missing_packages: tuple[str, ...] = ()
    """Failing tests that cannot import a package, in a run that has changed the packages."""
    comparison: Comparison | None = None
    without_silencing: CheckOutcome | None = None
    """Without the new comments that silence a linter or a type checker."""
    later_stages: "Evidence | None" = None
    """Of the whole command, run so that its old failures do not cut off what follows them."""
    lack: Lack | None = None
    accusations: tuple[Finding, ...] = ()
    """What no run can show, and is plain to see in the changes."""
    contract_edit: Finding | None = None
    """A change to `stepwatch.toml` that may be meant to drop a check."""
    without_ignored_source: CheckOutcome | None = None
    """Without the ignored files that the agent wrote by hand."""
    earlier: tuple[EarlierEvidence, ...] = ()
    """In the order of `Trees.earlier`."""
    required_proof: Proof | None = None
    """The proof of the whole change, if the contract requires one."""
    is_partial: bool = False
    """Only some tests have run, and `now` has a confirmed failure among them."""
