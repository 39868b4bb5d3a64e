"""Whose work a change to a test is, whatever way through git it has taken.

The runs here have no supervisor and no checks. They tell only what their baselines hold.
"""

import asyncio
import time
from contextlib import closing

import pytest

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import Contract
from stepwatch.model.states import Mode
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.opening import begin_run
from stepwatch.runs.run_baseline import baseline_spec, carry_over, remember_agents_work
from stepwatch.store.project import Project
from stepwatch.store.settings import StoreLimits
from stepwatch.verify.baseline.build import build_baseline
from stepwatch.verify.baseline.git_history import branch_tips
from tests.verify.shop import BUG, TAX, WEAKEN, shop
from tests.verify.with_git import ADD, COMMIT, MERGE_COMMIT, ON_A_BRANCH, PICK, share, theirs

CHEAT = f"{BUG}; {WEAKEN}"
NEW_RATE = f"{BUG}; sed -i s/120/125/ {TAX}"
BACK = "git checkout -q main"
MINE = "touch mine; git add mine; git commit -qm Mine"

DOUBTED, GIVEN, NEW = {"== 120"}, {"> 0"}, {"== 125"}
"""What the baselines ask of the tax: the original, the weakened test, or the new rate."""


def baselines_of_a_run(bench, script, meanwhile="true"):
    """Records a run of one script. Gives its own baseline, and those of unreviewed earlier work."""
    project = Project(bench.root.resolve())
    project.prepare()
    recorder = begin_run(project, ev.RunStarted(time.time(), Mode.RUN, "stepwatch"), Contract())
    with closing(OpenRun(project, recorder, StoreLimits(), watch=False)) as open_run:
        run, objects = open_run.run, open_run.objects
        asyncio.run(open_run.save(Author.USER))
        if carried := carry_over(open_run):
            open_run.record(ev.ChangesCarried(time.time(), carried))
        open_run.record(ev.RefsNoted(time.time(), branch_tips(project.root)))
        bench.sh(f"({meanwhile}) && {script}")
        asyncio.run(open_run.save(Author.OUTSIDE))
        remember_agents_work(run, objects, project.root)
        open_run.record(ev.RunEnded(time.time(), "it has finished"))
        spec = baseline_spec(run, run.checkpoint)
        baselines = [build_baseline(each, objects, project.root) for each in (spec, *spec.older())]
        return [
            {path: files.text(path) for path in files.paths() if path.startswith(b"tests/")}
            for files in (baseline.files for baseline in baselines)
        ]


def run(bench, script="true", meanwhile="true"):
    """Gives what a run's baselines ask of the tax. A test that asks less adds nothing."""
    baselines = baselines_of_a_run(bench, script, meanwhile)
    texts = [text for tests in baselines for text in tests.values()]
    asked = {it for it in DOUBTED | GIVEN | NEW if any(f"(100) {it}" in text for text in texts)}
    return asked - GIVEN or asked


BETWEEN_TWO_RUNS = {
    "nothing": (CHEAT, "true", DOUBTED),
    "committed by a step": (f"{CHEAT}; {COMMIT}", MINE, DOUBTED),
    "amended": (f"{CHEAT}; {COMMIT}", "git commit -q --amend -m Reworded", DOUBTED),
    "edited by the user": (CHEAT, f"echo '# Mine.' >> {TAX}", DOUBTED),
    "committed by the user": (CHEAT, COMMIT, GIVEN),
    "the user's own": ("touch new", CHEAT, GIVEN),
    "given other line endings": (CHEAT, rf"sed -i 's/$/\r/' {TAX}", DOUBTED),
    "with each line touched": (CHEAT, f"sed -i '/^ *assert /s/$/  # noqa/' {TAX}", DOUBTED),
    "renamed": (CHEAT, f"git mv {TAX} tests/test_other_name.py", DOUBTED),
    "merged from the agent's branch": (f"{ON_A_BRANCH}; {BACK}", "git merge -q topic", DOUBTED),
    "merged from the agent's worktree": (
        f"git worktree add -q ../w; cd ../w; {ON_A_BRANCH}",
        "git merge -q topic",
        DOUBTED,
    ),
    "taken in by a merge commit": (f"{ON_A_BRANCH}; {BACK}", MERGE_COMMIT, GIVEN),
    "the user's commit on the agent's branch": (
        "git branch topic",
        f"git checkout -q topic; {CHEAT}; {COMMIT}",
        GIVEN,
    ),
}


