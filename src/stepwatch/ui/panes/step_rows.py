"""One row of the step list, as text."""

from rich.style import Style
from rich.text import Text

from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.findings import Level
from stepwatch.model.rows import Kind, Remark, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, State
from stepwatch.model.text import one_line
from stepwatch.model.words import VERBS, VERDICT_SIGNS, remark_words
from stepwatch.rules.alarms import meltdown_onset
from stepwatch.rules.claims.agent_checks import ran_instead
from stepwatch.rules.culprit import is_culprit
from stepwatch.rules.findings import findings_at
from stepwatch.shell.actions import action_of
from stepwatch.ui.panes.gauge import ONSET
from stepwatch.ui.themes.theme import Palette, verdict_colour

Item = Row | Call
"""A bare call is pending: it waits for the user."""

LEVEL_MARKS = {Level.HINT: ("∘", "muted"), Level.WARN: ("⚠", "warn"), Level.HOLD: ("■", "bad")}
TAGGED = "#"

_OUTCOMES = {
    None: ("running", "accent"),
    Outcome.FAILED: ("failed", "bad"),
    Outcome.DENIED: ("denied", "warn"),
    Outcome.UNKNOWN: ("no result", "muted"),
}
_REMARK_COLOURS = {
    Kind.PROMPT: "accent",
    Kind.NOTE: "accent",
    Kind.EVIDENCE: "warn",
    Kind.USER_EDIT: "warn",
    Kind.OUTSIDE_EDIT: "warn",
    Kind.NAME: "accent",
    Kind.ROLLBACK: "warn",
    Kind.ALARM: "warn",
    Kind.STAGE: "accent",
}


def row_text(run: Run, item: Item, width: int, palette: Palette) -> Text:
    digits = max(len(str(len(run.steps))), 2)
    if isinstance(item, Remark):
        left, right = _remark(run, item, digits, palette), Text()
    elif isinstance(item, Step):
        left, right = _step(run, item, digits, palette), Text()
        for sign, colour in _marks(run, item):
            right.append(f" {sign}", palette.ink(colour))
        right += _state(run, item, palette)
    else:
        left = Text().append(f"{'':{digits}} ‖ ", palette.ink("warn", bold=True))
        left += _call(item, palette, palette.ink("warn"))
        right = Text().append(" pending", palette.ink("warn", bold=True))
    room = max(width - right.cell_len, 1)
    if (
        isinstance(item, Step)
        and item.call.command is None
        and item.call.action in (Action.READ, Action.WRITE)
        and left.cell_len > room
    ):
        start = len(left) - len(one_line(item.call.summary))  # Of a path, the end matters most.
        left = left[:start] + Text("…") + left[min(start + left.cell_len - room + 1, len(left)) :]
    left.truncate(room, overflow="ellipsis", pad=True)
    return left + right


def row_look(run: Run, item: Item) -> object:
    """All that decides `row_text`, and far cheaper than it."""
    if isinstance(item, Call):
        return item
    checked = item.after and any(v.tree == item.after.state for v in run.ledger.running.values())
    mark = len(str(len(run.steps))), run.ledger.verdict(item.after), checked, bool(item.files)
    if isinstance(item, Remark):
        return mark, item.kind, item.text
    outcome = item.outcome or run.status.state
    return (
        mark,
        item.n,
        item.call,
        outcome,
        item.unsaved,
        item.undone,
        item.shared,
        _blame(run, item),
        _marks(run, item),
    )


def _marks(run: Run, step: Step) -> list[tuple[str, str]]:
    levels = {finding.level for finding in findings_at(run, step.n)}
    marks = [mark for level, mark in LEVEL_MARKS.items() if level in levels][-1:]
    marks += [(ONSET, "muted")] * (meltdown_onset(run) == step.n)
    return marks + [(TAGGED, "accent")] * bool(step.tag)


def _blame(run: Run, step: Step) -> tuple[str, str] | None:
    if not step.files:
        return None
    if is_culprit(run, step.n):
        return "broke it", "bad"
    verification = run.ledger.judged(run.checkpoint) or run.ledger.latest
    if verification and any(finding.step == step.n for finding in verification.findings):
        return "? review", "warn"
    instead = ran_instead(run, run.turns[-1]) if run.turns else None
    return ("own script", "muted") if instead and instead.written == step.n else None


def _verdict_mark(run: Run, row: Row, palette: Palette) -> Text:
    if verdict := run.ledger.verdict(row.after):
        return Text().append(
            VERDICT_SIGNS[verdict], palette.ink(verdict_colour(verdict), bold=True)
        )
    if row.after and any(v.tree == row.after.state for v in run.ledger.running.values()):
        return Text().append("…", palette.ink("accent"))
    return Text().append("·" if row.files else " ", palette.ink("muted"))


def _call(call: Call, palette: Palette, style: Style) -> Text:
    text = Text()
    if call.agent != MAIN:
        text.append("└ ", palette.ink("muted"))
    action = action_of(call)
    verb = palette.ink("warn" if action == Action.WRITE else "muted")
    return text.append(f"{VERBS[action]:5} ", verb).append(one_line(call.summary), style)


def _step(run: Run, step: Step, digits: int, palette: Palette) -> Text:
    text = Text().append(f"{step.n:{digits}} ", palette.ink("muted"))
    text += _verdict_mark(run, step, palette) + Text(" ")
    call = _call(step.call, palette, palette.ink("text", bold=bool(step.files)))
    if step.undone:
        call.stylize(palette.ink("muted") + Style(strike=True, bold=False))
    return text + call


def _state(run: Run, step: Step, palette: Palette) -> Text:
    tag = _OUTCOMES.get(step.outcome) if step.outcome != Outcome.OK else None
    if step.outcome is None and run.status.state == State.WAITING:
        tag = "waiting", "warn"
    elif step.unsaved:
        tag = "not saved", "bad"
    elif step.undone:
        tag = "undone", "muted"
    elif blame := _blame(run, step):
        tag = blame
    elif not tag and step.call.worktree:
        tag = "worktree", "muted"
    elif not tag and step.files and step.shared:
        tag = "shared", "warn"
    word, colour = tag or ("ok", "muted")
    return Text().append(f" {word}", palette.ink(colour))


def _remark(run: Run, remark: Remark, digits: int, palette: Palette) -> Text:
    style = palette.ink(_REMARK_COLOURS.get(remark.kind, "muted"))
    number = "0" if remark.kind == Kind.START else ""
    text = Text().append(f"{number:>{digits}} ", palette.ink("muted"))
    if remark.files or number:
        text += _verdict_mark(run, remark, palette) + Text(" ")
    start = "the watch began" if run.info.mode == Mode.WATCH else remark.text
    italic = Style(italic=remark.kind == Kind.MESSAGE or None)
    return text.append(start if number else remark_words(remark), style + italic)
