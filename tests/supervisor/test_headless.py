import socket

import pytest

from stepwatch.errors import StepwatchError
from stepwatch.runs import client
from tests.bench import UNWATCHED, until


@pytest.mark.unforked
def test_a_false_claim_is_contradicted(bench):
    bench.start("--label", "first try")
    bench.agent_runs("cat app.txt", "sed -i.bak s/good/bad/ app.txt; rm app.txt.bak", "exit 4")
    code, document = bench.finish("All tests pass.")
    assert (code, document["verdict"], document["label"]) == (1, "fail", "first try")
    assert document["claims"] == [{"step": 3, "kind": "tests_pass", "status": "contradicted"}]
    steps = [(step["outcome"], step["files"]) for step in document["steps"]]
    assert steps == [("ok", []), ("ok", ["app.txt"]), ("failed", [])]
    assert bench.json("log") == document
    assert bench.json("verify", 1)["verdict"] == "pass"
    assert bench.json("log")["culprit"] == 2


@pytest.mark.parametrize(
    ("check", "agent_code", "code", "verdict"),
    [
        ("true", 0, 0, "pass"),
        ("no-such-runner", 0, 2, "error"),
        (None, 0, 3, None),
        ("true", 1, 3, "pass"),
    ],
)
def test_exit_codes(bench, check, agent_code, code, verdict):
    bench.start(check=check)
    ended, document = bench.finish(code=agent_code)
    assert (ended, document["verdict"]) == (code, verdict)
    assert ("hint: " in bench.printed("err")) == (code != 0)


def test_a_verdict_on_an_older_tree_is_no_verdict(bench):
    bench.start()
    assert bench.run("verify").returncode == 0
    assert bench.json("status")["verdict"] == "pass"
    bench.agent_runs("touch more")
    assert bench.json("status")["verdict"] is None


def test_a_one_off_check_does_not_turn_the_run_green(bench):
    bench.write(UNWATCHED)
    bench.start(check="false")
    assert bench.json("verify", "--check", "true")["verdict"] == "pass"
    assert bench.json("status")["verdict"] is None


def test_a_second_run_in_the_same_tree_is_refused(bench):
    bench.write({"package/pyproject.toml": ""})
    bench.start()
    for cwd in (bench.root, bench.root / "package"):
        assert "already live" in bench.refused("run", "--headless", "--", "claude", cwd=cwd)
    assert bench.agent_runs("true")["ok"]


def test_a_client_of_another_version_can_only_stop(bench, monkeypatch):
    bench.start()
    monkeypatch.setattr(client, "__version__", "99.0")
    link = client.Client.to(bench.project)
    with pytest.raises(StepwatchError, match=r"not 99\.0"):
        link.ask({"do": "PauseAgent"})
    assert link.ask({"do": "Stop"}) == "stopped"
    link.close()


def test_a_client_that_never_reads_does_not_slow_the_agent(bench):
    bench.start()
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(bench.project.socket.readlink()))
        link.sendall(client.request_frame({"do": "Follow"}))
        assert bench.agent_runs(*(f"seq {20000 + n}" for n in range(20)))["ok"]


def choose(bench, when):
    bench.project.prepare()
    (bench.project.state / "checks.json").write_text(f'{{"when": "{when}"}}')


def checked(bench):
    log = bench.folder / "checked"
    return log.read_text().split() if log.exists() else []


@pytest.mark.slow
@pytest.mark.unforked
def test_a_running_check_finishes_and_then_the_newest_tree_goes_next(bench):
    choose(bench, "background")
    log, go = bench.folder / "checked", bench.folder / "go"
    bench.start(
        check=f"echo $(cat app.txt)-$(nice) >> {log}; until [ -e {go} ]; do sleep 0.02; done"
    )
    until(lambda: checked(bench), timeout=80)  # At the lowest priority, on a busy machine.
    bench.agent_runs(*(f"echo v{n} > app.txt" for n in (1, 2, 3)))
    go.touch()
    until(lambda: bench.json("status")["verdict"], timeout=80)
    assert checked(bench) == ["good-19", "v3-19"]


@pytest.mark.slow
def test_automatic_checks_wait_for_the_agents_own_tests(bench):
    choose(bench, "background")
    log, go, done = (bench.folder / name for name in ("checked", "go", "done"))
    bench.write({"run_tests.sh": f"touch {go}; sleep 1.5; cp {log} {done}"})
    bench.start(check=f"cat app.txt >> {log}; until [ -e {go} ]; do sleep 0.02; done")
    until(lambda: checked(bench), timeout=80)
    bench.agent_runs("echo new > app.txt", "sh run_tests.sh")
    assert done.read_text() == "good\n"
    until(lambda: checked(bench) == ["good", "new"], timeout=80)


def test_checks_at_turn_end_run_only_then(bench):
    choose(bench, "turn_end")
    bench.start(check=f"cat app.txt >> {bench.folder / 'checked'}")
    bench.agent_runs("echo v1 > app.txt", "sleep 0.5", "echo v2 > app.txt")
    bench.send(finish="Done.")
    until(lambda: bench.json("status")["verdict"])
    assert checked(bench) == ["v2"]
