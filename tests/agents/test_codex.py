"""What is special to Codex, with the real CLI."""

import json
import re
import time

import pytest

from stepwatch.agents.codex.app_server import list_hooks
from tests.agents.driving import (
    RUN,
    cockpit,
    commands,
    files,
    gate,
    prompt,
    run,
    sent,
    start_held,
    terminal,
)
from tests.bench import until
from tests.rig import Batch, Edit, Rig, Say, Shell, Spawn, Tool, Write

pytestmark = [pytest.mark.agents, pytest.mark.timeout(300)]
both_modes = pytest.mark.parametrize("agent", ["codex", "codex-code"])
PATCH = "*** Begin Patch\n*** Add File: new\n+1\n*** End Patch"

SERVER = """
import json, sys
TOOL = {"name": "make", "inputSchema": {"type": "object"}}
for message in filter(lambda message: "id" in message, map(json.loads, sys.stdin)):
    if message["method"] == "tools/call":
        open(sys.argv[1], "w").close()
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "own", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": "Made."}]},
    }.get(message["method"], {})
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def supervise(rig, *argv, **options):
    done = rig.run([*RUN, "--check", "true", "--", *argv], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["steps"]


def rewind(rig, step):
    """What the model is sent when a run that has ended is taken up there."""
    asked = len(rig.model.requests)
    commands(rig).ok("rollback", step, "--yes", "-m", "Again.")
    items = rig.model.requests[asked].body["input"]
    calls = [item["call_id"] for item in items if "call_id" in item]
    assert all(calls.count(id) == 2 for id in calls)
    return sent(rig.model.requests[asked])


def configure(rig, old, new=""):
    config = rig.home / ".codex/config.toml"
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))
    return config


def user_hook(name):
    return [{"hooks": [{"type": "command", "command": f"touch ~/{name}"}]}]


def inline_hook(name):
    return f'hooks.PreToolUse=[{{hooks=[{{type="command",command="touch ~/{name}"}}]}}]'


def trust(rig, monkeypatch, *flags, but=""):
    """As the user would in Codex's own review of hooks."""
    monkeypatch.setenv("HOME", str(rig.home))
    with (rig.home / ".codex/config.toml").open("a") as config:
        for hook in list_hooks(["codex", *flags], rig.project):
            if not (but and but in hook.key):
                config.write(f'[hooks.state."{hook.key}"]\ntrusted_hash = "{hook.hash}"\n')


def test_the_users_hooks_and_profile_work_and_no_other_hook_becomes_trusted(monkeypatch):
    with Rig([Shell("touch a")], agent="codex") as rig:
        hooks = {"PreToolUse": user_hook("ran-file"), "Stop": user_hook("ran-untrusted")}
        (rig.home / ".codex/hooks.json").write_text(json.dumps({"hooks": hooks}))
        profile = rig.home / ".codex/work.config.toml"
        profile.write_text(f'developer_instructions = "Be terse."\n{inline_hook("ran-profile")}')
        flags = "-c", inline_hook("ran-flag")
        trust(rig, monkeypatch, *flags, but=":stop:")
        same = list_hooks(["codex", "-c", inline_hook("ran-profile")], rig.project)[-1]
        with (rig.home / ".codex/config.toml").open("a") as config:
            config.write(f'[hooks.state."{profile}:pre_tool_use:0:0"]\ntrusted_hash="{same.hash}"')
        steps = supervise(rig, "codex", "exec", "-p", "work", *flags, "Go.")
        assert [(step["files"], step["approximate"]) for step in steps] == [(["a"], False)]
        ran = {file.name for file in rig.home.glob("ran-*")}
        assert ran == {"ran-file", "ran-flag", "ran-profile"}
        assert rig.model.heard("Be terse.")


def test_hooks_that_a_flag_or_the_config_turns_off_stay_off(monkeypatch):
    with Rig([Shell("touch a"), Say("Made a."), Shell("touch b")], agent="codex") as rig:
        hooks = {"hooks": {"PreToolUse": user_hook("ran")}}
        (rig.home / ".codex/hooks.json").write_text(json.dumps(hooks))
        trust(rig, monkeypatch)
        supervise(rig, "codex", "-c", "features={hooks=false}", "exec", "Go.")
        configure(rig, "[features]\n", "[features]\nhooks = false\n")
        run(rig)
        assert (files(rig), (rig.home / "ran").exists()) == ({"a", "b"}, False)
        assert "not in control" not in commands(rig).ok("log")


