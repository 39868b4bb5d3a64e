"""Installing and removing hooks changes nothing else in an agent's settings."""

import base64
import json
import stat

import pytest

from stepwatch.agents.codex.trust_text import hook_states, with_trust, without_trust
from stepwatch.agents.opencode.config import with_plugin, without_plugin
from stepwatch.agents.settings_file import SettingsFile, loads_with_comments, parse, with_ours

HOOK = {"type": "command", "command": "python stepwatch/hook_client.py"}
OURS = {"Start": [{"hooks": [HOOK]}], "Stop": [{"matcher": "*", "hooks": [HOOK]}]}
THEIRS = '{"hooks": [{"command": "say // done"}]}'
LAYOUTS = [
    '{"theme":"A"}',
    '{ "theme": "A", }\n',
    '// Mine.\n{\n    // Dark.\n    "theme": "A" // For now.  \n\n}\n// The end.',
    '{\n\t"theme": "A", /* a, b } */\n\t"url": "http://a/*",\n}\n',
    '{\n  "theme": "A"\n  // "hooks": {}\n}\n',
    '{\n  "hooks": {},\n  "theme": "A"\n}\n',
    '{\n  "hooks": { /* None yet. */ },\n  "theme": "A"\n}\n',
    '{\n  "hooks": {\n    // None yet.\n  },\n  "theme": "A"\n}\n',
    '{\n  "theme": "A",\n  "hooks": {\n    "Stop": [ ],\n    "Other": []\n  }\n}\n',
    f'{{\n  "hooks": {{\n    "Stop": [\n      {THEIRS}, // Hi.\n    ],\n  }},\n  "theme": "A"\n}}',
    f'{{"hooks":{{"Stop":[{THEIRS}]}},"theme":"A","n":1.50,"é":"\\u00e9"}}',
    f'{{ "theme": "A"\n, "hooks": {{ "Stop": [\n {THEIRS} ] }} }}',
    '{"hooks": {"Lost": []}, "theme": "A", "hooks": {"Stop": [null]}}',
]


@pytest.fixture
def file(tmp_path):
    return SettingsFile(tmp_path / "settings.json", tmp_path / "record", OURS, loads_with_comments)


def settings_in(data):
    return parse(data, "the test", loads_with_comments)


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(byte in rest for byte in part)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("mark", "line_end", "encoding"),
    [("", "\n", "utf-8"), ("\ufeff", "\r\n", "utf-8"), ("\ufeff", "\r", "utf-16-be")],
)
def test_only_the_hooks_come_and_go(file, layout, mark, line_end, encoding):
    before = (mark + layout.replace("\n", line_end)).encode(encoding)
    file.path.write_bytes(before)
    file.install()
    installed = file.path.read_bytes()
    assert settings_in(installed) == with_ours(settings_in(before), OURS)
    assert is_subsequence(before.replace(b" ", b""), installed)
    assert {"\r", "\n"}.isdisjoint(installed.decode(encoding).replace(line_end, ""))
    file.install()
    assert file.path.read_bytes() == installed

    file.path.write_bytes(installed.replace(b"A", b"B"))
    file.remove()
    assert file.path.read_bytes() == before.replace(b"A", b"B")


@pytest.mark.parametrize("before", [b"", b"\n", b"{ }", b"// Later.", b"// Caf\xe9.\n{\n}"])
def test_a_file_with_no_settings_comes_back(file, before):
    file.path.write_bytes(before)
    file.install()
    assert settings_in(file.path.read_bytes()) == {"hooks": OURS}
    file.remove()
    assert file.path.read_bytes() == before


@pytest.mark.parametrize("before", [b"// A.\n", b"\xef\xbb\xbf/* A. */\r\n"])
def test_a_file_with_only_a_comment_keeps_only_the_edited_comment(file, before):
    file.path.write_bytes(before)
    file.install()
    file.path.write_bytes(file.path.read_bytes().replace(b"A.", b"B."))
    file.remove()
    assert file.path.read_bytes() == before.replace(b"A.", b"B.")


