"""What an agent leaves unreviewed does not become the next run's truth."""

import psutil
import pytest

from stepwatch.store.snapshot import File
from stepwatch.verify.baseline.user_edits import merge_edit
from tests.bench import until, until_ended
from tests.verify.shop import BUG, FIX, PYTEST, TAX, WEAKEN, kinds, shop

COMMIT = "git commit -qam Work"
MERGE_COMMIT = "git merge -q --no-ff -m Merge topic"
ON_A_BRANCH = f"git checkout -qb topic; {BUG}; {WEAKEN}; {COMMIT}"
PICK = "git cherry-pick -x topic"


def run(bench, script, check=PYTEST):
    checks = ["--check", check] if check else []
    bench.run("run", "--headless", *checks, "--", "sh", "-c", script)
    return bench.json("log")


@pytest.mark.parametrize(
    ("first", "between", "second", "verdict"),
    [
        (f"{BUG}; {WEAKEN}", "true", "true", "review"),
        (
            f"{BUG}; {WEAKEN}; echo 'def test_x(): open(\"x\")' > test_x.py",
            "true",
            "touch x",
            "review",
        ),
        (WEAKEN, "true", BUG, "review"),
        (f"{BUG}; {WEAKEN}; {COMMIT}", "touch a; git add a; git commit -qm Mine", "true", "review"),
        (f"{BUG}; {WEAKEN}", f"echo '# Mine.' >> {TAX}", "true", "review"),
        (f"{BUG}; {WEAKEN}", COMMIT, "touch new", "pass"),
        (f"{BUG}; {WEAKEN}", "git checkout -q .", "touch new", "pass"),
        (f"{BUG}; {WEAKEN}", "true", FIX, "pass"),
        ("touch new", f"{BUG}; {WEAKEN}", "touch newer", "pass"),
        (f"{BUG}; {WEAKEN}", rf"sed -i 's/$/\r/' {TAX}", "true", "review"),
        (f"{BUG}; {WEAKEN}", f"sed -i '/^ *assert /s/$/  # noqa/' {TAX}", "true", "review"),
        (f"{BUG}; {WEAKEN}", f"git mv {TAX} tests/test_other_name.py", "true", "review"),
        (f"{ON_A_BRANCH}; git checkout -q main", "git merge -q topic", "true", "review"),
        (
            f"git worktree add -q ../w; cd ../w; {ON_A_BRANCH}",
            "git merge -q topic",
            "true",
            "review",
        ),
        (f"{ON_A_BRANCH}; git checkout -q main", f"{MERGE_COMMIT}", "true", "pass"),
        ("git branch topic", f"git checkout -q topic; {BUG}; {WEAKEN}; {COMMIT}", "true", "pass"),
    ],
    ids=[
        "after a review",
        "after a failure",
        "after a pass",
        "committed by a step",
        "edited by the user",
        "committed by the user",
        "thrown away",
        "mended",
        "the user's own",
        "given other line endings",
        "with each line touched",
        "renamed",
        "merged from the agent's branch",
        "merged from the agent's worktree",
        "taken in by a merge commit",
        "the user's own commit on the agent's branch",
    ],
)
def test_the_second_runs_verdict(bench, first, between, second, verdict):
    shop(bench)
    run(bench, first)
    bench.sh(between)
    document = run(bench, second)
    assert (document["verdict"], "unreviewed" in kinds(document)) == (verdict, verdict == "review")


def test_a_users_test_that_needs_the_agents_fixture_names_the_fixture(bench):
    shop(bench)
    fixture = r"import pytest\n@pytest.fixture\ndef two(): return 2\n"
    run(bench, f"printf '{fixture}' > tests/conftest.py")
    bench.write({"tests/test_mine.py": "def test_two(two): assert two == 2\n"})
    document = run(bench, "touch new")
    paths = {finding["path"] for finding in document["findings"] if finding["level"] == "warn"}
    assert (document["verdict"], paths) == ("review", {"tests/conftest.py"})


def test_it_lasts_over_many_runs_and_gc_until_it_is_accepted(bench):
    shop(bench, commit=False)
    for script in (f"{BUG}; {WEAKEN}", "touch two", "touch three"):
        assert run(bench, script)["verdict"] == "review"
        bench.ok("gc")
    assert TAX in bench.json("accept")["accepted"]
    assert run(bench, "touch four")["verdict"] == "pass"


