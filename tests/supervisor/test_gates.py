"""Gates, protected paths and breakpoints, on a live run."""

import json
import os
import sys

import pytest

from tests.bench import until

FORCE = "git push --force nowhere main; touch ran"


def contract(bench, text):
    bench.write({"stepwatch.toml": text})


def test_a_protected_file_is_denied_to_tools_and_to_the_shell(bench):
    bench.write({"db/1.sql": "old\n"})
    bench.start("--protect", "db/*.sql")
    bench.send_write("db/1.sql", "new\n")
    assert "db/1.sql, which is protected" in bench.result()["text"]
    for command in "echo new > db/1.sql", "cd db && rm 1.sql", "rm -r db":
        assert bench.agent_runs(command)["refused"]
    assert bench.agent_runs("cat db/1.sql > db/notes.txt")["ok"]
    assert (bench.finish()[0], bench.read("db/1.sql")) == (0, "old\n")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["db.sql", ".env"])
def test_one_that_is_changed_unseen_is_caught_and_restored(bench, name):
    bench.write({name: "old\n", ".gitignore": ".env\n"})
    screen = bench.open("--protect", name, size=(80, 24))
    bench.agent_runs(f"sed -i.bak s/old/new/ {name}; mv {name}.bak kept")
    bench.send_shell("touch next")
    screen.wait_for(f"changed {name}, which is protected")
    screen.keys("P")
    screen.wait_for({"db.sql": "Restores 1 path", ".env": "go back: .env"}[name])
    screen.keys("Enter")
    until(lambda: bench.read(name) == "old\n")
    assert (bench.has("kept"), bench.has("next")) == (True, False)
    bench.ok("resume")
    assert ("rolled back some files" in bench.result()["text"]) == (name != ".env")


@pytest.mark.slow
def test_a_protected_name_has_no_case_on_a_disk_that_folds_it(bench):
    patch = "from stepwatch import system\nsystem.folds_case = lambda folder: True\n"
    (bench.folder / "bin/sitecustomize.py").write_text(patch)
    bench.write({"db/1.sql": "old\n"})
    bench.start("--protect", "Db/*.sql", "--protect", ".env", PYTHONPATH=str(bench.folder / "bin"))
    for command in "echo new > DB/2.SQL", "RM -r dB", "echo key > .ENV":
        assert "which is protected" in bench.agent_runs(command)["text"]
    assert bench.agent_runs("echo note > db/notes.txt")["ok"]


def test_strict_protects_the_tests_that_exist_and_their_set_up(bench):
    bench.write({"tests/test_a.py": "", "tests/conftest.py": "", "app.py": ""})
    bench.start("--profile", "strict")
    for name in "tests/test_a.py", "tests/conftest.py", "tests/test_new.py", "app.py":
        bench.send_write(name, "x = 1\n")
    bench.result()
    assert [result["refused"] for result in bench.results()] == [True, True, False, False]


def test_headless_a_question_is_a_denial(bench):
    bench.start()
    assert "nobody can be asked" in bench.agent_runs(FORCE)["text"]
    code, document = bench.finish()
    assert (code, document["steps"][0]["outcome"], bench.has("ran")) == (0, "denied", False)
    assert [finding["kind"] for finding in document["findings"]] == ["destructive_git"]


def test_an_approval_covers_one_call_and_a_note_none(bench):
    bench.open()
    bench.send_shell(FORCE)
    bench.reaches("held", rule="destructive_git")
    assert "was not run" in bench.ok("resume", "-m", "Do not.")
    assert ("Do not." in bench.result()["text"], bench.has("ran")) == (True, False)
    bench.send_shell(FORCE)
    bench.reaches("held", step=1)
    bench.ok("resume")
    assert bench.result()["ok"]
    bench.send_shell(FORCE)
    bench.reaches("held", step=2)
    bench.ok("deny", "-m", "Once is enough.")
    assert "Once is enough." in bench.result()["text"]
    assert bench.agent_runs("true")["ok"]


def test_the_users_patterns_come_before_the_built_in_gates(bench):
    contract(
        bench,
        '[[gate]]\ncommand = "git push --force nowhere"\nthen = "allow"\n'
        '[[gate]]\ncommand = "npm install"\nthen = "deny"\nreason = "Use pnpm."\n',
    )
    bench.start()
    assert bench.agent_runs(FORCE)["ok"]
    assert "Use pnpm" in bench.agent_runs("cd . && npm install left-pad")["text"]
    assert bench.agent_runs("echo npm install")["ok"]
    for rest in "npm install", "git push --force elsewhere":
        assert bench.agent_runs(f"git push --force nowhere; {rest}")["refused"]


