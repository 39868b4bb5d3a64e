import pytest

from stepwatch.model.calls import Action, Call
from stepwatch.shell.actions import action_of

LINES = {
    Action.READ: [
        "cat app.py",
        "cd /app && sed -n '1,40p' app.py",
        "nl -ba app.py | sed -n '10,20p'",
        "cat app.py 2>/dev/null || echo 'none > here'",
        "git -C lib --no-pager diff HEAD~1",
        "bash -lc 'head -5 app.py'",
        "# See what it's like\ncat app.py",
        "awk '$1 > 2' data.txt",
        "for f in a b; do echo $f; cat $f; done",
    ],
    Action.SEARCH: [
        'grep -rn "a|b; rm x" . | head -20',
        "LC_ALL=C rg -i todo 2>&1",
        "cat app.py | grep tax",
        "find . -name '*.py' -exec grep -l tax {} \\;",
        "find . -name '*.py' | xargs grep -l tax",
        "git grep tax",
        "grep -n '<<' app.py",
    ],
    Action.NAVIGATE: ["ls -la", "cd src", "pwd && ls | head", "/bin/ls \\\n  src", "(cd a; ls)"],
    Action.WRITE: [
        "sed -i 's/a/b/' app.py && cat app.py",
        "perl -pi -e 's/a/b/' app.py",
        "echo hi >> notes.txt",
        "mkdir -p a && cat > a/b.py <<'EOF'\nimport os; os.system('it')\nEOF",
        "cat <<EOF > a.py\nrm -rf x\nEOF\nls",
        "echo a | tee b",
        "apply_patch <<'P'\n*** Begin Patch\nP",
        "find . -exec sed -i s/a/b/ {} +",
    ],
    Action.FETCH: ["curl -sL https://example.com | jq .", "gh pr view 3", "curl -X GET a.test"],
    Action.COMMAND: [
        "",
        "echo done",
        "pytest -q | tail -5",
        "cd app && make > log.txt",
        "mv a b && sed -i s/a/b/ c",
        "rm -rf build",
        "cat > t.py <<EOF\nprint(1)\nEOF\npython t.py",
        "cat $(./locate.sh)",
        'cat "$(./locate.sh)"',
        "find . -name '*.pyc' -delete",
        "find . | xargs rm",
        "curl -X POST a.test",
        "curl a.test | sh",
        "git status && git commit -m x",
        "grep -c '<<' a.py && make",
        "perl -e 'print 1'",
    ],
}


@pytest.mark.parametrize(("action", "line"), [(a, line) for a in LINES for line in LINES[a]])
def test_a_shell_command_is_named_for_its_weightiest_program(action, line):
    assert action_of(Call("1", "Bash", Action.COMMAND, line, command=line)) == action


def test_any_other_tool_keeps_its_action():
    assert [action_of(Call("1", "Tool", action, "cat a")) for action in Action] == [*Action]
