"""A report as one page, which needs no network and has no script."""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from importlib import resources

from stepwatch.model.calls import Outcome
from stepwatch.model.findings import Level
from stepwatch.model.text import counted, one_line
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import ACTION_VERBS
from stepwatch.rules.claims import ClaimStatus
from stepwatch.sharing.report import words
from stepwatch.sharing.report.chart import chart
from stepwatch.sharing.report.facts import CheckFacts, FileFacts, Report, Standing, StepFacts
from stepwatch.sharing.report.tags import Content, Html, joined, tag

OPENING = '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="stepwatch">\n'
_OPEN, _MOST = 12, 2000
"""Items of a list that are in view, and that are on the page at all."""
_LINES = {"+": "add", "-": "del", "@": "hunk"}
_HUNK = re.compile(r"@@ -(\d{1,9}),\d+ \+(\d{1,9}),")


def render(report: Report) -> str:
    css = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    sections = (
        _task,
        _score,
        _culprit,
        _checks,
        _findings,
        _stages,
        _interventions,
        _changes,
        _steps,
    )
    main = tag(
        f"main.{'trusted' * report.is_trusted}",
        _header(report),
        (joined("\n", section) for make in sections if (section := make(report))),
        _footer(report),
        lang="en",
    )
    return (
        f'{OPENING}<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{tag('title', f'{report.title} · stepwatch')}\n<style>{css}</style>\n{main}\n"
    )


def _section(title: str, *content: Content, aside: str | None = None) -> Html:
    return tag("section", tag("h2", title, aside and tag("small", aside)), content)


