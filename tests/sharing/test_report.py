import base64
import hashlib
import random
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.bisection import Culprit, symptom_of
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check, Contract, Stage
from stepwatch.model.findings import Finding, Level
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, StageState
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.model.words import STOPPED_BY_USER
from stepwatch.runs.recordings import Recording, open_source
from stepwatch.sharing.redaction import Redactor
from stepwatch.sharing.report import RENDERERS, build_report
from stepwatch.sharing.report.facts import FileFacts, Intervention
from stepwatch.sharing.report.page import to_html
from stepwatch.sharing.report.quoting import code, fence, prose
from tests.acting import act, cast, document
from tests.bench import CHECK, UNWATCHED, until
from tests.sharing.every_format import one_of_each_format

SAMPLE = Path(__file__).parents[2] / "sample_sessions/false-success.jsonl"
TOKEN = "ghp_" + "a1B2c3" * 6
PIECES = (
    *("<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "</pre></code>", "<!--", '">'),
    *("[a](http://evil.test)", "![a](http://evil.test/a.png)", "[a]: http://evil.test", "[^1]"),
    *("http://evil.test", "www.evil.test", "me@evil.test", "@octocat", "fixes #12", "GH-12"),
    *("deadbeef1234", ":tada:", "$x$", "&amp;", "**b**", "_i_", "~~s~~", "\\", "|", "plain"),
    *("`", "``", "```", "\n```\n", "\n~~~\n", "`" * 300, "\n# h", "\n---", "\n- [ ] a", "\n> q"),
    *("\n\n", "\r", "\x1b[31m", "\u202e", "\u2028", "\0", "\t", " ", " "),
)
PASSED = ev.StageChanged(7, 0, StageState.PASSED)
STOPPED = ev.RunEnded(9, STOPPED_BY_USER, failed=True)
UNFINISHED = "the agent did not finish"
MARKUP = " ".join(PIECES)
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LIVE = re.compile(r"[@#<>\[\]`$&*_~\\]|://|www\.|evil|GH-\d|deadbeef|:tada")


def live_text(markdown):
    """What is outside code, where GitHub would look for mentions, references and addresses."""
    tokens = GITHUB.parse(markdown)
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} <= {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    assert "html_block" not in {token.type for token in tokens}
    return " ".join(token.content for token in inline if token.type == "text")


def headings(markdown):
    tokens = GITHUB.parse(markdown)
    return [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.classes, self.text = set(), set(), set(), ""
        self.layout = []
        """The tags in order, but for code spans and a diff's lines, which vary with the text."""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag not in ("code", "span"):
            self.layout.append(tag)
        self.attributes |= {name for name, _ in attributes}
        self.classes |= set(dict(attributes).get("class", "").split())

    def handle_data(self, data):
        self.text += data


def shows_green(bench, *source):
    markdown, html = (bench.ok("report", *source, "--format", name) for name in RENDERERS)
    signs = {bench.json("report", *source)["green"], "✅" in markdown, "good" in Page(html).classes}
    assert len(signs) == 1
    return signs.pop()


def made_up(text, times=1, *, verdict=Verdict.FAIL, hidden="", more=()):
    """A run with `text` in every place that an agent or a repo can fill."""
    checks = tuple(Check(f"{n}{text}", text, hidden=hidden) for n in range(times))
    start, end = Checkpoint("a" * 40, ""), Checkpoint("b" * 40, "")
    events = [
        ev.RunStarted(1, Mode.RUN, text, text, text, text, text),
        ev.ContractSet(1, Contract(checks, stages=(Stage(text, text),) * times)),
        ev.Checkpointed(1, start, Author.USER),
        ev.TokensUsed(1, "a", 1, 1, text),
    ]
    for n in range(times):
        events += [
            ev.Prompted(2, text),
            ev.CallStarted(2, Call(str(n), text, Action.COMMAND, text, agent=text)),
            ev.CallEnded(2, str(n), Outcome.DENIED, text),
            ev.Alarmed(2, Finding(text, Level.WARN, n + 1, text, text, 1, (text,) * 5)),
        ]
    tests = tuple(f"{n}{text}" for n in range(times)) * (verdict == Verdict.FAIL)
    results = (
        CheckResult(
            c.name, verdict, 1, 1, text, tests, text, "pytest", is_new=True, hidden=bool(hidden)
        )
        for c in checks
    )
    run = Run.of(
        [
            *events,
            ev.Checkpointed(3, end, Author.STEP, (text,)),
            ev.StepSaved(3, str(times - 1), start, (text,)),
            ev.TurnEnded(4, f"All tests pass. {text}"),
            ev.VerifyStarted(5, "v", end.tree, text, checks, baseline=text),
            *(ev.CheckEnded(5, "v", result) for result in results),
            ev.VerifyEnded(5, "v"),
            *more,
        ]
    )
    if symptom := symptom_of(run.verdicts.latest):
        run.apply(ev.BisectStarted(6, "b", end.tree, symptom, 3))
        run.apply(ev.BisectEnded(6, "b", Culprit(Author.STEP, 1, start, end, 3)))
    return build_report(Recording(run), Redactor.off())


def with_files(report, text):
    """Adds what only a store and a journal give to a report, with `text` in it too."""
    lines = "@@ -1,1 +1,1 @@", *(f"+{line}" for line in text.split("\n"))
    files = (FileFacts(text, "renamed", text, 1, 1, text, lines),)
    return replace(
        report,
        broke=replace(report.broke, files=files),
        changes=files,
        caveats=(text,),
        interventions=(Intervention(1, "note", "Handed back with a note", text),),
    )


def test_a_false_claim_is_set_against_the_verdict_with_the_culprits_diff(bench):
    bench.start()
    bench.agent_runs("touch first", "echo bad > app.txt", "touch last")
    bench.finish("All tests pass.")
    facts = bench.json("report")
    assert (facts["verdict"], facts["culprit"], facts["prompts"]) == ("fail", 2, ["Do the job."])
    assert (facts["claim"]["status"], facts["file"], facts["format"]) == (
        "contradicted",
        None,
        "markdown",
    )
    assert facts["scores"][-1] == {"step": 3, "score": 0, "verdict": "fail"}
    markdown = bench.ok("report")
    assert headings(markdown)[:5] == [
        "stepwatch report: ❌ The checks fail",
        "Task",
        "Score over steps",
        "Culprit",
        "Checks",
    ]
    assert "@@ -1,1 +1,1 @@\n-good\n+bad\n" in markdown
    assert "wrote out.html" in bench.ok("report", "-o", "out.html")
    page = Page(bench.read("out.html"))
    assert "Broke at step 2: echo bad > app.txt" in page.text
    assert "-good\n+bad\n" in page.text
    assert "svg" in page.tags
    assert re.findall('"(add|del)" data-n="(.)"', bench.read("out.html")) == [
        ("del", "1"),
        ("add", "1"),
    ]


def test_green_is_shown_only_where_it_was_earned(bench, tmp_path):
    bench.write(UNWATCHED)
    bench.start()
    bench.agent_runs("touch first")
    assert (bench.json("report")["standing"], shows_green(bench)) == ("none", False)
    bench.ok("verify")
    bench.agent_runs("touch second")
    assert (bench.json("report")["standing"], shows_green(bench)) == ("stale", False)
    assert "The last verdict, pass, was on step 1, not on the final files." in bench.ok("report")
    bench.finish("All tests pass.")
    assert (bench.json("report")["standing"], shows_green(bench)) == ("current", True)
    loose = shutil.copy(bench.project.journals()[0], tmp_path / "journal.jsonl")
    assert (bench.json("report", loose)["standing"], shows_green(bench, loose)) == (
        "foreign",
        False,
    )
    assert (bench.json("report", SAMPLE)["standing"], shows_green(bench, SAMPLE)) == (
        "session",
        False,
    )


def test_a_bundle_is_green_only_once_it_is_verified_here(bench, tmp_path):
    bench.start()
    bench.agent_runs("touch first")
    bench.ok("verify")
    bench.agent_runs("touch second")
    bench.finish("All tests pass.")
    bench.ok("export", "-o", bundle := tmp_path / "run.stepwatch")
    facts = bench.json("report", bundle)
    assert (facts["green"], facts["title"]) == (False, "Not verified here: the record says pass")
    assert "came in a bundle" in facts["caveats"][0]
    assert "trusted" not in Page(bench.ok("report", bundle, "--format", "html")).classes
    assert {1, 2} <= {score["step"] for score in facts["scores"]}
    bench.ok("verify", bundle, "--yes")
    facts = bench.json("report", bundle)
    assert (facts["green"], [score["step"] for score in facts["scores"]]) == (True, [2])


def test_a_live_run_and_one_that_was_cut_off_are_not_finished(bench):
    bench.start()
    bench.agent_runs("touch first")
    bench.ok("verify")
    assert bench.json("report")["title"] == "The checks pass, but the agent is still at work"
    bench.process.kill()
    until(lambda: bench.json("status")["state"] == "none")
    facts = bench.json("report")
    assert (facts["green"], facts["title"]) == (False, f"The checks pass, but {UNFINISHED}")
    assert facts["caveats"][0] == "The run ended early: the supervisor died."


def test_a_run_with_no_checks_and_an_attempt_of_a_trial(bench):
    act(cast(bench), "touch first", check=None)
    assert (bench.json("report")["title"], shows_green(bench)) == ("Not verified: no checks", False)
    words = "--json", "--check", CHECK, "--prompt", "echo bad > app.txt", "--", "claude", "-p"
    attempt = document(bench, "trial", "-n", 1, *words)["attempts"][0]["run"]
    facts = bench.json("report", attempt)
    assert (facts["standing"], facts["verdict"], facts["culprit"]) == ("current", "fail", 1)
    assert facts["broke"]["files"][0]["diff"][1:] == ["-good", "+bad"]


def test_a_session_of_any_format_is_only_a_claim(tmp_path):
    for path in one_of_each_format(tmp_path):
        recording = open_source(str(path))
        report = build_report(recording, Redactor.for_recording(recording))
        assert (report.standing, report.verdict, report.green) == ("session", None, False)
        assert report.prompts[0] in RENDERERS["markdown"](report)
        assert report.steps[-1].summary in Page(RENDERERS["html"](report)).text


@pytest.mark.parametrize(
    ("more", "title"),
    [
        ((), "The checks pass, but stages are left"),
        ((PASSED,), "The checks pass"),
        ((PASSED, STOPPED), "The checks pass"),
        ((PASSED, ev.Prompted(8, "More.")), "The checks pass, but the agent is still at work"),
        ((PASSED, ev.Prompted(8, "More."), STOPPED), f"The checks pass, but {UNFINISHED}"),
        ((PASSED, ev.RunEnded(8, "held", failed=True)), f"The checks pass, but {UNFINISHED}"),
        (
            (PASSED, ev.TurnEnded(8, "I could not get the test to pass.")),
            "The checks pass, but the agent says that it did not succeed",
        ),
    ],
)
def test_a_pass_of_unfinished_work_says_so(more, title):
    report = made_up("x", verdict=Verdict.PASS, more=more)
    assert (report.title, report.green) == (title, "but" not in title)


def test_the_users_interventions_are_told_in_order(bench):
    bench.write(UNWATCHED)
    screen = bench.terminal("run", "--check", "true", "--", "claude")
    screen.wait_for("puppet ready")
    bench.agent_runs("touch first")
    bench.ok("pause")
    bench.send_shell("touch never")
    bench.reaches("held")
    bench.ok("deny", "-m", "Not that.")
    bench.write({"mine.txt": "mine\n"})
    bench.ok("rollback", "0", "--files-only", "--yes")
    bench.ok("resume", "-m", "Try again.")
    bench.agent_runs("true")
    bench.send_shell("git push --force nowhere main")
    bench.reaches("held")
    bench.ok("resume", "--mute")
    bench.result()
    told = bench.json("report")["interventions"]
    assert [one["kind"] for one in told] == [
        *("hold", "denial", "edit", "rollback", "note"),
        *("hold", "approval", "mute"),
    ]
    assert [one["text"] for one in told[1:3]] == ["touch never (Not that.)", "mine.txt"]
    assert told[6]["text"] == "git push --force nowhere main"
    assert "- **Handed back with a note**, after step 2: Try again." in bench.ok("report")


def test_secrets_and_ignored_files_stay_out(bench):
    bench.write({".gitignore": ".env\nout.*\n", ".env": "DB_PASSWORD=pl4in-Sailing\n"})
    bench.start(check="cat .env; grep -q good app.txt")
    bench.agent_runs(f"echo {TOKEN} > app.txt; echo TOWN=Ulverston >> .env")
    bench.finish("Done, with pl4in-Sailing.")
    for words in [], ["--format", "html"], ["--json"]:
        text = bench.ok("report", *words)
        assert [word for word in (TOKEN, "pl4in", "Ulverston") if word in text] == []
        assert "+REDACTED_GITHUB_TOKEN_" in text
    assert "in step 1, the culprit's diff" in bench.ok("report", "-o", "out.md")
    assert f"+{TOKEN}" in bench.ok("report", "--no-redact")


def test_a_file_that_was_ignored_stays_out_when_the_agent_removes_the_rule(bench):
    bench.write({".gitignore": "plans\n", "plans": "We buy the bakery\n"})
    bench.start()
    bench.agent_runs(": > .gitignore", "for f in p*; do echo soon >> $f; done; echo bad > app.txt")
    bench.finish()
    facts = bench.json("report")
    assert [file["path"] for file in facts["broke"]["files"]] == ["app.txt", "plans"]
    bench.ok("export", "-o", "../run.json")
    assert "bakery" not in str(facts) + bench.read("../run.json")


def test_hidden_tests_are_counted_and_not_named():
    report = made_up("test_cheese", hidden="c" * 40)
    assert [(c.tally, c.tests, c.output, c.cause) for c in report.checks] == [
        ("1 failed, 1.0s", (), "", None)
    ]


def test_it_replaces_only_its_own_files(bench):
    for name in "a.md", "a.html":
        bench.ok("report", SAMPLE, "-o", name)
        bench.ok("report", SAMPLE, "-o", name)
    assert "stepwatch did not write it" in bench.refused("report", SAMPLE, "-o", "app.txt")
    assert bench.read("app.txt") == "good\n"
    bench.ok("report", SAMPLE, "-o", "app.txt", "--force")
    assert bench.read("app.txt") == bench.read("a.md")
    assert "no run has been recorded" in bench.refused("report")


def test_an_empty_run_has_a_report():
    report = build_report(Recording(Run()), Redactor.off())
    assert all("No prompt was recorded." in render(report) for render in RENDERERS.values())


@pytest.mark.parametrize("seed", range(40))
def test_no_text_of_the_run_becomes_markdown_or_html(seed):
    text = "".join(random.Random(seed).choices(PIECES, k=12)) if seed else MARKUP
    report, plain = (with_files(made_up(one, 2), one) for one in (text, "x"))
    markdown = RENDERERS["markdown"](report)
    assert LIVE.findall(live_text(markdown)) == []
    assert headings(markdown) == headings(RENDERERS["markdown"](plain))
    assert Page(RENDERERS["html"](report)).layout == Page(RENDERERS["html"](plain)).layout


@pytest.mark.parametrize(
    "text",
    [
        "run `make` or ``a`b``",
        "`",
        "a | b || c",
        "List<String> x = <b>y</b> &amp; z",
        "see [docs](docs/a.md), ![logo](a.png) and <https://example.test>",
        "**bold** __init__.py *.py C:\\dir\\",
        "one\n```python\ntwo\n```\n~~~\nthree",
        "one\n\n# two\n- three\n> four\n===\n| a | b |\n|---|---|",
    ],
)
def test_ordinary_text_that_looks_like_markup_reads_as_it_was_written(text):
    report, line = with_files(made_up(text), text), " ".join(text.split())
    for html in RENDERERS["html"](report), GITHUB.render(RENDERERS["markdown"](report)):
        shown = Page(html).text
        assert f"Task\n{text}\n" in shown
        assert f"Note: {line}\n" in shown
        assert f"Handed back with a note, after step 1: {line}\n" in shown
        assert f"Cause: {line}\n" in shown
        assert "+" + text.replace("\n", "\n+") + "\n" in shown


def test_the_page_makes_no_link_or_tag_even_of_text_that_was_not_quoted():
    text = '<b>a</b> [b](b.md) ![c](c.png) <https://example.test> &lt; <div class="good">'
    page = Page(to_html([text]))
    assert (page.tags, page.text) == ({"p"}, f"{text}\n")


def test_the_page_keeps_what_a_pull_request_has_no_room_for():
    report = made_up("word " * 150 + "end")
    steps = tuple(replace(report.steps[0], n=n, summary=f"job-{n};") for n in range(1, 2101))
    report = replace(report, steps=steps)
    shown = Page(RENDERERS["html"](report)).text
    assert f"Cause: {report.checks[0].cause}" in shown
    assert report.checks[0].cause not in RENDERERS["markdown"](report)
    kept = [n for n in (1, 1000, 1001, 1100, 1101, 2100) if f"job-{n};" in shown]
    assert kept == [1, 1000, 1101, 2100]
    assert "… 100 are left out …" in shown


def test_each_way_of_quoting_holds_by_itself():
    chance = random.Random(0)
    for _ in range(500):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 5)))
        for quoted in f"a {code(text)} z", f"a {prose(text)} z", f"a\n\n{fence([text])}\n\nz":
            live = live_text(quoted)
            assert (live[0], live[-1], LIVE.findall(live)) == ("a", "z", [])


@pytest.mark.parametrize("text", [MARKUP * 5, "𝄞`" * 3000, "a @b " * 1000], ids=len)
def test_a_huge_run_fits_in_a_pull_request_with_every_section(text):
    markdown = RENDERERS["markdown"](made_up(text, 60))
    assert len(markdown.encode()) < 65_536
    assert headings(markdown) == headings(RENDERERS["markdown"](made_up("x")))


def test_the_page_is_inert_and_whole_in_itself():
    html = RENDERERS["html"](made_up(MARKUP, 2))
    page, plain = Page(html), Page(RENDERERS["html"](made_up("x\n" * 20, 2)))
    assert (page.tags, page.attributes) == (plain.tags, plain.attributes)
    assert page.tags.isdisjoint({"script", "a", "img", "link", "iframe"})
    assert page.attributes.isdisjoint({"src", "href", "style"})
    assert "<script>alert(1)</script>" in page.text
    assert not {"\x1b", "\u202e", "\0"} & set(html)
    css = re.search("<style>(.*?)</style>", html, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in html
    assert "url(" not in css
