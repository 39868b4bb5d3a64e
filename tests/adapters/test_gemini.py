"""Gemini CLI's adapter, with no CLI."""

import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from stepwatch.agents.agent import RunSetup
from stepwatch.agents.conversation import Cut
from stepwatch.agents.gemini.agent import GeminiCli
from stepwatch.agents.gemini.dialect import hook_settings
from stepwatch.agents.hooks import Answer, Moment
from stepwatch.errors import StepwatchError
from stepwatch.store.project import Project
from tests.bench import until
from tests.formats.built import Gemini as G
from tests.formats.built import run_of, save

SHELL = "run_shell_command"


@pytest.fixture
def agent():
    return GeminiCli()


@pytest.fixture
def config(monkeypatch):
    for name in ("CI", "GITHUB_ACTIONS", "SANDBOX"):
        monkeypatch.delenv(name, raising=False)
    (folder := Path.home().resolve() / ".gemini").mkdir()
    return folder


@pytest.fixture
def setup(tmp_path, agent, config, monkeypatch):
    for name in ("run", "project"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "project")
    yield (setup := RunSetup(tmp_path / "socket", tmp_path / "run", tmp_path / "project"))
    agent.after_run(setup)


@pytest.fixture
def session(config):
    return config / "tmp/p/chats/session-2026-01-01T00-00-s1.jsonl"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def overlay(agent, setup):
    return Path(agent.launch(["gemini"], setup).env["GEMINI_CLI_HOME"]) / ".gemini"


def hook(agent, session, event, **payload):
    data = {"hook_event_name": event, "transcript_path": str(session), "session_id": "s1"}
    return agent.parse(json.dumps(data | payload).encode(), "/p")


def before(agent, session, tool, **arguments):
    return hook(agent, session, "BeforeTool", tool_name=tool, tool_input=arguments)


def after(agent, session, tool, response=None, **arguments):
    payload = {"tool_name": tool, "tool_input": arguments, "tool_response": response}
    return hook(agent, session, "AfterTool", **payload)


def step(*ids):
    """As Gemini CLI logs a reply: bare, with its calls, with their results, then the results."""
    planned = G.reply("", *(G.call(id, SHELL, {"command": id}, "scheduled") for id in ids))
    calls = [G.call(id, SHELL, {"command": id}) for id in ids]
    results = G.message("user", [call["result"][0] for call in calls])
    return [planned | {"toolCalls": []}, planned, planned | {"toolCalls": calls}, results]


@pytest.mark.parametrize(
    ("words", "interactive", "resumed"),
    [
        ("-m pro fix it", True, "N -m pro"),
        ("-y fix -r", True, "N -y"),
        ("-yp fix", False, "-y --prompt N"),
        ("--prompt=fix --resume 2 -o json", False, "-o json --prompt N"),
        ("--promptInteractive fix --sessionId 7", True, "--prompt-interactive N"),
        ("--yolo false --no-sandbox fix -e a", True, "N --yolo=false --no-sandbox -e a"),
        ("--session-file x --later value", True, "N --later value"),
    ],
)
def test_a_restart_keeps_the_flags_but_not_the_prompt(agent, config, words, interactive, resumed):
    start = ["npx", "-y", "@google/gemini-cli@latest"]
    argv = [*start, *words.split()]
    assert agent.is_interactive(argv) == interactive
    assert agent.conversation.resume(argv, Path("empty"), "N") == [*start, *resumed.split()]


def test_a_note_is_never_a_flag_a_command_or_a_file_to_read(agent):
    resume = agent.conversation.resume
    assert resume(["gemini"], Path("e"), "-y @.env a@b")[1:] == [r"Note: -y \@.env a@b"]
    assert resume(["gemini"], Path("e"), "/quit")[1:] == ["Note: /quit"]


def test_cuts_fall_after_whole_replies_and_leave_the_original(agent, session, tmp_path):
    talk = [G.reply("Done."), G.message("user", "More")]
    records = [G.header(), G.message("user", "Go"), *step("a", "b"), *talk, *step("c")]
    original = save(session, [*records, *step("d")[:2]]).read_bytes()
    conversation = agent.conversation
    assert conversation.replies(session) == [("a", "b"), ("c",)]
    for cut, kept in {Cut(0, True): 2, Cut(1): 6, Cut(1, True): 8, Cut(2, True): 12}.items():
        copy = conversation.copy(session, cut, ["gemini"], tmp_path)
        header, *rest, _ = map(json.loads, copy.read_text().splitlines())
        assert rest == records[1:kept]
        assert conversation.resume(["gemini"], copy, None)[1:] == ["--resume", header["sessionId"]]
        assert conversation.replies(copy) == conversation.replies(session)[: cut.replies]
    empty = conversation.copy(session, Cut(0), ["gemini"], tmp_path)
    assert conversation.resume(["gemini"], empty, None) == ["gemini"]
    assert session.read_bytes() == original


