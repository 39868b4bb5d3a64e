"""A run as Harbor's ATIF. What ATIF has no place for is under `extra.stepwatch`."""

import json
from collections import deque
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
_DIFF_LINES_MOST = 20_000
"""Of one step. An install can add a million."""
_DEEPEST = 20


def is_own_atif(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(200)
    except OSError:
        return False
    return head.startswith(b'{\n  "schema_version"') and b'"notes": "Written by stepwatch.' in head


def write_atif(recording: Recording, redactor: Redactor, file: BinaryIO) -> None:
    run = recording.run
    with SharedDiffs(recording, redactor) as changes:
        diffs = {step.n: changes.of_step(step) for step in run.steps if step.files}
    writer = _Writer(run, redactor, diffs)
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
    document = verify_document(verification)
    for check in document["checks"]:
        if check["hidden"]:  # The next agent may be trained on this file.
            check.update(failed=[], new=[], flaky=[], masked=[], output="", cause=None)
    return document


def _bounded(files: list[FileDiff]) -> list[FileDiff]:
    kept, room = [], _DIFF_LINES_MOST
    for file in files:
        size = sum(len(hunk.lines) for hunk in file.hunks)
        kept.append(file if size <= room else replace(file, hunks=(), note="too large to show"))
        room -= size * (size <= room)
    return kept


class _Writer:
    """Each agent has a trajectory of its own, and `order` tells how their steps interleave."""

    def __init__(
        self, run: Run, redactor: Redactor, diffs: dict[int, list[FileDiff] | None]
    ) -> None:
        self._run, self._redactor, self._diffs = run, redactor, diffs
        self._order = 0
        self._open: Document | None = None
        """The latest step, while more calls of its reply may join it."""
        self._batch = ""
        self._results: dict[str, tuple[str, Document]] = {}
        """By call: its agent and its result, which refers to the subagents that it spawned."""
        self._depths = {MAIN: 0}
        info = redactor.struct(run.info, "the run's start")
        agent: Document = {"name": info.agent or info.format or "unknown", "version": "unknown"}
        agent |= (
            {"model_name": redactor.text(run.tokens.model, "the model")} if run.tokens.model else {}
        )
        self.trajectories: dict[str, Document] = {
            MAIN: {
                "schema_version": _SCHEMA,
                "notes": _NOTES,
                "session_id": info.id or (Path(run.session).stem if run.session else "session"),
                "agent": agent | ({"extra": {"cwd": info.project}} if info.project else {}),
                "steps": [],
            }
        }

    def add_rows(self) -> None:
        turns, count = deque(self._run.turns), 0
        for row in self._run.rows:
            is_step = isinstance(row, Step)
            while turns and turns[0].step <= count and (is_step or _is_past(turns[0], row)):
                self._end_turn(turns.popleft())
            if isinstance(row, Step):
                count += 1
                self._add_call(row)
            elif row.kind != RemarkKind.START:
                own = self._add_remark(
                    row, f"the words after step {count}" if count else "the opening"
                )
                if turns and turns[0].step <= count and _closes(turns[0], row):
                    own["ends_turn"], self._open = bool(turns.popleft()), None
        for turn in turns:
            self._end_turn(turn)
        if not self.trajectories[MAIN]["steps"]:  # ATIF wants at least one.
            self._add(MAIN, "system", self._run.info.at, "Nothing happened.", {"kind": "empty"})

    def _add(self, agent: str, source: str, at: float, message: str, own: Document) -> Document:
        steps = self.trajectories[agent]["steps"]
        step: Document = {"step_id": len(steps) + 1}
        if 0 < at < 2**35:
            step["timestamp"] = datetime.fromtimestamp(at, UTC).isoformat()
        self._order += 1
        own["order"] = self._order
        step |= {"source": source, "message": message, "extra": {"stepwatch": own}}
        steps.append(step)
        self._open, self._batch = step if source == "agent" else None, ""
        return step

    def _end_turn(self, turn: TurnEnd) -> None:
        closing = self._redactor.text(turn.message, f"after step {turn.step}")
        own = {"kind": "turn_end", "closing": closing}
        self._add(MAIN, "system", turn.at, "The agent's turn ended.", own)

    def _add_remark(self, remark: Remark, where: str) -> Document:
        agent, remark = remark.agent, self._redactor.struct(remark, where)
        self._meet(agent, None)
        own: Document = {"kind": remark.kind} | ({"files": remark.files} if remark.files else {})
        source = _SOURCES.get(remark.kind, "system") if remark.text else "system"
        step = self._add(agent, source, remark.at, remark.text, own)
        if (remark.kind, remark.text) == (RemarkKind.NOTICE, COMPACTED):
            step["extra"]["context_management"] = {"type": "compaction", "boundary": "replace"}
        return own

    def _add_call(self, raw: Step) -> None:
        agent, where = raw.call.agent, f"step {raw.n}"
        self._meet(agent, raw.call)
        diff = self._diffs.get(raw.n)
        step = self._redactor.struct(raw if diff is None else replace(raw, logged=()), where)
        files = step.logged if diff is None else self._redactor.struct(_bounded(diff), where)
        steps, reply = self.trajectories[agent]["steps"], self._open
        joins = reply and steps and reply is steps[-1]
        if not (reply and joins and ("tool_calls" not in reply or "" != step.batch == self._batch)):
            reply = self._add(agent, "agent", step.at, "", {"kind": RemarkKind.MESSAGE})
        self._batch, id = step.batch, f"step-{step.n}"
        outcome, verification = (
            step.outcome or Outcome.UNKNOWN,
            self._run.verdicts.judged(raw.after),
        )
        own = {
            "outcome": outcome,
            "files": step.files,
            "diff": [*map(file_document, files)],
            "undone": step.undone,
            "verdict": verification.verdict if verification else None,
            "score": verification.score if verification else None,
            "tokens": step.tokens,
            "tag": step.tag or None,
        }
        known = {} if outcome == Outcome.UNKNOWN else {"is_error": outcome != Outcome.OK}
        result = {"source_call_id": id, "content": step.output, "extra": known | {"stepwatch": own}}
        reply.setdefault("tool_calls", []).append(self._call(id, step))
        reply.setdefault("observation", {"results": []})["results"].append(result)
        self._results[raw.call.id] = agent, result

    def _call(self, id: str, step: Step) -> Document:
        call, arguments = step.call, arguments_of(step.call)
        parent = self._run.by_call.get(call.parent or "")
        own = {
            "step": step.n,
            "action": call.action,
            "summary": call.summary,
            "command": call.command,
            "paths": call.paths,
            "parent": f"step-{parent.n}" if parent else None,
        }
        own |= {} if readable_text(arguments) == call.input else {"input": call.input}
        named = {"tool_call_id": id, "function_name": call.tool, "arguments": arguments}
        return named | {"extra": {"stepwatch": own}}

    def _meet(self, agent: str, call: Call | None) -> None:
        """A subagent's trajectory lies in that of the agent whose call spawned it."""
        if agent in self.trajectories:
            return
        name = self._redactor.text(agent, "a subagent's name")
        owner, result = self._results.get(self._spawn(agent, call), (MAIN, None))
        if self._depths[owner] >= _DEEPEST:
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

    def _spawn(self, agent: str, call: Call | None) -> str:
        """Where the session does not tell, it is known only if there was no other."""
        calls = (step.call for step in self._run.steps if step.call.agent == agent)
        first = call or next(calls, None)
        if first and first.parent:
            return first.parent
        spawns = [id for id in self._results if self._run.by_call[id].call.action == Action.SPAWN]
        return spawns[0] if len(spawns) == 1 else ""


def _closes(turn: TurnEnd, row: Remark) -> bool:
    return (row.kind, row.agent, row.text) == (RemarkKind.MESSAGE, MAIN, turn.message.strip())


def _is_past(turn: TurnEnd, row: Step | Remark) -> bool:
    """A turn that ended with no words has no row of its own to mark."""
    is_prompt = isinstance(row, Remark) and row.kind == RemarkKind.PROMPT
    return is_prompt and not turn.message.strip() and row.at >= turn.at
