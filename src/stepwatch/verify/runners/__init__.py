"""The test runners that give per-test results, one file each."""

from stepwatch.verify.runners import cargo, go, junit, node, python
from stepwatch.verify.runners.runner import Runner

RUNNERS: tuple[Runner, ...] = (python.RUNNER, node.RUNNER, go.RUNNER, cargo.RUNNER, junit.RUNNER)