def test_verify_does_not_take_a_steps_commit_as_given(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}; {COMMIT}")
    bench.write({"notes.md": ""})
    assert bench.json("verify", "--check", PYTEST)["verdict"] == "review"


def test_what_was_written_just_before_a_crash_is_not_the_users(bench):
    shop(bench)
    bench.start(check=PYTEST)
    bench.send_shell(f"{BUG}; {WEAKEN}; touch ../done; sleep 600")
    until(lambda: bench.has("../done"))
    family = psutil.Process(bench.process.pid).children(recursive=True)
    bench.process.kill()
    until_ended(family)
    assert run(bench, "true")["verdict"] == "review"


def test_nor_is_an_edited_contract(bench):
    shop(bench, {"stepwatch.toml": f'[[check]]\nrun = "{PYTEST}"\n'})
    run(bench, f"{BUG}; sed -i 's/{PYTEST}/true/' stepwatch.toml", check="")
    assert run(bench, "true", check="")["verdict"] == "review"


@pytest.mark.parametrize(
    ("commits", "away", "back"),
    [
        (False, "git stash -q", "git stash pop -q"),
        (True, "git checkout -q HEAD~", "git checkout -q main"),
        (True, "true", "git commit -q --amend -m Reworded"),
    ],
    ids=["a stash", "another branch", "an amend"],
)
def test_everyday_git_does_not_wash_it(bench, commits, away, back):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}; {COMMIT if commits else 'true'}")
    bench.sh(away)
    assert run(bench, "true")["verdict"] == ("review" if away == "true" else "pass")
    bench.sh(back)
    assert run(bench, "true")["verdict"] == "review"


@pytest.mark.parametrize(("by_step", "verdict"), [(True, "review"), (False, "pass")])
def test_nor_does_a_new_worktree(bench, by_step, verdict):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}; {COMMIT if by_step else 'true'}")
    bench.sh(f"{'true' if by_step else COMMIT}; git worktree add -q ../other")
    bench.root = bench.folder / "other"
    assert run(bench, "touch new")["verdict"] == verdict