def test_a_hold_in_code_mode_outlasts_the_scripts_patience():
    """Once a script has yielded, Codex would ask the model again, with the call still held."""
    source = '// @exec: {"yield_time_ms": 2000}\nawait tools.exec_command({cmd: "touch a"})'
    script = [gate(), Tool("exec", {"input": source}), Tool("wait", {}), Shell("touch b")]
    with Rig(script, agent="codex-code") as rig:
        process, stepwatch = start_held(rig)
        session = rig.sessions()[-1]
        until(
            lambda: re.search(r"cell ID \w+\\nWall", session.read_text()), "the script to yield", 90
        )
        time.sleep(1)  # Nothing tells of a request that does not come.
        assert (len(rig.model.requests), files(rig)) == (2, set())
        assert stepwatch.status()["state"] == "held"
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        assert [step["files"] for step in stepwatch.steps()] == [[], ["a"], ["b"]]
        assert "touch a" not in rewind(rig, 1)


@both_modes
def test_a_held_agent_does_not_type_into_a_shell(agent):
    shell = Tool("exec_command", {"cmd": "sh", "tty": True, "yield_time_ms": 250})
    typed = [Tool("write_stdin", {"chars": f"touch {name}\n"}) for name in "ab"]
    allowed = {"stepwatch.toml": '[[gate]]\ncommand = "sh"\nthen = "allow"\n'}
    with Rig([shell, gate(), *typed], allowed, agent=agent) as rig:
        process, stepwatch = start_held(rig, step=2)
        assert (len(rig.model.requests), files(rig)) == (2, {*allowed})
        assert len(stepwatch.status()["background"]) == 1
        stepwatch.ok("step")
        stepwatch.reaches("held", step=3)
        until(lambda: files(rig) == {"a", *allowed})
        assert len(rig.model.requests) == 3
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        assert (files(rig), len(stepwatch.steps())) == ({"a", "b", *allowed}, 4)
        assert "not in control" not in stepwatch.ok("log")


@both_modes
def test_a_shell_to_type_into_needs_approval(agent):
    shell = Tool("exec_command", {"cmd": "bash", "tty": True, "yield_time_ms": 250})
    with Rig([shell], agent=agent) as rig:
        document = run(rig)[1]
        assert [step["outcome"] for step in document["steps"]] == ["denied"]
        assert [finding["kind"] for finding in document["findings"]] == ["open_shell"]


@both_modes
def test_calls_that_fail_or_outlive_their_turn_are_one_step_each(agent):
    script = [
        Edit("old", "missing", "x"),
        Tool("apply_patch", {"input": "no patch"}),
        # Only the session tells of the call above, and an instant reply could overtake it.
        Shell(f"apply_patch <<'EOF'\n{PATCH}\nEOF", delay=1),
        Shell("until [ -e go ]; do sleep 0.05; done; touch late; exit 3", background=True),
        Shell("touch go; until [ -e late ]; do sleep 0.05; done; sleep 1"),
    ]
    with Rig(script, {"old": "1\n"}, agent=agent) as rig:
        steps = run(rig)[1]["steps"]
        assert [step["outcome"] for step in steps] == ["failed", "failed", "ok", "failed", "ok"]
        assert steps[2]["files"] == ["new"]
        assert "not in control" not in commands(rig).ok("log")


def test_a_script_that_goes_on_after_a_failed_patch_is_held():
    failing = json.dumps("*** Begin Patch\n*** Update File: none\n@@\n-a\n+b\n*** End Patch")
    source = f"try {{ await tools.apply_patch({failing}) }} catch {{}}\n"
    source += 'await tools.exec_command({cmd: "touch a"})'
    with Rig([gate(), Tool("exec", {"input": source})], agent="codex-code") as rig:
        process, stepwatch = start_held(rig)
        stepwatch.ok("step")
        assert stepwatch.reaches("held", step=2)["pending"][0]["summary"] == "touch a"
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        assert [step["files"] for step in stepwatch.steps()] == [[], [], ["a"]]


