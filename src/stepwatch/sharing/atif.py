"""Writes a run as Harbor's ATIF. What ATIF has no place for is under `extra.stepwatch`."""

import json
from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from stepwatch import __version__
from stepwatch.formats.call_arguments import arguments_of
from stepwatch.formats.calls import readable_text
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Remark, RemarkKind, Step
from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.verdicts import Verification
from stepwatch.model.words import COMPACTED
from stepwatch.runs.documents import Document, file_document, log_document, verify_document
from stepwatch.runs.recordings import Recording
from stepwatch.sharing.diffs import SharedDiffs
from stepwatch.sharing.redaction import Redactor, redactions_document

_SCHEMA = "ATIF-v1.7"
"""The first with subagents in the same file, and with `extra` on calls and results."""
_NOTES = "Written by stepwatch. Its verdicts, diffs and redactions are under extra.stepwatch."
_SOURCES = {RemarkKind.PROMPT: "user", RemarkKind.NOTE: "user", RemarkKind.MESSAGE: "agent"}
MAX_DIFF_LINES = 20_000
"""Of one step. An install can add a million."""
MAX_SUBAGENT_DEPTH = 20


def is_own_atif(path: Path) -> bool:
    """Whether a file is a trajectory that stepwatch wrote, which a new one may replace."""
    try:
        with path.open("rb") as file:
            head = file.read(200)
    except OSError:
        return False
    return head.startswith(b'{\n  "schema_version"') and b'"notes": "Written by stepwatch.' in head


def write_atif(recording: Recording, redactor: Redactor, file: BinaryIO) -> None:
    """Writes a run as one JSON document, redacted."""
    run = recording.run
    with SharedDiffs(recording, redactor) as changes:
        diffs = {step.n: changes.of_step(step) for step in run.steps if step.files}
    writer = _TrajectoryWriter(run, redactor, diffs)
    writer.add_rows()
    document = writer.trajectories[MAIN]
    document["final_metrics"] = {"total_steps": len(document["steps"])}
    if run.tokens.total:
        document["final_metrics"] |= {
            "total_prompt_tokens": run.tokens.input,
            "total_completion_tokens": run.tokens.output,
        }
    evidence = redactor.struct(_evidence(recording), "the verdict and findings")
    document["extra"] = {"stepwatch": evidence | {"redacted": redactions_document(redactor.found)}}
    data = json.dumps(document, ensure_ascii=False).encode(errors="replace")
    file.write(msgspec.json.format(data, indent=2) + b"\n")


def _evidence(recording: Recording) -> Document:
    """Returns what stepwatch found out about the whole run."""
    run = recording.run
    log = log_document(run, lazily=True)
    verification = run.verdicts.judged(run.checkpoint) if run.verdict else None
    return {
        "version": __version__,
        **{name: value for name, value in log.items() if name not in ("steps", "tokens")},
        "foreign": recording.is_foreign,
        "verification": _verification(verification) if verification else None,
    }


def _verification(verification: Verification) -> Document:
    """Describes a verification, without the names and the output of hidden tests."""
    document = verify_document(verification)
    for check in document["checks"]:
        if check["hidden"]:  # The next agent may be trained on this file.
            check.update(failed=[], new=[], flaky=[], masked=[], output="", cause=None)
    return document


def _within_limit(files: list[FileDiff]) -> list[FileDiff]:
    """Takes the lines out of those diffs of a step that there is no more room for."""
    kept, room = [], MAX_DIFF_LINES
    for file in files:
        size = sum(len(hunk.lines) for hunk in file.hunks)
        if size <= room:
            kept.append(file)
            room -= size
        else:
            kept.append(replace(file, hunks=(), note="too large to show"))
    return kept


