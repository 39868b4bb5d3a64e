from stepwatch.formats.registry import find_session
from tests.formats.trajectories import changes, read, save, steps, swe_agent, swe_step


def test_its_own_commands_are_tools_and_the_shell_has_no_outcome(session):
    more = [
        swe_step("search_dir 'x ='"),
        swe_step("str_replace_editor str_replace /app/b.py --old_str 'a b' --new_str --c"),
        swe_step("edit 1:1\nit's\nend_of_edit", "[File: /app/a.py]"),
        swe_step("edit 'x' 'y'", "Your proposed edit has introduced new syntax error(s)."),
        swe_step("str_replace_editor view /app/b.py"),
        swe_step("vim", "Operation 'vim' is not supported by this environment."),
        swe_step("", thought="No action."),
    ]
    run = read(session, swe_agent(more=more))
    assert steps(run) == [
        ("command", "pytest", "unknown"),
        ("search", "x =", "ok"),
        ("write", "b.py", "ok"),
        ("write", "a.py", "ok"),
        ("write", "a.py", "failed"),
        ("read", "b.py", "ok"),
        ("command", "vim", "denied"),
        ("plan", "submit", "ok"),
    ]
    assert changes(run.steps[2]) == ["-a b", "+--c"]
    assert "does not show" in run.steps[3].logged[0].note
    assert changes(run.steps[-1]) == ["-x = 1", "+x = 2"]


def test_each_attempt_is_a_run(session):
    save(session, {**swe_agent(), "attempts": [swe_agent(), swe_agent()]})
    assert (len(find_session(session).readers), len(read(session).steps)) == (2, 4)


def test_a_run_that_was_stopped_claims_nothing(session):
    document = swe_agent()
    document["info"]["exit_status"] = "submitted (exit_cost)"
    assert read(session, document).turns == []
