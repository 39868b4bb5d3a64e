"""Writes a report as Markdown: for a pull request, and as the source of the HTML page.

Every text that comes from an agent or a repo goes through `quoting`.
"""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepwatch.model.calls import Outcome
from stepwatch.model.findings import Level
from stepwatch.model.proof import proof_details, proof_words
from stepwatch.model.text import counted
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import ACTION_VERBS, VERDICT_SIGNS, score_bar
from stepwatch.sharing.report import words
from stepwatch.sharing.report.columns import (
    ChartColumn,
    ColumnMark,
    chart_columns,
    steps_per_column,
)
from stepwatch.sharing.report.facts import (
    CheckFacts,
    FileFacts,
    FindingFacts,
    Report,
    Standing,
    StepFacts,
)
from stepwatch.sharing.report.quoting import code, fence, prose

OPENING = "## stepwatch report: "
MAX_BYTES = 60_000
"""GitHub takes 65,536 characters, and the author will want some of them."""
MAX_CHART_COLUMNS = 60
_STEP_SIGNS = {ColumnMark.UNDONE: "u", ColumnMark.FAILED: "x", ColumnMark.CHANGED: "w"}


@dataclass(frozen=True)
class ReportLimits:
    """How much a report shows of each thing. The defaults are for a pull request."""

    items: int = 32
    """Of a list. The lines of a prompt or a diff go by this too."""
    output_lines: int = 20
    finding_lines: int = 3
    line_length: int = 240
    code_length: int = 200
    finding_line_length: int = 120
    sentence_length: int = 400
    wrap_at: int | None = 96
    """GitHub does not wrap the lines of a fence."""


FOR_A_PAGE = ReportLimits(
    items=2000,
    output_lines=2000,
    finding_lines=2000,
    line_length=8000,
    code_length=1000,
    finding_line_length=1000,
    sentence_length=8000,
    wrap_at=None,
)