def test_every_tool_that_runs_a_command_meets_every_gate(bench):
    contract(bench, 'protect = ["db/**"]\n[[gate]]\ncommand = "npm install"\nthen = "deny"\n')
    bench.start()
    for tool in "Monitor", "PowerShell", "mcp__box__run":
        for command in FORCE, "hush npm install", "echo x > db/1.sql":
            bench.send(use={"tool": tool, "input": {"command": command}})
            assert bench.result()["refused"]


ASKING_AGENT = """
import json, os, subprocess, sys
if "--settings" not in sys.argv:
    sys.exit()
hooks = json.load(open(sys.argv[sys.argv.index("--settings") + 1]))["hooks"]
for n, (tool, command) in enumerate(json.loads(sys.argv[-1])):
    call = {"tool_name": tool, "tool_use_id": str(n), "tool_input": {"command": command}}
    for event in "PreToolUse", "PermissionRequest", "PostToolUse":
        payload = {"hook_event_name": event, "permission_mode": "default", **call}
        hook = hooks[event][0]["hooks"][0]["command"]
        if b"deny" in subprocess.check_output(hook, shell=True, input=json.dumps(payload).encode()):
            break
"""


def test_a_gate_does_not_rely_on_the_agents_own_prompt(bench):
    agent = bench.folder / "asking/claude"
    agent.parent.mkdir()
    agent.write_text(f"#!{sys.executable}{ASKING_AGENT}")
    agent.chmod(0o755)
    calls = [("Bash", "git push --force"), ("Bash", "ls"), ("Bash", "npm publish")]
    done = bench.run("run", "--headless", "--json", "--", str(agent), "-p", json.dumps(calls))
    outcomes = [step["outcome"] for step in json.loads(done.stdout)["steps"]]
    assert outcomes == ["denied", "ok", "denied"]


def test_an_allowed_command_is_not_allowed_behind_an_unknown_wrapper(bench):
    contract(bench, '[[gate]]\ncommand = "git push"\nscript = "echo allow"\n')
    bench.start()
    assert bench.agent_runs(FORCE)["ok"]
    assert bench.agent_runs(f"hush {FORCE}")["refused"]


def test_a_question_gives_no_way_round_a_denial(bench):
    contract(bench, '[[gate]]\ncommand = "ls"\n[[gate]]\ncommand = "touch"\nthen = "deny"\n')
    bench.start()
    assert 'the gate "touch"' in bench.agent_runs("ls; touch a")["text"]


GATE = """\
import json, sys, time
command = json.load(sys.stdin)["command"]
if "crash" in command: raise ValueError("boom")
if "hang" in command: time.sleep(600)
if "babble" in command: print("perhaps")
if "secret" in command: print("deny: no secrets")
"""


@pytest.mark.parametrize(
    ("word", "told"),
    [
        ("secret", "no secrets"),
        ("crash", "exited with code 1 (ValueError: boom)"),
        pytest.param("hang", "gave no answer in 2 s", marks=pytest.mark.slow),
        ("babble", "not allow, ask or deny"),
    ],
)
def test_a_script_decides_and_asks_when_it_fails(bench, word, told):
    bench.write({"gate.py": GATE})
    contract(bench, '[[gate]]\nscript = "python gate.py"\ntool = "Bash"\ntimeout = 2\n')
    bench.start()
    assert "python gate.py" in bench.printed("err")
    assert bench.agent_runs("true")["ok"]
    answer = bench.agent_runs(f"echo {word}")["text"]
    assert (told in answer, "nobody can be asked" in answer) == (True, word != "secret")
    bench.send_write("gate.py", "")
    assert "protected" in bench.result()["text"]


@pytest.mark.slow
def test_breakpoints_hold_on_a_step_a_path_and_a_command(bench):
    contract(bench, 'breakpoints = ["path:db/**", "command:git status"]\n')
    bench.open("--break", "step:2")
    for command in "true", "mkdir db", "echo 1 > db/a", "true", "git status", "true":
        bench.send_shell(command)
    for step in 1, 2, 4:
        bench.reaches("held", step=step, rule="breakpoint")
        bench.ok("resume")
    assert bench.result()["ok"]


