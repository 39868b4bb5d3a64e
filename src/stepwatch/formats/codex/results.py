"""What a Codex tool gave back, in each of the shapes that versions have wrapped it in."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from stepwatch.formats import file_diffs
from stepwatch.formats.apply_patch import update_diff
from stepwatch.formats.calls import readable_text
from stepwatch.formats.harness_text import outcome_of_exit_code
from stepwatch.formats.model_api import json_object
from stepwatch.formats.untyped import Fields, fields, items, string
from stepwatch.model.calls import Outcome
from stepwatch.model.diffs import Change, FileDiff, Hunk

_HEADER = re.compile(
    r"(?>Command: (?s:.*?)\n(?=Chunk ID: |Wall time: ))?"
    r"(?:(?:Chunk ID: |Wall time:? |Original token count: |Total output lines: |Warning: ).*\n"
    r"|(?:Exit code:|Process exited with code) (?P<code>-?\d{1,12})\n"
    r"|Process running with session ID (?P<process>\d{1,12})\n)++Output:\n?"
)
_DENIAL = re.compile(
    r"""(?:Wall\ time.*\n)?aborted(?:\ by\ user|$)
      | (?:exec\ command|patch)\ rejected
      | (?:Command|Tool\ call)\ blocked\ by\ PreToolUse\ hook
      | (?:\w+\ failed|execution\ error).{0,2000}?Rejected\(
      | (?:`.{0,2000}`\ )?rejected(?::|\ by\ user)
      | user\ (?:rejected|cancelled)\ MCP\ tool\ call
      | This\ action\ was\ rejected
      | approval\ policy\ is\ """,
    re.VERBOSE,
)
_FAILURE = re.compile(
    r"(?:\w+ (?:verification )?)?failed\b|unsupported (?:custom tool )?call|err: |tool call error"
    r"|execution error|unable to |collab \w+ failed"
)


@dataclass(frozen=True)
class ToolResult:
    outcome: Outcome | None
    """None if the text does not say."""
    output: str
    process: str = ""
    """The id of a command's process that is still running."""
    exited: bool = False


def result_of(output: object) -> ToolResult:
    """Reads a result from what the model was told."""
    if isinstance(output, dict) and "content" in output:
        whole = content_text(output["content"])
        if output.get("success") is False:
            return failure(whole)
        return result_of(whole)
    whole = content_text(output)
    header = _HEADER.match(whole)
    if header:
        code = int(header["code"]) if header["code"] else None
        return _command_result(code, whole[header.end() :], string(header["process"]))
    result = process_result(whole)
    if result:
        return result
    if _DENIAL.match(whole) or _FAILURE.match(whole):
        return failure(whole)
    return ToolResult(None, whole)


def process_result(whole: str) -> ToolResult | None:
    """Reads a command's result from JSON, as the oldest versions and code mode give it."""
    found = json_object(whole)
    code = found.get("exit_code", fields(found.get("metadata")).get("exit_code"))
    process = found.get("session_id")
    if isinstance(found.get("output"), str) and int in (type(code), type(process)):
        return _command_result(code, found["output"], "" if process is None else str(process))
    return None


def failure(error: str) -> ToolResult:
    """Tells a refusal from a failure by its start: a failed command may print any words."""
    return ToolResult(Outcome.DENIED if _DENIAL.match(error) else Outcome.FAILED, error)


def _command_result(code: object, output: str, process: str) -> ToolResult:
    if type(code) is int:
        return ToolResult(outcome_of_exit_code(code), output, exited=True)
    if process:
        return ToolResult(Outcome.UNKNOWN, output, process)
    return ToolResult(None, output)


def item_result(item: Fields) -> ToolResult:
    """Reads a result from the event that Codex records for its own screen when a call ends."""
    result = fields(item, "result")
    answer = fields(result, "Ok") or result
    error = string(fields(item, "error").get("message"), result.get("Err"))
    streams = string(item.get("stdout")) + string(item.get("stderr"))
    output = string(item.get("aggregated_output"), streams, error)
    if not output:
        output = content_text(answer.get("content") or item.get("content_items"))
    if item.get("status") == "declined":
        return ToolResult(Outcome.DENIED, output)
    if error:
        return failure(error)
    signs_of_failure = (
        item.get("status") == "failed",
        item.get("success") is False,
        answer.get("isError"),
        item.get("exit_code") not in (None, 0, "0"),
    )
    return ToolResult(Outcome.FAILED if any(signs_of_failure) else Outcome.OK, output)


def change_diffs(changes: Fields, place: Callable[[str], str]) -> tuple[FileDiff, ...]:
    return tuple(_diff(place(path), fields(change), place) for path, change in changes.items())


def _diff(path: str, change: Fields, place: Callable[[str], str]) -> FileDiff:
    content, moved = change.get("content"), string(change.get("move_path"))
    if change.get("type") not in ("add", "delete"):
        hunks = file_diffs.unified_hunks(string(change.get("unified_diff")))
        return update_diff(path, moved, hunks, place)
    kind = Change.ADDED if change["type"] == "add" else Change.DELETED
    if not isinstance(content, str):
        return file_diffs.missing(path, kind)
    if kind == Change.ADDED:
        return file_diffs.created(path, content)
    lines = tuple("-" + line for line in content.removesuffix("\n").split("\n"))
    return file_diffs.clipped(path, kind, [Hunk(1, 0, lines)] if content else [])


def content_text(content: object) -> str:
    return "\n".join(content_parts(content))


def content_parts(content: object) -> list[str]:
    return [_part(part) for part in items(content)] or [readable_text(content)]


def _part(part: object) -> str:
    if "image" in string(fields(part).get("type")).lower():
        return "[image]"
    return readable_text(fields(part).get("text", part))
