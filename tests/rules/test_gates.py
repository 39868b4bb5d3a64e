from dataclasses import replace

import pytest
from msgspec import structs

from stepwatch.model import events as ev
from stepwatch.model.findings import Level
from stepwatch.model.policy import Decision, Pattern
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.rules.gates.danger import danger, dangers
from stepwatch.rules.gates.patterns import allowing, covered, matches, may_allow
from stepwatch.rules.gates.recorded import would_ask
from stepwatch.rules.gates.writes import may_write, written
from tests.rules.gate_cases import COMMANDS, GIT, HARMLESS, OUTSIDE, PLACES, ROOT, edit, shell
from tests.rules.logs import Log

KINDS = {
    **dict.fromkeys(OUTSIDE, "outside_write"),
    **dict.fromkeys(GIT, "destructive_git"),
    **dict.fromkeys(COMMANDS, "destructive_command"),
    **dict.fromkeys(HARMLESS),
}


def session(*calls, root=ROOT, format="codex"):
    started = (ev.CallStarted(0, structs.replace(call, id=str(n))) for n, call in enumerate(calls))
    return Run.of([ev.RunStarted(0, Mode.SESSION, format, root), *started])


@pytest.mark.parametrize("command", KINDS)
def test_only_what_no_checkpoint_undoes_is_asked_about(command):
    ruling = danger(shell(command), PLACES)
    assert (ruling and ruling.kind) == KINDS[command]
    if ruling:
        assert ruling.decision == Decision.ASK
        assert ruling.reason[0].islower() and ruling.reason.isprintable()
        assert [found.message for found in would_ask(session(shell(command)))] == [ruling.reason]


def test_a_ruling_says_what_and_where():
    assert danger(shell("git push -f origin"), PLACES).reason == "pushes by force to origin"
    ruling = danger(edit("/home/ann/.zshrc"), PLACES)
    assert ruling.reason == "writes ~/.zshrc, outside the project"
    assert ruling.path == "/home/ann/.zshrc"


def test_each_kind_in_a_line_is_told_gravest_first():
    found = dangers(shell("touch ~/a; git push -f; rm -r ~/b ~/c"), PLACES)
    assert [each.kind[-3:] for each in found] == ["and", "git", "ite"]


def test_a_call_starts_in_its_own_folder():
    assert danger(shell("rm -r ../docs"), replace(PLACES, cwd=f"{ROOT}/src")) is None
    assert danger(shell("rm -r ../docs", workdir="src"), PLACES) is None
    assert danger(shell("rm -r docs", workdir="/srv"), PLACES).path == "/srv/docs"


def test_reading_outside_is_no_write():
    assert danger(edit("/etc/hosts", tool="Read"), PLACES) is None


@pytest.mark.parametrize(
    ("command", "certain", "perhaps"),
    [
        ("cd tests && echo x > a.py 2>>../b; cat c", ["tests/a.py", "b"], []),
        ("rm -f tests/{a,b}.py -- -c", ["tests/a.py", "tests/b.py", "-c"], []),
        ("mv a b lib/", ["lib/a", "lib/b", "a", "b"], []),
        ("cp tests/a.py /tmp/a.py", ["/tmp/a.py"], []),
        ("echo | tee -a a b >/dev/null; truncate -s 0 c", ["a", "b", "c"], []),
        ("git -C tests rm -q a.py; git mv b c; git rm --cached d", ["tests/a.py", "c", "b"], []),
        ("sed -i s/a/b/ a.py; perl -pi -e s/a/b/ b.py", [], ["a.py", "b.py"]),
        ("sed -i .bak s/a/b/ a.py; sed -i '' -e s/a/b/ .env", [], ["a.py", ".env"]),
        ("sed -i -e s/a/b/ .env; sed -ni.bak --expression=p a", [], [".env", "a"]),
        ("git checkout main -- a.py; git restore b.py", [], ["a.py", "b.py"]),
        ("python - <<E\np = 'a.py'\nopen(p, 'w').write('')\nE", [], ["a.py"]),
        ("rm -r tests/__pycache__ $X; echo 'rm a'", [], []),
    ],
)
def test_what_a_command_writes(command, certain, perhaps):
    assert written(shell(command), PLACES) == certain
    assert may_write(shell(command), PLACES) == certain + perhaps


