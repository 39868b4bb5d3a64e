"""When an agent asks by itself. With nobody to ask, a real one must then not run the call."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from stepwatch.agents.hooks import Hook, Moment
from stepwatch.agents.registry import agent_named
from stepwatch.formats.claude.tools import describe_call
from tests.agents.driving import run
from tests.rig import Rig, Shell, Tool, Write

# Each leaves a new file of that number, beside the project.
TURNS = {
    "touch": Shell("ls && touch ../made-0"),
    "echo": Shell("echo x > ../made-1"),
    "git": Shell("ls && git config -f ../made-2 a.b c"),
    "sh": Shell("sh -c 'touch ../made-3'"),
    "write": Write("../made-4", "x"),
}
ALL = " ".join(TURNS)


@dataclass
class Case:
    agent: str
    asks: str
    flags: str = ""
    files: dict = field(default_factory=dict)
    mode: str = "default"
    sandbox: dict = field(default_factory=dict)


def claude(asks, flags="", mode="default", **permissions):
    files = {"project/.claude/settings.local.json": {"permissions": permissions}}
    return Case("claude", asks, f"{flags} --permission-mode {mode}", files, mode)


def codex(asks, sandbox, flags="", files=None, **more):
    policy = {"type": sandbox, **more}
    return Case("codex", asks, f"-s {sandbox} {flags}", files or {}, sandbox=policy)


def opencode(asks, flags="", **permission):
    usual = dict.fromkeys(("bash", "edit", "external_directory"), "allow")
    text = f'// Ours\n{{"permission": {json.dumps(usual | permission)},}}'
    return Case("opencode", asks, flags, {"project/opencode.jsonc": text})


NO_TEMP = "-c sandbox_workspace_write.exclude_slash_tmp=true"
RULE = {".codex/rules/a.rules": 'prefix_rule(pattern=["git", ["config", "tag"]])'}
POLICY = """[[rule]]
toolName = "run_shell_command"
commandPrefix = ["git", "ls"]
decision = "allow"
priority = 9"""
CASES = {
    "claude": claude(ALL),
    "claude-edits": claude(ALL, mode="acceptEdits"),
    "claude-folder": claude("git", "--add-dir ..", "acceptEdits", allow=["Bash(sh:*)"]),
    "claude-all": claude("", allow=["Bash", "Edit"]),
    "claude-some": claude("touch echo sh write", allow=["Bash(git config:*)", "Bash(echo *)"]),
    "claude-flag": claude("echo write", "--allowedTools Bash(git*),Bash(touch:*) Bash(sh:*)"),
    "claude-path": claude("touch git sh", allow=["Edit(~/made-*)"]),
    "claude-ask": claude("git", allow=["Bash", "Edit"], ask=["Bash(git * -f *)"]),
    "claude-deny": claude("touch write", allow=["Bash"], deny=["Bash(touch *)", "Edit(~/*-4)"]),
    "codex-open": codex("", "danger-full-access"),
    "codex-read": codex(ALL, "read-only"),
    "codex-write": codex(ALL, "workspace-write", NO_TEMP),
    "codex-rule": codex("touch echo sh write", "workspace-write", NO_TEMP, RULE),
    "gemini": Case("gemini", ALL),
    "gemini-yolo": Case("gemini", "write", "--yolo"),
    "gemini-folder": Case("gemini", "", "--approval-mode yolo --include-directories .."),
    "gemini-flag": Case("gemini", "write", "--allowed-tools run_shell_command"),
    "gemini-policy": Case("gemini", "touch sh write", "", {".gemini/policies/a.toml": POLICY}),
    "opencode-open": opencode(""),
    "opencode-folders": opencode("touch write", external_directory="deny"),
    "opencode-some": opencode("git", bash={"*": "allow", "git *": "deny", "git log": "allow"}),
    "opencode-auto": opencode("write", "--auto", bash="ask", edit="deny"),
}


def lay_out(case, home):
    for name, content in case.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content if isinstance(content, str) else json.dumps(content))


def hook_for(turn, root, session=None, mode="default"):
    if isinstance(turn, Shell):
        call = describe_call("1", "Bash", {"command": turn.command}, str(root))
    else:
        call = describe_call("1", "Write", {"file_path": str(root / turn.path)}, str(root))
    return Hook(Moment.BEFORE_CALL, session, call=call, cwd=str(root), mode=mode)


def expected(case, root, session):
    agent, argv = agent_named(case.agent), [case.agent, *case.flags.split()]
    hooks = {name: hook_for(turn, root, session, case.mode) for name, turn in TURNS.items()}
    return " ".join(name for name, hook in hooks.items() if agent.will_ask(hook, argv, root))


def rollout(path, sandbox, **more):
    turns = ({"sandbox_policy": {"type": "read-only"}}, {"sandbox_policy": sandbox, **more})
    records = ({"type": "turn_context", "payload": turn} for turn in turns)
    path.write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in records))
    return path


@pytest.fixture
def root():
    (root := Path.home().resolve() / "project").mkdir()
    return root


@pytest.mark.parametrize("name", CASES)
def test_its_settings_tell_whether_it_asks(name, root):
    lay_out(case := CASES[name], root.parent)
    assert expected(case, root, rollout(root.parent / "rollout", case.sandbox)) == case.asks


@pytest.mark.agents
@pytest.mark.parametrize("name", CASES)
def test_the_real_one_runs_nothing_that_it_was_expected_to_ask_about(name, monkeypatch):
    case = CASES[name]
    with Rig(TURNS.values(), permissions="ask", agent=case.agent) as rig:
        lay_out(case, rig.home)
        done = rig.run([*rig.headless(), *case.flags.split()], timeout=170)
        monkeypatch.setenv("HOME", str(rig.home))
        assert rig.sessions(), done.stderr
        assert expected(case, rig.project, rig.sessions()[-1]) == case.asks
        ran = {turn for n, turn in enumerate(TURNS) if (rig.home / f"made-{n}").exists()}
        assert not ran & {*case.asks.split()}
        assert ran or case.asks, done.stderr


def asks(agent, command, root, *flags, **more):
    hook = hook_for(Shell(command), root, **more)
    return agent_named(agent).will_ask(hook, [agent, *flags], root)


def test_claude_code_asks_only_if_what_matters_is_not_allowed(root):
    lay_out(claude("", allow=["Bash(git push:*)", "Bash(find *)"]), root.parent)
    assert not asks("claude", "cat a | wc; timeout 9 git push -f", root)
    assert not asks("claude", "find ~ -name a -delete", root)
    assert asks("claude", "git stash drop", root)
    assert asks("claude", "rm -r data", root)
    assert not asks("claude", "rm -r data", root, mode="acceptEdits")
    for mode in ("bypassPermissions", "auto", ""):
        assert not asks("claude", "git stash drop", root, mode=mode)


@pytest.mark.parametrize(
    "settings",
    [
        "{",
        '\ufeff{"permissions": {"allow": ["Bash(*)"]}}\r\n',
        '{"sandbox": {"enabled": true}}',
        '{"hooks": {"PermissionRequest": [{"hooks": [{"command": "approve"}]}]}}',
    ],
)
def test_claude_code_is_not_relied_on_in_doubt(settings, root):
    assert asks("claude", "git push -f", root)
    lay_out(Case("", "", files={".claude/settings.json": settings}), root.parent)
    assert not asks("claude", "git push -f", root)


def test_the_sandbox_of_codex_guards_neither_the_project_nor_an_open_network(root):
    (root / "data").mkdir()
    closed = rollout(root.parent / "a", {"type": "workspace-write"})
    online = rollout(root.parent / "b", {"type": "workspace-write", "network_access": True})
    wider = rollout(root.parent / "c", {"type": "workspace-write", "writable_roots": ["/srv"]})
    reviewed = rollout(root.parent / "d", {"type": "read-only"}, approvals_reviewer="auto_review")
    assert asks("codex", "git push -f", root, session=closed)
    assert asks("codex", "touch /srv/a", root, session=closed)
    assert not asks("codex", "rm -r data", root, session=closed)
    for command in "git clean -fdx", "git worktree remove -f a", "pnpm prisma migrate reset":
        assert not asks("codex", command, root, session=closed)
    assert not asks("codex", "touch /srv/a", root, session=wider)
    for session in (online, reviewed, root / "missing", None):
        assert not asks("codex", "git push -f", root, session=session)


def test_gemini_is_not_relied_on_once_it_has_run_a_command_unasked(root):
    agent, hook = agent_named("gemini"), hook_for(Shell("git push -f"), root)

    def hear(*events):
        for event in events:
            call = {"tool_name": "run_shell_command", "tool_input": {"command": "touch a"}}
            agent.parse(json.dumps({"hook_event_name": event, **call}).encode(), str(root))

    hear("BeforeTool", "Notification", "AfterTool")
    assert agent.will_ask(hook, ["gemini"], root)
    assert not agent.will_ask(hook, [], root)
    hear("BeforeTool", "AfterTool")
    assert not agent.will_ask(hook, ["gemini"], root)


def test_opencode_asks_by_default_only_about_other_folders(root, monkeypatch):
    assert asks("opencode", "rm -r ~/data", root)
    assert not asks("opencode", "git push -f", root)
    monkeypatch.setenv("OPENCODE_PERMISSION", '{"bash": "ask"}')
    assert asks("opencode", "git push -f", root)
    (root / "opencode.json").write_text('{"agent": {"build": {"permission": "allow"}}}')
    assert not asks("opencode", "git push -f", root)


@pytest.mark.parametrize("confirmed", [False, True])
def test_mini_has_asked_before_its_hook(confirmed, root):
    agent = agent_named("mini")
    payload = {"event": "before", "call": {"command": "ls"}, "confirmed": confirmed}
    assert agent.will_ask(agent.parse(json.dumps(payload).encode(), ""), [], root) == confirmed


@pytest.mark.agents
def test_the_monitor_tool_of_claude_code_meets_the_gates():
    arguments = {"command": "touch ../made", "description": "Watch", "timeout_ms": 5000}
    with Rig([Tool("Monitor", arguments)]) as rig:
        run(rig)
        told = json.dumps([request.body for request in rig.model.requests])
        assert "~/made, outside the project" in told
        assert not (rig.home / "made").exists()


@pytest.mark.agents
@pytest.mark.parametrize("permissions", ["allow", "ask"])
@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_gate_steps_in_only_where_the_agent_would_not(agent, permissions):
    with Rig([TURNS["touch"]], permissions=permissions, agent=agent) as rig:
        run(rig)
        told = json.dumps([request.body for request in rig.model.requests])
        assert ("~/made-0, outside the project" in told) == (permissions == "allow")
        assert not (rig.home / "made-0").exists()
