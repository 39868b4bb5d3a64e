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
    content = content_text(result.get("content"))
    output = string(result.get("formatted_output_and_error"), content, result.get("output"))
    output = _CELL_FOOTER.sub("", output)
    code = whole_number(result.get("exit_code"), fields(result, "metadata").get("exit_code"))
    if result.get("is_error") is True or result.get("error"):
        outcome, output = Outcome.FAILED, output or string(result.get("error"))
    elif code is not None or call.command:
        outcome = outcome_of_exit_code(None if code == -1 else code)  # At -1 it was left running.
    elif result.get("observation") == "run_ipython":
        failed = _CELL_FAILED.search(without_escapes(output)) or _SKILL_FAILED.match(output)
        outcome = Outcome.FAILED if failed else Outcome.OK
    else:
        outcome = Outcome.FAILED if "is_error" not in result and tool_failed(output) else Outcome.OK
    diffs: tuple[FileDiff, ...] = ()
    if call.action == Action.WRITE and outcome == Outcome.OK and call.paths:
        shown = _shown_diff(call.paths[0], result, content)
        diffs = (shown,) if shown else asked_diff(arguments, output, root)
    return ev.CallEnded(at, call.id, outcome, clip(output), diffs)


def _shown_diff(path: str, result: Fields, content: str) -> FileDiff | None:
    patch = string(result.get("diff"), content if content.startswith("--- ") else "")
    if hunks := file_diffs.unified_hunks(patch):
        is_new = result.get("prev_exist") is False and "\n@@ -0,0 " in "\n" + patch
        return file_diffs.clipped(path, Change.ADDED if is_new else Change.MODIFIED, hunks)
    old, new = result.get("old_content"), result.get("new_content")
    if result.get("impl_source") == "oh_aci" or not isinstance(new, str):
        return None  # There the two are only the pieces that were asked for.
    if result.get("prev_exist") is False:
        return file_diffs.created(path, new)
    return file_diffs.rewritten(path, old, new) if isinstance(old, str) else None
