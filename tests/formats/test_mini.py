import json

from stepwatch.formats.patch_text import git_diffs
from stepwatch.model.rows import RemarkKind
from tests.formats.trajectories import (
    PATCH,
    SUBMIT,
    changes,
    mini,
    mini_reply,
    mini_result,
    read,
    remarks,
    steps,
)

TASK = {
    "role": "user",
    "content": f"Please solve this issue: Go\n\nYou can execute bash commands {SUBMIT}",
}


def user(text):
    return {"role": "user", "content": text}


def calls(*commands, words=""):
    made = [
        {"id": command, "function": {"name": "bash", "arguments": json.dumps({"command": command})}}
        for command in commands
    ]
    return {"role": "assistant", "content": words, "tool_calls": made}


def answer(id, **result):
    return {"role": "tool", "tool_call_id": id, "content": json.dumps({"output": "", **result})}


def test_the_last_message_is_the_submitted_diff(session):
    run = read(session, mini())
    assert steps(run) == [("command", "pytest", "failed"), ("plan", SUBMIT, "ok")]
    assert changes(run.steps[1]) == ["-x = 1", "+x = 2"]
    assert remarks(run, RemarkKind.MESSAGE) == ["Testing.", "Done."]


def test_a_bare_list_with_a_loop_a_bad_reply_a_timeout_and_a_refusal(session):
    two = {"role": "assistant", "content": "```bash\na\n```\n```bash\nb\n```"}
    late = "The last command <command>c</command> timed out.\n <output>\nso far\n</output>"
    refusal = "Command not executed. The user rejected your command with the following message: No"
    messages = [TASK, *[mini_reply("ls"), mini_result(0, "")] * 2, two, user("Please provide ONE")]
    run = read(session, [*messages, mini_reply("c"), user(late), mini_reply("rm x"), user(refusal)])
    assert [step.outcome for step in run.steps] == ["ok", "ok", "failed", "denied"]
    assert (run.steps[2].output, remarks(run), run.turns) == ("so far\ntimed out", ["Go", "No"], [])


def test_tool_calls_are_matched_by_id_and_the_submission_was_not_refused(session):
    not_run = answer(SUBMIT, returncode=-1, exception_info="action was not executed")
    end = {"role": "exit", "extra": {"exit_status": "Submitted", "submission": PATCH}}
    first = [calls("a", "b"), answer("b", returncode=2, output="no"), answer("a", returncode=0)]
    run = read(session, [TASK, *first, calls(SUBMIT, words="Done."), not_run, end])
    assert [(s.outcome, s.output) for s in run.steps] == [
        ("ok", ""),
        ("failed", "no"),
        ("ok", PATCH),
    ]
    assert run.turns[0].message == "Done."


def test_the_responses_api_and_a_run_that_hits_its_limit(session):
    call = {"type": "function_call", "call_id": "c", "arguments": '{"command": "ls"}'}
    reply = {
        "object": "response",
        "output": [call],
        "usage": {"input_tokens": 9, "output_tokens": 2},
    }
    result = {
        "type": "function_call_output",
        "call_id": "c",
        "output": mini_result(0, "a")["content"],
    }
    run = read(session, [TASK, reply, result, {"role": "exit", "extra": {"exit_status": "Limits"}}])
    assert (steps(run), run.tokens.input, run.turns) == ([("command", "ls", "ok")], 9, [])
    assert remarks(run, RemarkKind.NOTICE) == ["the agent stopped: Limits"]


def test_a_patch_with_every_kind_of_change():
    patch = (
        'diff --git "a/\\303\\251" "b/\\303\\251"\nnew file mode 100644\nBinary files differ\n'
        "diff --git a/a b b/a b\ndeleted file mode 100644\n--- a/a b\t\n+++ /dev/null\n"
        "@@ -1 +0,0 @@\n-x\ndiff --git a/old b/newer\nrename from old\nrename to newer\n"
    )
    assert [(d.path, d.change, d.binary, d.old_path) for d in git_diffs(patch)] == [
        ("é", "added", True, None),
        ("a b", "deleted", False, None),
        ("newer", "renamed", False, "old"),
    ]
