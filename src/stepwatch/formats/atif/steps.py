"""The steps of one agent in an ATIF trajectory and its continuations."""

from collections.abc import Iterator
from dataclasses import dataclass

from stepwatch.formats import model_api, untyped
from stepwatch.formats.calls import readable_text
from stepwatch.formats.claude.tools import error_outcome
from stepwatch.formats.harness_text import command_result, outcome_of_exit_code, task_of
from stepwatch.formats.model_api import content_text
from stepwatch.formats.named_tools import asked_diff, ends_turn, named_call, tool_failed
from stepwatch.formats.untyped import Fields, fields, items, string
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.text import clip

_INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "<system-reminder>",
    "# AGENTS.md instructions",
    "This session is being continued from a previous",
    "You are picking up work from a previous AI agent",
    "Here are the answers the other agent provided",
)


@dataclass(frozen=True)
class SubagentReference:
    ref: Fields
    parent: str | None
    internal: bool = False
    """The harness started it, to sum up the conversation."""


class AgentSteps:
    def __init__(self, root: str, agent: str, parent: str | None) -> None:
        self.at = 0.0
        self._root, self._agent, self._parent = root, agent, parent
        self._history_id = agent
        self._open: dict[str, tuple[Call, Fields]] = {}
        self._latest: list[str] = []
        """The calls of the last step that had any. A result with no id is theirs."""
        self._seen: set[object] = set()
        self._closing: str | None = None
        """What the turn ends with, if nothing more comes of the agent."""
        self._prompted = self._counted = False

    def read(self, document: Fields) -> Iterator[ev.Event | SubagentReference]:
        default_model = fields(document, "agent").get("model_name")
        for step in items(document.get("steps")):
            if isinstance(step, dict):
                yield from self._step(step, default_model)
            else:
                yield ev.Skipped(self.at)

    def _step(self, step: Fields, default_model: object) -> Iterator[ev.Event | SubagentReference]:
        source, text = string(step.get("source")), content_text(step.get("message"))
        calls = [fields(call) for call in items(step.get("tool_calls"))]
        ids = [string(call.get("tool_call_id")) for call in calls]
        may_be_task = source == "user" and not self._prompted
        if step.get("is_copied_context") and not may_be_task:
            return
        number = untyped.whole_number(step.get("step_id"))
        key = number, source, hash(text), string(step.get("timestamp")), *ids
        if number is not None and key in self._seen:
            return
        self._seen.add(key)
        self.at = untyped.seconds(step.get("timestamp")) or self.at
        self._history_id = model_api.content_id(self._history_id, text, *ids)
        if source == "agent":
            model = ""
            if self._agent == MAIN:
                model = model_api.model_name(step.get("model_name"), default_model)
            yield from self._reply(step, text, calls, model)
        elif source == "user":
            yield from self._prompt(text)
        compacts = _is_compaction(step, text)
        if compacts and self._agent == MAIN:
            self._closing = None
            yield ev.Compacted(self.at)
        yield from self._observe(step, compacts)

    def _prompt(self, text: str) -> Iterator[ev.Event]:
        if not text.strip() or text.lstrip().startswith(_INJECTED):
            return
        yield from self.finish()
        self._prompted = True
        if self._agent == MAIN:
            yield ev.Prompted(self.at, clip(task_of(text)))

    def _reply(
        self, step: Fields, text: str, calls: list[Fields], model: str
    ) -> Iterator[ev.Event]:
        used = model_api.usage_of(fields(step, "metrics"))
        self._counted |= any(used)
        yield from model_api.token_events(self.at, self._history_id, used, model)
        text, goes_on = _words(text)
        if calls or goes_on:
            self._closing = None
        elif text:
            self._closing = text
        yield from model_api.said_events(self.at, text, self._agent)
        if calls:
            self._latest = []
        for n, given in enumerate(calls):
            id = string(given.get("tool_call_id"), f"#{n}")
            tool = string(given.get("function_name"))
            if id in self._latest:
                continue
            raw = given.get("arguments")
            arguments = model_api.json_object(raw)
            if raw and not arguments:
                arguments = {"input": raw}
            own = f"{model_api.content_id(self._history_id, readable_text(arguments))}.{n}"
            call = named_call(own, tool, arguments, self._root, self._agent, self._parent)
            self._open[id] = call, arguments
            self._latest.append(id)
            yield ev.CallStarted(self.at, call)
            if ends_turn(tool) or "COMPLETE_TASK_AND_SUBMIT" in (call.command or ""):
                self._closing = string(arguments.get("message"), arguments.get("result"), text)

    def _observe(self, step: Fields, compacts: bool) -> Iterator[ev.Event | SubagentReference]:
        """Ends the calls that a step has results for."""
        results = [fields(each) for each in items(fields(step, "observation").get("results"))]
        ids = [string(result.get("source_call_id")) for result in results]
        unanswered: list[str] = []
        if not compacts:
            ids, unanswered = self._guess_missing_ids(ids)
        for id in unanswered:
            yield self._end(id, [], {})
        grouped: dict[str, list[Fields]] = {}
        for id, result in zip(ids, results, strict=True):
            grouped.setdefault(id, []).append(result)
        about_step = fields(step, "extra") if len(grouped) == 1 else {}
        for id, group in grouped.items():
            parent = self._open[id][0].id if id in self._open else None
            for result in group:
                for ref in items(result.get("subagent_trajectory_ref")):
                    yield SubagentReference(fields(ref), parent, compacts)
            if parent:
                yield self._end(id, group, about_step)

    def _guess_missing_ids(self, ids: list[str]) -> tuple[list[str], list[str]]:
        """Gives each result's call, with a guess where it names none, and the calls left over."""
        unclaimed = [id for id in self._latest if id in self._open and id not in ids]
        if len(unclaimed) == ids.count(""):
            return [id or unclaimed.pop(0) for id in ids], []
        if not unclaimed or "" not in ids:
            return ids, []
        # There is one screen for several commands, and it is shown once.
        shells = [id for id in unclaimed if self._open[id][0].command]
        last = (shells or unclaimed)[-1]
        unclaimed.remove(last)
        return [id or last for id in ids], unclaimed

    def _end(self, id: str, results: list[Fields], about_step: Fields) -> ev.CallEnded:
        call, arguments = self._open.pop(id)
        output = "\n".join(content_text(result.get("content")) for result in results)
        extra = dict(about_step)
        if results:
            extra.update(fields(results[-1], "extra"))
        code = None
        if call.command:
            code, output = command_result(output.removeprefix("New Terminal Output:\n"))
        code = untyped.whole_number(extra.get("exit_code"), extra.get("returncode"), code)
        is_error = extra.get("is_error", extra.get("tool_result_is_error"))
        outcome = _outcome(call, output, code, is_error)
        diffs: tuple[FileDiff, ...] = ()
        if call.action == Action.WRITE and outcome == Outcome.OK:
            diffs = asked_diff(arguments, output, self._root)
        return ev.CallEnded(self.at, call.id, outcome, clip(output), diffs)

    def totals(self, metrics: Fields) -> Iterator[ev.Event]:
        """Yields the whole run's tokens, for an agent that counts none for its steps."""
        if not self._counted and self._agent == MAIN:
            usage = {key.removeprefix("total_"): value for key, value in metrics.items()}
            yield from model_api.token_events(self.at, "total", model_api.usage_of(usage))

    def finish(self, cut_short: bool = False) -> Iterator[ev.Event]:
        if self._closing is not None and not cut_short:
            for id in [id for id, (call, _) in self._open.items() if ends_turn(call.tool)]:
                yield self._end(id, [], {})
            if self._agent == MAIN:
                yield ev.TurnEnded(self.at, clip(self._closing))
        self._closing = None


def _words(text: str) -> tuple[str, bool]:
    """Gives a reply's words, and whether the work goes on. Terminus may keep its raw JSON."""
    reply = model_api.json_object(text)
    if "analysis" not in reply or "commands" not in reply:
        return text.strip(), False
    keys = (string(fields(each).get("keystrokes")).strip() for each in items(reply["commands"]))
    lines = string(reply["analysis"]), string(reply.get("plan")), *(f"$ {k}" for k in keys if k)
    return "\n".join(filter(None, lines)), not reply.get("task_complete")


def _is_compaction(step: Fields, text: str) -> bool:
    if "context_management" in fields(step, "extra"):
        return True
    return step.get("source") == "system" and text.startswith("Performed context summarization")


def _outcome(call: Call, output: str, code: int | None, is_error: object) -> Outcome:
    """Judges a call by its result's flag, or else by its exit code, or else by its words."""
    if is_error is True or output.endswith("[error] tool reported failure"):
        return error_outcome(output)
    if code is not None:
        return outcome_of_exit_code(code)
    if call.action == Action.COMMAND and is_error is not False:
        return Outcome.UNKNOWN
    if is_error is None and tool_failed(output):
        return Outcome.FAILED
    return Outcome.OK
