"""The task runners. Their tasks go before any language's, so `ecosystems.detect` asks for them."""

from stepwatch.ecosystems.ecosystem import Ecosystem, Messages
from stepwatch.ecosystems.task_runners.make import MakeSupport
from stepwatch.ecosystems.task_runners.names import NAMES

_CANNOT_START = (
    r"make(?:\[\d+\])?: \S+: (?:No such file or directory|Command not found)"
    r"|make: \*\*\* No rule to make target [`'][^']+'\.  Stop\."
)

ECOSYSTEM = Ecosystem(NAMES, messages=Messages(no_runner=_CANNOT_START), room=MakeSupport())
