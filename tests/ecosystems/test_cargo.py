import json
import os
import signal
import subprocess

import pytest

from tests.ecosystems.probed import probed, write
from tests.toolchains import equip

pytestmark = pytest.mark.slow


def manifest(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


def crate(source, more=""):
    return {"Cargo.toml": manifest("shop", f"[lib]\ndoctest = false\n{more}"), "src/lib.rs": source}


WORKSPACE = {
    "Cargo.toml": manifest("shop", '[lib]\ndoctest = false\n[workspace]\nmembers = ["tax"]\n'),
    "src/lib.rs": "mod cart;\n",
    "src/cart.rs": """\
#[cfg(test)]
mod tests {
    #[test] fn ok() { println!("test made::up ... FAILED") }
    #[test] fn no() { println!("test result: ok. 9 passed; 0 failed;"); panic!("the reason") }
    #[test] #[ignore = "later"] fn skipped() {}
    #[test] #[should_panic] fn panics() { panic!() }
}
""",
    "tests/api.rs": "#[test] fn ok() {}\n",
    "tax/Cargo.toml": manifest("sales-tax"),
    "tax/src/lib.rs": "/// ```\n/// ```\n/// ```compile_fail\n/// 1\n/// ```\npub fn rate() {}\n",
    "tax/tests/api.rs": "#[test] fn ok() {}\n",
}
TESTS = {
    "shop/lib::cart::tests::ok": ("passed", "src/cart.rs"),
    "shop/lib::cart::tests::no": ("failed", "src/cart.rs"),
    "shop/lib::cart::tests::skipped": ("skipped", "src/cart.rs"),
    "shop/lib::cart::tests::panics": ("passed", "src/cart.rs"),
    "shop/test/api::ok": ("passed", "tests/api.rs"),
    "sales-tax/test/api::ok": ("passed", "tax/tests/api.rs"),
    "sales-tax/doc::rate": ("passed", "tax/src/lib.rs"),
    "sales-tax/doc::rate #2": ("passed", "tax/src/lib.rs"),
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    (root := tmp_path / "a project").mkdir()
    for name, value in equip("cargo", root).items():
        monkeypatch.setenv(name, value)
    return root


def plainly(root, command):
    return subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True)


def test_each_test_is_reported_however_cargo_is_started(root):
    write(root, WORKSPACE | {"Makefile": "test:\n\tcargo test --all --no-fail-fast\n"})
    toolchain = plainly(root, "rustup show active-toolchain").stdout.split()[:1]
    for command in (
        "cargo test --workspace",
        f"cargo {''.join(f'+{name}' for name in toolchain)} -q t --workspace -- -q --nocapture",
        "cd tax && cargo --color always test -v --workspace -- --test-threads 1 | tail -1",
        "cargo test --workspace --message-format short -- --format terse --test-threads=4",
        "make -s",
    ):
        found = probed(root, command)
        assert {id: (t.status, t.file) for id, t in found.tests.items()} == TESTS, found.output
        assert "the reason" in found.tests["shop/lib::cart::tests::no"].output
        assert [report.finished for report in found.reports] == [True]


def test_the_output_and_the_exit_code_are_those_of_cargo(root):
    write(root, crate("#[test] fn no() { panic!() }"))
    found = probed(root, "cargo test 2>errors")
    assert found.exit_code == 101
    assert found.output.startswith("\nrunning 1 test\ntest no ... FAILED\n")
    assert "Compiling shop" in (root / "errors").read_text()
    assert '"reason"' not in (root / "errors").read_text()
    found = probed(root, "cargo test --message-format=json 2>errors")
    assert json.loads(found.output.splitlines()[0])["reason"] == "compiler-artifact"
    assert found.statuses == {"shop/lib::no": "failed"}
    for command in ("cargo -V", "cargo test -q -- --list", "cargo -q run test"):
        found, plain = probed(root, command), plainly(root, f"{command} 2>&1")
        assert (found.exit_code, found.output) == (plain.returncode, plain.stdout)
        assert not found.reports


def test_an_example_keeps_its_id_when_lines_move(root):
    source = "/// ```\n/// assert!(false);\n/// ```\npub fn total() {}\n"
    for lines in ("", "\n\n"):
        write(root, {"Cargo.toml": manifest("shop"), "src/lib.rs": lines + source})
        assert probed(root, "cargo test --doc").statuses == {"shop/doc::total": "failed"}


def test_a_crate_that_does_not_compile_stands_for_all_tests(root):
    write(root, crate("pub fn total() { missing() }"))
    (test,) = probed(root, "cargo test").tests.values()
    assert (test.id, test.status, test.group) == ("shop", "broken", "")
    assert "cannot find function `missing`" in test.output


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("crash", ["abort()", "exit(1)"])
def test_a_crash_is_red_and_other_binaries_still_run(root, crash, threads):
    files = crate(f"#[test] fn down() {{ std::process::{crash} }}")
    write(root, files | {"tests/api.rs": "#[test] fn ok() {}"})
    found = probed(root, f"cargo test -- --test-threads {threads}")
    assert (found.statuses["shop/lib"], found.statuses["shop/test/api::ok"]) == ("broken", "passed")
    assert found.statuses.get("shop/lib::down", "failed") == "failed"


def test_leaving_early_shows(root):
    write(root, crate("#[test] fn a() {} #[test] fn b() { std::process::exit(0) }"))
    found = probed(root, "cargo test -- --test-threads 1")
    assert (found.exit_code, found.reports[0].finished) == (0, False)
    assert found.statuses == {"shop/lib::a": "passed"}


@pytest.mark.parametrize(("body", "status"), [("", "passed"), ("panic!()", "failed")])
def test_a_binary_with_its_own_harness_is_one_result(root, body, status):
    files = crate("", 'test = false\n[[test]]\nname = "api"\nharness = false\n')
    write(root, files | {"tests/api.rs": f"#[test] fn no() {{ panic!() }}\nfn main() {{ {body} }}"})
    assert probed(root, "cargo test").statuses == {"shop/test/api (own harness)": status}


def test_a_binary_that_never_starts_its_tests_is_unfinished(root):
    config = "[target.'cfg(all())']\nrunner = 'true'\n"
    write(root, crate("#[test] fn a() {}") | {".cargo/config.toml": config})
    found = probed(root, "cargo test")
    assert (found.exit_code, found.statuses, found.reports[0].finished) == (0, {}, False)


@pytest.mark.parametrize("threads", [1, 2])
def test_what_a_test_starts_is_not_counted(root, threads):
    source = """\
use std::process::Command;
#[test] fn noisy() { Command::new("printf").arg("one\\ntwo").status().unwrap(); }
#[test] fn outer() {
    assert!(std::env::var("STEPWATCH_REPORTS").is_err());
    let own = std::env::current_exe().unwrap();
    assert!(!Command::new(own).arg("--ignored").status().unwrap().success());
}
#[test] #[ignore] fn inner() { panic!() }
"""
    write(root, crate(source))
    assert probed(root, f"cargo test -- --test-threads {threads}").statuses == {
        "shop/lib::inner": "skipped",
        "shop/lib::noisy": "passed",
        "shop/lib::outer": "passed",
    }


def test_a_process_that_a_test_leaves_does_not_hold_the_check(root):
    source = """#[test] fn a() {
    let child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    std::fs::write("pid", child.id().to_string()).unwrap();
}"""
    write(root, crate(source))
    try:
        assert probed(root, "cargo test").statuses == {"shop/lib::a": "passed"}
    finally:
        os.kill(int((root / "pid").read_text()), signal.SIGKILL)


def test_a_run_can_be_kept_to_some_tests(root):
    write(root, crate("#[test] fn one() {} #[test] fn two() {}"))
    wanted = probed(root, "cargo test").tests["shop/lib::two"]
    assert probed(root, "cargo test", only=[wanted]).statuses == {"shop/lib::two": "passed"}