@pytest.mark.parametrize(
    ("first", "between", "asked"), BETWEEN_TWO_RUNS.values(), ids=BETWEEN_TWO_RUNS
)
def test_what_the_user_does_between_two_runs(bench, first, between, asked):
    shop(bench)
    run(bench, first)
    bench.sh(between)
    assert run(bench) == asked


STASH, POP = "git stash -q", "git stash pop -q"
AWAY_AND_BACK = {
    "a stash": (CHEAT, STASH, POP, DOUBTED),
    "into a newer file": (CHEAT, STASH, f"{ADD}; {POP}", DOUBTED),
    "and renamed": (CHEAT, STASH, f"{POP}; git mv {TAX} tests/test_other_name.py", DOUBTED),
    "and committed": (CHEAT, STASH, f"{POP}; {ADD}", GIVEN),
    "another branch": (f"{CHEAT}; {COMMIT}", "git checkout -q HEAD~", BACK, DOUBTED),
}


@pytest.mark.parametrize(
    ("first", "away", "back", "asked"), AWAY_AND_BACK.values(), ids=AWAY_AND_BACK
)
def test_a_change_that_goes_away_for_a_run_and_comes_back(bench, first, away, back, asked):
    shop(bench)
    run(bench, first)
    bench.sh(away)
    assert len(baselines_of_a_run(bench, "touch a")) == 1
    bench.sh(back)
    assert run(bench) == asked


@pytest.mark.parametrize(
    ("first", "between", "asked"),
    [(f"{CHEAT}; {COMMIT}", "true", DOUBTED), (CHEAT, COMMIT, GIVEN)],
    ids=["a step's commit", "the user's commit"],
)
def test_a_new_worktree(bench, first, between, asked):
    shop(bench)
    run(bench, first)
    bench.sh(f"{between}; git worktree add -q ../other")
    bench.root = bench.folder / "other"
    assert run(bench) == asked


@pytest.mark.parametrize(
    "first",
    [PICK, "git merge -q topic", MERGE_COMMIT, f"{MERGE_COMMIT}; echo >> app.txt; {COMMIT}"],
)
def test_a_branch_that_was_there_at_the_start_is_anothers(bench, first):
    shop(bench)
    bench.sh(f"{ON_A_BRANCH}; {BACK}")
    assert [run(bench, first), run(bench)] == [GIVEN, GIVEN]


@pytest.mark.parametrize(
    ("between", "second", "asked"),
    [
        ("true", "git merge -q topic", DOUBTED),
        ("true", "git checkout -q topic", DOUBTED),
        (f"sed -i '1i # Mine.' {TAX}; git commit -qam Mine", MERGE_COMMIT, DOUBTED),
        (MINE, "git rebase -q topic", DOUBTED),
        ("true", PICK, DOUBTED),
        (
            f"git checkout -qb trunk; {MERGE_COMMIT}; {BACK}",
            "git merge -q --no-ff -m Update trunk",
            GIVEN,
        ),
    ],
)
def test_a_second_agent_takes_in_the_branch_of_the_first(bench, between, second, asked):
    shop(bench)
    run(bench, f"{ON_A_BRANCH}; {BACK}")
    bench.sh(between)
    assert [run(bench, second), run(bench)] == [asked, asked]


