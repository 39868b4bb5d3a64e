"""The test runners that give per-test results, one file each."""

from stepwatch.ecosystems.runners import cargo, go, junit, node, python
from stepwatch.ecosystems.runners.runner import Runner

RUNNERS: tuple[Runner, ...] = (python.RUNNER, node.RUNNER, go.RUNNER, cargo.RUNNER, junit.RUNNER)
