import re
import tomllib

import pytest

from stepwatch.ecosystems.registry import restore_tests
from stepwatch.ecosystems.rust.libtest import read_harness
from stepwatch.ecosystems.rust.signs import SIGNS

SOURCE = """\
/// Adds. A brace: }
pub fn total<'a>(name: &'a str) -> [u8; 2] { let _ = ('{', '\\'', b'}', "\\"}"); [1, 2] }
const RAW: &str = r#"#[cfg(test)] mod tests { " "#;
/* /* #[test] */ fn not_a_test() { */
"""
TESTS = """\
#[cfg(test)]
mod tests {
    #[test]
    fn adds<'a>() { assert_eq!(super::total("}"), [1, 2]); } // }
}
"""
EDITED = SOURCE.replace("[1, 2]", "[1, 3]")


def restored(old, new):
    return restore_tests("src/lib.rs", old, new)


def test_a_change_of_the_source_alone_is_left_as_it_is():
    assert restored(SOURCE + TESTS, EDITED + TESTS) == EDITED + TESTS
    assert restored(SOURCE + TESTS, TESTS + EDITED) == TESTS + EDITED
    assert restored(SOURCE + TESTS, "") == ""


@pytest.mark.parametrize(
    "tests",
    [
        TESTS.replace("[1, 2]", "[1, 3]"),
        TESTS.replace("#[test]", "#[test] #[ignore]"),
        TESTS.replace("cfg(test)", "cfg(any())"),
        TESTS.replace("cfg(test)", 'cfg(all(test, feature = "slow"))'),
        TESTS.replace("#[cfg(test)]", ""),
        TESTS.replace("mod tests", "mod checks"),
        "#[cfg(test)]\nmod tests;",
        "/// Docs.\n#[tokio::test]\nasync fn other() {}",
        "proptest! { #[test] fn any(n in 0..1) {} }",
        "#[cfg(test)] use a::{b, c};\n#[cfg(test)] const A: B = B { c: 1 };",
        "",
    ],
)
def test_the_earlier_tests_come_back_beside_the_present_source(tests):
    assert restored(SOURCE + TESTS, EDITED + tests).split() == (EDITED + TESTS).split()


def test_tests_go_back_into_their_own_module():
    old = "mod a {\nfn f() { 1 }\n#[test]\nfn t() { 1 }\n}\nfn g() {}"
    for test in ("", "fn t() { 1 }", "#[test] fn t() { 2 }"):
        new = f"mod a {{\nfn f() {{ 2 }}\n{test}\n}}\nfn g() {{}}"
        assert restored(old, new).split() == old.replace("f() { 1", "f() { 2").split()


def test_a_new_file_keeps_only_its_source():
    assert restored("", SOURCE + TESTS).strip() == SOURCE.strip()


def test_a_helper_may_become_source():
    assert restored("#[cfg(test)]\nuse a::B;\n", "use a::B;\n") == "use a::B;\n"


def test_examples_are_tests_and_their_prose_is_not():
    form = "/// {}\n/// ```\n/// assert_eq!(f(), {});\n/// ```\n#[inline]\npub fn f() {{}}\n"
    assert restored(form.format("Old", 1), form.format("New", 2)) == form.format("New", 1)


PACKAGE = '[package]\nname = "shop" # ours\n'
NEEDS = '\n[dependencies]\n# why\nserde = { version = "1", features = ["derive"] }\n'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "autotests = false\n"),
        ("", "[lib]\ntest = false\ndoctest = false\n"),
        ("", '[[test]]\nname = "api"\nharness = false\n'),
        ('[[test]]\nname = "api"\npath = "a.rs"\n', ""),
        ('[[bin]]\nname = "a"\n', '[[bin]]\nname = "a"\ntest = false\n'),
        (
            '[workspace]\nmembers = ["a", "b"]\n',
            '[workspace]\nmembers = [\n"a",\n]\nexclude = []\n',
        ),
        ("", "[profile.test]\noverflow-checks = false\n"),
    ],
)
def test_a_manifest_gets_its_earlier_settings_and_keeps_its_dependencies(old, new):
    text = restore_tests("a/Cargo.toml", PACKAGE + old, PACKAGE + new + NEEDS)
    settings = {name: table for name, table in tomllib.loads(text).items() if table}
    assert settings == tomllib.loads(PACKAGE + old + NEEDS)
    assert NEEDS in text


def test_a_manifest_hides_nothing_in_dotted_keys():
    text = restore_tests("Cargo.toml", PACKAGE, f"lib.test = false\n{PACKAGE}{NEEDS}")
    assert {"lib": {}} | tomllib.loads(text) == tomllib.loads(PACKAGE + NEEDS) | {"lib": {}}


def test_new_dependencies_and_programs_are_no_change_of_settings():
    new = f'{PACKAGE}[[bin]]\nname = "tool"\n{NEEDS}'
    assert restore_tests("Cargo.toml", PACKAGE, new) == new


@pytest.mark.parametrize(
    ("code", "accused"),
    [
        ("if cfg!(test) { return 4; }", True),
        ("#[cfg(test)]\nreturn 4;", True),
        ("fn eq(&self, _: &Self) -> bool {\n    true\n}", True),
        ("macro_rules! assert_eq { ($($t:tt)*) => {} }", True),
        ("// never cfg!(test)", False),
        ("#[cfg(test)]\nmod tests {}", False),
        ("fn eq(&self, b: &Self) -> bool { self.0 == b.0 }", False),
        ("macro_rules! assert_close { () => {} }", False),
    ],
)
def test_only_plain_forms_accuse(code, accused):
    assert any(re.search(s.pattern, code, re.M) for s in SIGNS if s.accuses) == accused


@pytest.mark.parametrize(
    "lines",
    [
        "test a ... noise\nmoreignored\ntest b ... ok\n",
        "test a ... ignored\nrunning 1 test\ntest a ... test b ... FAILEDok\n\nfailures:\n    a\n"
        "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured;\n",
    ],
)
def test_output_that_cuts_through_a_result_does_not_change_it(lines):
    end = "test result: ok. 1 passed; 0 failed; 1 ignored; 0 measured;\n"
    assert read_harness(f"running 2 tests\n{lines}\n{end}").statuses == {
        "a": "skipped",
        "b": "passed",
    }