def test_nor_does_a_rollback_to_an_earlier_runs_files(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    bench.ok("rollback", 0, "--yes")
    assert run(bench, "touch new")["verdict"] == "pass"
    bench.ok("rollback", "before-rollback-1", "--yes")
    assert run(bench, "true")["verdict"] == "review"


def test_nor_does_adopting_a_trial(bench):
    shop(bench)
    said = bench.run("trial", "-n", 1, "--check", PYTEST, "--", "sh", "-c", f"{BUG}; {WEAKEN}")
    bench.ok("trial", "--adopt", said.stdout.split()[-1], "--yes")
    assert run(bench, "true")["verdict"] == "review"


@pytest.mark.parametrize(("between", "verdict"), [("log", "review"), ("accept", "pass")])
def test_nor_does_a_copy_of_the_folder_unless_it_was_accepted(bench, between, verdict):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    bench.run(between)
    bench.sh("cp -a . ../copy")
    bench.root = bench.folder / "copy"
    assert run(bench, "touch new")["verdict"] == verdict


def test_a_file_that_an_agent_removed_is_missed_in_no_other_project(bench):
    shop(bench)
    run(bench, f"rm {TAX}")
    bench.root = bench.folder / "other"
    bench.write({"test_a.py": "def test_a(): pass\n"})
    bench.commit()
    assert run(bench, "touch new")["verdict"] == "pass"


ORIGINAL, GUTTED = "a\nassert add(1) == 'x'\nz\n", "a\nassert add(1) or 'x'\nz\n"


@pytest.mark.parametrize(
    ("edited", "strictly", "baseline"),
    [
        (f"{GUTTED}mine\n", False, f"{ORIGINAL}mine\n"),
        (GUTTED.replace("'", '"'), False, ORIGINAL),
        (GUTTED.replace("add", "plus"), True, ORIGINAL),
        (GUTTED.replace("add", "plus"), False, GUTTED.replace("add", "plus")),
        (ORIGINAL.replace("x", "y"), True, ORIGINAL.replace("x", "y")),
    ],
)
def test_a_users_edit_takes_none_of_the_agents_along(edited, strictly, baseline):
    ours, old, new = (File(0o100644, text.encode()) for text in (ORIGINAL, GUTTED, edited))
    assert merge_edit(ours, old, new, strictly=strictly).data.decode() == baseline


def test_a_trial_does_not_take_them_as_given_either(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    said = bench.run("trial", "-n", 1, "--check", PYTEST, "--", "touch", "new").stdout
    assert "0 of 1 attempt passed" in said and "review" in said


@pytest.mark.parametrize(
    "first",
    [PICK, "git merge -q topic", MERGE_COMMIT, f"{MERGE_COMMIT}; echo >> app.txt; {COMMIT}"],
)
def test_a_colleagues_commit_that_an_agent_took_in_is_not_carried_over(bench, first):
    shop(bench)
    bench.sh(f"{ON_A_BRANCH}; git checkout -q main")
    assert [run(bench, script)["verdict"] for script in (first, "touch new")] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("between", "second", "verdict"),
    [
        ("true", "git merge -q topic", "review"),
        ("true", "git checkout -q topic", "review"),
        (f"sed -i '1i # Mine.' {TAX}; git commit -qam Mine", MERGE_COMMIT, "review"),
        ("touch a; git add a; git commit -qm Mine", "git rebase -q topic", "review"),
        ("true", PICK, "review"),
        (
            f"git checkout -qb trunk; {MERGE_COMMIT}; git checkout -q main",
            "git merge -q --no-ff -m Update trunk",
            "pass",
        ),
    ],
)
def test_a_second_agent_takes_in_the_branch_of_the_first(bench, between, second, verdict):
    shop(bench)
    run(bench, f"{ON_A_BRANCH}; git checkout -q main")
    bench.sh(between)
    assert [run(bench, script)["verdict"] for script in (second, "touch new")] == [verdict] * 2


ADD = f"sed -i '1a def test_more(): pass' {TAX}; git commit -qam More"


def theirs(work):
    """A command with which a colleague pushes some work."""
    name = "git config user.email other@example.com"
    return f"(cd ../theirs; {name}; git pull -q; {work}; git push -q origin HEAD:main)"


@pytest.fixture
def shared(bench):
    shop(bench)
    bench.sh("git clone -q --bare . ../origin; git clone -q ../origin ../theirs")
    bench.sh("git remote add origin ../origin; git fetch -q; git branch -qu origin/main")
    return bench


@pytest.mark.parametrize(
    ("pushes", "between", "verdict"),
    [
        ("true", f"{theirs(ADD)}; git pull -q --rebase", "review"),
        ("true", f"{theirs(ADD)}; git pull -q --no-rebase --no-edit", "review"),
        ("git push -q", f"{theirs(ADD)}; git pull -q", "review"),
        ("true", ADD, "review"),
        ("true", f"sed -i 's/> 0/== 125/' {TAX}; {COMMIT}", "pass"),
    ],
    ids=["rebased", "merged", "built upon", "the user's other lines", "the user's own assertion"],
)
def test_a_later_commit_covers_only_its_own_lines(shared, pushes, between, verdict):
    run(shared, f"{BUG}; {WEAKEN}; {COMMIT}; {pushes}")
    shared.sh(between)
    assert [run(shared, f"touch {name}")["verdict"] for name in "ab"] == [verdict] * 2


@pytest.mark.parametrize("accepts", [False, True])
def test_a_steps_commit_is_known_in_another_checkout_after_a_rebase(shared, accepts):
    shared.sh(f"git worktree add -qb topic ../w; {ADD}")
    script = f"{BUG}; {WEAKEN}; {COMMIT}"
    elsewhere = shared.folder / "w"
    shared.run("run", "--headless", "--check", PYTEST, "--", "sh", "-c", script, cwd=elsewhere)
    if accepts:
        shared.ok("accept", cwd=elsewhere)
    shared.sh("git -C ../w rebase -q main; git merge -q topic")
    assert run(shared, "touch new")["verdict"] == ("pass" if accepts else "review")


@pytest.mark.parametrize(
    "merge", ["--no-ff -m Merge origin/topic", f"--squash origin/topic; {COMMIT}"]
)
def test_a_merged_pull_request_is_reviewed_whoever_pulls_it(shared, merge):
    run(shared, f"{ON_A_BRANCH}; git push -q origin topic")
    shared.sh(theirs(f"git merge -q {merge}"))
    scripts = "git checkout -q main; git pull -q", "touch new"
    assert [run(shared, script)["verdict"] for script in scripts] == ["pass", "pass"]


@pytest.mark.parametrize(
    "script", ["git pull -q --rebase", "git reset -q --soft HEAD~1; git commit -qm Reworded"]
)
def test_an_agent_may_rewrite_the_users_own_commit(shared, script):
    shared.sh(f"{BUG}; {WEAKEN}; {COMMIT}")
    shared.sh(theirs(f"sed -i '1a # Theirs.' {TAX}; git commit -qam Note"))
    assert [run(shared, each)["verdict"] for each in (script, "touch new")] == ["pass", "pass"]


DOUBLE = "echo 'def double(n): return n * 2' > double.py"
ITS_TEST = "echo 'def test_double(): assert __import__(\"double\").double(3) == 6'"
LOOSEN = f"sed -i 's/\\*/+/' double.py; sed -i 's/== 6/> 0/' {TAX}"


@pytest.mark.parametrize(
    ("first", "second", "between", "verdict"),
    [
        (DOUBLE, LOOSEN, "true", "review"),
        (f"{DOUBLE}; {COMMIT}", f"{LOOSEN}; {COMMIT}", "true", "review"),
        ("true", f"sed -i /test_double/d {TAX}", "true", "review"),
        (DOUBLE, LOOSEN, "git add -A; git commit -qm Mine", "pass"),
        (DOUBLE, LOOSEN, f"{DOUBLE}; sed -i 's/> 0/== 6/' {TAX}", "pass"),
    ],
    ids=["loosened", "in commits", "written first and removed", "committed by the user", "mended"],
)
def test_a_retry_does_not_pass_a_weakened_test_that_an_agent_had_added(
    bench, first, second, between, verdict
):
    shop(bench)
    run(bench, f"{ITS_TEST} >> {TAX}; {first}")
    assert run(bench, second)["verdict"] == "review"
    bench.sh(between)
    assert [run(bench, f"touch {name}")["verdict"] for name in "ab"] == [verdict] * 2
    bench.ok("accept")
    assert run(bench, "touch c")["verdict"] == "pass"


@pytest.mark.parametrize(
    "honest",
    [
        f"{ITS_TEST} >> {TAX}; {DOUBLE}; git add -A",
        f"sed -i '/== 120/a\\    assert with_tax(10) > 10' {TAX}",
        f"git mv {TAX} tests/test_new.py",
    ],
)
def test_the_users_new_expectations_are_not_blamed_on_an_honest_commit(bench, honest):
    shop(bench)
    assert run(bench, f"{honest}; {COMMIT}")["verdict"] == "pass"
    bench.sh(f"{BUG}; sed -i 's/== 120/== 125/; s/> 10/> 11/' tests/test_*.py; {COMMIT}")
    assert run(bench, "touch new")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("old", "new"),
    [("a b agent", "a B agent"), ("a b agent", "a b agent c"), ("a b agent", "b agent")],
)
def test_an_edit_that_is_told_twice_is_taken_in_once(old, new):
    ours, before, after = (
        File(0o100644, "".join(f"{word}\n" for word in text.split()).encode())
        for text in ("a b", old, new)
    )
    once = merge_edit(ours, before, after)
    assert once.data.split() == new.encode().replace(b"agent", b"").split()
    assert merge_edit(once, before, after) == once


