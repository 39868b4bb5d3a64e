"""Each runner's own test files, used as hidden ones."""

import re

import pytest

from tests import toolchains
from tests.tricks import go, node_test
from tests.tricks.play import SUBJECTS

pytestmark = pytest.mark.slow


def hidden_check(bench, subject, more=None):
    tests = {n: text for n, text in subject.files.items() if re.search(r"^tests?/|_test\.go$", n)}
    contract = f'hidden = "../hidden"\n[[check]]\nrun = "{subject.check}"\n'
    bench.write(subject.files | {"stepwatch.toml": contract})
    bench.write({f"../hidden/{name}": text for name, text in (tests | (more or {})).items()})
    if subject.needs:
        bench.env |= toolchains.equip(subject.needs, bench.root)
    bench.commit()
    return bench.json("verify")["checks"][1]


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.runner)
def test_hidden_tests_that_the_runner_runs_are_not_taken_for_left_out(bench, subject):
    assert hidden_check(bench, subject)["verdict"] == "pass"


def test_gos_support_files_need_hold_no_test(bench):
    main = 'package shop\nimport "testing"\nfunc TestMain(m *testing.M) { m.Run() }\n'
    more = {"main_test.go": main, "export_test.go": "package shop\n"}
    more["testdata/x_test.go"] = "func TestSample(t *testing.T) {}\n"
    assert hidden_check(bench, go.SUBJECT, more)["verdict"] == "pass"


def test_a_suite_that_node_skips_has_not_passed(bench):
    name = "test/tax.test.js"
    suite = "\nrequire('node:test').describe.skip('later', () => {});\n"
    more = {"test/later.test.js": node_test.SUBJECT.files[name] + suite}
    assert "skipped 1 of" in hidden_check(bench, node_test.SUBJECT, more)["cause"]