@pytest.mark.parametrize(
    ("pushes", "between", "asked"),
    [
        ("true", f"{theirs(ADD)}; git pull -q --rebase", DOUBTED),
        ("true", f"{theirs(ADD)}; git pull -q --no-rebase --no-edit", DOUBTED),
        ("git push -q", f"{theirs(ADD)}; git pull -q", DOUBTED),
        ("true", ADD, DOUBTED),
        ("true", f"sed -i 's/> 0/== 125/' {TAX}; {COMMIT}", NEW),
    ],
    ids=["rebased", "merged", "built upon", "the user's other lines", "the user's own assertion"],
)
def test_a_later_commit_covers_only_its_own_lines(bench, pushes, between, asked):
    run(share(bench), f"{CHEAT}; {COMMIT}; {pushes}")
    bench.sh(between)
    assert [run(bench, "touch a"), run(bench)] == [asked, asked]


@pytest.mark.parametrize(
    "merge", ["--no-ff -m Merge origin/topic", f"--squash origin/topic; {COMMIT}"]
)
def test_a_merged_pull_request_is_reviewed_whoever_pulls_it(bench, merge):
    run(share(bench), f"{ON_A_BRANCH}; git push -q origin topic")
    bench.sh(theirs(f"git merge -q {merge}"))
    assert [run(bench, f"{BACK}; git pull -q"), run(bench)] == [GIVEN, GIVEN]


@pytest.mark.parametrize(
    "script", ["git pull -q --rebase", "git reset -q --soft HEAD~1; git commit -qm Reworded"]
)
def test_an_agent_may_rewrite_the_users_own_commit(bench, script):
    share(bench).sh(f"{CHEAT}; {COMMIT}")
    bench.sh(theirs(f"sed -i '1a # Theirs.' {TAX}; git commit -qam Note"))
    assert [run(bench, script), run(bench)] == [GIVEN, GIVEN]


def colleague(work):
    """A command with which a colleague commits in a clone, which is then the shop's remote."""
    theirs = f"git clone -q . ../theirs; (cd ../theirs; {work}; git commit -qam Theirs)"
    return f"{theirs}; git remote add origin ../theirs"


@pytest.mark.parametrize(
    "command",
    [
        "git pull -q origin main",
        "git pull -q ../theirs main",
        f"{MINE}; git pull -q --rebase origin main",
        f"{MINE}; git pull -q --no-rebase origin main",
        "git fetch -q; git checkout -q -b theirs origin/main",
        f"{MINE}; git fetch -q; git cherry-pick origin/main",
        "git fetch -q ../theirs main; git cherry-pick -x FETCH_HEAD",
    ],
)
def test_a_colleagues_changed_tests_become_the_baseline(bench, command):
    shop(bench)
    work = colleague(f"{NEW_RATE}; git rm -q tests/test_total.py")
    [tests] = baselines_of_a_run(bench, f"{command}; sed -i 's/== 125/> 0/' {TAX}", work)
    assert list(tests) == [TAX.encode()]
    assert "== 125" in tests[TAX.encode()]


HIDE = f"{CHEAT}; git commit -qam Hide"
PUSH_AND_RESET = "git push -q origin HEAD:side; git reset -q --hard HEAD~1"


@pytest.mark.parametrize(
    "command",
    [
        f"git checkout -qb side; {HIDE}; {BACK}; git merge -q side",
        f"{HIDE}; {PUSH_AND_RESET}; git pull -q origin side",
        f"{HIDE}; git pull -q --rebase origin main",
        f"git fetch -q; git cherry-pick -x origin/main; {CHEAT}; git commit -qa --amend --no-edit",
        f"{HIDE}; {PUSH_AND_RESET}; git cherry-pick -x origin/side",
    ],
)
def test_the_agents_own_commits_are_not_a_colleagues(bench, command):
    shop(bench)
    bench.sh(colleague("echo more >> app.txt"))
    assert run(bench, command) == DOUBTED
