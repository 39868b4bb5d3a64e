"""One row of the step list, as text."""

from rich.style import Style
from rich.text import Text

from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.findings import Level
from stepwatch.model.rows import Remark, RemarkKind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, State
from stepwatch.model.text import one_line
from stepwatch.model.words import ACTION_VERBS, VERDICT_SIGNS, remark_words
from stepwatch.rules.claims.agent_checks import ran_instead
from stepwatch.rules.culprit import is_culprit
from stepwatch.shell.actions import action_of
from stepwatch.ui.panes.step_marks import row_marks
from stepwatch.ui.selection import ListItem
from stepwatch.ui.themes.theme import Theme, verdict_colour

_ColouredWord = tuple[str, str]

_OUTCOME_WORDS: dict[Outcome | None, _ColouredWord] = {
    None: ("running", "accent"),
    Outcome.FAILED: ("failed", "bad"),
    Outcome.DENIED: ("denied", "warn"),
    Outcome.UNKNOWN: ("no result", "muted"),
}
_REMARK_COLOURS = {
    RemarkKind.PROMPT: "accent",
    RemarkKind.NOTE: "accent",
    RemarkKind.EVIDENCE: "warn",
    RemarkKind.USER_EDIT: "warn",
    RemarkKind.OUTSIDE_EDIT: "warn",
    RemarkKind.NAME: "accent",
    RemarkKind.ROLLBACK: "warn",
    RemarkKind.ALARM: "warn",
    RemarkKind.STAGE: "accent",
}


def row_text(run: Run, item: ListItem, width: int, theme: Theme) -> Text:
    """Draws a row: what happened on the left, and how it went on the right."""
    digits = max(len(str(len(run.steps))), 2)
    right = Text()
    if isinstance(item, Remark):
        left = _remark_text(run, item, digits, theme)
    elif isinstance(item, Step):
        left = _step_text(run, item, digits, theme)
        for mark in row_marks(run, item):
            right.append(f" {mark.sign}", theme.fg(mark.colour))
        word, colour = _state_word(run, item)
        right.append(f" {word}", theme.fg(colour))
    else:
        left = Text().append(f"{'':{digits}} ‖ ", theme.fg("warn", bold=True))
        left += _call_text(item, theme, theme.fg("warn"))
        right.append(" pending", theme.fg("warn", bold=True))
    room = max(width - right.cell_len, 1)
    if isinstance(item, Step) and left.cell_len > room and _names_a_path(item.call):
        left = _with_start_of_path_cut(left, item.call, room)
    left.truncate(room, overflow="ellipsis", pad=True)
    return left + right


def _names_a_path(call: Call) -> bool:
    return call.command is None and call.action in (Action.READ, Action.WRITE)


def _with_start_of_path_cut(text: Text, call: Call, room: int) -> Text:
    """Shortens a text that ends in the call's path. Of a path, the end matters most."""
    start = len(text) - len(one_line(call.summary))
    kept_from = min(start + text.cell_len - room + 1, len(text))
    return text[:start] + Text("…") + text[kept_from:]


def row_cache_key(run: Run, item: ListItem) -> object:
    """All that decides `row_text`, and far cheaper than it."""
    if isinstance(item, Call):
        return item
    common = len(str(len(run.steps))), _verdict_sign(run, item), bool(item.files)
    if isinstance(item, Remark):
        return common, item.kind, item.text
    return common, item.n, item.call, item.undone, _state_word(run, item), row_marks(run, item)


def _state_word(run: Run, step: Step) -> _ColouredWord:
    """The one word that says most about how the step went."""
    if step.outcome is None and run.status.state == State.WAITING:
        return "waiting", "warn"
    if step.unsaved:
        return "not saved", "bad"
    if step.undone:
        return "undone", "muted"
    blame = _blame_word(run, step)
    if blame:
        return blame
    if step.outcome in _OUTCOME_WORDS:
        return _OUTCOME_WORDS[step.outcome]
    if step.call.worktree:
        return "worktree", "muted"
    if step.files and step.shared:
        return "shared", "warn"
    return "ok", "muted"


def _blame_word(run: Run, step: Step) -> _ColouredWord | None:
    if not step.files:
        return None
    if is_culprit(run, step.n):
        return "broke it", "bad"
    verification = run.verdicts.judged(run.checkpoint) or run.verdicts.latest
    findings = verification.findings if verification else ()
    warnings = [one for one in findings if one.step == step.n and one.level != Level.HINT]
    is_green = verification and verification.verdict and verification.verdict.good
    if not is_green and any(finding.may_be_accepted for finding in warnings):
        return "? review", "warn"
    if warnings:
        return warnings[0].kind, "warn"
    instead = ran_instead(run, run.turns[-1]) if run.turns else None
    if instead and instead.written == step.n:
        return "own script", "muted"
    return None


def _verdict_sign(run: Run, row: Row) -> tuple[str, str, bool]:
    """The sign for the verdict on the row's files, its colour, and whether it is bold."""
    verdict = run.verdicts.verdict(row.after)
    if verdict:
        return VERDICT_SIGNS[verdict], verdict_colour(verdict), True
    if row.after and any(one.tree == row.after.state for one in run.verdicts.running.values()):
        return "…", "accent", False
    return "·" if row.files else " ", "muted", False


def _verdict_text(run: Run, row: Row, theme: Theme) -> Text:
    sign, colour, is_bold = _verdict_sign(run, row)
    return Text().append(sign, theme.fg(colour, bold=is_bold)).append(" ")


def _call_text(call: Call, theme: Theme, style: Style) -> Text:
    text = Text()
    if call.agent != MAIN:
        text.append("└ ", theme.fg("muted"))
    action = action_of(call)
    text.append(
        f"{ACTION_VERBS[action]:5} ", theme.fg("warn" if action == Action.WRITE else "muted")
    )
    return text.append(one_line(call.summary), style)


def _step_text(run: Run, step: Step, digits: int, theme: Theme) -> Text:
    number = Text().append(f"{step.n:{digits}} ", theme.fg("muted"))
    call = _call_text(step.call, theme, theme.fg("text", bold=bool(step.files)))
    if step.undone:
        call.stylize(theme.fg("muted") + Style(strike=True, bold=False))
    return number + _verdict_text(run, step, theme) + call


def _remark_text(run: Run, remark: Remark, digits: int, theme: Theme) -> Text:
    style = theme.fg(_REMARK_COLOURS.get(remark.kind, "muted"))
    if remark.kind == RemarkKind.START:
        words = "the watch began" if run.info.mode == Mode.WATCH else remark.text
        number = Text().append(f"{0:{digits}} ", theme.fg("muted"))
        return (number + _verdict_text(run, remark, theme)).append(words, style)
    text = Text().append(" " * (digits + 1), theme.fg("muted"))
    if remark.files:
        text += _verdict_text(run, remark, theme)
    if remark.kind == RemarkKind.MESSAGE:
        style += Style(italic=True)
    return text.append(remark_words(remark), style)
