"""What is special to opencode, with its real CLI."""

import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from tests.agents.driving import (
    RUN,
    cockpit,
    commands,
    files,
    gate,
    prompt,
    sent,
    start_held,
    supervisor,
    terminal,
)
from tests.bench import until
from tests.rig import Batch, Edit, Rig, Say, Shell, Spawn, Tool, Write, chat

pytestmark = [pytest.mark.agents, pytest.mark.timeout(300)]

CONFIG = ".config/opencode/opencode.json"
GUARD = """
import { appendFileSync } from "node:fs"
export const guard = async () => ({
  "tool.execute.before": async (_, { args }) => {
    appendFileSync(`${process.env.HOME}/NAME.log`, `${args.command}\\n`)
    if (args.command === "touch NAME") throw new Error("NAME says no")
  },
})
"""
SERVER = """
import json, sys
results = {
    "initialize": {
        "protocolVersion": "2024-11-05",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "add", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "noted"}]},
}
for asked in map(json.loads, sys.stdin):
    if asked["method"] == "tools/call":
        open("note", "w").close()
    if "id" in asked:
        result = results.get(asked["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


def opencode(*script, project=None, **options):
    return Rig(script, project, agent="opencode", **options)


def run(rig, *words, options=(), check="true"):
    done = rig.run([*RUN, "--check", check, *options, "--", "opencode", *words], timeout=170)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def configure(rig, **settings):
    file = rig.home / CONFIG
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def sessions(rig):
    (path,) = rig.sessions()
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        rows = database.execute("SELECT id FROM session WHERE parent_id IS NULL ORDER BY rowid")
        return [path / id for (id,) in rows]


def outcomes(steps):
    return [(step["summary"], step["outcome"]) for step in steps]


def assert_valid(request):
    messages = request.body["messages"]
    calls = [call["id"] for one in messages for call in one.get("tool_calls", ())]
    assert calls == [one["tool_call_id"] for one in messages if one["role"] == "tool"]


def test_the_users_plugins_and_config_go_on_working_and_nothing_is_added_to_them():
    seen = 'printf "%s|%s" "$OPENCODE_CONFIG_CONTENT" "$npm_config_fetch_retries" > $TMPDIR/seen'
    with opencode(Say("Hello."), Shell("touch filed"), Shell("touch inline"), Shell(seen)) as rig:
        folder = (rig.home / CONFIG).parent
        shutil.rmtree(folder / "node_modules")  # It has never had a network.
        (folder / "plugins").mkdir()
        (folder / "plugins/filed.js").write_text(GUARD.replace("NAME", "filed"))
        (rig.home / "inline.js").write_text(GUARD.replace("NAME", "inline"))
        theirs = '// Mine\n{"model": "rig/other", "plugin": ["file://{env:HOME}/inline.js",],}'
        rig.run(rig.headless(), env=rig.env | {"npm_config_offline": "true"})
        before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
        rig.env["OPENCODE_CONFIG_CONTENT"] = theirs
        steps = run(rig, "run", "Go.")["steps"]
        assert before == {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
        assert [step["outcome"] for step in steps] == ["failed", "failed", "ok"]
        assert rig.model.heard("filed says no")
        assert rig.model.heard("inline says no")
        assert rig.model.requests[-1].body["model"] == "other"
        assert (rig.home.parent / "tmp/seen").read_text() == f"{theirs}|"
        assert [path.name for path in rig.project.iterdir()] == [".git"]


def test_failed_edits_unknown_tools_subagents_and_the_database():
    helper = Spawn("Make b.", [Shell("touch b"), Shell("false"), Say("Made b.")])
    script = Edit("a", "nothing", "x"), Tool("nonsense", {}), helper, Write("c", "1\n")
    with opencode(*script, Say("Finished."), Shell("touch d"), project={"a": "1\n"}) as rig:
        live = run(rig, "run", "Go.")
        assert [(s["tool"], s["outcome"], s["agent"] == "main") for s in live["steps"]] == [
            ("edit", "failed", True),
            ("invalid", "failed", True),
            ("task", "ok", True),
            ("bash", "ok", False),
            ("bash", "failed", False),
            ("write", "ok", True),
        ]
        assert [step["files"] for step in live["steps"][3:]] == [["b"], [], ["c"]]
        assert not any(step["approximate"] for step in live["steps"])
        assert len(live["claims"]) == 1
        rig.run(rig.headless())
        first, second = sessions(rig)
        stepwatch = commands(rig)
        logged = stepwatch.json("log", first)
        assert outcomes(logged["steps"]) == outcomes(live["steps"])
        assert [step["agent"] for step in logged["steps"]] == [s["agent"] for s in live["steps"]]
        assert logged["tokens"] == live["tokens"]
        assert outcomes(stepwatch.json("log", second)["steps"]) == [("touch d", "ok")]
        assert len(stepwatch.json("log", first.parent)["steps"]) == 7
        with terminal(rig, "stepwatch", "replay", str(first)) as screen:
            assert "touch d" not in screen.wait_for("touch b")


def test_parallel_calls_a_subagents_and_a_servers_are_held_and_only_a_command_is_named():
    both = Batch(Shell("touch a"), Shell("touch b"))
    helper = Spawn("Make c.", [Shell("touch c")])
    script = gate(), both, helper, Tool("notes_add", {}), Shell("sleep 600", background=True)
    with opencode(*script, Shell("true")) as rig:
        configure(rig, mcp={"notes": {"type": "local", "command": [sys.executable, "-c", SERVER]}})
        process, stepwatch = start_held(rig)
        until(lambda: len(stepwatch.status()["pending"]) == 2)

        def step_to(n):
            stepwatch.ok("step")
            return stepwatch.reaches("held", step=n)

        for n, made in (2, {"a"}), (3, {"a", "b"}), (4, {"a", "b"}):
            step_to(n)
            assert files(rig) == made
        stepwatch.holds("touch c")
        step_to(5)
        rig.model.wait_for(4)
        until(lambda: stepwatch.status()["pending"])
        assert (stepwatch.status()["background"], files(rig)) == ([], {"a", "b", "c"})
        step_to(6)
        (name,) = step_to(7)["background"]
        assert "sleep 600" in name
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        step = json.loads(process.stdout.read())["steps"][5]
        assert (step["outcome"], step["files"]) == ("ok", ["note"])


def test_a_turn_that_is_sent_back_keeps_its_agent_model_and_folder():
    script = Shell("echo bad > app.txt"), Say("All tests pass."), Shell("echo good > app.txt")
    with opencode(*script, project={"sub/app.txt": "good\n"}) as rig:
        configure(rig, agent={"careful": {"mode": "primary", "prompt": "Be very careful."}})
        words = "run", "--dir", "sub", "--agent", "careful", "-m", "rig/other", "Go."
        done = run(rig, *words, options=("--retries", "1"), check="grep -q good sub/app.txt")
        assert (done["verdict"], done["steps"][0]["files"]) == ("pass", ["sub/app.txt"])
        request = rig.model.requests[2]
        assert "It broke at step 1" in json.dumps(request.body["messages"][-1])
        assert (request.body["model"], "Be very careful." in sent(request)) == ("other", True)


@pytest.mark.parametrize(("choice", "rewinds"), [(["-c"], "cd"), (["-c", "--fork"], "c")])
def test_a_session_that_the_user_took_up_is_rewound_though_its_calls_share_an_id(
    choice, rewinds, monkeypatch
):
    monkeypatch.setattr(chat, "token_hex", lambda size: "0")
    with opencode(Shell("touch old"), Say("Made it."), Shell("touch a"), Shell("touch b")) as rig:
        rig.run(rig.headless())
        steps = run(rig, "run", *choice, "More.")["steps"]
        assert outcomes(steps) == [("touch a", "ok"), ("touch b", "ok")]
        stepwatch, note = commands(rig), 'Say "no" to -b 1.0'
        for name in rewinds:  # The second is a copy of a copy.
            rig.model.script.append(Shell(f"touch {name}"))
            stepwatch.ok("rollback", 1, "--yes", "-m", note)
            request = rig.model.requests[-2]
            assert [n for n in ("old", "a", "b") if f'touch {n}"' in sent(request)] == ["old", "a"]
            assert note in sent(request)
            assert_valid(request)
            assert files(rig) == {"old", "a", name}


def test_a_rewind_on_either_side_of_a_compaction():
    with opencode(Shell("touch a"), Shell("touch b"), Shell("touch c")) as rig:
        provider = json.loads((rig.home / CONFIG).read_text())["provider"]
        provider["rig"]["models"]["scripted"] = {"limit": {"context": 3000, "output": 1000}}
        configure(rig, provider=provider)  # Each reply overflows that.
        rig.model.script += gate(), Shell("touch never")
        process, stepwatch = start_held(rig, step=4)
        assert "touch a" not in sent(rig.model.requests[3])
        for n, step in (3, 5), (1, 6):
            count = len(rig.model.requests)
            rig.model.script.clear()
            rig.model.script += Shell(f"touch again{n}"), Shell("touch never")
            stepwatch.ok("rollback", n, "--yes")
            stepwatch.ok("step")
            assert_valid(rig.model.wait_for(count + 1, 90))
            stepwatch.reaches("held", step=step)
            kept = outcomes(stepwatch.json("log", sessions(rig)[-1])["steps"])[: n + 1]
            names = [*"abc"[:n], f"again{n}"]
            assert (kept, files(rig)) == ([(f"touch {x}", "ok") for x in names], set(names))
            assert "until [ -e" not in sent(rig.model.requests[count])
        assert process.poll() is None


def test_questions_refused_permissions_the_users_shell_a_new_session_and_escape():
    choices = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]
    question = {"question": "Which colour?", "header": "Colour", "options": choices}
    script = Tool("question", {"questions": [question]}), gate(), Shell("touch a"), Shell("touch b")
    with opencode(*script, permissions="ask") as rig, cockpit(rig) as screen:
        stepwatch = commands(rig)

        def answer(shown, reason, key):
            stepwatch.reaches("waiting", reason=reason)
            screen.wait_for(shown)
            time.sleep(1)  # It draws a dialog before it reads its keys.
            screen.keys(key)

        prompt(rig, screen, "Go.")
        answer("Warm", "asks you a question: Which colour?", "Enter")
        answer("Permission required", f"asks for permission: bash {gate().command}", "Enter")
        stepwatch.reaches("running", step=2)
        (rig.home / "go").touch()
        answer("$ touch a", "asks for permission: bash touch a", "Escape")
        stepwatch.reaches("idle")
        assert [step["outcome"] for step in stepwatch.steps()] == ["ok", "ok", "denied"]
        screen.type("!")
        screen.wait_for("exit shell mode")
        screen.paste("touch mine")
        screen.wait_for("touch mine")
        screen.keys("Enter")
        until(lambda: len(stepwatch.steps()) == 4)
        stepwatch.reaches("idle", in_control=True)
        screen.keys("C-x", "n")
        screen.wait_for("Ask anything")
        prompt(rig, screen, "Afresh.")
        answer("$ touch b", "asks for permission: bash touch b", "Enter")
        stepwatch.reaches("idle", step=5)
        assert (stepwatch.steps()[4]["agent"], files(rig)) == ("main", {"mine", "b"})

        rig.model.script += Write("withdrawn", "1\n"), Shell("touch c")
        stepwatch.ok("pause")
        prompt(rig, screen, "One more.")
        until(lambda: stepwatch.status()["pending"])
        screen.keys("Escape")
        screen.wait_for("again to interrupt")
        screen.keys("Escape")
        stepwatch.reaches("held", pending=[])
        stepwatch.ok("resume")
        stepwatch.reaches("idle")
        prompt(rig, screen, "Something else.")
        answer("$ touch c", "asks for permission: bash touch c", "Enter")
        until(lambda: "c" in files(rig))
        stepwatch.reaches("idle")
        assert files(rig) == {"mine", "b", "c"}


def test_a_turn_is_sent_back_in_its_ui_where_its_end_cannot_be_held():
    script = Shell("echo bad > app.txt"), Say("All tests pass."), Shell("echo good > app.txt")
    with opencode(*script, project={"sub/app.txt": "good\n"}) as rig:
        deaf = rig.home / "deaf.js"  # As with a model that is not called through the AI SDK.
        deaf.write_text(
            'export const deaf = async () => ({"chat.params": async () => {'
            "delete globalThis.AI_SDK_TELEMETRY_INTEGRATIONS }})"
        )
        configure(rig, plugin=[deaf.as_uri()])
        words = "--retries", "1", "--check", "grep -q good sub/app.txt", "--", "opencode", "sub"
        with terminal(rig, "stepwatch", "run", *words) as screen:
            screen.wait_for("When may they run?")
            screen.keys("Enter")
            screen.wait_gone("When may they run?")
            prompt(rig, screen, "Go.")
            until(lambda: rig.model.heard("It broke at step 1"))
            commands(rig).reaches("idle", step=2)
            assert (rig.project / "sub/app.txt").read_text() == "good\n"


def test_a_watched_call_is_refused_if_the_supervisor_dies_and_later_ones_are_free():
    with opencode(Say("Hello."), Shell("touch a"), Shell("touch b")) as rig:
        stepwatch = commands(rig)
        stepwatch.ok("hooks", "install", "opencode")
        with terminal(rig, "opencode") as own:
            prompt(rig, own, "First.")
            own.wait_for("Hello.")
            with terminal(rig, "stepwatch", "watch", str(sessions(rig)[0])):
                stepwatch.reaches("idle", in_control=True)
                stepwatch.ok("pause")
                prompt(rig, own, "Second.")
                until(lambda: stepwatch.status()["pending"])
                supervisor(rig).kill()
                own.wait_for("interrupted")
            assert "a" not in files(rig)
            rig.model.script.append(Shell("touch c"))
            prompt(rig, own, "Third.")
            until(lambda: "c" in files(rig))
            assert "a" not in files(rig)
