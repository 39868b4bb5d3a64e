"""The supervisor as a process of its own, which outlives the terminal that started it.

It reads its orders on standard input, and reports on standard output until it is ready.
"""

import asyncio
import json
import os
import sys

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.runs.orders import Orders
from stepwatch.supervisor.lifecycle import supervise


def _report(**news: object) -> None:
    print(json.dumps(news), flush=True)


def _ready(_open_run: object) -> None:
    _report(ready=True)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.close(nowhere)


def main() -> None:
    orders = msgspec.json.decode(sys.stdin.buffer.read(), type=Orders)
    try:
        asyncio.run(supervise(orders, progress=lambda seen: _report(seen=seen), ready=_ready))
    except StepwatchError as error:
        _report(error=[error.message, error.hint, error.exit_code])


if __name__ == "__main__":
    main()