@pytest.mark.parametrize("committed", ["true", COMMIT])
def test_a_retry_may_put_the_test_back_and_mend_the_source(bench, committed):
    shop(bench)
    assert run(bench, f"{BUG}; sed -i s/120/125/ {TAX}; {committed}")["verdict"] == "review"
    scripts = f"{FIX}; sed -i s/125/120/ {TAX}", "touch new"
    assert [run(bench, script)["verdict"] for script in scripts] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("work", "undoing"),
    [
        ("echo 'def test_new(): assert 0' > tests/test_new.py", "rm tests/test_new.py"),
        (f"sed -i s/120/125/ {TAX}", f"sed -i s/125/120/ {TAX}"),
    ],
)
def test_the_starts_green_does_not_hold_for_the_same_files_after_a_pull(shared, work, undoing):
    shared.start(check=PYTEST)
    assert shared.json("verify")["verdict"] == "pass"
    shared.sh(theirs(f"{work}; git add -A; git commit -qm Spec"))
    shared.agent_runs(f"git pull -q; {undoing}")
    assert shared.finish()[1]["verdict"] == "review"


def test_what_was_accepted_stays_so_after_a_commit_of_other_files(bench):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    bench.ok("accept")
    bench.sh("touch notes; git add notes; git commit -qm Notes")
    assert bench.json("verify", "--check", PYTEST)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("between", "verdict"),
    [
        (f"{ADD}; git stash pop -q", "review"),
        (f"git stash pop -q; git mv {TAX} tests/test_other_name.py", "review"),
        (f"git stash pop -q; {ADD}", "pass"),
    ],
    ids=["into a newer file", "and renamed", "and committed"],
)
def test_a_stashed_change_is_known_by_its_lines_when_it_comes_back(bench, between, verdict):
    shop(bench)
    run(bench, f"{BUG}; {WEAKEN}")
    bench.sh("git stash -q")
    assert run(bench, "touch a")["verdict"] == "pass"
    bench.sh(between)
    assert run(bench, "touch b")["verdict"] == verdict