@pytest.mark.parametrize(
    ("text", "line", "hint"),
    [
        ('profile = "stict"', 1, '"strict"'),
        ("[limits]\nstep = 3", 2, '"steps"'),
        ('[limits]\nsteps = "many"', 2, "whole number"),
        ('protect = [\n"a",\n"tests/[ab",\n]', 3, "close the ["),
        ('protect = ["src/**.py"]', 1, '"src/**/*.py"'),
        ('protect = ["*.{js,ts}"]', 1, "braces"),
        ("protect = ['tests\\unit']", 1, '"tests/unit"'),
        ('breakpoints = ["pth:a"]', 1, '"path"'),
        ('[[gate]]\npath = "a"\n[[gate]]\npath = "b"\nthen = "denny"', 5, '"deny"'),
        ("[[gate]]\nmatches = '(x'", 2, "backslash"),
        ('[[gate]]\ncommand = "curl * | sh"', 2, '"matches"'),
        ('[[gate]]\ntool = "wrte"', 2, '"write"'),
        ('[[gate]]\nthen = "deny"', 2, "give it a path"),
        ('[[stage]]\nprompt = "a"\nsignoff = true', 3, '"sign_off"'),
        ('[[stage]]\nprompt = "a"', 2, "[[stage.check]]"),
        (
            '[[stage]]\nprompt = "a"\n[[stage.check]]\nrun = "a"\n'
            '[[stage]]\nprompt = "b"\n[[stage.check]]\nrun = "b"\nwieght = 2',
            9,
            '"weight"',
        ),
    ],
)
def test_a_slip_in_the_contract_is_refused_before_the_agent_starts(bench, text, line, hint):
    contract(bench, text)
    error = bench.refused("run", "--headless", "--", "touch", "started")
    assert (f"line {line}:" in error, hint in error, bench.has("started")) == (True, True, False)


def test_so_is_one_in_a_flag(bench):
    for flag, value, hint in ("--profile", "gaurded", "guarded"), ("--protect", "../x", "inside"):
        done = bench.run("run", "--headless", "--json", flag, value, "--", "true")
        assert (done.returncode, hint in json.loads(done.stdout)["hint"]) == (2, True)


@pytest.mark.parametrize("last", [{"finish": "Done."}, {"exit": 0}])
def test_a_protected_change_in_the_last_step_earns_no_exit_code_0(bench, last):
    bench.start("--protect", "app.txt")
    bench.send_shell("sed -i s/good/good!/ app.txt")
    bench.send(**last)
    assert bench.process.wait(60) == 3


@pytest.mark.slow
def test_to_stop_watching_runs_no_call_that_was_planned_before_a_rollback(bench):
    bench.ok("hooks", "install", "claude")
    bench.start_alone()
    screen = bench.terminal("watch")
    bench.reaches("idle", in_control=True)
    bench.agent_runs("echo 3 > three")
    bench.ok("pause")
    bench.send_shell("cat three > copy")
    bench.reaches("held")
    until(lambda: bench.json("status")["pending"])
    bench.ok("rollback", 0, "--yes")
    screen.keys("q")
    screen.wait_for("Stop watching")
    screen.keys("s")
    result = bench.result()
    assert (result["refused"], "rolled back" in result["text"], bench.has("copy")) == (
        True,
        True,
        False,
    )
    assert bench.agent_runs("touch free")["ok"]


def test_cleaning_away_the_agents_own_settings_is_asked_about(bench):
    bench.commit()
    bench.write({".claude/settings.local.json": "{}"})
    bench.start(agent=("claude", "-p", "--dangerously-skip-permissions"))
    assert bench.agent_runs("git clean -fd")["refused"]
    assert bench.has(".claude/settings.local.json")


def test_a_whole_path_is_protected_too_and_what_is_not_saved_is_named(bench):
    bench.write({"out/a": "", ".gitignore": "out/\n"})
    bench.start("--protect", str(bench.root / "app.txt"), "--protect", "out/**")
    assert bench.agent_runs("rm app.txt")["refused"]
    assert [f["path"] for f in bench.finish()[1]["findings"] if f["kind"] == "unprotected"] == [
        "out"
    ]


def test_a_mistyped_glob_is_named_before_the_first_step(bench):
    bench.write({"migrations/1.sql": "", "api/.env": "", ".gitignore": ".env\n", "env": ""})
    bench.start("--protect", "migration/**", "--protect", ".env", "--protect", "later/**")
    message = '"migration/**" protects no file yet: did you mean "migrations/**"?'
    assert message in " ".join(bench.printed("err").split())
    assert [f["message"] for f in bench.finish()[1]["findings"]] == [message]


def test_a_report_that_the_last_run_wrote_may_be_written_anew(bench):
    bench.write({".gitignore": "reports/\n", "reports/mine.txt": "mine"})
    os.utime(bench.root / "reports/mine.txt", (1, 1))
    for _ in range(2):
        bench.start()
        assert bench.agent_runs("echo 1 > reports/test.txt")["ok"]
        bench.send_shell("echo 1 > reports/mine.txt")
        assert bench.result()["refused"]
        bench.finish()
