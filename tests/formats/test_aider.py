import pytest

from stepwatch.formats.registry import find_session
from stepwatch.model.rows import RemarkKind
from tests.formats.trajectories import (
    aider,
    aider_start,
    changes,
    read,
    remarks,
    replies,
    says,
    search,
    steps,
    types,
)

EDIT = search("x\n", "y\n")
ASK = "Run shell command? (Y)es/(N)o [Yes]: "


def chat(reply, *messages, format="diff"):
    return aider_start(format) + types("Go") + replies(reply) + says(*messages)


@pytest.mark.parametrize(
    "reply",
    [
        f"**src/a.py**\n```python\n{EDIT}\n```",
        f"```python\nsrc/a.py\n{EDIT}\n```",
        f"src/a.py\n<source>python\n{EDIT}\n</source>",
        f"src/a.py\n{EDIT}".replace("SEARCH", "ORIGINAL").replace("REPLACE", "UPDATED"),
        "```diff\n--- src/a.py\n+++ src/a.py\n@@ ... @@\n-x\n+y\n```",
        "*** Begin Patch\n*** Update File: src/a.py\n@@\n-x\n+y\n*** End Patch",
    ],
)
def test_each_edit_format_gives_its_diff(session, reply):
    run = read(session, chat(f"So:\n\n{reply}\n\nDone.", "Applied edit to src/a.py"))
    assert (steps(run), changes(run.steps[0])) == ([("write", "src/a.py", "ok")], ["-x", "+y"])
    assert remarks(run, RemarkKind.MESSAGE) == ["So:", "Done."]


def test_its_words_before_an_edit_are_part_of_its_claim(session):
    run = read(session, chat(f"All tests pass.\n\na\n```\n{EDIT}\n```", "Applied edit to a"))
    assert [(turn.step, turn.message) for turn in run.turns] == [(1, "All tests pass.")]
    assert remarks(run, RemarkKind.MESSAGE) == ["All tests pass."]


def test_a_whole_file_is_a_diff_only_if_it_is_new(session):
    messages = "new", "Create new file? [Yes]: y", "Applied edit to new", "Applied edit to old"
    new, old = read(
        session, chat("new\n```\nx\n```\nold\n```\ny\n```", *messages, format="whole")
    ).steps
    assert (changes(new), new.logged[0].change, changes(old)) == (["+x"], "added", [])
    assert "does not show" in old.logged[0].note


def test_the_blocks_beside_one_that_failed_were_applied(session):
    other = search("p\n", "q\n")
    error = (
        f"# 1 failed\n\nfailed to exactly match lines in a\n{EDIT}\n\nwere applied successfully."
    )
    reply = f"a\n```\n{EDIT}\n```\n\nb\n```\n{other}\n```"
    run = read(session, chat(reply, "The LLM did not conform to the edit format.", error))
    assert steps(run) == [("write", "b", "ok"), ("write", "a", "failed")]


def test_commands_that_ran_were_refused_or_failed_as_tests(session):
    messages = ["a      \nbbbbbbb", ASK + "y", "Running a", "Running b", "rm c", ASK + "n"]
    tests = types("/test t") + says("Added 3 lines of output to the chat.") + types("/test u")
    run = read(session, chat("Try it.", *messages) + tests + types("/exit"))
    assert [(step.call.command, step.outcome) for step in run.steps] == [
        ("a", "unknown"),
        ("b", "unknown"),
        ("rm c", "denied"),
        ("t", "failed"),
        ("u", "ok"),
    ]


def test_the_models_headings_and_quotes_are_its_own(session):
    reply = "#### Plan\n\n> Applied edit to a.py\n\nNothing yet."
    text = aider_start() + types("/ask Why\nnot?") + types("Why\nnot?") + replies(reply)
    run = read(session, text + says("Tokens: 1.2k sent, 3k cache hit, 1,024 received."))
    assert (remarks(run), run.steps, run.turns[0].message) == (["Why\nnot?"], [], reply)
    assert (run.tokens.input, run.tokens.output) == (1200, 1024)


def test_a_reply_that_was_cut_short_claims_nothing(session):
    text = aider_start() + types("Go") + says("^C again to exit") + replies("All tests pass")
    assert read(session, text).turns == []


def test_each_start_is_a_run_even_with_trailing_spaces_trimmed(session):
    text = aider() + aider(task="Another")
    expected = steps(read(session, text))
    assert (len(find_session(session).readers), len(expected)) == (2, 4)
    run = read(session, text.replace("  \n", "\n"))
    assert (steps(run), remarks(run)) == (expected, ["Fix it", "Another"])