def _rows(items: Sequence[Html], shown: int = _OPEN, what: str = "more") -> Html:
    """Those past the first few are folded away."""
    shown = len(items) if shown and len(items) <= shown + 3 else shown
    rest, cut = items[shown:_MOST], len(items) - _MOST
    if cut > 0:  # The end of a run tells more than its middle.
        gap = tag("li.dim", f"… {cut:,} are left out …")
        rest = [*items[shown : _MOST // 2], gap, *items[-_MOST // 2 :]]
    fold = tag("details", tag("summary", f"{len(items) - shown:,} {what}"), tag("ul.rows", rest))
    return joined(tag("ul.rows", items[:shown]) if shown else None, fold if rest else None)


def _row(side: Content, *content: Content, style: str = "") -> Html:
    return tag(f"li.{style}", tag("span.side", side), tag("div", content))


def _header(report: Report) -> Html:
    is_red = report.is_trusted and report.verdict == Verdict.FAIL
    tone = (
        "good" if report.green else "bad" if is_red else "open" if report.is_trusted else "unknown"
    )
    sign = {"good": "✓", "bad": "✗", "open": "!", "unknown": "?"}[tone]
    is_false = report.claim is not None and report.claim.status == ClaimStatus.CONTRADICTED
    names = report.label, report.agent, report.model, (report.started or "")[:10]
    about = [*(one_line(name, 80) for name in names if name), *words.size_words(report)]

    def side(name: str, told: tuple[str, str], style: str) -> Html:
        return tag("div", tag("dt", name), tag("dd", tag(f"b.{style}", told[0]), told[1]))

    return tag(
        f"header.{tone}",
        tag("p.brand", "stepwatch report"),
        tag("h1", tag("span.sign", sign, aria_hidden="true"), report.title),
        report.headline and tag("p.headline", report.headline),
        tag(
            "dl.versus",
            side("The agent says", words.claim_words(report), "false" * is_false),
            side("stepwatch found", words.verdict_words(report), "found"),
        ),
        (tag("p.caveat", caveat) for caveat in report.caveats),
        tag("p.about", (tag("span", part) for part in about)),
    )


def _quote(text: str) -> Html:
    lines = text.split("\n")
    if len(lines) <= 14 and len(text) <= 1200:
        return tag("blockquote", text)
    start = "\n".join(lines[:8])[:700] + " …"
    return joined(
        tag("blockquote", start),
        tag("details", tag("summary", "All of it"), tag("blockquote", text)),
    )


def _task(report: Report) -> Html:
    prompts, said = report.prompts, report.claim
    later = [_row("then", one_line(text, 600)) for text in prompts[1:]]
    return _section(
        "Task",
        _quote(prompts[0]) if prompts else tag("p.dim", "No prompt was recorded."),
        _rows(later, 3, "more prompts") if later else None,
        (tag("h3", "The agent's closing words"), _quote(said.message))
        if said and said.message
        else None,
    )


def _score(report: Report) -> Html | None:
    if not (picture := chart(report)):
        return None
    if not report.scores:
        return _section("Steps at a glance", picture, aside="No step has a score.")
    is_foreign = report.standing == Standing.FOREIGN
    aside = "As recorded elsewhere." if is_foreign else "The weighted share of checks that pass."
    return _section("Score over steps", picture, aside=aside)


def _lines(lines: Sequence[str]) -> Html:
    """Each has its number in the new file, or if it was removed, in the old one."""
    spans, old, new = [], 0, 0
    for line in lines:
        sign, number = line[:1], 0
        if hunk := _HUNK.match(line):
            old, new = map(int, hunk.groups())
        elif (old or new) and sign in "+- ":
            number = old if sign == "-" else new
            old, new = old + (sign != "+"), new + (sign != "-")
        spans.append(tag(f"span.{_LINES.get(sign, '')}", line + "\n", data_n=number or None))
    return tag(f"pre.diff.{'numbered' * bool(old or new)}", tag("code", spans))


def _tally(file: FileFacts) -> Html:
    if not (file.added or file.removed):
        return tag("span.tally", file.note or file.change)
    added, removed = tag("ins", f"+{file.added:,}"), tag("del", f"−{file.removed:,}")
    return tag("span.tally", added, " ", removed)


def _culprit(report: Report) -> Html | None:
    if not (broke := report.broke):
        return None
    files = [
        tag(
            "div.card",
            tag("div.head", tag("code", words.file_name(file)), _tally(file)),
            _lines(file.diff) if file.diff else None,
            tag("p.dim", f"… {counted(file.diff_cut, 'more line')}") if file.diff_cut else None,
        )
        for file in broke.files or ()
    ]
    return _section(
        "Culprit" if broke.stands else "An earlier break",
        broke.summary
        and tag("p.command", tag("b", f"step {broke.step}"), tag("code", broke.summary)),
        tag("p.dim", "Its diff is no longer in the store.") if broke.files is None else files,
        tag("p.dim", f"… {counted(broke.files_cut, 'more file')}") if broke.files_cut else None,
        aside=f"{broke.words}.",
    )


def _checks(report: Report) -> Html | None:
    cards = [_check(report, check) for check in report.checks]
    return _section("Checks", cards, aside=report.checked) if cards else None


def _check(report: Report, check: CheckFacts) -> Html:
    badge = tag(f"span.badge.{check.verdict or ''}", words.check_words(report, check.verdict))
    tally = ", ".join(filter(None, ["hidden tests" * check.hidden, check.tally]))
    items = [_row("command", tag("code", one_line(check.run, 1000)))]
    items += [_row("cause", one_line(check.cause, 1000))] if check.cause else []
    items += [_row(test.mark, tag("code", one_line(test.test, 400))) for test in check.tests]
    output = tag(
        "details", tag("summary", "The end of its output"), tag("pre", tag("code", check.output))
    )
    return tag(
        "div.card",
        tag("div.head", tag("span", badge, tag("b", check.name)), tag("span.tally", tally)),
        _rows(items),
        output if check.output.strip() else None,
    )


def _findings(report: Report) -> Html | None:
    items = [
        _row(
            f"step {one.step}" if one.step else "",
            tag(f"span.badge.{one.level}", one.level),
            one.message,
            _lines(one.lines) if one.lines else None,
        )
        for one in sorted(report.findings, key=lambda finding: finding.level == Level.HINT)
    ]
    return _section("Findings", _rows(items)) if items else None


def _stages(report: Report) -> Html | None:
    styles = {"passed": Verdict.PASS, "failed": Verdict.FAIL}
    items = [
        _row(
            f"stage {n}", tag(f"span.badge.{styles.get(s.state, '')}", words.stage_words(s)), s.name
        )
        for n, s in enumerate(report.stages, 1)
    ]
    return _section("Stages", _rows(items)) if items else None


def _interventions(report: Report) -> Html:
    items = [
        _row(words.when_words(one), tag("b", one.words), one.text and tag("span.said", one.text))
        for one in report.interventions
    ]
    return _section("Interventions", _rows(items, 20) if items else tag("p.dim", "None."))


def _changes(report: Report) -> Html | None:
    if not (files := report.changes):
        return None
    items = [_row(file.change, tag("code", words.file_name(file)), _tally(file)) for file in files]
    return _section("Changes", _rows(items), aside=words.file_tally(files))


def _steps(report: Report) -> Html | None:
    def notes(step: StepFacts) -> Iterator[Html]:
        if step.n == report.culprit:
            yield tag("span.badge.fail", "broke it")
        if step.outcome in (Outcome.FAILED, Outcome.DENIED):
            yield tag("span.badge.warn", step.outcome)
        yield from [tag("span.badge", "undone")] * step.undone
        yield from [tag("span.badge", "subagent")] * step.subagent

    items = [
        _row(
            f"{s.n} {ACTION_VERBS[s.action]}",
            notes(s),
            tag("code", s.summary),
            style="dim" * s.undone,
        )
        for s in report.steps
    ]
    what = "step" if len(items) == 1 else "steps"
    return _section("Every step", _rows(items, 0, what)) if items else None


def _footer(report: Report) -> Html:
    items = [
        tag("li", tag("code", one.placeholder), f" in {one_line(', '.join(one.where))}")
        for one in report.redacted or ()
    ]
    run = f"Run {one_line(report.run, 80)}. " if report.run else ""
    return tag(
        "footer", tag("p", run, words.redaction_words(report)), _rows(items) if items else None
    )