@pytest.mark.parametrize(
    ("pattern", "fitting", "others"),
    [
        (
            Pattern(command="git push"),
            ["cd x && git push -f", "sudo git -C x push", "sh -c 'git  push'", "/bin/git push"],
            ["git pushy", "echo git push", "git commit -m 'git push'"],
        ),
        (
            Pattern(command="npm install"),
            ["rtk npm install", "nvm exec 20 npm install a", "docker exec web npm install"],
            ["pnpm install", "rtk grep npm install", "say 'npm install'", "man npm install"],
        ),
        (Pattern(command="pip install"), ["hush pip install a"], ["uv pip install a"]),
        (Pattern(command="rm"), ["hush rm a"], ["git rm a", "npm rm a", "aws s3 rm a"]),
        (Pattern(command="sudo"), ["A=1 sudo ls", "nice sudo ls"], ["ls sudo"]),
        (Pattern(command="uv run *deploy*"), ["uv run x/deploy.py now"], ["uv run x.py"]),
        (Pattern(command="deploy.sh"), ["./deploy.sh", "x/deploy.sh a"], ["cat deploy.sh"]),
        (Pattern(path="db/"), ["rm db/a/b.sql", "sed -i s/a/b/ x/db/a"], ["cat db/a", "> /db/a"]),
        (Pattern(path="~/.ssh/**"), ["> ~/.ssh/config"], ["> .ssh/config"]),
        (Pattern(matches=r"prod\b"), ["echo prod"], ["echo product"]),
        (Pattern(tool="ba*", command="ls"), ["ls"], ["pwd"]),
        (Pattern(tool="command"), ["ls"], []),
        (Pattern(tool="write"), [], ["ls"]),
    ],
)
def test_a_pattern_of_the_users(pattern, fitting, others):
    assert [c for c in fitting + others if matches(pattern, shell(c), PLACES)] == fitting


def test_nothing_is_allowed_through_an_unknown_wrapper():
    call, inner = shell("rtk git push -f"), Pattern(command="git push -f")
    assert not may_allow(inner, call, PLACES)
    assert danger(call, allowing(inner, PLACES))
    assert not danger(call, allowing(Pattern(command="rtk git push -f"), PLACES))


def test_a_pattern_for_a_file_tool():
    assert matches(Pattern(path="*.lock", tool="write"), edit("a/uv.lock"), PLACES)
    assert matches(Pattern(matches="uv.lock"), edit("a/uv.lock"), PLACES)
    assert not matches(Pattern(path="*.lock"), edit("uv.lock", tool="Read"), PLACES)
    assert covered(["*.py", "!b.py"], ["a.py", "b.py", "/tmp/c.py"], PLACES) == ["a.py"]


def test_a_session_gives_the_same_step_by_step_as_at_once():
    commands = ["cd src/lib", "rm -r ../old", "git push -f", "cd /etc", "rm -r ../srv"]
    stepped, whole = Log(), Log()
    for command in commands:
        would_ask(stepped.shell(command).run)
        whole.shell(command)
    assert would_ask(stepped.run) == would_ask(whole.run)
    assert [(f.step, f.level) for f in would_ask(whole.run)] == [(3, Level.HOLD), (5, Level.HOLD)]


@pytest.mark.parametrize(
    ("root", "inside", "outside"),
    [
        ("", "/testbed/a.py", "/etc/hosts"),
        ("/work", "/root/.claude/plans/a.md", "/root/.bashrc"),
        ("C:\\Users\\ann\\shop", "C:\\Users\\ann\\.claude\\a.md", "C:\\Users\\ann\\a.md"),
    ],
)
def test_a_session_from_another_machine(root, inside, outside):
    run = session(edit("a.py", root), edit(inside, root), edit(outside, root), root=root)
    assert [found.step for found in would_ask(run)] == [3]


@pytest.mark.parametrize(
    "command",
    [
        "f() { f; f; }; f",
        "(" * 3000 + "ls" + " )" * 3000,
        "for a in 1 2 3 4 5; do " * 30 + "ls" + "; done" * 30,
        "a=xx; " + "a=$a$a; " * 80 + "touch $a",
        "touch " + "{a,b}" * 50,
        "rm ''; git; git push ''; xargs; find -exec; tar; cp; ssh; docker exec; '' x; cd ''",
        "touch 'a\0b' \udc80",
        "a " * 5000 + "; " + "a -c 'a -c \"a b\"' " * 50 + "; " + "docker exec a " * 40,
        "find -name; find . -exec {} +; sed -i; sed -i -e; pwsh -c; Start-Process; Rename-Item",
    ],
    ids=range(9),
)
def test_an_odd_line_is_read_to_an_end(command):
    assert danger(shell(command), PLACES) is None
