import pytest

from stepwatch.formats.claude.tools import describe_call, error_outcome, result_text
from stepwatch.model.calls import Action, Outcome

TODOS = [{"content": "a", "status": "completed"}, {"content": "b", "status": "in_progress"}]


@pytest.mark.parametrize(
    ("tool", "arguments", "action", "summary"),
    [
        ("Bash", {"command": "ls\n  -l"}, Action.COMMAND, "ls -l"),
        ("Edit", {"file_path": "/app/x/../a.py"}, Action.WRITE, "a.py"),
        ("Read", {"file_path": "/apple/a.py"}, Action.READ, "/apple/a.py"),
        ("Grep", {"pattern": "tax", "path": "/app/src"}, Action.SEARCH, "tax in src"),
        ("Agent", {"description": "look"}, Action.SPAWN, "look"),
        ("TodoWrite", {"todos": TODOS}, Action.PLAN, "1/2 done: b"),
        ("mcp__db__query", {"sql": "select 1"}, Action.COMMAND, "db query sql: select 1"),
        ("Write", None, Action.WRITE, "Write"),
    ],
)
def test_a_call_in_words(tool: str, arguments: object, action: Action, summary: str) -> None:
    call = describe_call("a", tool, arguments, "/app")
    assert (call.action, call.summary) == (action, summary)
    assert (call.command is not None) == (tool == "Bash")


def test_input_is_text_for_people() -> None:
    call = describe_call(
        "a", "Write", {"file_path": "C:\\app\\a", "content": '"x"\ny\n'}, "C:\\app"
    )
    assert call.input == 'file_path: a\ncontent:\n  "x"\n  y'


@pytest.mark.parametrize(
    ("tool", "response", "text"),
    [
        ("Bash", {"stdout": "out", "stderr": "err", "interrupted": False}, "out\nerr"),
        ("Read", {"type": "text", "file": {"content": "b\n"}}, "b\n"),
        ("Read", {"type": "image", "file": {"base64": "AAAA"}}, "[image]"),
        ("Write", {"type": "create", "filePath": "a", "content": "x"}, "Created a"),
        ("Glob", {"filenames": ["a", "b"]}, "a\nb"),
        ("Edit", "<tool_use_error>Not found.</tool_use_error>", "Not found."),
        ("Other", None, ""),
    ],
)
def test_a_result_in_words(tool: str, response: object, text: str) -> None:
    assert result_text(tool, response) == text


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("The user doesn't want to take this action right now.", Outcome.DENIED),
        ("Exit code 137\n[Request interrupted by user for tool use]", Outcome.DENIED),
        ("PreToolUse:Bash hook error: held", Outcome.DENIED),
        ("Permission to use Bash with command rm a has been denied.", Outcome.DENIED),
        ("Exit code 1\nThe user doesn't want to proceed", Outcome.FAILED),
        ("Permission denied (publickey)", Outcome.FAILED),
    ],
)
def test_a_refusal_is_no_failure(text: str, outcome: Outcome) -> None:
    assert error_outcome(text) == outcome
