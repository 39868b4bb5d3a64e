"""The findings that a run has journalled, and which of them holds the agent."""

from msgspec.structs import replace

from stepwatch.model.findings import SIGN_OFF, Finding
from stepwatch.model.words import DENIED_A_CALL, RAN_A_CALL


class AlarmLog:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.by_step: dict[int | None, list[Finding]] = {}
        self.run_warning: Finding | None = None
        """The first finding that is no step's. It stands until the user prompts after a turn."""
        self.hold: Finding | None = None
        """The finding for which a rule holds the agent."""
        self.muted: set[str] = set()
        """The kinds of findings that the user has told to hold no more."""

    @property
    def awaits_sign_off(self) -> bool:
        return self.hold is not None and self.hold.kind == SIGN_OFF

    def add(self, finding: Finding, *, holds: bool) -> None:
        self.findings.append(finding)
        self.by_step.setdefault(finding.step, []).append(finding)
        if holds:
            self.hold = finding
        if finding.step is None and self.run_warning is None:
            self.run_warning = finding

    def denied_call_ran(self, step: int) -> None:
        """Rewords the findings that said that this step's call was denied."""
        for findings in self.findings, self.by_step.get(step, []):
            for place, finding in enumerate(findings):
                if finding.step == step and finding.message.startswith(DENIED_A_CALL):
                    message = RAN_A_CALL + finding.message.removeprefix(DENIED_A_CALL)
                    findings[place] = replace(finding, message=message)
