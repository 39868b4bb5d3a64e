"""The one error that users see."""

NO_VERDICT = 3
"""The exit code that says that there is no verdict to rely on."""
INTERRUPTED = 130


class StepwatchError(Exception):
    """Names a cause and a way out. It is shown with no traceback."""

    def __init__(self, message: str, hint: str = "", exit_code: int = 2) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.exit_code = exit_code