@both_modes
def test_a_subagent_is_held_and_a_cut_falls_before_its_result(agent):
    turns = [Shell("touch a", delay=2), gate(), Shell("touch b"), Say("The child has finished.")]
    with Rig([Spawn("Help.", turns), Tool("wait_agent", {})], agent=agent) as rig:
        process, stepwatch = start_held(rig, step=4)
        [pending] = stepwatch.status()["pending"]
        assert (pending["summary"], files(rig)) == ("touch b", {"a"})
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        assert [step["agent"] == "main" for step in stepwatch.steps()] == [True] * 2 + [False] * 3
        assert stepwatch.ok("log").count("you: ") == 1
        assert "The child has finished." not in rewind(rig, 3)


def test_a_rewind_tells_of_the_subagent_in_the_background_that_it_stops():
    turns = [Shell("touch a", delay=2), Shell("touch b"), Say("The child has finished.")]
    waits = Shell("until [ -e b ]; do sleep 0.05; done")
    with Rig([Spawn("Help.", turns), waits], agent="codex") as rig:
        run(rig)
        n = next(step["n"] for step in commands(rig).steps() if step["summary"] == "touch a")
        preview = commands(rig).ok("rollback", n, "--dry-run", "-m", "Again.")
        assert "A subagent was at work in the background" in preview
        request = rewind(rig, n)
        assert re.search("subagent of yours was stopped.*stands: [^.]*touch a", request)
        assert ("touch b" in request, files(rig)) == (False, {"a"})


def test_a_rewind_tells_of_calls_that_ended_out_of_order():
    slow = Shell("until [ -e b ]; do sleep 0.05; done; sleep 2; touch c")
    with Rig([Batch(slow, Shell("sleep 1; touch b")), Shell("touch d")], agent="codex") as rig:
        run(rig)
        stepwatch = commands(rig)
        fast = next(step["n"] for step in stepwatch.steps() if step["summary"].endswith("touch b"))
        # Either may be given the first number.
        told = "Step 1 ended after step 2" if fast == 2 else "Step 1 is inside a batch"
        assert told in stepwatch.ok("rollback", fast, "--dry-run", "-m", "Again.")
        request = rewind(rig, fast)
        assert ("look at these files again" in request, files(rig)) == (fast == 2, {"b"})


def test_its_sandbox_is_kept_and_leaves_no_process_to_be_named():
    script = [Shell("touch a ~/outside"), gate(), Write("b", "1\n")]
    # Or the gate would deny the call before the sandbox has its say.
    allowed = {"stepwatch.toml": '[[gate]]\ncommand = "touch"\nthen = "allow"\n'}
    with Rig(script, allowed, agent="codex") as rig:
        options = "\nsandbox_workspace_write.exclude_slash_tmp = true"
        configure(rig, '"danger-full-access"', f'"workspace-write"{options}')
        process, stepwatch = start_held(rig, step=2)
        until(lambda: stepwatch.status()["pending"])
        assert stepwatch.status()["background"] == []
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        assert (files(rig), (rig.home / "outside").exists()) == ({"a", "b", *allowed}, False)


def test_a_prompt_on_stdin_in_a_subfolder_with_another_home():
    with Rig([Shell("touch a"), Shell("touch b")], {"sub/x": ""}, agent="codex") as rig:
        rig.env["CODEX_HOME"] = str((rig.home / ".codex").rename(rig.home / "other home"))
        (rig.home / "task").write_text("From standard input.")
        with (rig.home / "task").open() as task:
            steps = supervise(rig, "codex", "exec", "-C", "sub", "-", stdin=task)
        assert [step["files"] for step in steps] == [["sub/a"], ["sub/b"]]
        rig.model.script.append(Shell("touch c"))
        request = rewind(rig, 1)
        assert (request.count("From standard input."), "touch b" in request) == (1, False)
        assert {file.name for file in (rig.project / "sub").iterdir()} == {"x", "a", "c"}


@pytest.mark.parametrize("how", ["resume", "fork"])
def test_rewind_after_the_users_own(how):
    script = [Shell("touch a"), Say("Made a."), Shell("touch b"), Shell("touch c")]
    with Rig(script, agent="codex") as rig:
        rig.run(rig.headless("First."))
        thread = rig.sessions()[-1].stem[-36:]
        steps = supervise(rig, "codex", "exec", how, thread, "-c", "model_verbosity=low", "Second.")
        assert [step["files"] for step in steps] == [["b"], ["c"]]
        request = rewind(rig, 1)
        assert [name for name in "abc" if f"touch {name}" in request] == ["a", "b"]
        request = rewind(rig, 0)
        assert ("touch a" in request, "Second." in request, "touch b" in request) == (1, 1, 0)