class _TrajectoryWriter:
    """Writes a trajectory for each agent. `order` tells how their steps interleave.

    An ATIF step is one message or reply, with all its calls. `ours` is its `extra.stepwatch`.
    """

    def __init__(
        self, run: Run, redactor: Redactor, diffs: dict[int, list[FileDiff] | None]
    ) -> None:
        self._run, self._redactor, self._diffs = run, redactor, diffs
        self._order = 0
        self._open_reply: Document | None = None
        """The latest step, while more calls of its reply may join it."""
        self._batch = ""
        self._results: dict[str, tuple[str, Document]] = {}
        """By call: its agent and its result, which refers to the subagents that it spawned."""
        self._depths = {MAIN: 0}
        info = redactor.struct(run.info, "the run's start")
        agent: Document = {"name": info.agent or info.format or "unknown", "version": "unknown"}
        if run.tokens.model:
            agent["model_name"] = redactor.text(run.tokens.model, "the model")
        if info.project:
            agent["extra"] = {"cwd": info.project}
        session = Path(run.session).stem if run.session else "session"
        self.trajectories: dict[str, Document] = {
            MAIN: {
                "schema_version": _SCHEMA,
                "notes": _NOTES,
                "session_id": info.id or session,
                "agent": agent,
                "steps": [],
            }
        }

    def add_rows(self) -> None:
        """Adds all of the run's calls and remarks, and marks where its turns ended."""
        turns, calls = deque(self._run.turns), 0

        def is_turn_over() -> bool:
            return bool(turns) and turns[0].step <= calls

        for row in self._run.rows:
            while is_turn_over() and _is_past(turns[0], row):
                self._end_turn(turns.popleft())
            if isinstance(row, Step):
                calls += 1
                self._add_call(row)
            elif row.kind != RemarkKind.START:
                where = f"the words after step {calls}" if calls else "the opening"
                ours = self._add_remark(row, where)
                if is_turn_over() and _closes(turns[0], row):
                    turns.popleft()
                    ours["ends_turn"] = True
                    self._open_reply = None
        for turn in turns:
            self._end_turn(turn)
        if not self.trajectories[MAIN]["steps"]:  # ATIF wants at least one.
            self._add_step(
                MAIN, "system", self._run.info.at, "Nothing happened.", {"kind": "empty"}
            )

    def _add_step(
        self, agent: str, source: str, at: float, message: str, ours: Document
    ) -> Document:
        """Appends an ATIF step to an agent's trajectory, and returns it."""
        steps = self.trajectories[agent]["steps"]
        step: Document = {"step_id": len(steps) + 1}
        if 0 < at < 2**35:  # A file may give any number as a time.
            step["timestamp"] = datetime.fromtimestamp(at, UTC).isoformat()
        self._order += 1
        ours["order"] = self._order
        step |= {"source": source, "message": message, "extra": {"stepwatch": ours}}
        steps.append(step)
        self._open_reply = step if source == "agent" else None
        self._batch = ""
        return step

    def _end_turn(self, turn: TurnEnd) -> None:
        """Adds a step for the end of a turn that no message marks."""
        closing = self._redactor.text(turn.message, f"after step {turn.step}")
        ours = {"kind": "turn_end", "closing": closing}
        self._add_step(MAIN, "system", turn.at, "The agent's turn ended.", ours)

    def _add_remark(self, remark: Remark, where: str) -> Document:
        """Adds a step for a prompt, a message or a notice, and returns its `extra.stepwatch`."""
        agent, remark = remark.agent, self._redactor.struct(remark, where)
        self._start_trajectory(agent, None)
        ours: Document = {"kind": remark.kind}
        if remark.files:
            ours["files"] = remark.files
        source = _SOURCES.get(remark.kind, "system") if remark.text else "system"
        step = self._add_step(agent, source, remark.at, remark.text, ours)
        if (remark.kind, remark.text) == (RemarkKind.NOTICE, COMPACTED):
            step["extra"]["context_management"] = {"type": "compaction", "boundary": "replace"}
        return ours

    def _add_call(self, raw: Step) -> None:
        """Adds a call and its result to the reply that made it."""
        agent, where = raw.call.agent, f"step {raw.n}"
        self._start_trajectory(agent, raw.call)
        diff = self._diffs.get(raw.n)
        if diff is None:
            step = self._redactor.struct(raw, where)
            files: Sequence[FileDiff] = step.logged
        else:
            step = self._redactor.struct(replace(raw, logged=()), where)
            files = self._redactor.struct(_within_limit(diff), where)
        reply = self._reply_to_join(agent, step)
        if reply is None:
            reply = self._add_step(agent, "agent", step.at, "", {"kind": RemarkKind.MESSAGE})
        self._batch = step.batch
        result = _result(step, files, self._run.verdicts.judged(raw.after))
        reply.setdefault("tool_calls", []).append(self._tool_call(step))
        reply.setdefault("observation", {"results": []})["results"].append(result)
        self._results[raw.call.id] = agent, result

    def _reply_to_join(self, agent: str, step: Step) -> Document | None:
        """Returns the agent's latest reply, if it has no call yet or only calls of this batch."""
        reply, steps = self._open_reply, self.trajectories[agent]["steps"]
        if not steps or reply is None or reply is not steps[-1]:
            return None
        is_same_batch = bool(step.batch) and step.batch == self._batch
        if is_same_batch or "tool_calls" not in reply:
            return reply
        return None

    def _tool_call(self, step: Step) -> Document:
        call, arguments = step.call, arguments_of(step.call)
        parent = self._run.by_call.get(call.parent or "")
        ours = {
            "step": step.n,
            "action": call.action,
            "summary": call.summary,
            "command": call.command,
            "paths": call.paths,
            "parent": _call_id(parent) if parent else None,
        }
        if readable_text(arguments) != call.input:
            ours["input"] = call.input
        return {
            "tool_call_id": _call_id(step),
            "function_name": call.tool,
            "arguments": arguments,
            "extra": {"stepwatch": ours},
        }

    def _start_trajectory(self, agent: str, call: Call | None) -> None:
        """Gives a new subagent a trajectory, inside that of the agent whose call spawned it."""
        if agent in self.trajectories:
            return
        name = self._redactor.text(agent, "a subagent's name")
        owner, result = self._results.get(self._spawning_call(agent, call), (MAIN, None))
        if self._depths[owner] >= MAX_SUBAGENT_DEPTH:
            owner, result = MAIN, None
        self._depths[agent] = self._depths[owner] + 1
        self.trajectories[agent] = {
            "schema_version": _SCHEMA,
            "trajectory_id": name,
            "agent": {"name": self.trajectories[MAIN]["agent"]["name"], "version": "unknown"},
            "steps": [],
        }
        embedded = self.trajectories[owner].setdefault("subagent_trajectories", [])
        embedded.append(self.trajectories[agent])
        if result is not None:
            result.setdefault("subagent_trajectory_ref", []).append({"trajectory_id": name})

    def _spawning_call(self, agent: str, call: Call | None) -> str:
        """Returns the id of the call that spawned an agent, or "" if that is not known."""
        calls = (step.call for step in self._run.steps if step.call.agent == agent)
        first = call or next(calls, None)
        if first and first.parent:
            return first.parent
        # Where the session does not tell, it is known only if there was no other.
        spawns = [id for id in self._results if self._run.by_call[id].call.action == Action.SPAWN]
        return spawns[0] if len(spawns) == 1 else ""


