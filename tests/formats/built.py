"""Small sessions of Codex, Gemini CLI and opencode, built record by record."""

import json
from datetime import UTC, datetime
from itertools import count

from stepwatch.formats.registry import read_session
from stepwatch.model.run import Run

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch\n"
DIFF = "--- a.py\n+++ a.py\n@@ -3,1 +3,1 @@\n-old\n+new\n"
_clock = count(1_800_000_000)


def now():
    return datetime.fromtimestamp(next(_clock), UTC).isoformat()


def millis():
    return next(_clock) * 1000


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    whole = isinstance(records, dict)
    path.write_bytes(json.dumps(records, indent=2).encode() if whole else as_lines(records))
    return path


def run_of(path, records=None):
    return Run.of(read_session(path if records is None else save(path, records)))


def steps(run):
    return [(step.call.action, step.call.summary, step.outcome) for step in run.steps]


def remarks(run, kind):
    return [row.text for row in run.rows if getattr(row, "kind", None) == kind]


class Codex:
    @staticmethod
    def record(kind, **payload):
        return {"timestamp": now(), "type": kind, "payload": payload}

    @classmethod
    def meta(cls, id="t0", **fields):
        return cls.record("session_meta", id=id, cwd="/app", **fields)

    @classmethod
    def item(cls, type, **fields):
        return cls.record("response_item", type=type, **fields)

    @classmethod
    def event(cls, type, **fields):
        return cls.record("event_msg", type=type, **fields)

    @classmethod
    def completed(cls, type, id, **fields):
        return cls.event("item_completed", item={"type": type, "id": id, **fields})

    @classmethod
    def message(cls, role, text):
        return cls.item("message", role=role, content=[{"type": "input_text", "text": text}])

    @classmethod
    def call(cls, id, name="exec_command", **arguments):
        return cls.item("function_call", call_id=id, name=name, arguments=json.dumps(arguments))

    @classmethod
    def custom(cls, id, name, input):
        return cls.item("custom_tool_call", call_id=id, name=name, input=input)

    @classmethod
    def output(cls, id, output):
        return cls.item("function_call_output", call_id=id, output=output)

    @classmethod
    def printed(cls, id, state, *texts):
        texts = f"Script {state}\nWall time 0.1 seconds\nOutput:\n", *texts
        return cls.output(id, [{"type": "input_text", "text": text} for text in texts])

    @classmethod
    def ran(cls, id, command, code=0, output=""):
        fields = {"command": ["/bin/bash", "-lc", command], "aggregated_output": output}
        return cls.completed("CommandExecution", id, exit_code=code, **fields)

    @classmethod
    def tokens(cls, total, last):
        usage = [{"input_tokens": n * 10, "output_tokens": n} for n in (total, last)]
        info = {"total_token_usage": usage[0], "last_token_usage": usage[1]}
        return cls.event("token_count", info=info)

    @classmethod
    def story(cls, output):
        changes = {"/app/a.py": {"type": "update", "unified_diff": DIFF}}
        return [
            cls.meta(),
            cls.event("task_started", turn_id="turn"),
            cls.message("user", "<environment_context>\n</environment_context>"),
            cls.message("user", "Fix it"),
            cls.event("user_message", message="Fix it"),
            cls.call("c1", cmd="pytest"),
            cls.output("c1", f"Exit code: 1\nWall time: 1 seconds\nOutput:\n{output}"),
            cls.tokens(1, 1),
            cls.custom("c2", "exec", f"await tools.apply_patch({json.dumps(PATCH)})"),
            cls.completed("FileChange", "exec-1", changes=changes, status="completed"),
            cls.printed("c2", "completed", "{}"),
            cls.event("agent_message", message="Done."),
            cls.message("assistant", "Done."),
            cls.tokens(3, 2),
            cls.event("task_complete", last_agent_message="Done."),
        ]


class Gemini:
    @staticmethod
    def header(**fields):
        return {"sessionId": "s1", "projectHash": "h", "startTime": now(), **fields}

    @staticmethod
    def message(type, content, **fields):
        return {"id": now(), "timestamp": now(), "type": type, "content": content, **fields}

    @classmethod
    def reply(cls, text="", *calls, **fields):
        return cls.message("gemini", text, model="m", toolCalls=list(calls), **fields)

    @staticmethod
    def call(id, name, args, status="success", response=None, **fields):
        if status != "scheduled":
            fields["result"] = [{"functionResponse": {"id": id, "response": response or {}}}]
        return {"id": id, "name": name, "args": args, "status": status, **fields}

    @classmethod
    def messages(cls, output):
        context = "<session_context>\n- **Workspace Directories:**\n  - /app\n</session_context>"
        shell = {"output": f"Output: {output}\nExit Code: 1\nProcess Group PGID: 7"}
        tests = cls.call("c1", "run_shell_command", {"command": "pytest"}, response=shell)
        shown = {"fileDiff": DIFF}
        edit = cls.call("c2", "replace", {"file_path": "/app/a.py"}, resultDisplay=shown)
        return [
            cls.message("user", [{"text": context}]),
            cls.message("user", [{"text": "Fix it"}]),
            cls.reply("", tests, edit, tokens={"input": 10, "cached": 5, "output": 1}),
            cls.reply("Done.", tokens={"input": 20, "output": 1, "thoughts": 1}),
        ]

    @classmethod
    def story(cls, output):
        context, prompt, work, done = cls.messages(output)
        planned = cls.call("c1", "run_shell_command", {"command": "pytest"}, "scheduled")
        early = {**work, "toolCalls": [planned]}
        return [cls.header(), context, prompt, {"$set": {"lastUpdated": now()}}, early, work, done]

    @classmethod
    def document(cls, output):
        return cls.header(messages=cls.messages(output))


class Opencode:
    @staticmethod
    def session(*messages, id="ses_1", created=1, **fields):
        info = {"id": id, "projectID": "p", "directory": "/app", "time": {"created": created}}
        return {"info": {**info, **fields}, "messages": list(messages)}

    @staticmethod
    def message(role, *parts, at=None, **fields):
        at = at or millis()
        parts = [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]
        info = {"id": f"msg_{millis()}", "role": role, "time": {"created": at, "completed": at}}
        parts = [{"id": f"prt_{millis()}", **part} for part in parts]
        return {"info": {**info, **fields}, "parts": parts}

    @staticmethod
    def tool(id, tool, input, status="completed", **state):
        state = {"status": status, "input": input, **state}
        return {"type": "tool", "tool": tool, "callID": id, "state": state}

    @classmethod
    def story(cls, output):
        tests = cls.tool("c1", "bash", {"command": "pytest"}, output=output, metadata={"exit": 1})
        edit = cls.tool("c2", "edit", {"filePath": "/app/a.py"}, metadata={"diff": DIFF})
        cached = {"input": 4, "output": 1, "cache": {"read": 5, "write": 1}}
        return cls.session(
            cls.message("user", "Fix it", {"type": "text", "text": "Context", "synthetic": True}),
            cls.message("assistant", tests, edit, finish="tool-calls", tokens=cached),
            cls.message("assistant", "Done.", finish="stop", tokens={"input": 20, "output": 2}),
        )