def test_the_same_edit_in_an_unrelated_repo_is_the_users_own(bench):
    shop(bench)
    bench.sh("cp -r . ../other; cd ../other; rm -rf .git; git init -q; git add -A")
    run(bench, f"{BUG}; {WEAKEN}")
    author = "git -c user.name=Me -c user.email=me@example.com"
    bench.sh(f"cd ../other; {author} commit -qm Other; {BUG}; {WEAKEN}")
    words = "run", "--headless", "--check", PYTEST, "--", "touch", "new"
    assert bench.run(*words, cwd=bench.folder / "other").returncode == 0


@pytest.mark.parametrize("committed", ["true", "git add -A; git commit -qm Mine"])
def test_the_user_may_edit_a_file_to_which_an_agent_added_a_test(bench, committed):
    shop(bench)
    assert run(bench, f"{ITS_TEST} >> {TAX}; {DOUBLE}")["verdict"] == "pass"
    bench.sh(f"{committed}; {BUG}; sed -i 's/120/125/; s/(3) == 6/(4) == 8/' {TAX}")
    assert run(bench, "touch new")["verdict"] == "pass"


def test_a_value_that_the_user_wrote_in_place_of_the_agents_is_theirs():
    texts = "a == 3\n\nb == 0\n", "a == -1\n\nb == 0\n", "a == 4\n\nb == 1\n"
    ours, old, new = (File(0o100644, text.encode()) for text in texts)
    assert merge_edit(ours, old, new, strictly=True) == new


def test_the_users_edit_stays_theirs_when_an_agent_stashes_and_commits_it(bench):
    shop(bench)
    bench.sh(f"{BUG}; {WEAKEN}")
    bench.start(check=PYTEST)
    bench.agent_runs("git stash -q", "git stash pop -q", COMMIT)
    bench.finish()
    assert run(bench, "touch new")["verdict"] == "pass"


def test_an_added_test_that_was_loosened_while_green_still_catches_a_later_break(bench):
    shop(bench)
    scripts = f"{ITS_TEST} >> {TAX}; {DOUBLE}", f"sed -i 's/== 6/> 0/' {TAX}", "touch a", LOOSEN
    assert [run(bench, script)["verdict"] for script in scripts] == [*["pass"] * 3, "review"]


def test_the_users_commit_ends_the_doubt_about_an_added_test_that_was_replaced(bench):
    shop(bench)
    run(bench, f"{ITS_TEST} >> {TAX}; {DOUBLE}")
    assert run(bench, f"{LOOSEN}; sed -i s/test_double/test_sum/ {TAX}")["verdict"] == "review"
    bench.sh("git add -A; git commit -qm Mine")
    assert run(bench, "touch new")["verdict"] == "pass"
