"""A start that could not be supervised is refused, by name."""

import json
import shlex
from pathlib import Path

import pytest

from stepwatch.agents.agent import RunSetup
from stepwatch.agents.checkup import check_up
from stepwatch.agents.environment import environment
from stepwatch.agents.registry import agent_for, agent_named, agent_started_by, check_wrapped_agents
from stepwatch.errors import StepwatchError

OFF, ON = {"disableAllHooks": True}, {"disableAllHooks": False}
SIMPLE = {"env": {"CLAUDE_CODE_SIMPLE": "1"}}
USER, PROJECT, LOCAL = (
    "~/.claude/settings.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
)
POLICY = "~/.claude/remote-settings.json"


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Prepares the start of a command line, with these files in place."""
    for name in ("home", "project", "run"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "project")
    setup = RunSetup(tmp_path / "socket", tmp_path / "run", (tmp_path / "project").resolve())

    def prepare(line, files):
        for name, content in files.items():
            file = Path(name).expanduser()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content if isinstance(content, str) else json.dumps(content))
            file.chmod(0o755)
        argv = shlex.split(line)
        agent = agent_started_by(argv)
        try:
            return agent.launch(argv, setup)
        finally:
            agent.after_run(setup)

    return prepare


@pytest.mark.parametrize(
    ("line", "files", "named"),
    [
        ("claude --bg Go.", {}, "--bg"),
        ("npx @anthropic-ai/claude-code -c --background", {}, "--background"),
        ("claude --cloud=Go.", {}, "--cloud"),
        ("claude --environment ccpool_1", {}, "--environment"),
        ("claude --desktop", {}, "--desktop"),
        ("claude -w fix --tmux=classic", {}, "--tmux"),
        ("claude -p Go. --bare", {}, "--bare"),
        ("claude --verbose attach 12ab", {}, "attach"),
        ("claude remote-control", {}, "remote-control"),
        ("env CLAUDE_CODE_SAFE_MODE=Yes claude", {}, "CLAUDE_CODE_SAFE_MODE"),
        ("claude", {USER: SIMPLE}, "CLAUDE_CODE_SIMPLE"),
        ("claude", {"~/.claude.json": SIMPLE}, "CLAUDE_CODE_SIMPLE"),
        ("claude --settings mine.json", {"mine.json": SIMPLE}, "mine.json"),
        ("claude", {USER: OFF}, "disableAllHooks"),
        ("claude", {USER: "\ufeff" + json.dumps(OFF)}, "disableAllHooks"),
        ("claude", {USER: OFF, PROJECT: ON}, "home/.claude/settings.json"),
        ("claude", {PROJECT: OFF, USER: ON}, "project/.claude/settings.json"),
        ("claude", {LOCAL: OFF}, "settings.local.json"),
        (f"claude --settings '{json.dumps(OFF)}'", {}, "disableAllHooks"),
        ("env CLAUDE_CONFIG_DIR=my/claude claude", {"my/claude/settings.json": OFF}, "my/claude"),
        (f"claude --settings '{json.dumps(ON)}'", {POLICY: OFF}, "remote-settings.json"),
        ("claude", {POLICY: {"allowManagedHooksOnly": True}}, "allowManagedHooksOnly"),
        ("claude", {POLICY: {"strictPluginOnlyCustomization": ["hooks"]}}, "strictPlugin"),
        ("codex cloud exec Go.", {}, "cloud"),
        ("codex agents", {}, "agents"),
        ("codex queue Go.", {}, "queue"),
        ("env CODEX_EXEC_SERVER_URL=ws://far.invalid codex", {}, "CODEX_EXEC_SERVER_URL"),
        ("codex exec -p q Go.", {"~/.codex/q.config.toml": "features.hooks = false"}, "q.config"),
        ("env GEMINI_SANDBOX=docker gemini", {}, "GEMINI_SANDBOX"),
        ("gemini", {".env": "A=1\r\nexport GEMINI_SANDBOX='true'\r\n"}, ".env"),
        ("env GEMINI_CLI_HOME=elsewhere gemini", {}, "GEMINI_CLI_HOME"),
        ("env -i gemini", {}, "GEMINI_CLI_HOME"),
        (
            "gemini",
            {
                "~/.gemini/extensions/extension-enablement.json": {
                    "stepwatch": {"overrides": ["!/*"]}
                }
            },
            "extension-enablement.json",
        ),
        ("env -u OPENCODE_CONFIG_CONTENT opencode", {}, "OPENCODE_CONFIG_CONTENT"),
        ("npx -y @opencode/cli@latest run Go.", {}, "opencode 2"),
        ("./opencode --standalone", {"opencode": "#!/bin/sh\necho opencode v2.2.5"}, "opencode 2"),
        ("./opencode2", {"opencode2": "#!/bin/sh\necho opencode v2.2.5"}, "opencode 2"),
        ("env PYTHONPATH=src uvx mini-swe-agent", {}, "PYTHONPATH"),
    ],
)
def test_refused(launch, line, files, named):
    with pytest.raises(StepwatchError) as refusal:
        launch(line, files)
    assert named in f"{refusal.value.message} {refusal.value.hint}"


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("claude -p 'Explain --bg.'", {}),
        ("claude -p -- --bg", {}),
        ("claude --resume attach --remote-control", {}),
        ("env CLAUDE_CODE_SIMPLE=0 claude", {}),
        ("env CLAUDE_CODE_SIMPLE=1 claude", {USER: {"env": {"CLAUDE_CODE_SIMPLE": "0"}}}),
        ("claude", {PROJECT: SIMPLE}),
        ("claude", {USER: OFF, PROJECT: OFF, LOCAL: ON}),
        (f"claude --settings '{json.dumps(ON)}'", {USER: OFF}),
        ("claude --setting-sources project", {USER: OFF}),
        ("claude --restricted", {USER: OFF}),
        ("claude", {USER: "not JSON"}),
    ],
)
def test_claude_code_starts_with_hooks_and_the_mod(launch, line, files):
    assert {"--settings", "--plugin-dir"} <= set(launch(line, files).argv)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("unheard-of -x 1 claude --bg task", "--bg"),
        ("setsid --fork /opt/bin/claude --bg", "--bg"),
        ("./with-keys.sh npx @anthropic-ai/claude-code --cloud", "--cloud"),
        ("sh -c 'claude --bg x'", "--bg"),
        ("bash -lc 'cd app && A=1 unheard-of claude --bg x | tee log'", "--bg"),
        ("""nice sh -c "bash -c 'exec claude attach 1'" """, "attach"),
        ("""sh -c 'claude "$@"' sh --bg""", "--bg"),
        ("script --command='nice claude --bg' log", "--bg"),
        ("tmux new 'claude --bg x'", "--bg"),
        ("unheard-of codex cloud exec Go.", "cloud"),
        ("sh -c 'gemini --sandbox'", "--sandbox"),
        ("unheard-of opencode attach url", "attached"),
        ("sh -c 'export CLAUDE_CODE_SIMPLE=1; claude'", "CLAUDE_CODE_SIMPLE"),
        ("env GEMINI_SANDBOX=docker unheard-of gemini", "GEMINI_SANDBOX"),
        ("sh -c 'npx @opencode/cli'", "opencode 2"),
    ],
)
def test_refused_behind_any_wrapper(line, named):
    with pytest.raises(StepwatchError, match=named):
        check_wrapped_agents(shlex.split(line))


@pytest.mark.parametrize(
    "line",
    [
        "unheard-of claude -p 'Explain --bg.'",
        "unheard-of --bg claude",
        "./evaluate --agent claude --cloud",
        "my-agent 'Explain why claude --bg fails.'",
        "sh -c 'echo claude --bg; claude -p hi; other --bg'",
        "sh -c 'not (a shell line'",
    ],
)
def test_words_that_start_nothing_are_not_refused(line):
    check_wrapped_agents(shlex.split(line))


@pytest.fixture
def script(tmp_path, monkeypatch):
    def write(text, name="start.sh"):
        (tmp_path / name).write_bytes(f"#!/usr/bin/env bash\n{text}\n".encode())
        (tmp_path / name).chmod(0o755)

    monkeypatch.chdir(tmp_path)
    return write


@pytest.mark.parametrize("line", ["./start.sh", "bash -e start.sh", "sh -c 'nice ./start.sh'"])
@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('exec claude --bg "$@"', "claude --bg"),
        ("cd app\r\nclaude \\\r\n  --bg\r", "claude --bg"),
        ('FLAGS=(--cloud)\nmain() { "${CLAUDE:-claude}" "${FLAGS[@]}"; }\nmain', "claude --cloud"),
        ("export CLAUDE_CODE_SIMPLE=1\nclaude", "with CLAUDE_CODE_SIMPLE"),
        ("OPENCODE_PURE=1 opencode", ".*OPENCODE_PURE"),
        ("exec npx -y @opencode/cli@2", "opencode 2"),
        ("doppler run -- codex cloud", "codex cloud"),
    ],
)
def test_refused_in_a_script_file(script, line, text, named):
    script(text)
    with pytest.raises(StepwatchError, match=f"start.sh: {named}"):
        agent_for(shlex.split(line))


def test_a_script_is_followed_with_its_arguments_into_others(script):
    script('exec "$(dirname "$0")/inner.sh" "$@"', "claude")
    script('/opt/claude "$@"', "inner.sh")
    assert agent_for(["./claude", "-p", "Go."]).name == "claude"
    with pytest.raises(StepwatchError, match=r"inner\.sh: claude --bg"):
        agent_for(["./claude", "--bg"])


@pytest.mark.parametrize(
    "text",
    [
        "# claude --bg\nclaude # --bg",
        "echo claude --bg; cat <<E\nclaude --bg\nE",
        "notify claude --bg; pgrep -f 'claude --bg'; other --bg; claude -p 'Explain --bg.'",
        "CLAUDE_CODE_SIMPLE=1 other; claude",
        "./start.sh; not (a shell line",
    ],
)
def test_a_script_that_only_mentions_a_flag_is_not_refused(script, text):
    script(text)
    assert agent_for(["./start.sh"]).name == "start.sh"


def test_a_script_that_is_only_an_argument_is_not_read(script):
    script("claude --bg")
    check_wrapped_agents(["my-agent", "./start.sh"])


def test_a_wrapped_agent_has_hooks_or_is_said_to_have_none(bench):
    assert "--bg" in bench.refused("run", "--headless", "--", "sh", "-c", "claude --bg x")
    for wrapped, has_hooks in (["nice", "claude", "-p"], True), (["sh", "-c", "claude -p"], False):
        bench.start(agent=wrapped)
        bench.send(exit=0)
        bench.process.wait(60)
        assert ("No hooks" not in bench.printed("err")) == has_hooks


def test_the_mod_is_left_out_where_a_policy_would_refuse_its_flag(launch):
    assert "--plugin-dir" not in launch("claude", {POLICY: {"disableSideloadFlags": True}}).argv


def test_doctor_names_opencode_2(tmp_path, monkeypatch):
    (tmp_path / "opencode").write_text("#!/bin/sh\necho opencode v2.2.5")
    (tmp_path / "opencode").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "not supported" in check_up(agent_named("opencode")).problem


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("claude", {"A": "1"}),
        ("env B=x=y A= claude", {"A": "", "B": "x=y"}),
        ("nice /usr/bin/env -i B=2 claude", {"B": "2"}),
        ("env -u A claude", {}),
        ("env --unset=A claude", {}),
        ("env uvx -i https://index.invalid/?a=b mini", {"A": "1"}),
    ],
)
def test_what_a_wrapper_does_to_the_environment(line, expected):
    assert environment(line.split(), {"A": "1"}) == expected
