"""What an OpenHands observation says of its action."""

import re

from stepwatch.formats import file_diffs
from stepwatch.formats.harness_text import outcome_of_exit_code
from stepwatch.formats.model_api import content_text
from stepwatch.formats.named_tools import asked_diff, tool_failed
from stepwatch.formats.untyped import Fields, fields, string, whole_number
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.diffs import Change, FileDiff
from stepwatch.model.text import clip, without_escapes

_CELL_FAILED = re.compile(r"^(?:\w+ {2,}Traceback \(most recent call last\)| +Cell In\[)", re.M)
_SKILL_FAILED = re.compile(r"\s*(?:ERROR:|\[(?:Your proposed edit has intro|No exact match found))")
_CELL_FOOTER = re.compile(r"^\[Jupyter (?:current working directory|Python interpreter).*\n?", re.M)


def result_of(at: float, call: Call, arguments: Fields, result: Fields, root: str) -> ev.CallEnded:
    """Gives the end of a call from its observation."""
    content = content_text(result.get("content"))
    output = string(result.get("formatted_output_and_error"), content, result.get("output"))
    output = _CELL_FOOTER.sub("", output)
    if result.get("is_error") is True or result.get("error"):
        outcome, output = Outcome.FAILED, string(output, result.get("error"))
    else:
        outcome = _unflagged_outcome(call, result, output)
    diffs: tuple[FileDiff, ...] = ()
    if call.action == Action.WRITE and outcome == Outcome.OK and call.paths:
        shown = _shown_diff(call.paths[0], result, content)
        diffs = (shown,) if shown else asked_diff(arguments, output, root)
    return ev.CallEnded(at, call.id, outcome, clip(output), diffs)


def _unflagged_outcome(call: Call, result: Fields, output: str) -> Outcome:
    """Judges a result that is not marked as an error, by its exit code or else its words."""
    code = whole_number(result.get("exit_code"), fields(result, "metadata").get("exit_code"))
    if code == -1:  # It was left running.
        return Outcome.UNKNOWN
    if code is not None or call.command:
        return outcome_of_exit_code(code)
    if result.get("observation") == "run_ipython":
        if _CELL_FAILED.search(without_escapes(output)) or _SKILL_FAILED.match(output):
            return Outcome.FAILED
    elif "is_error" not in result and tool_failed(output):
        return Outcome.FAILED
    return Outcome.OK


def _shown_diff(path: str, result: Fields, content: str) -> FileDiff | None:
    """Gives the diff that an observation holds, if it holds one."""
    patch = string(result.get("diff"))
    if not patch and content.startswith("--- "):
        patch = content
    hunks = file_diffs.unified_hunks(patch)
    if hunks:
        is_new = result.get("prev_exist") is False and "\n@@ -0,0 " in "\n" + patch
        return file_diffs.clipped(path, Change.ADDED if is_new else Change.MODIFIED, hunks)
    old, new = result.get("old_content"), result.get("new_content")
    if result.get("impl_source") == "oh_aci" or not isinstance(new, str):
        return None  # There the two are only the pieces that were asked for.
    if result.get("prev_exist") is False:
        return file_diffs.created(path, new)
    return file_diffs.rewritten(path, old, new) if isinstance(old, str) else None
