"""Every command, in a project and a home with odd names, and in locales that know only ASCII."""

import json

import pytest

from tests.acting import act, cast, document
from tests.bench import Bench, until

pytestmark = pytest.mark.slow  # A fork would not heed the locale, so each command starts anew.

LOCALES = {
    "C": {"LC_ALL": "C"},
    "ASCII": {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
}
PROJECT, FILE = "mon café 公共's", "süß dir/naïve 文.txt"
CONTRACT = f"""
protect = ["geschützt/**"]
[[check]]
name = "prüfung"
run = "grep -q gût '{FILE}'"
[[check]]
name = "tests"
run = "python -m pytest -q -p no:cacheprovider"
"""
FILES = {
    "stepwatch.toml": CONTRACT,
    FILE: "gût\n",
    "test_app.py": "def test_app():\n    assert open('app.txt').read() == 'good\\n'\n",
}


@pytest.fixture(params=LOCALES)
def bench(request, tmp_path, monkeypatch):
    (home := tmp_path / "hôme 家").mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    (scratch := tmp_path / "t é").mkdir()
    monkeypatch.setenv("HOME", str(home))
    with Bench(tmp_path, PROJECT) as bench:
        bench.env |= LOCALES[request.param] | {"TMPDIR": str(scratch)}
        bench.write(FILES)
        bench.commit()
        yield bench


def as_a_real_agent(bench):
    """The locale is to try stepwatch, and not the stand-in for the agent, which is Python too."""
    agent = bench.folder / "bin/claude"
    agent.write_text(agent.read_text().replace('" "', '" -X utf8 "', 1))
    return bench


def test_a_run_is_judged_held_and_rolled_back(bench):
    as_a_real_agent(bench).start("--label", "étiquette", check=None)
    bench.send_write("geschützt/a", "x")
    bench.agent_runs("touch ñ")
    assert bench.json("checkpoint", "départ")["name"] == "départ"
    bench.agent_runs(f"echo schlécht > '{FILE}'; echo bad > app.txt")
    checks = bench.json("verify")["checks"]
    assert [(c["name"], c["verdict"]) for c in checks] == [("prüfung", "fail"), ("tests", "fail")]
    assert checks[1]["failed"] == ["test_app.py::test_app"]
    assert bench.json("bisect")["culprit"] == 3
    assert [file["path"] for file in bench.json("diff", 3)["files"]] == ["app.txt", FILE]
    assert bench.json("tag", 3, "étourderie")["tag"] == "étourderie"
    bench.ok("rollback", "départ", "--path", FILE, "--files-only", "--yes")
    assert (bench.read(FILE), bench.read("app.txt")) == ("gût\n", "bad\n")
    bench.ok("undo", "--yes")
    bench.ok("rollback", "départ", "--files-only", "--yes", "-m", "Réessaie.")
    bench.agent_runs("true")
    code, log = bench.finish("Terminé. All tests pass.")
    assert (code, log["label"], log["steps"][0]["outcome"]) == (0, "étiquette", "denied")
    assert log["steps"][1]["files"] == ["ñ"]
    assert "Réessaie." in bench.ok("report")
    for command in "log", "status", "diff", "stats", "gc", "doctor":
        assert bench.ok(command)


def test_a_run_is_shared_and_compared(bench):
    cast(bench)
    as_a_real_agent(bench).write({"stepwatch.toml": ""})
    check = f"grep -q gût '{FILE}'"
    run = act(bench, f"write: ü.txt é\necho x > '{FILE}'", check=check, options=["--label", "é"])
    assert (run["verdict"], run["steps"][0]["files"]) == ("fail", ["ü.txt"])
    for name in "../é b.stepwatch", "../é b.json":
        assert bench.json("export", "-o", name)["file"] == name
        assert bench.json("log", name)["steps"][0]["files"] == ["ü.txt"]
    assert bench.json("verify", "../é b.stepwatch", 1, "--yes")["verdict"] == "pass"
    bench.ok("report", "../é b.stepwatch", "-o", "../é b.html")
    assert FILE in bench.read("../é b.html")
    bench.write({"../é.csv": "path,resolved\né b.json,true\n"})
    stats = bench.json("stats", "../é b.json", "--outcomes", "../é.csv")
    assert stats["success"]["count"] == 1
    bench.ok("compare", "é", "../é b.stepwatch")
    bench.ok("trial", "--save", "--tasks", "../tâches.toml")
    assert "ü.txt" in bench.read("../tâches.toml")


def test_a_trial_is_run_and_adopted(bench):
    cast(bench)
    as_a_real_agent(bench).write({"../tâches.txt": "echo é > 'neu ü'\n"})
    words = "--json", "--tasks", "../tâches.txt", "--done", "test -f 'neu ü'", "--", "claude", "-p"
    assert document(bench, "trial", "-n", 1, *words)["attempts"][0]["verdict"] == "pass"
    bench.ok("trial", "--adopt", "--yes")
    assert bench.read("neu ü") == "é\n"


def test_setting_up_and_the_demo(bench):
    bench.ok("init", "--force", "--check", "test -f 'süß dir'/*")
    assert "süß dir" in bench.read("stepwatch.toml")
    assert bench.json("verify")["verdict"] == "pass"
    assert bench.json("hooks", "install", "claude")["installed"]
    assert json.loads(bench.read(".claude/settings.local.json"))["hooks"]
    bench.ok("hooks", "remove", "claude")
    assert bench.json("demo", "--headless")["culprit"] == 20


def test_watch_finds_the_agent(bench):
    as_a_real_agent(bench).start_alone()
    bench.agent_runs("echo früher > ä")
    screen = bench.terminal("watch")
    screen.wait_for("echo früher > ä")
    bench.agent_runs("echo später > ö")
    screen.wait_for("+ später")


def test_the_screen_shows_the_names(bench):
    as_a_real_agent(bench).write({"stepwatch.toml": ""})
    screen = bench.open(check=f"grep -q gût '{FILE}'")
    bench.agent_runs(f"echo schlécht > '{FILE}'")
    screen.wait_for("naïve 文.txt")
    screen.wait_for("schlécht")
    screen.keys("v")
    until(lambda: bench.json("status")["verdict"] == "fail")
