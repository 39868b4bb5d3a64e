"""The file of tasks, and the command line that a task's prompt goes into."""

import pytest

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Contract
from stepwatch.stats.trial.plan import Task, TrialPlan
from stepwatch.stats.trial.tasks import TaskEntry, add_task, read_tasks

EARLIER = '[[task]]\nname = "café"\nprompt = "true"'


@pytest.mark.parametrize(
    "before",
    [
        b"",
        EARLIER.encode(),
        EARLIER.replace("\n", "\r\n").encode("cp1252"),
        f"\ufeff{EARLIER}\n".encode("utf-16-le"),
    ],
)
@pytest.mark.parametrize("prompts", [("Fix it",), ('a "b" \\ c\nd\te\x1b\x7f', "今 𝄞")])
def test_an_added_task_reads_back_and_the_file_keeps_its_bytes(tmp_path, before, prompts):
    file = tmp_path / "tasks.toml"
    file.write_bytes(before)
    task = TaskEntry("new", prompts, ("make a", "make b"), (), ("docs/**",), "run:1")
    assert [add_task(file, task), add_task(file, task)] == ["new", "new"]
    assert file.read_bytes().startswith(before)
    assert read_tasks(file)[bool(before) :] == [task]


@pytest.mark.parametrize(
    ("argv", "prompt", "expected"),
    [
        ("agent -p", "", ["agent", "-p"]),
        ("agent -p", "Fix it", ["agent", "-p", "Fix it"]),
        ("agent {prompt} -q", "Fix it", ["agent", "Fix it", "-q"]),
        ("agent --task={prompt}", "-x", ["agent", "--task=-x"]),
        ("agent", "-x", ["agent", " -x"]),
        ("agent a={prompt}", "Fix it", ["agent", "a={prompt}", "Fix it"]),
    ],
)
def test_a_prompt_is_a_whole_argument_or_a_flags_value(argv, prompt, expected):
    task = Task("a", (prompt,), Checkpoint("", ""), Contract())
    plan = TrialPlan(tuple(argv.encode().split()), b"", 1, "", (task,))
    assert plan.command(plan.attempts()[0]) == expected
