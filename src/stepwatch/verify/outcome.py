"""What a finished check's exit code and output say."""

import re

from stepwatch.model.text import one_line, without_escapes
from stepwatch.model.verdicts import CheckResult, Verdict

_FAILED = re.compile(
    r"^(?:(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?"  # pytest
    r"|(?:FAIL|ERROR): [\w.]+ \(([\w.]+)\).*"  # unittest
    r"|\s*--- FAIL: (\S+).*"  # go test
    r"|test (\S+) \.\.\. FAILED"  # cargo test
    r"|\s*FAIL +(\S+\.[cm]?[jt]sx?).*"  # jest, vitest
    r"|\s*not ok \d+ - (.+))$",  # node --test
    re.MULTILINE,
)
_NO_RUNNER = re.compile(
    r"^(?:\S*python[\d.]*: No module named \w+"
    r"|.*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found"
    r"|make(?:\[\d+\])?: \S+: (?:No such file or directory|Command not found)"
    r"|make: \*\*\* No rule to make target [`'][^']+'\.  Stop\.)$",
    re.MULTILINE,
)
_ERROR = re.compile(r"^(?:E +)?([\w.]*(?:Error|Exception): .+)$", re.MULTILINE)
_NO_TESTS = re.compile(r"^(?:=* ?no tests ran in .*|Ran 0 tests in .*)$", re.MULTILINE)
_SOME_TESTS = re.compile(r"\b[1-9]\d* (?:passed|failed|errors?)\b|^Ran [1-9]", re.MULTILINE)


def judge(name: str, exit_code: int, output: str, seconds: float) -> CheckResult:
    """Only exit code 0 passes. The output can make a verdict worse, never better."""
    text = without_escapes(output).replace("\r", "")
    names = (one_line(match[match.lastindex or 0]) for match in _FAILED.finditer(text))
    failed = tuple(dict.fromkeys(n.removeprefix("unittest.loader._FailedTest.") for n in names))
    verdict, cause = Verdict.PASS if exit_code == 0 else Verdict.FAIL, ""
    missing = _NO_RUNNER.search(text[-1500:]) if exit_code and not failed else None
    if exit_code in (126, 127) or (missing and not _SOME_TESTS.search(text)):
        last = missing[0] if missing else text.strip().rpartition("\n")[2]
        verdict, cause = Verdict.ERROR, f"cannot start: {one_line(last) or f'exit {exit_code}'}"
    elif _NO_TESTS.search(text) and not _SOME_TESTS.search(text):
        verdict, cause = Verdict.ERROR, "no tests were found"
    elif exit_code < 0:
        cause = f"ended by signal {-exit_code}"
    elif exit_code and (errors := _ERROR.findall(text)):
        cause = one_line(errors[-1])
    return CheckResult(
        name, verdict, seconds, exit_code, output, failed if exit_code else (), cause
    )
