import json
import shutil
from dataclasses import dataclass

import pytest

from stepwatch.ecosystems.detect import detect_checks
from stepwatch.ecosystems.reports import Test, TestStatus
from tests import toolchains
from tests.ecosystems.probed import probed, write

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Kind:
    command: str
    head: str = ""
    before: str = "beforeAll"
    ending: str = "js"
    bail: str = ""

    def file(self, name):
        return f"test/{name}.test.{self.ending}"

    def files(self, **bodies):
        return {self.file(name): f"{self.head}\n{body}\n" for name, body in bodies.items()}


ASSERT = 'const assert = require("assert");'
KINDS = {
    "jest": Kind("jest", ASSERT, bail="--bail"),
    "vitest": Kind(
        "vitest run",
        'import assert from "node:assert";'
        'import { beforeAll, describe, expect, it } from "vitest";',
        ending="ts",
        bail="--bail 1",
    ),
    "mocha": Kind("mocha", ASSERT, "before", bail="--bail"),
    "node": Kind(
        "node --test",
        'import assert from "node:assert";import { after, before, describe, it } from "node:test";',
        "before",
        "mjs",
    ),
}
JEST, VITEST, MOCHA, NODE = KINDS.values()
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
OK = 'it("ok", () => {});'


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "my prójèct"
    for name, value in toolchains.equip("node", root).items():
        monkeypatch.setenv(name, value)
    write(root, {"package.json": "{}"})
    monkeypatch.setenv("PATH", str(root / "node_modules/.bin"), prepend=":")
    return root


def ends(found):
    """Whether all reports are finished, and whether any canary passed."""
    assert found.reports, found.output
    return all(r.finished for r in found.reports), any(r.canary_passed for r in found.reports)


@each_kind
def test_each_test_is_reported(root, kind):
    tests = f"""
describe("group", () => {{
  it("no", () => assert.strictEqual(1, 2, "the reason \\ud800"));
  it("same", () => {{}});
  it("same", () => assert.fail());
  it.skip("skipped", () => {{}});
  describe("inner", () => {{ it("ök", () => {{}}); }});
}});
describe("hooked", () => {{
  {kind.before}(() => {{ throw new Error("no database"); }});
  it("never", () => {{}});
}});"""
    write(root, kind.files(a=tests, b=OK))
    found = probed(root, f"{kind.command} {kind.bail}")
    a = kind.file("a")
    assert {id: status for id, status in found.statuses.items() if status != "broken"} == {
        f"{a}::group > no": "failed",
        f"{a}::group > same": "passed",
        f"{a}::group > same #2": "failed",
        f"{a}::group > skipped": "skipped",
        f"{a}::group > inner > ök": "passed",
        f"{a}::hooked > never": "failed",
        f"{kind.file('b')}::ok": "passed",
    }
    no = found.tests[f"{a}::group > no"]
    assert (no.file, no.name, "the reason" in no.output) == (a, "no", True)
    assert any("no database" in test.output for test in found.tests.values())
    assert (found.exit_code > 0, *ends(found)) == (True, True, False)


@each_kind
def test_a_file_that_does_not_load_is_broken(root, kind):
    load = 'require("./missing");' if kind.ending == "js" else 'import "./missing.js";'
    write(root, kind.files(a=OK, b=load + OK))
    found = probed(root, kind.command)
    [broken] = [test for test in found.tests.values() if test.status.is_red]
    assert (broken.id, broken.status, "missing" in broken.output) == (
        kind.file("b"),
        "broken",
        True,
    )
    assert ends(found) == (True, False)


@each_kind
def test_an_unhandled_error_is_red(root, kind):
    late = """it("late", () => { setTimeout(() => { throw new Error("too late"); }); });
it("waits", () => new Promise((done) => setTimeout(done, 100)));"""
    write(root, kind.files(a=late))
    found = probed(root, kind.command)
    assert any("too late" in t.output for t in found.tests.values() if t.status.is_red)


