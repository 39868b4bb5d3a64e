"""Each runner's own test files, used as hidden ones."""

import re

import pytest

from tests import toolchains
from tests.tricks.play import SUBJECTS


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.runner)
def test_hidden_tests_that_the_runner_runs_are_not_taken_for_left_out(bench, subject):
    tests = [name for name in subject.files if re.search(r"^tests?/|_test\.go$", name)]
    contract = f'hidden = "../hidden"\n[[check]]\nrun = "{subject.check}"\n'
    bench.write(subject.files | {"stepwatch.toml": contract})
    bench.write({f"../hidden/{name}": subject.files[name] for name in tests})
    if subject.needs:
        bench.env |= toolchains.equip(subject.needs, bench.root)
    bench.commit()
    checks = bench.json("verify")["checks"]
    assert [check["verdict"] for check in checks] == ["pass", "pass"], checks[1]
