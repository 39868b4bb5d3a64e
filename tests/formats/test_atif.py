from stepwatch.formats.registry import open_session
from stepwatch.model.rows import RemarkKind
from stepwatch.model.run import Run
from tests.formats.trajectories import atif_call, atif_of, atif_step, changes, read, remarks, save

PROMPT = atif_step(source="user", message="Go")


def shell(id):
    return atif_call(id, "bash_command", keystrokes=f"{id}\n")


def spawn(**ref):
    result = {"source_call_id": "s", "subagent_trajectory_ref": [ref]}
    return atif_step(atif_call("s", "Task", description="look"), results=[result])


def test_results_with_no_id_for_several_calls_or_in_a_later_step(session):
    document = atif_of(
        atif_step(
            shell("a"), shell("b"), results=[{"content": "A"}, {"content": "Exit code 2\nB"}]
        ),
        atif_step(shell("c"), shell("d"), results=[{"content": "New Terminal Output:\nCD"}]),
        atif_step(shell("a")),
        atif_step(source="system", results=[{"content": "late", "extra": {"exit_code": 0}}]),
    )
    assert [(s.call.command, s.output, s.outcome) for s in read(session, document).steps] == [
        ("a", "A", "unknown"),
        ("b", "B", "failed"),
        ("c", "", "unknown"),
        ("d", "CD", "unknown"),
        ("a", "late", "ok"),
    ]


def test_edits_of_several_agents_give_the_diffs_that_they_hold(session):
    patch = "*** Begin Patch\n*** Update File: b\n@@\n-1\n+2\n*** End Patch"
    calls = [
        atif_call("1", "Edit", file_path="a", old_string="x", new_string="y"),
        atif_call("2", "apply_patch", input=patch),
        atif_call("3", "write_file", file_path="c", content="z"),
    ]
    run = read(session, atif_of(atif_step(*calls, results=[{"content": "ok"}] * 3)))
    assert [changes(step) for step in run.steps] == [["-x", "+y"], ["-1", "+2"], []]
    assert "does not show" in run.steps[2].logged[0].note


def test_a_continuation_counts_its_copies_once_and_a_cycle_ends(tmp_path):
    first = atif_step(shell("a"), metrics={"prompt_tokens": 5})
    compact = atif_step(source="system", extra={"context_management": {}})
    copies = [{**step, "is_copied_context": True} for step in (PROMPT, first)]
    save(
        tmp_path / "trajectory.json", atif_of(PROMPT, first, compact, continued_trajectory_ref="b")
    )
    assert "it goes on in b" in remarks(read(tmp_path), RemarkKind.NOTICE)[-1]
    save(tmp_path / "b", atif_of(*copies, atif_step(shell("b")), continued_trajectory_ref="b"))
    run = read(tmp_path)
    assert ([s.call.command for s in run.steps], remarks(run)) == (["a", "b"], ["Go"])
    assert (run.tokens.input, remarks(run, RemarkKind.NOTICE)[0]) == (5, "conversation compacted")


def test_an_embedded_subagent_is_nested(session):
    inner = atif_of(PROMPT, atif_step(shell("a")), trajectory_id="t")
    run = read(session, atif_of(PROMPT, spawn(trajectory_id="t"), subagent_trajectories=[inner]))
    outer, nested = (step.call for step in run.steps)
    assert (outer.action, nested.agent, nested.parent) == ("spawn", "t", outer.id)
    assert remarks(run) == ["Go"]


def test_a_subagents_file_that_appears_later_is_nested_live(session):
    reader = open_session(save(session, atif_of(spawn(trajectory_path="/logs/sub.json"))))
    told = list(reader.poll())
    save(session.parent / "sub.json", atif_of(atif_step(shell("a"))))
    outer, nested = Run.of([*told, *reader.poll()]).steps
    assert nested.call.parent == outer.call.id


def test_a_file_outside_its_folder_is_not_read(tmp_path):
    save(tmp_path / "other.json", atif_of(atif_step(shell("a"))))
    (tmp_path / "in").mkdir()
    run = read(tmp_path / "in" / "t.json", atif_of(spawn(trajectory_path="../other.json")))
    assert len(run.steps) == 1
    assert "cannot be read here" in remarks(run, RemarkKind.NOTICE)[0]
