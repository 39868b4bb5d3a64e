"""argparse with our errors, and without the work that would slow the start of every command."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import suppress

from stepwatch.errors import StepwatchError

TYPE_CHECKING = False  # `typing` is slow to load.
if TYPE_CHECKING:
    from typing import Any, NoReturn


class _Formatter(argparse.HelpFormatter):
    """argparse would load `shutil`, and with it three compressors, to ask for the width."""

    def __init__(self, prog: str, **options: Any) -> None:
        columns = 0
        with suppress(OSError, ValueError, AttributeError):
            columns = os.get_terminal_size(sys.stdout.fileno()).columns
        if (given := os.environ.get("COLUMNS", "")).isdecimal():
            columns = int(given[:6]) or columns
        super().__init__(prog, width=(columns or 80) - 2, **options)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=_Formatter, **options)

    def error(self, message: str) -> NoReturn:
        raise StepwatchError(message, f"see `{self.prog} --help`")


class LaterParser:
    """Stands for a command's parser, which is built only if that command is given."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._parser: Parser | None = None
        self._arguments: list[tuple[tuple[str, ...], dict[str, Any]]] = []

    def add_argument(self, *names: str, **options: Any) -> None:
        if self._parser:
            self._parser.add_argument(*names, **options)
        else:
            self._arguments.append((names, options))

    def __getattr__(self, name: str) -> Any:
        if not self._parser:
            self._parser = Parser(**self._options)
            for names, options in self._arguments:
                self._parser.add_argument(*names, **options)
        return getattr(self._parser, name)