def _call_id(step: Step) -> str:
    return f"step-{step.n}"


def _result(step: Step, files: Sequence[FileDiff], verification: Verification | None) -> Document:
    """Describes what a call printed and changed, and the verdict on the files after it."""
    outcome = step.outcome or Outcome.UNKNOWN
    extra: Document = {}
    if outcome != Outcome.UNKNOWN:
        extra["is_error"] = outcome != Outcome.OK
    extra["stepwatch"] = {
        "outcome": outcome,
        "files": step.files,
        "diff": [*map(file_document, files)],
        "undone": step.undone,
        "verdict": verification.verdict if verification else None,
        "score": verification.score if verification else None,
        "tokens": step.tokens,
        "tag": step.tag or None,
    }
    return {"source_call_id": _call_id(step), "content": step.output, "extra": extra}


def _closes(turn: TurnEnd, row: Remark) -> bool:
    """Whether a remark is the message with which a turn ended."""
    return (row.kind, row.agent, row.text) == (RemarkKind.MESSAGE, MAIN, turn.message.strip())


def _is_past(turn: TurnEnd, row: Step | Remark) -> bool:
    """Whether a row comes after a turn's end. One with no words has no row of its own to mark."""
    if isinstance(row, Step):
        return True
    return row.kind == RemarkKind.PROMPT and not turn.message.strip() and row.at >= turn.at