def test_calls_that_a_compaction_repeats_count_once(agent, session):
    first = step("a")
    again = [G.message("gemini", [{"functionCall": {"id": "a", "name": SHELL}}])]
    again += [first[-1] | {"id": "new"}, {"$patch": {"removeIds": [first[0]["id"]]}}]
    save(session, [G.header(), *first, *again, *step("b")])
    assert agent.conversation.replies(session) == [("a",), ("b",)]


def test_an_old_document_is_cut_too(agent, session, tmp_path):
    old = save(session.with_suffix(".json"), G.document("x"))
    run = run_of(agent.conversation.copy(old, Cut(1), ["gemini"], tmp_path))
    assert ([step.call.id for step in run.steps], run.turns) == (["c1", "c2"], [])


def test_ends_find_their_calls_without_ids(agent, session):
    before(agent, session, SHELL, command="a")  # The user denies it, which fires no hook.
    calls = [before(agent, session, SHELL, command=command).call for command in "ab"]
    assert [after(agent, session, SHELL, command=c).results[0].call for c in "ab"] == calls
    writes = [before(agent, session, "write_file", file_path=f, content="1").call for f in "xy"]
    edited = after(agent, session, "write_file", file_path="x", content="the user's")
    assert edited.results[0].call == writes[0]


def test_a_note_is_not_spent_on_a_result_that_drops_it(agent, session):
    assert after(agent, session, "replace", {"llmContent": "ok"}).reaches_model
    assert not after(agent, session, "replace", {"error": {"message": "no"}}).reaches_model


def test_the_same_call_of_two_subagents_is_told_apart(agent, session):
    for name in ("x", "y"):
        before(agent, session, "invoke_agent", prompt=name)
        save(session.parent / f"s1/{name}.jsonl", [G.header(), *step("ls")[:2]])
    makers = [before(agent, session, SHELL, command="ls").agent for _ in range(3)]
    assert makers == ["x", "y", "main"]


def test_a_turn_ends_with_its_last_words_and_a_send_back_is_no_prompt(agent, session):
    save(session, [G.header(), G.reply("Tests fail."), G.reply("Fixed."), {"$set": {}}])
    end = hook(agent, session, "AfterAgent", prompt_response="Tests fail.Fixed.")
    assert end.text == "Fixed."
    assert json.loads(agent.render(end, Answer("No.", refuse=True)))["decision"] == "deny"
    moments = [hook(agent, session, "BeforeAgent", prompt="No.").moment for _ in range(2)]
    assert moments == [Moment.OTHER, Moment.PROMPT]


def test_a_resumed_session_is_not_taken_for_its_stand_in(agent, session):
    save(session, G.story(""))
    save(session.with_name("session-left-s1.jsonl"), [G.header()])
    stand_in = save(session.with_name("session-now-s1.jsonl"), [G.header()])
    assert hook(agent, stand_in, "SessionStart", source="resume").session == session
    assert hook(agent, stand_in, "BeforeAgent", prompt="Go").session == session


def test_a_missing_client_refuses_calls_in_a_run_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    for installed in (False, True):
        for event, (group,) in hook_settings(tmp_path / "socket", installed=installed).items():
            argv = ["bash", "-c", group["hooks"][0]["command"]]
            done = subprocess.run(argv, input=b"{}", capture_output=True, check=True)
            refuses = event == "BeforeTool" and not installed
            assert json.loads(done.stdout or "{}").get("decision") == ("deny" if refuses else None)
            assert not done.stderr
            assert 10**9 < group["hooks"][0]["timeout"] < 2**31


