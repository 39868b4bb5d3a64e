"""opencode's flags, config, sessions and cuts, with no CLI."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from stepwatch.agents.agent import RunSetup
from stepwatch.agents.conversation import Cut
from stepwatch.agents.opencode.agent import Opencode
from stepwatch.agents.opencode.config import CONTENT, without_plugin
from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import open_session
from stepwatch.store.project import Project
from tests.formats.built import Opencode as Oc

SCHEMA = """
    CREATE TABLE `session` (id, parent_id, directory, time_created, time_updated, revert);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
"""
IMPORTER = """
import json, os, sqlite3, sys
document = json.load(open(sys.argv[-1]))
id, database = document["info"]["id"], sqlite3.connect(os.environ["OPENCODE_DB"])
database.execute("INSERT INTO session VALUES (?, NULL, ?, 1, 1, NULL)", (id, os.getcwd()))
for message in document["messages"]:
    info = message["info"]
    row = info["id"], id, info["time"]["created"], json.dumps(info)
    database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
    rows = [(part["id"], info["id"], id, json.dumps(part)) for part in message["parts"]]
    database.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", rows)
database.commit()
"""
COPY = "ses_0stepwatch"
agent = Opencode()


@pytest.fixture(autouse=True)
def setup(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "OPENCODE_DB", "OPENCODE_PURE", CONTENT):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "app").mkdir()
    monkeypatch.chdir(tmp_path / "app")
    return RunSetup(tmp_path / "socket", tmp_path, (tmp_path / "app").resolve())


@pytest.fixture
def store(tmp_path):
    path = tmp_path / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)

    def add(id, *messages, folder=tmp_path, parent=None, at=1, revert=None):
        with database:
            row = id, parent, str(folder), 1, at, revert
            database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?)", row)
            for message in messages:
                info = message["info"]
                row = info["id"], id, info["time"]["created"], json.dumps(info)
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
                rows = [(p["id"], info["id"], id, json.dumps(p)) for p in message["parts"]]
                database.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", rows)
        return path / id

    with closing(sqlite3.connect(path)) as database:
        database.executescript(SCHEMA)
        yield add


def program(folder, code):
    (folder / "opencode").write_text(code)
    return [sys.executable, str(folder / "opencode"), "run", "Go."]


def reply(*ids, status="completed"):
    return Oc.message("assistant", *(Oc.tool(id, "bash", {"command": id}, status) for id in ids))


def told(session):
    events = open_session(session).poll(final=True)
    found = (getattr(event, "call", event) for event in events)
    return [text for one in found if (text := getattr(one, "command", getattr(one, "text", "")))]


@pytest.mark.parametrize(
    ("typed", "resumed", "interactive"),
    [
        ("opencode", "opencode --session ID --prompt=Hi", True),
        ("opencode -c sub --prompt x -m a/b", "opencode sub -m a/b --session ID --prompt=Hi", True),
        ("opencode --agent run -s=x --fork", "opencode --agent run --session ID --prompt=Hi", True),
        ("opencode run --auto fix it -f a b", "opencode run --auto --session ID -- Hi", False),
        ("opencode -m a/b run --command x y", "opencode run -m a/b --session ID -- Hi", False),
        ("npx opencode-ai@1 run -- -x", "npx opencode-ai@1 run --session ID -- Hi", False),
    ],
)
def test_resuming_keeps_flags_but_not_prompts_or_sessions(typed, resumed, interactive, tmp_path):
    assert agent.conversation.resume(typed.split(), tmp_path / "ID", "Hi") == resumed.split()
    assert agent.is_interactive(typed.split()) == interactive


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("opencode --pure", "no plugins with --pure"),
        ("env OPENCODE_PURE=true opencode run x", "no plugins with OPENCODE_PURE"),
        ("opencode run --attach http://localhost:1 x", "leaves its calls to the server"),
        ("opencode attach http://localhost:1", "leaves its calls to the server"),
        ("opencode ..", "outside"),
        ("opencode run --dir=../other x", "outside"),
        (f"env {CONTENT}=[] opencode", "does not have the shape"),
    ],
)
def test_what_could_not_be_held_is_refused(typed, cause, setup):
    with pytest.raises(StepwatchError, match=cause):
        agent.launch(typed.split(), setup)


def test_a_wrappers_config_is_merged_and_a_copys_prompt_goes_to_the_plugin(setup):
    argv = ["env", CONTENT + '={"a": {env:A}}', "opencode", "-m", "a/b/c"]
    launch = agent.launch(agent.conversation.resume(argv, setup.root / COPY, "-Go on"), setup)
    assert launch.argv == ["env", *argv[2:], "--session", COPY]
    assert str(setup.socket) in launch.env[CONTENT]
    assert without_plugin(launch.env[CONTENT]) == '{"a": {env:A}}'
    opening = json.loads((setup.folder / "opening.json").read_text())
    assert (opening["text"], opening["body"]["model"]["modelID"]) == ("-Go on", "b/c")
    agent.launch(argv, setup)
    assert not (setup.folder / "opening.json").exists()


def test_hooks_get_a_file_of_their_own_if_they_can(setup):
    project = Project(setup.root, setup.folder / "{env:X} */")
    (setup.root / "opencode.jsonc").write_text("{}")
    file = agent.install_hooks(project)
    assert agent.install_hooks(project) == agent.hooks_file(project) == setup.root / "opencode.json"
    assert (file.read_text().count("index.js"), "{env:" in file.read_text()) == (1, False)
    assert agent.remove_hooks(project) == file
    assert [path.name for path in setup.root.iterdir()] == ["opencode.jsonc"]
    assert agent.remove_hooks(project) is None


@pytest.mark.parametrize(
    ("theirs", "before"),
    [
        (b"{}", b'{"plugin": ['),
        (b'\xef\xbb\xbf// "plugin": [ \xff\r\n{\r\n"plugin" /* [ */ : ["a",],\r\n}', b"*/ : ["),
        (b'{"a": {"plugin": []}, "b": "plugin", "c": "//", "plugin": []}', b'"//", "plugin": ['),
    ],
)
def test_hooks_in_the_users_own_file_leave_its_very_bytes(theirs, before, setup):
    project = Project(setup.root)
    for name in ("opencode.json", "opencode.jsonc"):
        (setup.root / name).write_bytes(theirs)
    file = agent.install_hooks(project)
    assert file.read_bytes().partition(b"/* stepwatch")[0].endswith(before)
    file.write_bytes(file.read_bytes() + b"// Later")
    agent.remove_hooks(project)
    assert file.read_bytes() == theirs + b"// Later"


def test_sessions_are_listed_by_project_and_named_by_path(store, setup):
    old = store("ses_old", reply("a"), folder=setup.root, at=1000)
    new = store("ses_new", reply("b"), folder=setup.root / "sub", at=2000)
    other = store("ses_other", reply("c"), folder=f"{setup.root}2", at=3000)
    store("ses_child", reply("d"), folder=setup.root, parent="ses_other", at=4000)
    store("ses_empty", folder=setup.root, at=5000)
    assert [(one.session, one.at) for one in agent.sessions(setup.root)] == [(new, 2), (old, 1)]
    assert [one.session for one in agent.sessions(None)] == [other, new, old]
    assert (told(old), open_session(old).path) == (["a"], old)
    with pytest.raises(StepwatchError, match="holds no session ses_gone"):
        open_session(old.with_name("ses_gone"))


@pytest.mark.parametrize(
    ("cut", "kept"),
    [
        (Cut(0), ""),
        (Cut(0, onward=True), "First"),
        (Cut(1), "First a b"),
        (Cut(1, onward=True), "First a b Done Second"),
        (Cut(2, onward=True), "First a b Done Second c"),
    ],
)
def test_cuts(cut, kept, store, tmp_path):
    first = Oc.message("user", "First"), reply("a", "b"), Oc.message("assistant", "Done")
    second = Oc.message("user", "Second"), reply("c"), reply("d", status="running")
    session = store("ses_1", *first, *second)
    assert agent.conversation.replies(session) == [("a", "b"), ("c",)]
    copy = agent.conversation.copy(session, cut, program(tmp_path, IMPORTER), tmp_path)
    assert told(copy) == kept.split()
    assert len(told(session)) == 7


def test_what_the_user_has_undone_is_not_kept(store):
    messages = reply("a"), Oc.message("user", "Undone"), reply("b")
    revert = json.dumps({"messageID": messages[1]["info"]["id"]})
    assert agent.conversation.replies(store("ses_1", *messages, revert=revert)) == [("a",)]


@pytest.mark.parametrize(
    ("code", "cause"), [("exit('Disk full')", "failed: Disk full"), ("", "has the session")]
)
def test_an_import_that_fails_says_so(code, cause, store, tmp_path):
    session = store("ses_1", reply("a"))
    with pytest.raises(StepwatchError, match=cause):
        agent.conversation.copy(session, Cut(1), program(tmp_path, code), tmp_path)
