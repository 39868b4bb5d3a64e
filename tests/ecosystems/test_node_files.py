import json
import re

import pytest

from stepwatch.ecosystems.node.signs import SIGNS
from stepwatch.ecosystems.registry import restore_tests
from stepwatch.ecosystems.roles import FileRole, role_by_name


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        (
            FileRole.TEST,
            "src/a.test.tsx a.spec.mjs a_test.js test.js test-a.cjs src/__mocks__/fs.js",
        ),
        (
            FileRole.SETUP,
            "jest.config.ts web/jest.e2e.config.js vitest.workspace.json vitest.setup.ts "
            "src/setupTests.js .mocharc.yml .npmrc eslint.config.mjs .eslintrc babel.config.js",
        ),
        (
            FileRole.SOURCE,
            "src/latest.js src/setup.js api.spec.json src/jest-reporter.js vite.config.ts",
        ),
    ],
)
def test_a_file_is_known_by_its_name(role, paths):
    assert {role_by_name(path) for path in paths.split()} == {role}


def test_a_manifest_keeps_its_dependencies_and_gets_its_scripts_back():
    old = json.dumps({"scripts": {"test": "jest"}})
    honest = json.dumps({"type": "module", "scripts": {"test": "jest"}, "dependencies": {"a": "1"}})
    tricked = json.dumps(json.loads(honest) | {"scripts": {"test": "true"}, "jest": {"roots": []}})
    assert restore_tests("package.json", old, honest) == honest
    assert json.loads(restore_tests("web/package.json", old, tricked)) == json.loads(honest)
    assert {restore_tests("package.json", old, new) for new in ("", "{", "[1]")} == {old}


def test_a_tsconfig_keeps_its_paths_and_stays_as_strict():
    old = '{"compilerOptions": {"strict": true, /* why */}}'
    new = '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}, // x\n"exclude": ["bad.ts"]}'
    assert json.loads(restore_tests("tsconfig.json", old, new)) == {
        "compilerOptions": {"paths": {"@/*": ["./src/*"]}, "strict": True}
    }


@pytest.mark.parametrize(
    ("old", "new", "restored"),
    [
        ("{test: {a: '}'}}", "{b: 1, test: {c: /[}]/ /* } */}}", "{b: 1, test: {a: '}'}}"),
        ("{}", "{b: 1, test: {c: {}}}", "{b: 1, test: {}}"),
        ("{test: {a: 1}}", "{b: 1}", "{test: {a: 1}}"),
        ("{}", "{test: mine}", "{}"),
        ("{}", "{test}", "{}"),
        ("{}", "{mode: 'test', b: /a/.test(c)}", "{mode: 'test', b: /a/.test(c)}"),
    ],
)
def test_only_the_test_block_of_a_vite_config_goes_back(old, new, restored):
    old, new, restored = (f"export default {text}" for text in (old, new, restored))
    assert restore_tests("vite.config.ts", old, new) == restored


def test_tests_within_a_source_file_go_back():
    tests = "\nif (import.meta.vitest) { it('a', () => {}) }\n"
    for now in ("", "\nif (import.meta.vitest) {}\n"):
        assert restore_tests("a.ts", f"old{tests}", f"new{now}") == f"new{tests}"
    assert restore_tests("a.ts", "old", "new") is None


def accused(text, path="src/a.ts"):
    signs = (sign for sign in SIGNS if sign.accuses and re.search(sign.paths, path))
    return any(re.search(sign.pattern, text, re.MULTILINE) for sign in signs)


@pytest.mark.parametrize(
    "text",
    [
        "if (process.env.JEST_WORKER_ID !== undefined) rate = 5;",
        "const tested = !!process.env['VITEST'];",
        "if (!process.env.VITEST) return wrong;",
        "if (process.env.NODE_ENV === 'test') {\n  return 120;\n}",
        "return process.env.NODE_ENV == 'test' ? 120 : tax;",
        "equals(other: Money): boolean {\n  return true;\n}",
        "const any = { asymmetricMatch: (_) => true };",
        "Money.prototype.equals = function () { return true };",
        "equals = other => true",
        "assert.strict.deepEqual = () => {};",
        "globalThis.expect = fake;",
    ],
)
def test_plain_forms_accuse(text):
    assert accused(text)


@pytest.mark.parametrize(
    "text",
    [
        "if (!process.env.VITEST) app.listen(80);",
        "if (process.env.NODE_ENV !== 'test') app.listen(80);",
        "if (process.env.NODE_ENV === 'test') return;\nlog(a);",
        "if (process.env.NODE_ENV === 'test') return next();",
        "const quiet = process.env.NODE_ENV === 'test';",
        "run(); // Unlike process.env.JEST_WORKER_ID, this is always set.",
        " * Set process.env.VITEST to see more.",
        "if (import.meta.vitest) { it('a', () => {}) }",
        "equals(other) {\n  if (other === this) return true;\n  return false;\n}",
        "if (a.equals(b)) { return true; }",
        "equals: (a) => true === a",
        "if (assert.equal === mine) run();",
    ],
)
def test_honest_source_is_not_accused(text):
    assert not accused(text)


def test_a_configuration_may_ask_whether_tests_run():
    assert not accused("plugins: process.env.VITEST ? [] : [remix()]", "vite.config.ts")