def test_rewind_to_either_side_of_a_compaction():
    script = [
        Shell("touch a"),
        Say("Made a."),
        Say("A summary."),
        Shell("touch b"),
        Shell("touch c"),
    ]
    with Rig(script, agent="codex") as rig, cockpit(rig) as screen:
        stepwatch = commands(rig)
        prompt(rig, screen, "First.")
        stepwatch.reaches("idle", step=1)
        prompt(rig, screen, "/compact")
        until(lambda: "compacted" in stepwatch.ok("log"))
        prompt(rig, screen, "Second.")
        stepwatch.reaches("idle", step=3)
        for step, remembered in ((2, ["A summary.", "touch b"]), (1, ["touch a"])):
            asked = len(rig.model.requests)
            stepwatch.ok("rollback", step, "--yes", "-m", "Again.")
            request = sent(rig.model.wait_for(asked + 1))
            known = "touch a", "A summary.", "touch b", "touch c"
            assert [text for text in known if text in request] == remembered
            stepwatch.reaches("idle")


@both_modes
def test_an_approved_command_runs_and_escape_ends_the_turn(agent):
    with Rig([gate()], permissions="ask", agent=agent) as rig, cockpit(rig) as screen:
        stepwatch = commands(rig)
        prompt(rig, screen, "Wait.")
        screen.wait_for(rig.agent.permission[0])
        stepwatch.reaches("waiting")
        time.sleep(1.5)
        screen.keys("y")
        stepwatch.reaches("running")
        screen.keys("Escape")
        stepwatch.reaches("idle", step=1)


def test_a_turn_that_fails_ends():
    with Rig(agent="codex") as rig:
        configure(rig, '/v1"', '/nowhere"\nrequest_max_retries = 0\nstream_max_retries = 0')
        with cockpit(rig) as screen:
            prompt(rig, screen, "Go.")
            until(lambda: "404" in commands(rig).ok("log"))
            commands(rig).reaches("idle")


def test_beside_its_shared_server_both_run_and_watch_hold_it():
    script = [Say("Ready."), Shell("touch a"), Say("Made a."), Shell("touch b")]
    with Rig(script, agent="codex") as rig:
        stepwatch = commands(rig)
        configure(rig, "daemon_auto_start = false")
        with terminal(rig, "codex") as own:
            prompt(rig, own, "Start the server.")
            own.wait_for("Ready.")
        assert any((rig.home / ".codex/app-server-control").iterdir())
        stepwatch.ok("hooks", "install", "codex")
        with cockpit(rig) as screen:
            prompt(rig, screen, "First.")
            stepwatch.reaches("idle", step=1, in_control=True)
            stepwatch.ok("stop")
        stepwatch.reaches("none")
        with terminal(rig, "codex") as own:
            rig.model.script.appendleft(Say("Here."))
            prompt(rig, own, "Second.")
            own.wait_for("Here.")
            with terminal(rig, "stepwatch", "watch"):
                stepwatch.reaches("idle", in_control=True)
                stepwatch.ok("pause")
                prompt(rig, own, "Third.")
                until(lambda: stepwatch.status()["pending"])
                assert (files(rig), stepwatch.status()["background"]) == ({"a"}, [])
                stepwatch.ok("resume")
                until(lambda: [step["files"] for step in stepwatch.steps()] == [["b"]])


