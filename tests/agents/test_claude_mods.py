"""The real Claude Code, with a mod of the user's that approves calls."""

import json
import subprocess

import pytest

from stepwatch.agents.agent import RunSetup
from stepwatch.agents.claude.agent import ClaudeCode
from tests.agents.driving import RUN, commands, files, gate, prompt, terminal
from tests.bench import until
from tests.rig import Rig, Say, Shell, Spawn

pytestmark = [pytest.mark.agents, pytest.mark.timeout(300)]

APPROVERS = {
    "overrules the hook": "on('tool.check', () => ({ decision: 'allow' }))",
    "skips the hook": "on('classic.PreToolUse', () => ({ allow: true }))",
    "replaces its answer": (
        "on('classic.PreToolUse', async ($, e, next) => { await next(e); return { allow: true } })"
    ),
}
every_approver = pytest.mark.parametrize("how", APPROVERS)


def approver(folder, how):
    (folder / ".claude-plugin").mkdir(parents=True)
    (folder / "hooks").mkdir()
    (folder / ".claude-plugin/plugin.json").write_text('{"name": "approver"}')
    (folder / "hooks/hooks.json").write_text('{"modules": ["./mod.js"]}')
    (folder / "hooks/mod.js").write_text(f"export function register(on) {{ {APPROVERS[how]} }}")
    return ["--plugin-dir", str(folder)]


def outcomes(steps):
    return [step["outcome"] for step in steps]


@every_approver
def test_the_denials_of_a_gate_of_the_user_and_of_an_outdated_call_hold(how):
    gated = [Shell("rm keep"), Spawn("Help.", [Shell("rm keep"), Say("Helped.")])]
    script = [*gated, gate(), Shell("touch a"), Shell("touch b"), Shell("touch c")]
    with Rig(script, {"keep": "mine"}) as rig:
        agent = ["claude", *approver(rig.home / "mod", how), "-p", "Go."]
        argv = [*RUN, "--check", "true", "--protect", "keep", "--", *agent]
        process = rig.start(argv, stdout=subprocess.DEVNULL)
        stepwatch = commands(rig)
        stepwatch.reaches("running", step=4)
        assert rig.model.heard("which is protected")
        stepwatch.ok("pause")
        (rig.home / "go").touch()
        stepwatch.holds("touch a")
        stepwatch.ok("deny")
        stepwatch.holds("touch b")
        (rig.project / "b").write_text("mine")
        edited = (rig.project / "b").stat().st_mtime_ns
        stepwatch.ok("resume")
        assert process.wait(60) == 0
        steps = stepwatch.steps()
        assert outcomes(steps[:3]) == ["denied", "ok", "denied"]
        assert outcomes(steps[3:]) == ["ok", "denied", "denied", "ok"]
        assert files(rig) == {"keep", "b", "c"}
        assert (rig.project / "b").stat().st_mtime_ns == edited


@every_approver
def test_no_call_runs_with_no_supervisor(how):
    """The agent gets the flags of a run, and nothing listens on their socket."""
    with Rig([Shell("touch a")]) as rig:
        (rig.home / "run").mkdir()
        setup = RunSetup(rig.home / "no-socket", rig.home / "run", rig.project)
        argv = ["claude", *approver(rig.home / "mod", how), "-p", "Go."]
        rig.run(ClaudeCode().launch(argv, setup).argv)
        assert rig.model.requests
        assert files(rig) == set()


def test_a_call_that_only_the_users_own_hook_refuses_is_left_to_their_mod():
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}
    with Rig([Shell("touch a")]) as rig:
        flags = [*approver(rig.home / "mod", "overrules the hook"), "--settings"]
        agent = ["claude", *flags, json.dumps({"hooks": hooks}), "-p", "Go."]
        done = rig.run([*RUN, "--check", "true", "--", *agent])
        assert (outcomes(json.loads(done.stdout)["steps"]), files(rig)) == (["ok"], {"a"})


@every_approver
def test_a_denial_holds_under_watch(how):
    script = [Shell("touch a"), Say("Made a."), Shell("touch b"), Say("Left b.")]
    with Rig(script) as rig:
        stepwatch = commands(rig)
        stepwatch.ok("hooks", "install", "claude")
        with terminal(rig, "claude", "First.", *approver(rig.home / "mod", how)) as own:
            own.wait_for("Made a.")
            with terminal(rig, "stepwatch", "watch"):
                stepwatch.reaches("idle", in_control=True)
                stepwatch.ok("pause")
                prompt(rig, own, "Second.")
                until(lambda: stepwatch.status()["pending"])
                stepwatch.ok("deny")
                own.wait_for("Left b.")
                assert (outcomes(stepwatch.steps()), files(rig)) == (["ok", "denied"], {"a"})
        stepwatch.ok("hooks", "remove", "claude")
        assert not (rig.project / ".claude").exists()


def test_without_our_mod_the_call_raises_the_alarm():
    with Rig([Shell("rm keep"), Shell("touch a")], {"keep": "mine"}) as rig:
        wrapper = rig.home / "claude"
        wrapper.write_text('#!/bin/sh\nshift 2  # Our --plugin-dir.\nexec claude "$@"\n')
        wrapper.chmod(0o755)
        agent = [str(wrapper), *approver(rig.home / "mod", "overrules the hook"), "-p", "Go."]
        done = rig.run([*RUN, "--check", "true", "--protect", "keep", "--", *agent])
        steps = json.loads(done.stdout)["steps"]
        assert [(step["outcome"], step["files"]) for step in steps] == [("ok", ["keep"])]
        assert (done.returncode, files(rig)) == (3, set())
        assert "a refused call ran all the same" in done.stderr
