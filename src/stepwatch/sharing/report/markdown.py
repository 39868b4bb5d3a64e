"""A report for a pull request."""

import textwrap
from collections.abc import Iterator, Sequence

from stepwatch.model.findings import Level
from stepwatch.model.text import counted
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import VERDICT_SIGNS, score_bar
from stepwatch.sharing.report import words
from stepwatch.sharing.report.columns import Column, columns
from stepwatch.sharing.report.facts import CheckFacts, FileFacts, Report, Standing
from stepwatch.sharing.report.quoting import code, fence, prose

OPENING = "## stepwatch report: "
LIMIT = 60_000
"""Bytes. GitHub takes 65,536 characters, and the author will want some of them."""
_WIDTH, _COLUMNS, _LINE_MOST = 96, 60, 240


def render(report: Report) -> str:
    """Where it is too long, every list and block is cut to half, so no section is lost."""
    room = 32
    while len((text := _Writer(report, room).text()).encode()) > LIMIT and room > 1:
        room //= 2
    return text


class _Writer:
    def __init__(self, report: Report, room: int) -> None:
        self._report, self._room = report, room

    def text(self) -> str:
        parts = self._verdict, self._task, self._chart, self._culprit, self._checks
        more = self._findings, self._stages, self._interventions, self._changes, self._end
        return "\n\n".join(block for part in (*parts, *more) for block in part()) + "\n"

    def _list(self, items: Sequence[str]) -> str:
        rest = len(items) - self._room
        return "\n".join(
            f"- {i}" for i in [*items[: self._room], *[f"and {rest:,} more"] * (rest > 0)]
        )

    def _block(self, lines: Sequence[str], most: int, language: str = "text", cut: int = 0) -> str:
        shown = [t if len(t) <= _LINE_MOST else t[: _LINE_MOST - 1] + "…" for t in lines[:most]]
        cut += len(lines) - len(shown)
        return fence([*shown, *[f"… {counted(cut, 'more line')}"] * bool(cut)], language)

    def _quote(self, text: str, most: int) -> str:
        """A fence does not wrap."""
        lines = (textwrap.wrap(line, _WIDTH) or [""] for line in text.splitlines())
        return self._block([line for wrapped in lines for line in wrapped], most)

    def _verdict(self) -> Iterator[str]:
        report = self._report
        is_red = report.is_trusted and report.verdict == Verdict.FAIL
        yield f"{OPENING}{'✅' if report.green else '❌' if is_red else '⚠️'} {report.title}"
        (claimed, status), (verdict, worth) = words.claim_words(report), words.verdict_words(report)
        yield "\n".join(
            [
                "| The agent says | stepwatch found |",
                "|---|---|",
                f"| **{claimed}** ({status}) | **{verdict}**{f' ({worth})' if worth else ''} |",
            ]
        )
        if report.headline:
            yield f"**In short:** {prose(report.headline)}"
        yield from (f"> **Note:** {prose(caveat)}" for caveat in report.caveats)

    def _task(self) -> Iterator[str]:
        prompts, said = self._report.prompts, self._report.claim
        yield "### Task"
        yield self._quote(prompts[0], self._room + 4) if prompts else "No prompt was recorded."
        if prompts[1:]:
            yield self._list([f"Then: {code(text)}" for text in prompts[1:]])
        if said and said.message:
            yield "The agent's closing words:"
            yield self._quote(said.message, self._room // 2 + 4)

    def _chart(self) -> Iterator[str]:
        report = self._report
        if not (made := columns(report, _COLUMNS)):
            return
        rows = {
            "score": "".join(map(_bar, made)),
            "verdict": "".join(self._sign(column) for column in made),
            "steps": "".join(map(_deed, made)),
            "user": "".join("*" if column.intervened else " " for column in made),
            "broke": "".join("^" if column.broke else " " for column in made),
        }
        lines = [f"{name:8}{row}".rstrip() for name, row in rows.items() if row.strip()]
        first, last = str(made[0].first), str(min(made[-1].last, len(report.steps)))
        room = len(made) - len(first)
        lines.append(f"{'':8}{first}{last.rjust(room) if room > len(last) else ''}")
        yield "### Score over steps" if report.scores else "### Steps"
        yield fence(lines)
        size = max(column.last - column.first + 1 for column in made)
        legend = [
            *[f"A column shows the worst of {size} steps."] * (size > 1),
            *["`▁` to `█` is a score of 0 to 100%, and a gap was not verified."]
            * bool(report.scores),
            *["The scores are as recorded elsewhere."] * (report.standing == Standing.FOREIGN),
            "Steps: `w` changed files, `x` failed or was denied, `u` was undone.",
        ]
        yield " ".join(legend)

    def _sign(self, column: Column) -> str:
        if column.verdict == Verdict.PASS and not self._report.is_trusted:
            return "p"
        return VERDICT_SIGNS[column.verdict] if column.verdict else " "

    def _culprit(self) -> Iterator[str]:
        if not (broke := self._report.broke):
            return
        yield "### Culprit" if broke.stands else "### An earlier break"
        yield f"**{prose(broke.words)}**" + (f": {code(broke.summary)}" if broke.summary else "")
        if broke.files is None:
            yield "Its diff is no longer in the store."
        elif broke.files:
            lines = [line for file in broke.files for line in _diff(file)]
            lines += [f"… {counted(broke.files_cut, 'more file')}"] * bool(broke.files_cut)
            yield self._block(lines, self._room * 8, "diff")

    def _checks(self) -> Iterator[str]:
        report = self._report
        if report.checks:
            yield "### Checks"
            yield from [f"**Ran:** {prose(report.checked)}"] if report.checked else ()
        checks = sorted(report.checks, key=lambda check: check.verdict == Verdict.PASS)
        for check in checks[: self._room]:
            yield from self._check(check)
        if len(checks) > self._room:
            yield f"And {counted(len(checks) - self._room, 'more check')}."

    def _check(self, check: CheckFacts) -> Iterator[str]:
        verdict = words.check_words(self._report, check.verdict)
        told = [f"**{verdict.capitalize()}:** {code(check.name, 80)}", code(check.run)]
        yield " · ".join([*told, *filter(None, [check.tally, "hidden tests" * check.hidden])])
        items = [f"{prose(test.mark, 60).capitalize()}: {code(test.test)}" for test in check.tests]
        if items := [f"Cause: {code(check.cause)}", *items] if check.cause else items:
            yield self._list(items)
        if check.output.strip():
            yield self._block(check.output.split("\n")[-min(self._room, 20) :], self._room)

    def _findings(self) -> Iterator[str]:
        found = sorted(self._report.findings, key=lambda finding: finding.level == Level.HINT)
        if found:
            yield "### Findings"
            items = []
            for one in found:
                lines = "".join(f"\n  - line {code(line, 120)}" for line in one.lines[:3])
                step = f", step {one.step}" if one.step else ""
                items.append(f"**{one.level.capitalize()}**{step}: {prose(one.message)}{lines}")
            yield self._list(items)

    def _stages(self) -> Iterator[str]:
        if stages := self._report.stages:
            yield "### Stages"
            yield self._list([f"Stage {code(s.name, 80)}: {words.stage_words(s)}" for s in stages])

    def _interventions(self) -> Iterator[str]:
        yield "### Interventions"
        items = [
            f"**{one.words}**, {words.when_words(one)}"
            + (f": {prose(one.text)}" if one.text else "")
            for one in self._report.interventions
        ]
        yield self._list(items) if items else "None."

    def _changes(self) -> Iterator[str]:
        if files := self._report.changes:
            yield f"### Changes: {words.file_tally(files)}"
            yield self._block([*map(_stat, files)], self._room)

    def _end(self) -> Iterator[str]:
        report = self._report
        names = {
            "agent": report.agent,
            "model": report.model,
            "label": report.label,
            "run": report.run,
        }
        parts = [f"{name} {code(value, 80)}" for name, value in names.items() if value]
        yield "---"
        yield " · ".join([*words.size_words(report), *parts]) + f". {words.redaction_words(report)}"
        if report.redacted:
            yield self._list(
                [
                    f"{code(r.placeholder)} in {prose(', '.join(r.where), 120)}"
                    for r in report.redacted
                ]
            )


def _bar(column: Column) -> str:
    return " " if column.score is None else score_bar(column.score)


def _deed(column: Column) -> str:
    return "u" if column.undone else "x" if column.failed else "w" if column.changed else "."


def _diff(file: FileFacts) -> list[str]:
    name = " ".join(words.file_name(file).split("\n"))
    head = f"diff {name} ({', '.join(filter(None, [file.change, file.note]))})"
    return [head, *file.diff, *[f"… {counted(file.diff_cut, 'more line')}"] * bool(file.diff_cut)]


def _stat(file: FileFacts) -> str:
    name = " ".join(words.file_name(file).split("\n"))
    return f"{file.change:9}{f'+{file.added}':>6} {f'−{file.removed}':<6} {name}"
