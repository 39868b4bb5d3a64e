import json

import pytest

from tests.trees import picture

SETTINGS = ".claude/settings.local.json"
THEIRS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}, "x": "é"}


@pytest.mark.parametrize(
    "content",
    [None, b"", b'{"hooks": {}}', b'{"hooks":{"Stop":[]}}', b'\xef\xbb\xbf{\r\n\t"a": 1\r\n}',
     json.dumps(THEIRS).encode(), json.dumps(THEIRS).encode("utf-16")],
)  # fmt: skip
def test_remove_leaves_the_settings_as_they_were(bench, content):
    if content is not None:
        bench.write({SETTINGS: content})
    before = picture(bench.root)
    bench.ok("hooks", "install", "claude")
    once = (bench.root / SETTINGS).read_bytes()
    bench.ok("hooks", "install", "claude")
    assert (bench.root / SETTINGS).read_bytes() == once
    assert "hook_client" in str(json.loads(once))
    bench.ok("hooks", "remove", "claude")
    assert picture(bench.root) == before


def test_remove_keeps_what_was_changed_meanwhile(bench):
    bench.write({SETTINGS: json.dumps(THEIRS)})
    bench.ok("hooks", "install", "claude")
    bench.write({SETTINGS: json.dumps(json.loads(bench.read(SETTINGS)) | {"model": "small"})})
    bench.ok("hooks", "remove", "claude")
    assert json.loads(bench.read(SETTINGS)) == THEIRS | {"model": "small"}


def test_broken_settings_are_named_and_left_alone(bench):
    bench.write({SETTINGS: "{oops"})
    assert "not valid JSON" in bench.refused("hooks", "install", "claude")
    assert bench.read(SETTINGS) == "{oops"


def test_installed_hooks_let_the_agent_run_when_nobody_watches(bench):
    bench.ok("hooks", "install", "claude")
    bench.start_alone()
    assert bench.agent_runs("touch free")["ok"]


def test_installed_hooks_stay_silent_under_run_and_survive_a_rollback(bench):
    bench.start()
    bench.ok("hooks", "install", "claude")
    bench.ok("pause")
    bench.send_shell("touch one")
    assert len(bench.reaches("held")["pending"]) == 1
    bench.ok("step")
    assert bench.result()["ok"]
    bench.ok("rollback", 0, "--yes")
    assert len(bench.steps()) == 1
    assert bench.has(SETTINGS)