def test_what_the_user_adds_among_the_hooks_stays(file):
    file.path.write_text('{\n  "theme": "A"\n}\n')
    file.install()
    text = file.path.read_text()
    text = text.replace('"matcher": "*",', '"matcher": "*", // Why?')
    text = text.replace('"hooks": [', '"hooks": [{"command": "mine"},', 1)
    file.path.write_text(text.replace("\n}", ',\n  "last": 1\n}'))
    file.remove()
    hooks = {"Start": [{"hooks": [{"command": "mine"}]}], "Stop": []}
    assert settings_in(file.path.read_bytes()) == {"theme": "A", "hooks": hooks, "last": 1}
    assert "// Why?" in file.path.read_text()


def test_a_setting_added_after_the_hooks_keeps_its_line(file):
    file.install()
    file.path.write_text(file.path.read_text().replace("\n}", ',\n  // New.\n  "last": 1\n}'))
    file.remove()
    assert file.path.read_text() == '{\n  // New.\n  "last": 1\n}\n'


def test_a_link_and_a_mode_stay(file, tmp_path):
    target = tmp_path / "dotfiles.json"
    target.write_text("{}")
    target.chmod(0o640)
    file.path.symlink_to(target)
    for change in file.install, file.remove:
        change()
        assert (file.path.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, 0o640)
    assert target.read_text() == "{}"


@pytest.mark.parametrize(
    ("theme", "after"), [("A", '{"theme": "A" /* Mine. */}'), ("B", '{\n  "theme": "B"\n}\n')]
)
def test_hooks_of_a_version_that_rewrote_the_file_are_removed(file, theme, after):
    original = base64.b64encode(b'{"theme": "A" /* Mine. */}').decode()
    file.record.write_text(json.dumps({"content": original, "had_folder": True}))
    file.path.write_text(json.dumps({"theme": theme, "hooks": OURS}, indent=2) + "\n")
    file.remove()
    assert file.path.read_text() == after


@pytest.mark.parametrize(
    "before",
    ["", "# Only this.", '\ufeffa = 1 # One.\r\n\r\n[hooks.state."b"]\r\nenabled = false\r\n\r\n'],
)
def test_trust_comes_and_goes_in_toml(before):
    hashes = {'/my "é" app/hooks.json:stop:0:0': "sha256:1", "/b:start:0:0": "sha256:2"}
    text = with_trust(before, hashes)
    ours = {key: {"trusted_hash": digest} for key, digest in hashes.items()}
    assert hook_states(text) == {**hook_states(before), **ours}
    assert with_trust(text, hashes) == text
    assert without_trust(text, hashes) == before


@pytest.mark.parametrize(
    "before",
    [
        "\ufeffhooks = { Stop = [], state = {} } # Mine.\r\nb = 1\r\n",
        "[hooks] # Mine.\nstate = {a = {enabled = false}}\n\n[tui]\n",
    ],
)
def test_trust_comes_and_goes_in_an_inline_table(before):
    text = with_trust(before, {"k": "1", "l": "2"})
    assert hook_states(text)["k"] == {"trusted_hash": "1"}
    assert without_trust(text, ["k", "l"]) == before


def test_what_follows_the_trust_in_toml_stays():
    text = with_trust("a = 1\n", {"k": "1"}) + "enabled = false\n# Mine.\n[tui]\nenabled = true\n"
    assert without_trust(text, ["k"]) == "a = 1\n# Mine.\n[tui]\nenabled = true\n"


@pytest.mark.parametrize("before", ["", "// Later.", '{"plugin": ["a",],}', *LAYOUTS])
def test_the_plugin_comes_and_goes_in_opencodes_config(before):
    assert without_plugin(with_plugin(before, "the test")) == before