def render(report: Report) -> str:
    """Writes a report for a pull request, and halves every list and block until it fits."""
    limits = ReportLimits()
    while True:
        writer = MarkdownWriter(report, limits)
        blocks = [*writer.head(), *writer.task(), *_text_chart(report), *writer.evidence()]
        text = "\n\n".join([*blocks, "---", *writer.footer()]) + "\n"
        if len(text.encode()) <= MAX_BYTES or limits.items == 1:
            return text
        limits = ReportLimits(items=limits.items // 2)


class MarkdownWriter:
    """Writes the parts of a report, each as blocks that a blank line is to separate."""

    def __init__(self, report: Report, limits: ReportLimits) -> None:
        self._report, self._limits = report, limits

    def head(self) -> Iterator[str]:
        """Yields the title, the claim against the verdict, and what limits that verdict."""
        report = self._report
        yield f"{OPENING}{_title_sign(report)} {report.title}"
        claim, status = words.claim_words(report)
        verdict, detail = words.verdict_words(report)
        found = f"**{verdict}** ({detail})" if detail else f"**{verdict}**"
        header = "| The agent says | stepwatch found |\n|---|---|"
        yield f"{header}\n| **{claim}** ({status}) | {found} |"
        if report.headline:
            yield f"**In short:** {self._prose(report.headline)}"
        for caveat in report.caveats:
            yield f"> **Note:** {self._prose(caveat)}"

    def task(self) -> Iterator[str]:
        """Yields the prompts, and the agent's closing words."""
        prompts, claim = self._report.prompts, self._report.claim
        yield "### Task"
        if prompts:
            yield self._quote(prompts[0], self._limits.items + 4)
        else:
            yield "No prompt was recorded."
        if len(prompts) > 1:
            yield self._list([f"Then: {self._code(text)}" for text in prompts[1:]])
        if claim and claim.message:
            yield "The agent's closing words:"
            yield self._quote(claim.message, self._limits.items // 2 + 4)

    def evidence(self) -> Iterator[str]:
        """Yields the sections from the culprit to the changed files."""
        yield from self._culprit()
        yield from self._checks()
        yield from self._findings()
        yield from self._stages()
        yield from self._interventions()
        yield from self._changes()

    def every_step(self) -> str:
        """Lists the steps. Of too many, the middle goes, since the end of a run tells more."""
        steps, half = self._report.steps, self._limits.items // 2
        if len(steps) <= self._limits.items:
            return _bullets([*map(self._step, steps)])
        gap = f"… {len(steps) - 2 * half:,} are left out …"
        return _bullets([*map(self._step, steps[:half]), gap, *map(self._step, steps[-half:])])

    def footer(self) -> Iterator[str]:
        """Yields the run's size and names, and what was redacted."""
        report = self._report
        names = {
            "agent": report.agent,
            "model": report.model,
            "label": report.label,
            "run": report.run,
        }
        parts = [f"{name} {code(value, 80)}" for name, value in names.items() if value]
        yield " · ".join([*words.size_words(report), *parts]) + f". {words.redaction_words(report)}"
        if report.redacted:
            places = ((one.placeholder, ", ".join(one.where)) for one in report.redacted)
            yield self._list([f"{code(name)} in {prose(where, 120)}" for name, where in places])

    def _culprit(self) -> Iterator[str]:
        broke = self._report.broke
        if not broke:
            return
        yield "### Culprit" if broke.stands else "### An earlier break"
        title = f"**{self._prose(broke.words)}**"
        yield f"{title}: {self._code(broke.summary)}" if broke.summary else title
        if broke.files is None:
            yield "Its diff is no longer in the store."
        elif broke.files:
            lines = [line for file in broke.files for line in _diff_lines(file)]
            if broke.files_cut:
                lines.append(f"… {counted(broke.files_cut, 'more file')}")
            yield self._block(lines, self._limits.items * 8, "diff")

    def _checks(self) -> Iterator[str]:
        report, most = self._report, self._limits.items
        if not report.checks:
            return
        yield "### Checks"
        if report.checked:
            yield f"**Ran:** {self._prose(report.checked)}"
        if report.proof:
            yield f"**Proof:** {self._prose(proof_words(report.proof))}"
            details = [f"- {self._prose(line)}" for line in proof_details(report.proof)[:most]]
            yield from ["\n".join(details)] if details else ()
        checks = sorted(report.checks, key=lambda check: check.verdict == Verdict.PASS)
        for check in checks[:most]:
            yield from self._check(check)
        if len(checks) > most:
            yield f"And {counted(len(checks) - most, 'more check')}."

    def _check(self, check: CheckFacts) -> Iterator[str]:
        verdict = words.check_words(self._report, check.verdict)
        parts = [f"**{verdict.capitalize()}:** {code(check.name, 80)}", self._code(check.run)]
        if check.tally:
            parts.append(check.tally)
        if check.hidden:
            parts.append("hidden tests")
        yield " · ".join(parts)

        items = [f"{prose(t.mark, 60).capitalize()}: {self._code(t.test)}" for t in check.tests]
        if check.cause:
            items.insert(0, f"Cause: {self._code(check.cause)}")
        if items:
            yield self._list(items)
        if check.output.strip():
            most = min(self._limits.items, self._limits.output_lines)
            yield self._block(check.output.split("\n")[-most:], most)

    def _findings(self) -> Iterator[str]:
        findings = sorted(self._report.findings, key=lambda finding: finding.level == Level.HINT)
        if findings:
            yield "### Findings"
            yield self._list([*map(self._finding, findings)])

    def _finding(self, finding: FindingFacts) -> str:
        step = f", step {finding.step}" if finding.step else ""
        item = f"**{finding.level.capitalize()}**{step}: {self._prose(finding.message)}"
        for line in finding.lines[: self._limits.finding_lines]:
            item += f"\n  - line {code(line, self._limits.finding_line_length)}"
        return item

    def _stages(self) -> Iterator[str]:
        stages = self._report.stages
        if stages:
            yield "### Stages"
            yield self._list([f"Stage {code(s.name, 80)}: {words.stage_words(s)}" for s in stages])

    def _interventions(self) -> Iterator[str]:
        yield "### Interventions"
        items = []
        for one in self._report.interventions:
            item = f"**{one.words}**, {words.when_words(one)}"
            items.append(f"{item}: {self._prose(one.text)}" if one.text else item)
        yield self._list(items) if items else "None."

    def _changes(self) -> Iterator[str]:
        files = self._report.changes
        if files:
            yield f"### Changes: {words.file_tally(files)}"
            yield self._block([*map(_change_line, files)], self._limits.items)

    def _step(self, step: StepFacts) -> str:
        marks = {
            "broke it": step.n == self._report.culprit,
            step.outcome.value: step.outcome in (Outcome.FAILED, Outcome.DENIED),
            "undone": step.undone,
            "subagent": step.subagent,
        }
        notes = "".join(f" · **{mark}**" for mark, applies in marks.items() if applies)
        return f"{step.n} {ACTION_VERBS[step.action]} {self._code(step.summary)}{notes}"

    def _code(self, text: str) -> str:
        return code(text, self._limits.code_length)

    def _prose(self, text: str) -> str:
        return prose(text, self._limits.sentence_length)

    def _list(self, items: Sequence[str]) -> str:
        """Writes a list of items that are Markdown already, and counts those that do not fit."""
        shown = [*items[: self._limits.items]]
        if len(items) > len(shown):
            shown.append(f"and {len(items) - len(shown):,} more")
        return _bullets(shown)

    def _block(self, lines: Sequence[str], most: int, language: str = "text") -> str:
        """Writes lines of any text in a fence, and counts those that do not fit."""
        shown = [words.shortened(line, self._limits.line_length) for line in lines[:most]]
        if len(lines) > most:
            shown.append(f"… {counted(len(lines) - most, 'more line')}")
        return fence(shown, language)

    def _quote(self, text: str, most: int) -> str:
        """Writes a prompt or a message in a fence."""
        lines, width = text.splitlines(), self._limits.wrap_at
        if width:
            lines = [part for line in lines for part in textwrap.wrap(line, width) or [""]]
        return self._block(lines, most)


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _title_sign(report: Report) -> str:
    if report.green:
        return "✅"
    return "❌" if report.is_red else "⚠️"


def _diff_lines(file: FileFacts) -> list[str]:
    """Returns a file's diff under a line that names it."""
    change = f"{file.change}, {file.note}" if file.note else file.change
    lines = [f"diff {words.file_name(file)} ({change})", *file.diff]
    if file.diff_cut:
        lines.append(f"… {counted(file.diff_cut, 'more line')}")
    return lines


def _change_line(file: FileFacts) -> str:
    added, removed = f"+{file.added}", f"−{file.removed}"
    return f"{file.change:9}{added:>6} {removed:<6} {words.file_name(file)}"


def _text_chart(report: Report) -> Iterator[str]:
    """Yields the score over steps as rows of characters, since a pull request shows no SVG."""
    columns = chart_columns(report, MAX_CHART_COLUMNS)
    if not columns:
        return
    rows = {
        "score": [" " if column.score is None else score_bar(column.score) for column in columns],
        "verdict": [_verdict_sign(report, column) for column in columns],
        "steps": [_STEP_SIGNS.get(column.mark, ".") for column in columns],
        "user": ["*" if column.intervened else " " for column in columns],
        "broke": ["^" if column.broke else " " for column in columns],
    }
    lines = [f"{name:8}{''.join(row)}".rstrip() for name, row in rows.items() if {*row} != {" "}]
    yield f"### {words.chart_title(report)}"
    yield fence([*lines, f"{'':8}{_axis(report, columns)}"])
    yield " ".join(_legend(report, columns))


def _verdict_sign(report: Report, column: ChartColumn) -> str:
    if column.verdict is None:
        return " "
    if column.verdict == Verdict.PASS and not report.is_trusted:
        return "p"  # A tick would look earned.
    return VERDICT_SIGNS[column.verdict]


def _axis(report: Report, columns: list[ChartColumn]) -> str:
    """Returns the number of the first step, and that of the last if there is room for it."""
    first, last = str(columns[0].first), str(min(columns[-1].last, len(report.steps)))
    room = len(columns) - len(first)
    return first + last.rjust(room) if room > len(last) else first


def _legend(report: Report, columns: list[ChartColumn]) -> Iterator[str]:
    size = steps_per_column(columns)
    if size > 1:
        yield f"A column shows the worst of {size} steps."
    if report.scores:
        yield "`▁` to `█` is a score of 0 to 100%, and a gap was not verified."
    if report.standing == Standing.FOREIGN:
        yield "The scores are as recorded elsewhere."
    yield "Steps: `w` changed files, `x` failed or was denied, `u` was undone."
