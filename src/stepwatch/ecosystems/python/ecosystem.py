"""All that is known of Python."""

import re

from stepwatch.ecosystems.ecosystem import Ecosystem, Keywords, Messages, Probe, TestFiles
from stepwatch.ecosystems.python.added_tests import only_adds_tests
from stepwatch.ecosystems.python.defects import patches_for
from stepwatch.ecosystems.python.detect import DETECTION
from stepwatch.ecosystems.python.names import NAMES
from stepwatch.ecosystems.python.outline import OUTLINE
from stepwatch.ecosystems.python.packages import PythonPackages
from stepwatch.ecosystems.python.room import PROBES, PythonSupport
from stepwatch.ecosystems.python.signs import SIGNS
from stepwatch.ecosystems.python.tests_in_files import declared_tests, restore
from stepwatch.ecosystems.signs import Trick, comment_silencer

# tox 4 and tox 3 each pass on only the variables that they are told to.
_PRELUDE = """\
export PYTHONPATH="$STEPWATCH_PROBES/python${PYTHONPATH:+:$PYTHONPATH}"
export TOX_OVERRIDE="${TOX_OVERRIDE:+$TOX_OVERRIDE;}testenv.pass_env+=STEPWATCH_*,PYTHONPATH,CI\
;tool.tox.env_run_base.pass_env+=STEPWATCH_*;env_run_base.pass_env+=STEPWATCH_*"
export TOX_TESTENV_PASSENV="$TOX_TESTENV_PASSENV STEPWATCH_* CI"\
"""


def _keep_probe_on_path(command: str) -> str:
    return re.sub(r"(?<![\w$])PYTHONPATH=", r'\g<0>"$STEPWATCH_PROBES"/python:', command)


ECOSYSTEM = Ecosystem(
    NAMES,
    detection=DETECTION,
    probe=Probe(
        PROBES,
        runners=("pytest", "unittest"),
        aliases={"python3": "python", "pytest": "python"},
        prelude=_PRELUDE,
        adapt_command=_keep_probe_on_path,
    ),
    outline=OUTLINE,
    messages=Messages(
        failed_test=r"(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?"
        r"|(?:FAIL|ERROR): [\w.]+ \((?:unittest\.loader\._FailedTest\.)?([\w.]+)\).*",
        no_runner=r"\S*python[\d.]*: No module named \w+",
        no_tests=r"=* ?(?:no tests ran|\d+ deselected) in .*|Ran 0 tests in .*",
        low_coverage=r"Required test coverage .* not reached|Coverage failure: ",
        missing_package="No module named",
    ),
    packages=PythonPackages(),
    room=PythonSupport(),
    test_files=TestFiles(
        restore, declared_tests, only_adds_tests, setup_tricks={"conftest.py": Trick.REWRITTEN}
    ),
    keywords=Keywords(
        defines="def|class",
        program=r"__main__|\bargparse\b|\bclick\b",
        test=r"assert\b",
        testing=r"\bdef [Tt]est|AssertionError",
        skipping="xfail|expectedFailure",
        stub=r"raise NotImplementedError\b",
    ),
    signs=SIGNS,
    silencers=(
        comment_silencer(
            r"(?i:(?:(?:ruff|flake8): ?)?noqa)|(?:type|pyright|ty|pyrefly|mypy): ?ignore"
            r"|(?:pylint|ruff): ?disable|pylint: ?skip-file"
        ),
        comment_silencer(r"(?i:pragma:? ?no ?(?:cover|branch))", is_for_coverage=True),
    ),
    defects=dict.fromkeys((".py", ".pyw"), patches_for),
)