def test_what_is_saved_in_a_run_reaches_the_real_home(agent, setup, config):
    dotfile = put(config.parent / "dotfiles/settings.json", "{}")
    (config / "settings.json").symlink_to(dotfile)
    own = overlay(agent, setup)
    put(own / "new.tmp", '{"a": 1} // mine').replace(own / "settings.json")
    put(own / "oauth_creds.tmp", "token").chmod(0o600)
    (own / "oauth_creds.tmp").replace(own / "oauth_creds.json")
    until(lambda: (config / "oauth_creds.json").exists())
    for name in ("policies/auto-saved.toml", "extensions/new/a", "tmp/p/chats/s"):
        put(own / name, name)
    agent.after_run(setup)
    assert dotfile.read_text() == (config / "settings.json").read_text() == '{"a": 1} // mine'
    assert (config / "oauth_creds.json").stat().st_mode & 0o777 == 0o600
    assert (config / "policies/auto-saved.toml").exists() and (config / "tmp/p/chats/s").exists()
    assert (os.listdir(config / "extensions"), os.listdir(setup.folder)) == (["new"], [])


def test_a_logout_and_an_uninstall_last(agent, setup, config):
    login, extension = put(config / "oauth_creds.json", "t"), put(config / "extensions/e/a", "1")
    own = overlay(agent, setup)
    (own / "oauth_creds.json").unlink()
    (own / "extensions/e").unlink()
    agent.after_run(setup)
    assert not login.exists() and not extension.exists()
    assert [path.read_text() for path in setup.folder.glob("*/a")] == ["1"]


def test_to_delete_the_overlay_takes_nothing_from_the_user(agent, setup, config):
    files = [put(config / name, "1") for name in ("oauth_creds.json", "extensions/e/a")]
    shutil.rmtree(overlay(agent, setup).parent)
    agent.after_run(setup)
    assert all(file.exists() for file in files)


def test_a_change_from_elsewhere_is_not_undone(agent, setup, config):
    settings = put(config / "settings.json", "{}")
    overlay(agent, setup)
    put(config / "new", '{"b": 2}').replace(settings)
    agent.after_run(setup)
    assert settings.read_text() == '{"b": 2}'


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ('\ufeff{/* " */ "hooksConfig": {"enabled": false}}\r\n', "", "turns off Gemini CLI's"),
        ('{"hooksConfig": {"disabled": ["stepwatch"]}} // x', "", "turns off stepwatch's"),
        ('{"security": {"allowedExtensions": ["https://a/*"]}}', "", "allowedExtensions"),
        ('{"tools": {"sandbox": "docker"}}', "", '"tools.sandbox" in'),
        ("{}", "-ys", "-s puts"),
    ],
)
def test_what_defeats_the_hooks_is_named(agent, setup, config, text, words, cause):
    put(config / "settings.json", text)
    with pytest.raises(StepwatchError, match=cause):
        agent.launch(["gemini", *words.split()], setup)


def test_a_setting_that_is_overridden_does_not_count(agent, setup, config):
    put(config / "settings.json", '{"hooksConfig": {"enabled": false}, "tools": {"sandbox": true}}')
    put(setup.root / ".gemini/settings.json", '{"hooksConfig": {"enabled": true}}')
    assert agent.launch(["gemini", "--no-sandbox"], setup).argv == ["gemini", "--no-sandbox"]


def test_install_and_remove_give_back_the_very_bytes(agent, setup):
    (project := Project(setup.root)).prepare()
    theirs = b'{\r\n  // Ours.\r\n  "url": "http://a/*b*/", "hooks": {"BeforeTool": []}\r\n}'
    (file := put(setup.root / ".gemini/settings.json", "")).write_bytes(theirs)
    assert agent.install_hooks(project) == agent.hooks_file(project) == file
    assert file.read_bytes().startswith(b'{\r\n  // Ours.\r\n  "url": "http://a/*b*/", "hooks"')
    assert agent.remove_hooks(project) == file
    assert (file.read_bytes(), agent.hooks_file(project)) == (theirs, None)


def test_sessions_are_found_by_project_newest_first(agent, config, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    root, store = tmp_path / "app", tmp_path / ".gemini/tmp"
    put(store / "app/.project_root", f"{root}/web")
    put(store / "app-1/.project_root", f"{root}-1")
    old = sha256(bytes(root)).hexdigest()
    names = [
        f"{old}/chats/session-a.json",
        "app/chats/session-b.jsonl",
        "app-1/chats/session-c.json",
    ]
    for age, name in enumerate([*names, "app/chats/session-b.json", "app/chats/id/sub.jsonl"]):
        os.utime(put(store / name, ""), (100 - age, 100 - age))
    assert [one.session for one in agent.sessions(None)] == [store / name for name in names]
    assert [one.session for one in agent.sessions(root)] == [store / name for name in names[:2]]
