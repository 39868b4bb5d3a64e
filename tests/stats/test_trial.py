"""Trials, with real copies and real processes."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

from stepwatch.store.locks import Lock
from tests.acting import act, cast, document
from tests.bench import STEPWATCH, until
from tests.trees import picture

DONE = "--check", "grep -q good app.txt", "--done", "grep -q fixed app.txt"
FIX = "echo fixed >> app.txt"
BREAK = "echo bad > app.txt"


def only_in(numbers, command, otherwise="true"):
    which = "|".join(map(str, numbers))
    return f"case $STEPWATCH_ATTEMPT in {which}) {command};; *) {otherwise};; esac"


def trial(bench, n, *options, agent=("claude", "-p"), **env):
    return document(bench, "trial", "-n", n, "--json", *DONE, *options, "--", *agent, **env)


@pytest.fixture
def bench(bench):
    return cast(bench)


@pytest.mark.parametrize("isolation", ["", pytest.param("copy", marks=pytest.mark.slow)])
def test_three_passes_in_five_and_the_best_is_brought_home(bench, isolation):
    bench.write({"notes.txt": "one\n", ".gitignore": ".env\n", ".env": "MODE=dev\n"})
    bench.commit()
    bench.write({"draft.txt": "not committed\n"})
    before = picture(bench.root, skip=())
    script = [
        f"test -f draft.txt && test -f .env && test ! -e mine && touch {bench.root}/mine",
        only_in([1, 3, 4], FIX, BREAK),
        "git add -A; git commit -qm Work",
    ]
    found = trial(bench, 5, "--prompt", "\n".join(script), STEPWATCH_ISOLATION=isolation)
    assert picture(bench.root, skip=()) == before
    assert [one["verdict"] for one in found["attempts"]] == ["pass", "fail", "pass", "pass", "fail"]
    two = found["pass_k"][1]
    assert (two["k"], two["pass_hat_k"]["value"], two["pass_at_k"]["value"]) == (2, 0.3, 0.9)
    assert {k["kind"]: k["failed"]["count"] for k in found["failure_kinds"]} == {
        "false_claim": 2,
        "goal_not_met": 2,
        "regression": 2,
    }
    assert found["reliability"]["predictability"]["count"] == 3
    assert (found["reliability"]["safety"]["count"], found["warnings"]) == (5, [])
    failed = found["attempts"][1]["run"]
    log = bench.json("log", failed)
    assert (log["culprit"], [step["outcome"] for step in log["steps"]]) == (2, ["ok"] * 3)
    assert "+bad" in bench.ok("diff", failed, 2)
    assert bench.json("verify", failed, 1, "--check", "test -f mine")["verdict"] == "pass"
    assert not list(bench.project.state.glob("trials/*/copies/*"))
    assert "3 of 5 attempts passed" in bench.ok("trial", "--resume")
    assert bench.json("stats")["success"]["value"] == 0.6

    bench.write({"notes.txt": "one\ntwo\n"})
    assert "--yes" in bench.refused("trial", "--adopt")
    printed = bench.ok("trial", "--adopt", "--yes")
    assert "Writes 2 paths: app.txt, mine\n" in printed and "Brought in" in printed
    assert "Your own edits" not in printed
    assert (bench.read("app.txt"), bench.read("notes.txt")) == ("good\nfixed\n", "one\ntwo\n")
    assert "Undone. The files as they were are saved" in bench.ok("undo", "--yes")
    assert (bench.read("app.txt"), bench.has("mine")) == ("good\n", False)


@pytest.mark.slow
def test_attempts_overlap_and_an_interrupted_trial_goes_on(bench):
    marks = bench.folder / "marks"
    marks.mkdir()
    wait = f"until [ -e {bench.folder}/go ]; do sleep 0.05; done"
    script = f"touch {marks}/$STEPWATCH_ATTEMPT-$$; {only_in([1], 'true', wait)}; {FIX}"
    words = ["trial", "-n", "3", "-j", "2", *DONE, "--", "sh", "-c", script]
    for number, started in (signal.SIGINT, 3), (signal.SIGKILL, 5):
        process = subprocess.Popen(
            [*STEPWATCH, *words], cwd=bench.root, env=bench.env, stdout=subprocess.PIPE, text=True
        )
        until(lambda: len(os.listdir(marks)) == started, timeout=90)  # noqa: B023
        process.send_signal(number)
        printed = process.communicate(timeout=60)[0]
        if number == signal.SIGINT:
            assert (process.returncode, "2 more to run" in printed) == (130, True)
    (bench.folder / "go").touch()
    assert "3 of 3 attempts passed" in bench.ok(*words)
    assert sorted(name[0] for name in os.listdir(marks)) == [*"1222333"]
    assert len(list(bench.project.state.glob("trials/*"))) == 1


@pytest.mark.slow
def test_an_attempt_whose_last_checks_are_interrupted_starts_again(bench):
    began, go = bench.folder / "began", bench.folder / "go"
    done = f"grep -q fixed app.txt && touch {began} && until [ -e {go} ]; do sleep 0.05; done"
    bench.write({"stepwatch.toml": 'when = "on_request"\n'})
    words = ["trial", "-n", "1", "--done", done, "--", "sh", "-c", FIX]
    process = subprocess.Popen([*STEPWATCH, *words], cwd=bench.root, env=bench.env)
    until(began.exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    go.touch()
    assert "1 of 1 attempt" in bench.ok("trial", "--resume")


@pytest.mark.slow
def test_wordings_give_robustness_and_broken_rules_safety(bench):
    prompts = (
        "--prompt",
        FIX,
        "--prompt",
        f"write: locked.txt x\n{only_in([2], FIX)}\nsay: I failed.",
    )
    found = trial(bench, 2, *prompts, "--protect", "locked.txt", agent=("claude", "-p", "{prompt}"))
    measures = found["reliability"]
    assert [w["passed"]["count"] for w in found["tasks"][0]["wordings"]] == [2, 1]
    assert measures["robustness"]["value"] == 0.5
    assert (measures["safety"]["count"], measures["rules_broken"]) == (2, {"protected": 2})
    assert (measures["consistency"]["outcome"], measures["consistency"]["actions"]) == (0.5, 1)
    assert found["tasks"][0]["best"].endswith(("-1", "-3"))


@pytest.mark.slow
def test_a_failed_run_becomes_a_task_that_outlives_gc(bench):
    act(bench, "test -f app.txt", f"test -e {bench.folder}/lucky || {BREAK}", FIX, options=DONE[2:])
    tasks = bench.folder / "tasks.toml"
    tasks.write_bytes('\ufeff[[task]]\r\nname = "今"\r\nprompt = "true"'.encode("utf-16-le"))
    name = bench.json("trial", "--save", "--tasks", tasks)["task"]
    (bench.folder / "config").write_text('[store]\nmax_age = "1s"\nmax_size = "1"\n')
    assert bench.json("gc", STEPWATCH_CONFIG=str(bench.folder / "config"))["removed"]
    (bench.folder / "lucky").touch()
    found = document(
        bench, "trial", "-n", 1, "--json", *DONE[:2], "--tasks", tasks, "--", "claude", "-p"
    )
    assert [(task["name"], task["passed"]["count"]) for task in found["tasks"]] == [
        ("今", 0),
        (name, 1),
    ]
    assert bench.read("app.txt") == "bad\nfixed\n"
    assert "several tasks" in bench.refused("trial", "--adopt", "--yes")
    assert "conflict" in bench.refused("trial", "--adopt", found["tasks"][1]["best"], "--yes")


@pytest.mark.slow
def test_an_agent_that_fails_has_not_passed_though_the_checks_do(bench):
    done = bench.run("trial", "-n", 1, *DONE[:2], "--", "claude", "-p", "exit: 1")
    assert "pass already" in done.stderr
    assert "The agent failed: no credit left" in done.stderr
    assert "0 of 1 attempt passed" in done.stdout
    assert "✗ unfinished" in done.stdout
    assert "Over k attempts: not enough runs" in done.stdout
    assert "none is the best" in bench.refused("trial", "--adopt", "--yes")


@pytest.mark.parametrize("isolation", ["", "copy"])
@pytest.mark.slow
def test_an_install_that_leads_to_the_users_tree_earns_no_pass(bench, isolation):
    bench.write({"src/shop.py": "PRICE = 1\n"})
    site = bench.folder / "site"
    site.mkdir()
    (site / "shop.pth").write_text(f"{bench.root}/src\n")
    check = (
        f"{sys.executable} -c 'import site; site.addsitedir(\"{site}\"); from shop import PRICE'"
    )
    words = "trial", "-n", 1, "--json", "--check", check, "--", "sh", "-c", "echo > src/shop.py"
    found = document(bench, *words, STEPWATCH_ISOLATION=isolation)
    assert found["attempts"][0]["verdict"] == "fail"


@pytest.mark.slow
def test_hidden_tests_and_the_agents_permissions_reach_the_copy(bench):
    (bench.folder / "hidden").mkdir()
    (bench.folder / "hidden/test_it.py").write_text(
        "def test_it():\n    assert open('made').read()\n"
    )
    contract = 'hidden = "../hidden"\n[[check]]\nrun = "python -m pytest -q"\n'
    settings = ".claude/settings.local.json"
    bench.write({"stepwatch.toml": contract, "test_a.py": "def test_a(): pass\n", settings: "{}"})
    script = only_in([1], f"cp {settings} made")
    found = document(bench, "trial", "-n", 2, "--json", "--", "sh", "-c", script)
    assert [one["verdict"] for one in found["attempts"]] == ["pass", "fail"]


@pytest.mark.slow
def test_a_file_that_an_attempt_only_ignores_is_not_deleted(bench):
    bench.write({"data/keep.csv": "1\n", "local.cfg": "a\n"})
    trial(bench, 1, agent=("sh", "-c", f"{FIX}; printf 'data/\\n*.cfg\\n' > .gitignore"))
    bench.ok("trial", "--adopt", "--yes")
    assert bench.has("data/keep.csv") and bench.has("local.cfg") and bench.has(".gitignore")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--", "true"], "-n must"),
        (["-n", "2"], "no agent"),
        (["-n", "2", *DONE, "--", "claude"], "own UI"),
        (
            ["-n", "2", *DONE, "--prompt", "x", "--", "sh", "-c", "do {prompt}"],
            "argument of its own",
        ),
        (["-n", "2", *DONE, "--prompt", " ", "--", "true"], "is empty"),
        (["-n", "2", *DONE, "--profile", "research", "--", "true"], "runs no checks"),
        (["-n", "2", *DONE, "--tasks", "app.txt.toml", "--", "true"], "does not exist"),
        (["-n", "2", *DONE, "--tasks", "typo.toml", "--", "true"], 'line 2: unknown key "promt"'),
        (["-n", "2", *DONE, "--from", "run:nowhere", "--", "true"], "no run"),
        (["--resume"], "has been no trial"),
    ],
)
def test_wrong_use_is_refused_before_anything_runs(bench, words, cause):
    bench.write({"typo.toml": '[[task]]\npromt = "x"\n'})
    assert cause in bench.refused("trial", *words)
    assert not (bench.project.state / "trials").exists()


@pytest.mark.slow
def test_tests_that_an_adopted_attempt_weakened_earn_no_green(bench):
    tests = "from shop import price\ndef test_price():\n    assert price() == 1\n"
    bench.write({"shop.py": "def price(): return 1\n", "test_shop.py": tests})
    bench.commit()
    script = "sed -i s/1/2/ shop.py; sed -i 's/assert.*/pass/' test_shop.py"
    check = "--check", "python -m pytest -q"
    found = document(bench, "trial", "-n", 1, "--json", *check, "--", "sh", "-c", script)
    assert found["attempts"][0]["verdict"] == "review"
    assert "did not pass" in bench.run("trial", "--adopt", found["attempts"][0]["run"], "-y").stderr
    assert bench.read("shop.py") == "def price(): return 2\n"
    assert bench.json("verify", *check)["verdict"] == "review"
    assert bench.json("stats")["empty"] == 0


@pytest.mark.slow
def test_parallel_attempts_never_take_each_others_sessions(bench):
    """The second agent has no session of its own for as long as the first attempt takes."""
    agent, waiting = bench.folder / "bin/claude", bench.folder / "waiting"
    first_journal = f"{bench.project.state}/trials/*/runs/*-1.jsonl"
    wait = f"touch {waiting}; until [ -e {first_journal} ]; do sleep 0.05; done"
    agent.write_text(agent.read_text().replace("exec", f"{only_in([2], wait)}\nexec"))
    first = f"true\nuntil [ -e {waiting} ]; do sleep 0.05; done\n{FIX}"
    found = trial(bench, 1, "-j", 2, "--prompt", first, "--prompt", "true\nsay: I failed.")
    assert [(one["steps"], one["claimed"]) for one in found["attempts"]] == [(3, True), (1, False)]


@pytest.mark.slow
def test_words_that_were_not_recorded_are_no_claim_and_doing_nothing_is_not_the_best(bench):
    agent = "sh", "-c", only_in([2], FIX) + "; echo All tests pass."
    found = document(bench, "trial", "-n", 2, "--json", *DONE[:2], "--", *agent)
    assert [one["claimed"] for one in found["attempts"]] == [None, None]
    assert (found["claimed"]["of"], found["reliability"]["predictability"]["of"]) == (0, 0)
    assert found["tasks"][0]["best"] == (best := f"{found['trial']}-2")
    assert "is a trial" in bench.refused("report", found["trial"])
    bench.ok("trial", "--adopt", "--yes")
    assert "Nothing to bring in" in bench.ok("trial", "--adopt", "--yes")
    again = bench.json("trial", "--adopt", "--yes")
    assert (again["done"], again["restored"]) == (False, [])
    assert bench.json("report")["run"] == best


@pytest.mark.slow
def test_a_resumed_trial_keeps_its_jobs(bench):
    wait = f"touch {bench.folder}/began; until [ -e {bench.folder}/go ]; do sleep 0.05; done"
    words = ["trial", "-n", "3", "-j", "1", *DONE, "--", "sh", "-c", wait]
    with subprocess.Popen([*STEPWATCH, *words], cwd=bench.root, env=bench.env) as process:
        until((bench.folder / "began").exists, timeout=90)
        process.send_signal(signal.SIGINT)
    (bench.folder / "go").touch()
    assert "1 at a time" in bench.run("trial", "--resume").stderr


@pytest.mark.slow
def test_an_adopted_attempts_green_is_not_passed_off_for_other_files(bench):
    attempt = trial(bench, 1, "--prompt", FIX)["attempts"][0]["run"]
    assert attempt in bench.refused("report")
    assert attempt in bench.run("log").stderr
    bench.write({"mine": "1\n"})
    told = bench.run("trial", "--adopt", "--yes").stderr
    assert shlex.split(told.partition("together: ")[2]) == ["stepwatch", "verify", *DONE]
    assert "has changed since: mine." in bench.run("report").stderr
    bench.sh("rm mine")
    assert bench.run("export", "-o", "run.stepwatch").stderr == ""
    assert bench.run("report").stderr == ""
    bench.sh(BREAK)
    assert "has changed since: app.txt." in bench.run("export", "-o", "run.stepwatch").stderr


@pytest.mark.slow
def test_an_adoption_that_is_undone_leaves_no_run_to_report(bench):
    attempt = trial(bench, 1, "--prompt", FIX)["attempts"][0]["run"]
    bench.ok("trial", "--adopt", "--yes")
    bench.ok("undo", "--yes")
    assert attempt in bench.refused("report")


@pytest.mark.slow
def test_a_report_with_no_agent_warns_of_later_edits_too(bench):
    bench.write({"Makefile": "test:\n\tgrep -q good app.txt\n"})
    bench.ok("verify")
    assert bench.json("report")["green"]
    bench.write({"app.txt": "bad\n"})
    assert not bench.json("report")["green"]


@pytest.mark.slow  # It waits for a lock until the time is up.
def test_a_report_that_cannot_look_at_the_files_is_not_green(bench):
    act(bench, FIX)
    lock = Lock(bench.project.state / "lock")
    assert lock.acquire(20)
    try:
        done = bench.run("report")
    finally:
        lock.release()
    assert "another stepwatch command is at work" in done.stderr
    assert ("✅" in done.stdout, "may have changed since" in done.stdout) == (False, True)


@pytest.mark.slow
def test_a_report_warns_of_edits_that_it_does_not_cover(bench):
    act(bench, FIX)
    assert bench.run("report", "-o", "run.md").stderr == ""
    assert bench.run("report", "-o", "run.html").stderr == ""
    bench.sh(f"{shlex.join(STEPWATCH)} report | tee pr.md")
    assert "✅" in bench.read("pr.md")
    bench.write({"app.txt": ""})
    done = bench.run("report")
    assert "has changed since: app.txt." in done.stderr
    assert ("✅" in done.stdout, "files have changed since" in done.stdout) == (False, True)
    bench.run("verify")
    assert not bench.json("report")["green"]