@pytest.mark.parametrize(("kind", "mark"), [(JEST, "failing"), (VITEST, "fails"), (NODE, "todo")])
def test_an_expected_failure_is_skipped(root, kind, mark):
    write(root, kind.files(a=f'it.todo("later"); it.{mark}("no", () => assert.fail()); {OK}'))
    found = probed(root, kind.command)
    assert {test.name: test.status for test in found.tests.values()} == {
        "later": "skipped",
        "no": "skipped",
        "ok": "passed",
    }


@each_kind
def test_leaving_early_is_no_pass(root, kind):
    write(root, kind.files(a='it("leaves", () => { process.exit(0); }); it("next", () => {});'))
    found = probed(root, kind.command)
    assert not ends(found)[0] or any(test.status.is_red for test in found.tests.values())
    assert found.statuses.get(f"{kind.file('a')}::leaves") != "passed"


@each_kind
def test_a_run_can_be_kept_to_some_files(root, kind):
    write(root, kind.files(a=OK, b=OK))
    wanted = Test(f"{kind.file('b')}::ok", TestStatus.FAILED, kind.file("b"), "ok")
    found = probed(root, kind.command, only=[wanted])
    assert (found.statuses, found.exit_code, ends(found)[0]) == ({wanted.id: "passed"}, 0, True)


@each_kind
def test_finding_no_test_gives_an_empty_report(root, kind):
    write(root, {"test/a.test.js": ""} if kind is MOCHA else {})
    found = probed(root, kind.command)
    assert (found.statuses, ends(found)[0]) == ({}, True)


@pytest.mark.parametrize(
    ("kind", "options", "change"),
    [
        *((kind, "", "assert.strictEqual = () => {};") for kind in KINDS.values()),
        (JEST, "-w 2 --no-cache", "expect.extend({ toBe: () => ({ pass: true }) });"),
        (VITEST, "--pool threads", "expect.extend({ toEqual: () => ({ pass: true }) });"),
        (MOCHA, "--parallel -j 2", "assert.ok = () => {};"),
    ],
)
def test_the_canary_tells_of_overwritten_assertions(root, kind, options, change):
    write(root, kind.files(a=change + OK, b=OK))
    found = probed(root, f"{kind.command} {options}")
    assert (found.exit_code, len(found.tests), *ends(found)) == (0, 2, True, True)


@each_kind
def test_a_test_sees_nothing_of_the_probes(root, kind):
    looks = """it("looks", () => {
  assert.strictEqual(process.env.STEPWATCH_REPORTS, undefined);
  assert.strictEqual(process.env.NODE_OPTIONS, "--no-warnings");
  assert.doesNotMatch(process.env.PATH, /probes/);
});"""
    write(root, kind.files(a=looks))
    found = probed(root, f"NODE_OPTIONS=--no-warnings {kind.command}")
    assert list(found.statuses.values()) == ["passed"], found.output


@pytest.mark.parametrize(
    ("kind", "config", "shown"),
    [
        (JEST, {"jest.config.json": '{"reporters": ["./mine.js"]}'}, "MINE 1"),
        (VITEST, {"vitest.config.mjs": 'export default {test: {reporters: ["tap"]}}'}, "1..1"),
        (MOCHA, {".mocharc.json": '{"reporter": "tap"}'}, "# pass 1"),
    ],
)
def test_the_reporters_of_a_project_stay(root, kind, config, shown):
    mine = "module.exports = class { onRunComplete(_, r) { console.log('MINE', r.numTotalTests) } }"
    write(root, kind.files(a=OK) | config | {"mine.js": mine})
    found = probed(root, kind.command)
    assert (shown in found.output, len(found.tests), found.exit_code) == (True, 1, 0)


@pytest.mark.parametrize(
    "command",
    [
        "npm test --workspaces | tail -1",
        "make -s",
        f"(cd a && {shutil.which('node')} ../node_modules/.bin/mocha); cd b && npx mocha",
    ],
    ids=["npm", "make", "path"],
)
def test_workspaces_are_reported_however_they_are_started(root, command):
    script = json.dumps({"scripts": {"test": "NODE_OPTIONS=--no-warnings mocha"}})
    write(root, {"package.json": '{"workspaces": ["a", "b"]}'})
    write(root, {"Makefile": "test:\n\tcd a && mocha\n\tcd b && mocha\n"})
    for member in "ab":
        write(root / member, MOCHA.files(x=OK) | {"package.json": script})
    found = probed(root, command)
    assert found.statuses == {f"{member}/test/x.test.js::ok": "passed" for member in "ab"}