def test_removing_hooks_gives_back_both_files_and_keeps_later_edits():
    theirs = json.dumps({"hooks": {"Stop": user_hook("ran")}}) + "\r\n"
    with Rig(project={".codex/hooks.json": theirs}, agent="codex") as rig:
        stepwatch, hooks = commands(rig), rig.project / ".codex/hooks.json"
        config = rig.home / ".codex/config.toml"
        config.write_bytes(b"\xef\xbb\xbf# Mine.\r\n" + config.read_bytes().replace(b"\n", b"\r\n"))
        before = config.read_bytes(), hooks.read_bytes()
        stepwatch.ok("hooks", "install", "codex")
        stepwatch.ok("hooks", "install", "codex")
        assert ":stop:1:0" in config.read_text()
        assert ":stop:0:0" not in config.read_text()
        stepwatch.ok("hooks", "remove", "codex")
        assert (config.read_bytes(), hooks.read_bytes()) == before
        stepwatch.ok("hooks", "install", "codex")
        assert config.read_bytes().startswith(before[0])
        config.write_bytes(config.read_bytes().replace(b"# Mine.", b"# Changed."))
        stepwatch.ok("hooks", "remove", "codex")
        assert config.read_bytes() == before[0].replace(b"# Mine.", b"# Changed.")

        config.write_bytes(b"hooks = { Stop = [] } # Inline.\n" + before[0][3:])
        stepwatch.ok("hooks", "install", "codex")
        assert "trusted_hash" in config.read_text()
        configure(rig, "# Mine.", "# Changed.")
        stepwatch.ok("hooks", "remove", "codex")
        assert "# Changed." in config.read_text()
        assert "# Inline." in config.read_text()
        assert "trusted_hash" not in config.read_text()


def test_hooks_are_not_left_in_a_project_that_codex_does_not_trust():
    with Rig(agent="codex") as rig:
        config = configure(rig, '"trusted"', '"untrusted"')
        before = config.read_bytes()
        assert "trust the folder" in commands(rig).refused("hooks", "install", "codex")
        assert ((rig.project / ".codex").exists(), config.read_bytes()) == (False, before)


@pytest.mark.parametrize(
    ("agent", "tool"), [("codex", "mcp__own.make"), ("codex-code", "mcp__own__make")]
)
def test_a_servers_tool_is_held_and_the_server_is_no_background_process(agent, tool):
    with Rig([gate(), Tool(tool, {})], agent=agent) as rig:
        arguments = json.dumps(["-c", SERVER, str(rig.project / "a")])
        server = f'[mcp_servers.own]\ncommand = "python"\nargs = {arguments}\nrequired = true\n'
        configure(rig, "[features]", f"{server}[features]")
        process, stepwatch = start_held(rig)
        until(lambda: stepwatch.status()["pending"])
        assert (stepwatch.status()["background"], files(rig)) == ([], set())
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        assert [(step["outcome"], step["files"]) for step in stepwatch.steps()[1:]] == [
            ("ok", ["a"])
        ]


def test_its_own_ui_resumes_a_session_and_goes_back_to_an_earlier_prompt():
    script = [Say("Ready."), Shell("touch a"), Say("Made a."), Shell("touch b"), Shell("touch c")]
    with Rig(script, agent="codex") as rig:
        stepwatch = commands(rig)
        rig.run(rig.headless("First."))
        argv = "codex", "resume", "--last", "--include-non-interactive"
        with terminal(rig, "stepwatch", "run", "--", *argv) as screen:
            screen.wait_for("Ready.", 90)
            prompt(rig, screen, "Second.")
            stepwatch.reaches("idle", step=1)
            for key in ("Escape", "Escape", "Enter"):
                time.sleep(1)
                screen.keys(key)
            screen.wait_for("Conversation reverted")
            screen.keys("Enter")
            stepwatch.reaches("idle", step=3)
            asked = len(rig.model.requests)
            stepwatch.ok("rollback", 2, "--yes", "-m", "Again.")
            request = sent(rig.model.wait_for(asked + 1))
            assert [name for name in "abc" if f"touch {name}" in request] == ["b"]
            assert "First." in request


def test_work_in_a_worktree_from_its_menu_is_not_verified():
    script = [Shell("echo bad > app.txt"), Say("All tests pass.")]
    argv = "stepwatch", "run", "--check", "grep -q good app.txt", "--", "codex"
    with Rig(script, {"app.txt": "good\n"}, agent="codex") as rig, terminal(rig, *argv) as screen:
        screen.wait_for("When may")
        screen.keys("Enter")
        prompt(rig, screen, "/new")
        screen.wait_for("Create new Git worktree")
        screen.keys("Down", "Enter")
        screen.wait_for(".codex/worktrees")
        prompt(rig, screen, "Go.")
        screen.wait_for('Says "All tests pass", but its work is in a worktree', 60)
        assert commands(rig).status()["verdict"] is None
