"""Small sessions of the research agents and of Aider, and ways to read them."""

import json

from stepwatch.formats.registry import read_session
from stepwatch.model.rows import RemarkKind, Step
from stepwatch.model.run import Run

PATCH = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def save(path, content):
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    path.write_bytes(text.encode(errors="surrogatepass"))
    return path


def read(path, content=None):
    return Run.of(read_session(path if content is None else save(path, content)))


def steps(run):
    return [(s.call.action, s.call.summary, s.outcome) for s in run.steps]


def remarks(run, kind=RemarkKind.PROMPT):
    return [row.text for row in run.rows if not isinstance(row, Step) and row.kind == kind]


def changes(step):
    return [line for diff in step.logged for hunk in diff.hunks for line in hunk.lines]


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def mini_reply(command, words="", id=None):
    reply = {"role": "assistant", "content": f"THOUGHT: {words}\n\n```bash\n{command}\n```"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return {**reply, "extra": {"response": {"id": id, "usage": usage}}} if id else reply


def mini_result(code, output):
    content = f"<returncode>{code}</returncode>\n<output>\n{output}</output>"
    return {"role": "user", "content": content}


def mini(task="Fix it", output="1 failed", closing="Done."):
    return {
        "info": {"exit_status": "Submitted", "config": {"environment": {"cwd": "/app"}}},
        "messages": [
            {"role": "system", "content": "You are helpful."},
            {"role": "user", "content": f"<pr_description>\n{task}\n</pr_description>\nRules."},
            mini_reply("pytest", "Testing.", "r1"),
            mini_result(1, output),
            mini_reply(SUBMIT, closing, "r2"),
            {"role": "user", "content": PATCH},
        ],
        "trajectory_format": "mini-swe-agent-1",
    }


def swe_step(action, observation="", thought=""):
    state = json.dumps({"open_file": "/app/a.py", "working_dir": "/app"})
    step = {"action": action, "observation": observation, "response": thought, "thought": thought}
    return {**step, "state": state}


def swe_agent(task="Fix it", output="1 failed", closing="Done.", more=()):
    prompt = f"Here's the issue text:\nISSUE:\n{task}\n\nINSTRUCTIONS:\nRules."
    return {
        "environment": "main",
        "trajectory": [swe_step("pytest", output), *more, swe_step("submit", PATCH, closing)],
        "history": [
            {"role": "user", "content": "A demonstration.", "is_demo": True, "agent": "main"},
            {"role": "user", "content": prompt, "agent": "main"},
        ],
        "info": {
            "exit_status": "submitted",
            "submission": PATCH,
            "model_stats": {"tokens_sent": 200, "tokens_received": 20},
        },
    }


def atif_call(id, tool, **arguments):
    return {"tool_call_id": id, "function_name": tool, "arguments": arguments}


def atif_step(*calls, results=(), source="agent", message="", **more):
    step = {"source": source, "message": message, "tool_calls": list(calls)}
    return {**step, "observation": {"results": list(results)}, **more}


def atif_of(*steps, **more):
    numbered = [{"step_id": n, **step} for n, step in enumerate(steps, 1)]
    return {"schema_version": "ATIF-v1.7", "steps": numbered, **more}


def atif(task="Fix it", output="1 failed", closing="Done."):
    return atif_of(
        atif_step(source="system", message="You are helpful."),
        atif_step(source="user", message=[{"type": "text", "text": task}]),
        atif_step(
            atif_call("c1", "bash", command="pytest"),
            results=[{"source_call_id": "c1", "content": output}],
            metrics={"prompt_tokens": 200, "completion_tokens": 20, "cached_tokens": 150},
            timestamp="2026-01-02T03:04:05Z",
        ),
        atif_step(atif_call("c2", "finish", message=closing)),
        agent={"name": "any", "extra": {"cwd": "/app"}},
    )


def v0_action(id, action, source="agent", **args):
    event = {"id": id, "timestamp": "2026-01-02T03:04:05", "source": source, "message": str(args)}
    return {**event, "action": action, "args": args}


def v0_result(cause, kind, content="", **extras):
    event = {"id": 1000 + cause, "source": "agent", "cause": cause, "observation": kind}
    return {**event, "content": content, "extras": extras}


def openhands_v0(task="Fix it", output="1 failed", closing="Done."):
    response = {"id": "r1", "usage": {"prompt_tokens": 200, "completion_tokens": 20}}
    return [
        v0_action(0, "system", content="You are helpful."),
        v0_action(1, "message", "user", content=task, wait_for_response=False),
        {
            **v0_action(2, "run", command="pytest"),
            "tool_call_metadata": {"model_response": response},
        },
        v0_result(2, "run", output, metadata={"exit_code": 1, "working_dir": "/app"}),
        v0_action(3, "finish", final_thought=closing),
    ]


def v1_action(id, tool, **action):
    event = {"id": f"a{id}", "source": "agent", "tool_name": tool, "tool_call_id": id}
    return {**event, "action": action, "kind": "ActionEvent"}


def v1_result(id, kind="ObservationEvent", **more):
    return {"id": f"o{id}", "source": "environment", "tool_call_id": id, "kind": kind, **more}


def openhands_v1(task="Fix it", output="1 failed", closing="Done."):
    message = {"role": "user", "content": [{"type": "text", "text": task}]}
    result = {"content": [{"text": output}], "exit_code": 1, "metadata": {"working_dir": "/app"}}
    return [
        {"id": task, "source": "user", "llm_message": message, "kind": "MessageEvent"},
        v1_action("c1", "terminal", command="pytest"),
        v1_result("c1", observation=result),
        v1_action("c2", "finish", message=closing),
    ]


def says(*messages):
    return "".join(f"> {message}  \n" for message in messages)


def types(text):
    return "\n" + "".join(f"#### {line}  \n" for line in text.split("\n"))


def replies(text):
    return f"\n{text}\n\n"


def aider_start(format="diff", second=0):
    heading = f"\n# aider chat started at 2026-01-02 03:04:{second:02}\n\n"
    return heading + says("Aider v0.86.2", f"Main model: m with {format} edit format")


def search(old, new):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE"


def aider(task="Fix it", output="1 failed", closing="Done."):
    edit = search("    x = 1\n", "    x = 2\n")
    return (
        aider_start(second=len(task))
        + types("/run pytest")
        + says(output)
        + types(task)
        + replies(f"a.py\n```python\n{edit}\n```\n\n{closing}")
        + says("Tokens: 200 sent, 20 received.", "Applied edit to a.py")
    )