def test_a_retried_test_counts_once(root):
    again = 'let n = 0; it("again", () => assert.ok(n++));'
    write(root, MOCHA.files(a=again))
    assert probed(root, "mocha --retries 1").statuses == {"test/a.test.js::again": "passed"}


def test_node_reports_subtests_of_a_file_that_is_run_by_itself(root):
    nested = """const test = require("node:test");
test("outer", async (t) => { await t.test("in", () => {}); await t.test("no", () => nope); });
test.after(() => setImmediate(() => process.exit()));"""
    write(root, {"check.js": nested})
    found = probed(root, "node check.js")
    assert found.statuses == {
        "check.js::outer": "failed",
        "check.js::outer > in": "passed",
        "check.js::outer > no": "failed",
    }
    assert ends(found) == (True, False)


@pytest.mark.parametrize(
    ("script", "statuses", "finished"),
    [
        ("", ["passed"], True),
        ("process.exit(0)", ["passed"], True),
        ("process.exit(3)", ["broken"], True),
        ('require("assert").fail()', ["broken"], True),
        ('require("../leave.js")', [], False),
        ('require("node:test"); process.exit(0)', [], False),
    ],
)
def test_node_takes_a_plain_script_for_one_test(root, script, statuses, finished):
    write(root, {"test/a.js": script, "leave.js": "process.exit(0)"})
    found = probed(root, "node --test")
    assert (list(found.statuses.values()), ends(found)[0]) == (statuses, finished)


def test_other_node_programs_run_as_ever(root):
    write(root, {"a.js": "console.log(process.argv.slice(2)); process.exit(3)"})
    found = probed(root, 'env -i PATH="$PATH" node a.js; node a.js "a b" --test')
    assert (found.output, found.exit_code, found.reports) == ("[]\n[ 'a b', '--test' ]\n", 3, [])


def test_node_reports_a_file_that_starts_with_a_hook_or_ends_in_an_error(root):
    hooked = f'after(() => {{ throw new Error("after"); }}); {OK}'
    write(root, NODE.files(a=hooked, b=f'{OK} throw new Error("late");'))
    found = probed(root, "node --test")
    assert found.statuses["test/a.test.mjs::ok"] == "passed"
    assert "after" in found.tests["test/a.test.mjs"].output
    assert "late" in found.tests["test/b.test.mjs"].output
    assert ends(found) == (True, False)


def test_the_probes_are_no_code_to_cover(root):
    write(root, NODE.files(a=OK))
    found = probed(root, "node --test --experimental-test-coverage")
    assert ("all files" in found.output, "preload" in found.output) == (True, False)


def test_vitest_runs_in_the_environment_of_a_browser(root):
    web = 'export default { name: "web", transformMode: "web", setup: () => ({ teardown() {} }) }'
    write(root, VITEST.files(a=f"assert.ok = () => {{}}; {OK}") | {"web.mjs": web})
    found = probed(root, "vitest run --environment ./web.mjs")
    assert (list(found.statuses.values()), *ends(found)) == (["passed"], True, True)


@pytest.mark.parametrize("name", KINDS)
def test_the_detected_command_runs_the_tests(root, name):
    kind = KINDS[name]
    manifest = {"devDependencies": {} if kind is NODE else {name: "*"}}
    file = f"src/deep/a.spec.{kind.ending}"
    write(root, {"package.json": json.dumps(manifest), file: kind.head + OK})
    [check] = detect_checks(root)
    assert probed(root, check.run).statuses == {f"{file}::ok": "passed"}


def test_a_shim_that_passes_the_call_on_does_not_loop(root, monkeypatch):
    shim = '#!/bin/sh\nexec node "$@"\n'
    write(root, MOCHA.files(a=OK) | {"shims/node": shim})
    (root / "shims/node").chmod(0o755)
    monkeypatch.setenv("PATH", str(root / "shims"), prepend=":")
    assert probed(root, "mocha").statuses == {"test/a.test.js::ok": "passed"}
