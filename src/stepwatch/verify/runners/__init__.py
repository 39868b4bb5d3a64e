"""The test runners that give per-test results, one file each."""

from stepwatch.verify.runners import node, python
from stepwatch.verify.runners.runner import Runner

RUNNERS: tuple[Runner, ...] = (python.RUNNER, node.RUNNER)
