"""Codex's flags, hooks, cuts and sessions, with no CLI."""

import json
import os
import shlex
from itertools import count

import pytest

from stepwatch.agents.agent import RunSetup
from stepwatch.agents.codex.agent import Codex
from stepwatch.agents.codex.overrides import their_hooks
from stepwatch.agents.conversation import Cut
from stepwatch.agents.hooks import ORPHANED, Answer, Moment
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.states import State

PATCH = "*** Begin Patch\n*** Add File: a.txt\n+1\n*** End Patch"
THREADS = (f"01a2acbc-9839-73f0-ad4c-{n:012}" for n in count())


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    return tmp_path / "elsewhere"


def rollout(home, *records, start=0, **header):
    thread = next(THREADS)
    header = {"id": thread, "session_id": thread, "cwd": "/p", "source": "cli"} | header
    path = home / f"sessions/2026/12/25/rollout-2026-12-25T10-26-10-{thread}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (
        {"timestamp": "2026-12-25T10:26:10Z", "ordinal": n, "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate([("session_meta", header), *records], start)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def item(kind, **fields):
    return "response_item", {"type": kind, **fields}


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def said(role, text):
    return item("message", role=role, content=[{"text": text}])


def call(id, name="exec_command", **arguments):
    return item("function_call", call_id=id, name=name, arguments=json.dumps(arguments))


def output(id, text="ok"):
    return item("function_call_output", call_id=id, output=text)


def payloads(session):
    return [json.loads(line)["payload"] for line in session.read_text().splitlines()]


def cut(session, *where):
    return Codex().conversation.copy(session, Cut(*where), ["codex"], session.parent)


def hook(agent, name, tool="", arguments=None, **more):
    payload = {"hook_event_name": name, "tool_name": tool, "tool_input": arguments, "cwd": "/p"}
    return agent.parse(json.dumps(payload | more).encode(), "/p")


@pytest.mark.parametrize(
    ("typed", "resumed"),
    [
        ("codex", "codex"),
        ("codex --search 'fix it' -m exec", "codex --search -m exec"),
        ("codex -- exec", "codex"),
        ("codex resume --last --yolo", "codex --yolo"),
        ("codex fork old 'go on' -i a.png b.png", "codex"),
        ("npx -y @openai/codex@1 -p work e --json -", "npx -y @openai/codex@1 -p work exec --json"),
        ("codex exec -C sub resume --last -mbig go", "codex exec -C sub -m=big"),
        ("codex exec --new-flag value go", "codex exec --new-flag value"),
        ("codex review --base main", "codex exec"),
    ],
)
def test_resuming_keeps_the_flags_but_not_the_prompt_or_the_session(home, typed, resumed):
    session, codex, argv = rollout(home), Codex(), shlex.split(typed)
    expected = [*shlex.split(resumed), "resume", payloads(session)[0]["id"]]
    assert codex.conversation.resume(argv, session, None) == expected
    assert codex.conversation.resume(argv, session, "-h") == [*expected, "--", "-h"]
    assert codex.is_interactive(argv) == codex.is_interactive(expected)


def test_only_a_command_that_holds_a_conversation_is_the_agent():
    codex = Codex()
    assert codex.flags_start(["node", "/x/codex.js", "-m", "login"]) == 2
    assert not codex.flags_start(["codex", "-c", "a=1", "login"])
    assert not codex.flags_start(["/x/codex", "app-server", "--managed-daemon"])
    assert not codex.flags_start(["/x/codex-code-mode-host"])


@pytest.mark.parametrize("flags", ["--cloud", "--remote unix://", "exec --worktree", "-C /usr"])
def test_work_that_cannot_be_supervised_is_refused_by_name(tmp_path, flags):
    with pytest.raises(StepwatchError, match=r"--cloud|--remote|--worktree|/usr"):
        Codex().launch(["codex", *flags.split()], RunSetup(tmp_path / "s", tmp_path, tmp_path))


def test_a_codex_that_does_not_start_has_its_own_words_shown(tmp_path):
    program = tmp_path / "codex"
    program.write_text("#!/bin/sh\necho 'config.toml:3: unclosed table' >&2\nexit 1\n")
    program.chmod(0o755)
    with pytest.raises(StepwatchError, match="unclosed table"):
        Codex().launch([str(program)], RunSetup(tmp_path / "s", tmp_path, tmp_path))


def test_the_users_overrides_of_hooks_add_up_as_in_codex():
    given = ["hooks={Stop=[{a=1}],X=[]}", "model=big", "hooks.X=[{b=2}]", "hooks.state.k.h=x:y"]
    assert their_hooks(given) == {"Stop": [{"a": 1}], "X": [{"b": 2}], "state": {"k": {"h": "x:y"}}}


def test_a_patch_sent_through_the_shell_is_one_call():
    codex, inner = Codex(), {"tool_use_id": "inner", "parent_tool_use_id": "outer"}
    shell = {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}
    begun = hook(codex, "PreToolUse", "Bash", shell, tool_use_id="outer").call
    again = hook(codex, "PreToolUse", "apply_patch", {"command": PATCH}, **inner)
    [ended] = hook(codex, "PostToolUse", "apply_patch", {"command": PATCH}, **inner).results
    assert (begun.action, begun.paths, again.moment) == (Action.WRITE, ("a.txt",), Moment.OTHER)
    assert (ended.call.id, ended.outcome) == ("outer", Outcome.OK)


def test_a_subagents_hook_names_the_main_session_and_is_no_prompt(home):
    main, child = rollout(home), rollout(home)
    ids = {"session_id": payloads(main)[0]["id"], "agent_id": "child"}
    parsed = hook(Codex(), "UserPromptSubmit", prompt="Go", transcript_path=str(child), **ids)
    assert (parsed.moment, parsed.session, parsed.agent) == (Moment.OTHER, main, "child")


def test_an_answer_holds_nothing_that_codex_would_reject():
    codex = Codex()
    before = hook(codex, "PreToolUse", "Bash", {"command": "ls"})
    assert codex.render(before, Answer()) == b""
    assert list(json.loads(codex.render(before, ORPHANED))) == ["hookSpecificOutput"]
    assert b'"caf?"' in codex.render(before, Answer("caf\udce9", refuse=True))


TWO_TURNS = (
    event("task_started", turn_id="1"), said("user", "first"),
    item("reasoning"), call("a", cmd="a"), call("b", cmd="b"), output("a"), output("b"),
    said("assistant", "done"), event("task_complete"),
    event("task_started", turn_id="2"), said("user", "second"),
    item("reasoning"), said("assistant", "next"), call("c", cmd="c"), output("c"),
    item("reasoning"), call("held", cmd="d"),
)  # fmt: skip


@pytest.mark.parametrize(
    ("where", "kept"), [((0,), 0), ((0, True), 2), ((1,), 7), ((1, True), 11), ((2, True), 15)]
)
def test_a_cut_leaves_no_call_without_its_result_and_no_thought_without_its_call(home, where, kept):
    session = rollout(home, *TWO_TURNS)
    before = session.read_bytes()
    assert Codex().conversation.replies(session) == [("a", "b"), ("c",)]
    header, *rest = payloads(copy := cut(session, *where))
    assert rest == [payload for _, payload in TWO_TURNS[:kept]]
    assert copy.stem.endswith(header["id"]) and header["id"] not in session.name
    assert copy.is_relative_to(home / "sessions") and session.read_bytes() == before


def test_the_copy_of_a_fork_stands_alone(home):
    parent = rollout(home, *TWO_TURNS)
    base = {"thread_id": payloads(parent)[0]["id"], "end_ordinal_exclusive": 10}
    fork = rollout(home, call("own", cmd="x"), output("own"), start=10, history_base=base)
    assert Codex().conversation.replies(fork) == [("a", "b"), ("own",)]
    copies = cut(fork, 1), cut(fork, 2)
    parent.unlink()
    assert [len(Codex().conversation.replies(copy)) for copy in copies] == [1, 2]
    with pytest.raises(StepwatchError, match="forked from"):
        cut(fork, 1)


def test_a_scripts_calls_belong_to_the_reply_that_sees_them_end(home):
    script = f"await tools.apply_patch({json.dumps(PATCH)})"
    session = rollout(
        home,
        item("custom_tool_call", call_id="s", name="exec", input=script),
        output("s", "Script running with cell ID 1\nWall time 31 seconds\nOutput:\n"),
        call("w", "wait", cell_id="1"),
        output("w", "Script failed\nWall time 0 seconds\nOutput:\nScript error:\nno"),
    )
    codex = Codex()
    events = codex.reader(session, "/p").poll()
    [logged] = [one.call for one in events if isinstance(one, ev.CallStarted)]
    assert codex.conversation.replies(session) == [(logged.id,)]
    assert not codex.has_hook_id(logged)
    assert len(payloads(cut(session, 0, True))) == 1


def test_a_scripts_patch_through_the_shell_is_one_call(home):
    arguments = json.dumps({"cmd": f"apply_patch <<'EOF'\n{PATCH}\nEOF"})
    changed = {"type": "FileChange", "id": "exec-1", "changes": {"/p/a.txt": {"type": "add"}}}
    session = rollout(
        home,
        item(
            "custom_tool_call", call_id="s", name="exec", input=f"tools.exec_command({arguments})"
        ),
        event("item_completed", item=changed),
        output("s", "Script completed\nWall time 0 seconds\nOutput:\n"),
    )
    assert Codex().conversation.replies(session) == [("exec-1",)]


def test_sessions_are_the_projects_own_and_no_subagents(home, tmp_path):
    root = tmp_path / "app"
    old, new = rollout(home, cwd=str(root)), rollout(home, cwd=str(root / "sub"))
    other = rollout(home, cwd=f"{root}-2")
    child = rollout(home, cwd=str(root), source={"subagent": {"thread_spawn": {}}})
    rollout(home).write_bytes(b"\xff{")
    for at, path in enumerate((old, new, other, child)):
        os.utime(path, (at, at))
    assert [one.session for one in Codex().sessions(root)] == [new, old]
    assert [one.session for one in Codex().sessions(None)] == [other, new, old]


def test_the_end_of_a_session_tells_what_no_hook_does(home):
    question = call("q", "request_user_input", questions=[{"question": "Which?"}])
    assert Codex().activity(rollout(home, question, event("token_count"))).state == State.WAITING
    assert Codex().activity(rollout(home, question, output("q"))) is None
    assert Codex().activity(rollout(home, event("task_complete", error={}))).state == State.IDLE
