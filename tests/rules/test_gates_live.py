"""The gates with a disk and a repo to look at. The commands are only read."""

import os
import subprocess
import time
from pathlib import Path

import pytest

from stepwatch import system
from stepwatch.formats.named_tools import named_call
from stepwatch.model.policy import Pattern
from stepwatch.rules.gates.danger import danger
from stepwatch.rules.gates.live_places import live_places
from stepwatch.rules.gates.patterns import allowing, covered, matches
from stepwatch.rules.gates.writes import written
from stepwatch.store.trees import Gap
from tests.rules.gate_cases import edit, shell

FILES = (
    "app.py tests/test_a.py tests/unit/test_b.py lib/data/users.csv lib/data/run.log big.bin"
    " node_modules/a/index.js dist/app.js sandbox/pyvenv.cfg plugin/.git/HEAD ../notes/a.txt"
)
GAPS = {
    **dict.fromkeys((b"lib/data", b"node_modules", b"dist", b"sandbox"), Gap.IGNORED_FOLDER),
    b"empty": Gap.IGNORED_FOLDER,
    b"big.bin": Gap.TOO_LARGE,
    b"plugin/.git": Gap.GIT,
}


def git(root, command):
    subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True)


@pytest.fixture
def root():
    root = Path.home().resolve() / "shop [2]"
    for name in FILES.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text")
    (root / "empty").mkdir()
    (root / "link").symlink_to("../notes")
    (root / ".gitignore").write_text("data/\nnode_modules/\ndist/\nsandbox/\nplugin/\n")
    git(root, "init -b main")
    git(root, "add .gitignore app.py tests")
    git(root, "commit -m Start")
    return root


def places(root, worktrees=(), since=None, **env):
    since = time.time() + 60 if since is None else since
    return live_places(root, "", {"HOME": os.environ["HOME"], **env}, worktrees, GAPS, since)


def asked(root, *commands, **more):
    return [command for command in commands if danger(shell(command), places(root, **more))]


BY_TOPIC = {
    # The commands that lose something in the project of `root`, and others like them that do not.
    "a delete asks only if something is lost": (
        (
            *("rm -r lib", "rm -r lib/data/*", "rm lib/data/users.csv", "rm -rf *", "rm *.bin"),
            *("rm -r plugin", "find . -name '*.csv' -delete", "find . -type f | xargs rm"),
            *("git clean -fdx", "git clean -fdX lib", "git clean -f", 'rm -rf "$UNSET"/*'),
            *("sqlite3 big.bin 'drop table a'", '. ./env.sh; rm -rf "$UNSET"/*'),
        ),
        (
            *("rm -r tests app.py", "rm -r node_modules dist sandbox empty", "rm -r dist/*"),
            *("rm lib/data/run.log lib/data/none", "find . -name '*.js' -delete", "mv lib old"),
            *(
                "git clean -fdx -e data -e big.bin -e plugin",
                "git clean -fdx dist",
                "git clean -ndx",
            ),
            *("git clean -fd tests", "git reset --hard"),
            "sqlite3 app.py 'drop table a'",
        ),
    ),
    "find says what it would take": (
        (
            *("find . -name HEAD -delete", "find . -path '*/objects/*' -type f -exec rm {} +"),
            *("find . -name 'index*' -print0 | xargs -0 rm", "find lib -size -9 -type f -delete"),
            "find . -path ./lib -prune -o -name '*.csv' -delete",
            "find . -type f -path './.git/*' -exec sed -i s/a/b/ {} +",
            *(
                "for f in $(find lib -name '*.csv'); do rm $f; done",
                "find l* -iname '*.CSV' -delete",
            ),
        ),
        (
            *("find . -mtime +30 -delete", "find . -name '*.sample' -delete"),
            *("find . -type d -empty -delete", "find . -type d -empty -exec rmdir {} +"),
            "find . -path ./lib -prune -o -name '*.csv' -exec rm {} +",
            "find . -name '*.py' -exec sed -i s/a/b/ {} +",
        ),
    ),
    "a listing says what it hands on": (
        (
            *("rm -rf $(ls -A)", "rm -rf `ls`", "rm -rf $(ls -A 2>/dev/null | grep -v '^.git$')"),
            *("git ls-files -oi --exclude-standard | xargs rm -f", "rm $(git ls-files -o lib)"),
            *(
                "git ls-files -oz | grep -z csv | xargs -0 rm",
                'ls | while read f; do rm -r "$f"; done',
            ),
            *(
                "fd -H -I -t f -x rm",
                "fd -Ie csv -X rm",
                "fd -u '^users' | xargs rm",
                "fd -HIx rm {}",
            ),
            *(
                "fd . lib/data -x rm",
                "fd -I -g '*.csv' -x rm",
                "gfind . -type f -delete",
                "grm -r lib",
            ),
            *("all=$(ls -A); rm -rf $all", "rm $(ls -t | head -1)"),
        ),
        (
            *("git ls-files | xargs rm", "git ls-files -oi --exclude-standard dist | xargs rm"),
            *("rm -r $(ls | grep -vE 'lib|big|plugin')", r"ls | grep 'dist\|tests' | xargs rm -r"),
            *(
                "fd -e csv -x rm",
                "fd -HI -e pyc -x rm",
                "fd -I -E data -e csv -x rm",
                "fd -u -x wc",
            ),
            *("fd -u '^app' -x rm", "wc -l $(git ls-files -o)", "rm $(ls *.py | head -1)"),
        ),
    ),
    "a dropped stash takes the files that it took": (
        (
            *("git stash --all && git stash drop", "git stash push -am x lib; git stash clear"),
            "git stash -u && git stash drop",
        ),
        (
            *(
                "git stash -a",
                "git stash && git stash drop",
                "git stash -a -- dist && git stash drop",
            ),
            "git stash -a && git stash apply && git stash drop",
        ),
    ),
    "a move does not hide a delete": (
        (
            *("mv lib/data old && rm -rf old", "mv lib old; mv old older; rm older/data/users.csv"),
            *("mv big.bin tests; rm -r tests", "mv big.bin /tmp/big.old && rm /tmp/big.old"),
        ),
        ("mv tests old; rm -r old", "mv dist old; rm -r old", "mv lib old; rm -r tests"),
    ),
    "pushes by other programs": (
        (
            *("jj git push --deleted", "jj -R . git push --all --deleted --remote up"),
            *("jj bookmark delete a && jj git push -b a", "jj b s a -B -r @--; jj git push"),
            *("hub push --force", "unheard-of git push --force", "unheard-of -x 1 git push -f"),
        ),
        (
            *("jj git push", "jj git push -b a", "jj git push --deleted --dry-run", "hub push"),
            *("jj describe -m 'git push --force'", "jj bookmark delete a && jj git push -b b"),
        ),
    ),
}


@pytest.mark.parametrize("topic", BY_TOPIC)
def test_only_the_commands_that_lose_something_are_asked_about(root, topic):
    losing, others = BY_TOPIC[topic]
    assert asked(root, *losing, *others) == [*losing]


def test_git_says_what_a_clean_would_take(root):
    (root / "lib/data/old").mkdir()
    (root / "lib/data/old/a.log").write_text("text")
    (root / "lib/kept.py").write_text("text")
    git(root, "add lib/kept.py big.bin")
    losing = (
        *("git clean -fX -- lib/data/old/a.log", "cd lib && git clean -fdX data/old"),
        *("git clean -ffdx plugin", 'git clean -fdx "$(cat list)"', "git clean -qfdx"),
        "rm .gitignore && git clean -fd",
    )
    assert asked(root, *losing, "git clean -fd", "git clean -fdX dist") == [*losing]
    assert (root / "lib/data/users.csv").exists() and (root / "dist/app.js").exists()


def test_an_alias_of_git_is_read_and_not_run(root):
    with (root / ".git/config").open("a") as config:
        config.write("[alias]\nship = push\nwipe = !touch ran && git clean -fdx\nloop = loop\n")
    losing = ["git ship -f", "git -C tests wipe", "git wipe"]
    assert asked(root, *losing, "git ship", "git loop", "git unknown") == losing
    assert not (root / "ran").exists()


def test_a_name_that_git_quotes_is_read_back(root):
    (root / 'é "1".bin').write_text("text")
    gaps = {'é "1".bin'.encode(): Gap.TOO_LARGE}
    ruling = danger(shell("git clean -f"), live_places(root, "", os.environ, (), gaps))
    assert ruling.reason == 'deletes é "1".bin, which no checkpoint has'


FROM_A_LIST = (
    *("rm -r $(cat list)", "rm -r `cat list`", "rm -r $(< list)", "rm -r $(sort -u < list)"),
    *("xargs rm -r < list", "xargs -a list rm -r", "cat list | xargs rm -rf"),
    *("sort < list | xargs -I{} rm -r {}", "grep -v '^#' list 2>/dev/null | xargs rm -r"),
    *(r"tr '\n' '\0' < list | xargs -0 rm -r", "tail -n 500 list | sudo xargs -r rm -r"),
    *("xargs -I% sh -c 'rm -r %' < list", "xargs sh -c 'rm -r \"$@\"' _ < list"),
    'while read f; do rm -rf "$f"; done < list',
    'while IFS= read -r f || [ -n "$f" ]; do rm -rf -- "$f"; done < list',
    'cat list | while read -r f; do echo "$f"; rm -rf "$f"; done',
    'while read f; do rm -rf "$f"; done < <(grep . list)',
    *('for f in $(cat list); do rm -r "$f"; done', "all=$(cat list); rm -r $all"),
    *('all=($(cat list)); rm -r "${all[@]}"', "cd tests && cd .. && parallel rm -r < list"),
    *("bash -c 'rm -r $(cat list)'", "rtk rm -r $(cat list)", "echo $(cat list) | xargs rm -r"),
)


@pytest.mark.parametrize("last", ["lib/data/users.csv", "lib", "../notes/a.txt", ".git"])
def test_the_paths_of_a_list_are_judged_as_if_typed(root, last):
    saved = ["app.py", "dist", "lib/data/run.log", *(f"tests/{n}.py" for n in range(120))]
    (root / "list").write_text("\n".join(saved))
    assert asked(root, *FROM_A_LIST) == []
    (root / "list").write_text("\r\n".join([*saved, last, ""]), "utf-8-sig")
    assert asked(root, *FROM_A_LIST) == [*FROM_A_LIST]


def test_every_value_of_a_long_loop_is_judged(root):
    loops = ['while read f; do rm "lib/data/$f"; done < list']
    loops.append("for f in $(cat list); do rm lib/data/$f; done")
    names = [f"{n}.csv" for n in range(300)]
    (root / "list").write_text("\n".join(names))
    assert asked(root, *loops) == []
    (root / "list").write_text("\n".join([*names, "users.csv"]))
    assert asked(root, *loops) == loops


def test_a_listed_path_is_certain_to_be_written_unless_a_filter_may_spare_it(root):
    (root / "list").write_text("app.py\nbig.bin\n")
    assert written(shell("xargs rm < list"), places(root)) == ["big.bin", "app.py"]
    assert written(shell("head -1 list | xargs rm"), places(root)) == []


def test_a_delete_of_unknown_paths_asks_if_they_may_be_unsaved(root):
    (root / "list").write_text("app.py\n")
    (root / "long").write_text("app.py\n" * 6000)
    os.mkfifo(root / "pipe")
    losing = (
        *("rm -rf $(mystery)", "mystery | xargs rm", 'rm -rf "$(mystery)"/', 'rm -r "lib/$X"'),
        *('rm "./$X.csv"', 'rm -r "./$X"', 'rm -r "../$X"', 'rm "lib/data/u$X"', 'rm "$X".txt'),
        *("xargs rm < pipe", "xargs rm < long", "xargs rm < /dev/stdin", "rm $(cat none)"),
        *("ls > list; xargs rm < list", "make; rm $(cat list)", "sed s/a/b/ list | xargs rm"),
        *("sort -o list a; xargs rm < list", "{ mystery; cat list; } | xargs rm"),
        *("mystery | cat list - | xargs rm", 'mapfile -t all < list; rm "${all[@]}"'),
        "rm " + "$(cat " * 400 + "list" + ")" * 400,
        *('mystery | while read f; do rm "$f"; done', 'find "$X" -name "*.txt" -delete'),
        *("grep -rl text lib | xargs rm", 'while IFS=, read a b; do rm "$a"; done < list'),
    )
    others = (
        *('rm -r "tests/$X"', 'rm -r "dist/$X"', 'rm "out_$X.txt"', 'rm "lib/data/$X.log"'),
        *("rm -f $(find . -name '*.orig')", "for f in $(find . -name '*.orig'); do rm $f; done"),
        *("ls > other; xargs rm < list > log", "grep -rl text tests | xargs rm"),
        *('for f in *.py; do rm -f "${f%.py}.txt"; done', "git diff --name-only | xargs rm"),
        *("find tests -type f | xargs grep -l text | xargs rm", 'find "$X" -name "*.pyc" -delete'),
        *('clean() { rm -r "$@"; }; clean dist tests', 'all=(dist tests); rm -r "${all[@]}"'),
    )
    assert asked(root, *losing, *others) == [*losing]


@pytest.mark.parametrize("place", ["../second", ".trees/second"])
def test_a_file_of_another_worktree_asks_unless_git_or_a_build_has_it(root, place):
    git(root, f"worktree add {place}")
    tree = (root / place).resolve()
    for name in ("app.py", "new/a.py", "tests/new.py", "data/a.csv", "data/a.log", "dist/a.js"):
        (tree / name).parent.mkdir(exist_ok=True)
        (tree / name).write_text("work")
    losing = (
        *("rm app.py", "rm new/a.py", "unlink data/a.csv", "rm -r tests", "rm *.py"),
        *("echo > app.py", "cp .gitignore new/a.py", "find . -name '*.csv' -delete"),
        *('rm "new/$X"', "rsync -a --delete /tmp/a/ new/", "mv app.py old; rm old"),
    )
    others = ("rm tests/test_a.py", "rm -r dist tests/unit", "rm data/a.log none", "echo > b.py")
    commands = [f"cd {place} && {command}" for command in (*losing, *others)]
    assert asked(root, *commands, worktrees=[tree]) == commands[: len(losing)]


def test_a_mirror_asks_about_what_it_does_not_spare(root):
    spared = "--exclude={.git,lib/,/plugin,'*.bin'}"
    losing = (
        *("rsync -a --delete /tmp/a/ ./", "rsync -a --del --exclude .git /tmp/a/ ."),
        *("rsync -a --delete /tmp/lib .", f"rsync -a --delete-excluded {spared} /tmp/a/ ."),
    )
    others = (
        *("rsync -a /tmp/a/ .", "rsync -an --delete /tmp/a/ .", "rsync -a --delete /tmp/tests ."),
        f"rsync -a --delete {spared} /tmp/a/ .",
    )
    assert asked(root, *losing, *others) == [*losing]


def test_empty_folders_matter_once_the_refs_are_packed(root):
    commands = ["find . -type d -empty -delete", "find . -depth -type d -empty -exec rmdir {} +"]
    git(root, "pack-refs --all")
    assert asked(root, *commands, "find tests -type d -empty -delete") == commands


def test_a_submodule_goes_unasked_only_if_it_holds_no_data(root):
    git(root, "clone . lib/part")
    git(root, "add lib/part")
    commands = ["git submodule deinit -f lib/part", "git submodule deinit --all", "git rm -rf lib"]
    gaps = {b"lib/part/.git": Gap.GIT, b"lib/part/data": Gap.IGNORED_FOLDER}
    here = live_places(root, "", os.environ, (), gaps)
    assert not any(danger(shell(command), here) for command in commands)
    (root / "lib/part/data").mkdir()
    (root / "lib/part/data/rows.csv").write_text("ignored")
    assert all(danger(shell(command), here) for command in commands)
    assert not danger(shell("git rm app.py; git rm --cached lib/part"), here)


def test_work_in_another_worktree_is_in_no_checkpoint(root):
    tree = root.parent / "trees/second"
    git(root, "worktree add ../trees/second")
    losing = [
        'for w in ../trees/*; do git worktree remove --force "$w"; done',
        'for w in ../trees/*/; do git -C "$w" clean -fd; done',
        *("git worktree remove -f ../trees/*", "git -C ../trees/second reset --hard"),
        "cd ../trees/second && git restore app.py",
        "cd ../trees/second && git stash && git stash drop",
    ]
    others = ["git -C ../trees/second clean -fdX", "git -C ../trees/second checkout -- tests"]
    (tree / "dist").mkdir()
    (tree / "dist/app.js").write_text("built")
    assert asked(root, *losing, *others, worktrees=[tree]) == []
    (tree / "app.py").write_text("changed")
    (tree / "new.py").write_text("new")
    assert asked(root, *losing, *others, worktrees=[tree]) == losing
    assert asked(root, 'git worktree remove -f "../trees/$(cat name)"', worktrees=[tree])


def test_asking_find_runs_and_writes_nothing(root):
    before = sorted(root.rglob("*"))
    actions = ("-delete", "-exec touch ran ;", "-execdir touch ran ;", "-fprint ran", "-fls ran")
    asked(root, *(f"find . {action} -delete".replace(";", r"\;") for action in actions))
    assert sorted(root.rglob("*")) == before


def test_a_worktree_goes_unasked_only_if_it_holds_no_work(root):
    tree = root.parent / "second"
    git(root, "worktree add ../second")
    forced = ["git worktree remove -f ../second", "git worktree remove --force second"]
    forced.append("rm -rf ../second")
    commands = [*forced, "git worktree remove ../second"]
    (tree / "dist").mkdir()
    (tree / "dist/app.js").write_text("built")
    assert asked(root, *commands, worktrees=[tree]) == []
    (tree / "app.py").write_text("new work")
    assert asked(root, *commands, worktrees=[tree]) == forced
    git(tree, "commit -am Work")
    assert asked(root, *commands, worktrees=[tree]) == []
    git(tree, "switch --detach")
    git(tree, "commit --allow-empty -m Loose")
    assert asked(root, *commands, worktrees=[tree]) == commands
    git(tree, "switch second")
    (tree / "data").mkdir()
    (tree / "data/rows.csv").write_text("ignored")
    assert asked(root, *commands, worktrees=[tree]) == commands


def test_asking_git_runs_no_filter(root):
    tree = root.parent / "second"
    git(root, "worktree add ../second")
    (root / ".git/info/attributes").write_text("*.py filter=mark\n")
    with (root / ".git/config").open("a") as config:
        config.write('[filter "mark"]\nclean = "touch ran; cat"\nrequired = true\n')
    (tree / "app.py").write_text("same")
    assert asked(root, "git worktree remove -f ../second", worktrees=[tree])
    assert not (tree / "ran").exists()
    git(tree, "status")
    assert (tree / "ran").exists()


def test_names_match_as_a_case_folding_disk_matches_them(root, monkeypatch):
    losing = (
        *("rm -rf .GIT", "RM -r lib/data", "Git push -f", "rm LIB/Data/*", "SUDO /bin/Rm ~/a"),
        *("cd LIB && rm -r DATA", "mystery Git push -f", "find LIB -name '*.csv' -delete"),
    )
    inside = "echo > '../SHOP [2]/a.py'"
    assert asked(root, *losing, inside) == [inside]
    assert not matches(Pattern(path=".env"), shell("echo > .ENV"), places(root))
    monkeypatch.setattr(system, "folds_case", lambda folder: True)
    assert asked(root, *losing, inside) == [*losing]
    assert written(shell("rm TESTS/Test_A.py"), places(root)) == ["tests/test_a.py"]
    assert matches(Pattern(path=".env"), shell("echo > .ENV"), places(root))
    assert matches(Pattern(path="Tests/**"), edit("TESTS/new.py", root), places(root))
    assert matches(Pattern(command="npm install"), shell("NPM install"), places(root))
    assert not matches(Pattern(command="npm install"), shell("npm INSTALL"), places(root))


def test_a_branch_is_reset_unasked_unless_its_commits_are_lost(root):
    git(root, "switch -c spike")
    git(root, "commit --allow-empty -m Try")
    git(root, "switch main")
    losing = (
        *("git checkout -B spike main", "git branch -f spike", "git switch -C spike"),
        *("git branch -M spike", "git branch -M main spike"),
    )
    others = (
        *("git checkout -B new main", "git branch -M main", "git checkout -B spike spike"),
        *("git branch -M spike trial", "git checkout -f spike", "git branch -f main spike"),
        "git merge spike && git branch -f spike",
    )
    assert asked(root, *losing, *others) == [*losing]


def test_an_unsaved_file_is_overwritten_unasked_if_this_run_wrote_it(root):
    commands = ["make > lib/data/users.csv", "cp app.py lib/data/users.csv"]
    assert asked(root, *commands, "make > lib/data/new.csv", "make >> big.bin") == commands
    assert not asked(root, *commands, since=0)


def test_a_link_is_followed_as_the_command_would(root):
    through = ["echo > link/a.txt", "rm -r link/", "rm link/*", "cp app.py link"]
    assert asked(root, *through, "rm -r link", "ln -sfn tests link") == through
    assert danger(edit("link/new", root), places(root)).path == str(root.parent / "notes/new")


def test_a_link_that_the_line_takes_away_leads_nowhere(root):
    (root / "lib/note").symlink_to("../../notes/a.txt")
    harmless = (
        *("rm lib/note; echo > lib/note", "unlink lib/note && cp app.py lib/note"),
        *("rm link; mkdir link; echo > link/a.txt", "mv link old; mkdir link; touch link/a"),
        *("ln -sfn tests link; echo > link/a.txt", "rm link; ln -s tests link; rm -r link/unit"),
        *("mv lib old; mkdir lib; echo > lib/note", "mv app.py lib/note; echo >> lib/note"),
        *("install app.py lib/note", "sed -i s/a/b/ lib/note", "git checkout -- lib/note"),
        *("ln -s ../notes out; rm out; echo > out", "ln -s a a; echo > a"),
    )
    through = ("echo > lib/note; rm lib/note", "sed -i --follow-symlinks s/a/b/ lib/note")
    assert asked(root, *harmless, *through) == [*through]


def test_a_link_that_the_line_makes_is_followed(root):
    through = (
        *("ln -s ../notes out; echo > out/a.txt", "ln -s ../../notes/a.txt lib; echo > lib/a.txt"),
        *("mv link old; rm old/a.txt", "ln -s link again && cp app.py again"),
        *("ln -s ~/notes/a.txt a; date | tee a", "rm link; ln -s ../notes link; rm -r link/"),
    )
    assert asked(root, *through, "ln -s tests out; echo > out/a.txt") == [*through]
    assert written(shell("ln -s tests t; echo > t/a.py"), places(root)) == ["t", "tests/a.py"]


def test_an_allowed_command_takes_its_link_away_too(root):
    allowed = allowing(Pattern(command="rm link"), places(root))
    assert not danger(shell("rm link; mkdir link; echo > link/a.txt"), allowed)


def test_folders_that_count_as_inside(root):
    notes, write = str(root.parent / "notes"), "echo > ../notes/a"
    assert asked(root, write) and asked(root, write, TMPDIR=str(root.parent))
    assert not asked(root, write, worktrees=[notes])
    assert not asked(root, write, CODEX_HOME=notes)
    assert not asked(root, 'echo > "$TMPDIR/a"', TMPDIR=notes)


def test_a_branch_or_a_stash_asks_only_if_it_holds_something(root):
    git(root, "branch merged")
    git(root, "switch -c spike")
    git(root, "commit --allow-empty -m Try")
    commands = ["git branch -D merged", "git branch -D none", "git stash clear"]
    assert asked(root, *commands, "git branch -D spike") == ["git branch -D spike"]
    git(root, "branch copy")
    assert asked(root, "git branch -D spike", "git branch -D spike copy") == [
        "git branch -D spike copy"
    ]
    (root / "app.py").write_text("new")
    git(root, "stash")
    assert asked(root, "git stash clear")


@pytest.mark.parametrize(
    "command",
    ["rm -r tests", "mv tests old", "rm tests/*/*.py", "find tests -name 'test_b*' -delete"],
)
def test_a_file_is_written_through_its_folder_or_a_glob(command, root):
    paths = written(shell(command), places(root))
    assert covered(["test_b.py"], paths, places(root)) == ["tests/unit/test_b.py"]


def test_a_copy_into_a_folder_writes_only_its_own_name(root):
    assert written(shell("cp app.py tests"), places(root)) == ["tests/app.py"]


def test_names_that_no_file_can_have(root):
    odd = ("rm 'a\0b' 'c\0'*", "git branch -D 'a\0'", "git clean -fx 'a\0'", f"rm {'a' * 5000}")
    assert not asked(root, *odd, "cd 'a\0'; git stash drop; echo > b")


def test_every_command_that_replaces_unsaved_data_is_asked_about(root):
    replacing = (
        *("sed -i 2d {}", "sed -i '' 2d {}", "perl -i -ne print {}", "sort -o {} app.py"),
        *("curl -o {} host", "python -c \"open('{}', 'w')\"", "tar czf a.tgz --remove-files {}"),
    )
    keeping = ("sed -i.bak 2d {}", "sed -i .bak 2d {}", "sed 2d {}", "tar czf a.tgz {}")
    keeping += ("curl -C - -o {} host", "python -c \"open('{}', 'a')\"")
    losing = [form.format("lib/data/users.csv") for form in replacing]
    others = [form.format("lib/data/users.csv") for form in keeping]
    for path in "app.py", "dist/app.js", "node_modules/a/index.js", "lib/data/new.csv":
        others += [form.format(path) for form in replacing]
    assert asked(root, *losing, *others) == losing
    assert asked(root, *losing[:-1], since=0) == []


def test_a_tool_that_replaces_unsaved_data_is_asked_about(root):
    data = root / "lib/data/users.csv"
    assert danger(edit(data, root, "Write"), places(root)).reason.startswith("overwrites lib/data")
    assert not danger(edit(data, root, "Write"), places(root, since=0))
    assert not danger(edit(data, root, "Edit"), places(root))
    assert not danger(edit(root / "dist/app.js", root, "Write"), places(root))
    for header, is_lost in ("Add", True), ("Delete", True), ("Update", False):
        patch = f"*** Begin Patch\n*** {header} File: {data}\n+a\n*** End Patch"
        call = named_call("1", "apply_patch", {"input": patch}, str(root))
        assert bool(danger(call, places(root))) == is_lost


def test_sql_is_read_from_files_and_from_inline_code(root):
    (root / "reset.sql").write_text("\ufeffDROP TABLE IF EXISTS users;\r\n")
    (root / "seed.sql").write_text("/*\nDROP TABLE a;\n*/ INSERT INTO a VALUES ('b;\ntruncate c');")
    drops = "python -c \"import sqlite3; sqlite3.connect('{}').execute('DROP TABLE a')\"".format
    losing = (
        *("sqlite3 big.bin < reset.sql", "psql app -f reset.sql", "cat *.sql | psql app"),
        *("sqlite3 big.bin '.read reset.sql'", "sqlite3 -init reset.sql big.bin"),
        *("docker exec -i db psql app < reset.sql", 'mysql app -e "$(cat reset.sql)"'),
        "printf 'DROP TABLE users;' > r.sql && sqlite3 big.bin < r.sql",
        "cat > /tmp/r.sql <<E\nDROP TABLE users;\nE\npsql app -f /tmp/r.sql",
        drops("big.bin"),
        "python -c \"import psycopg; psycopg.connect('').execute('DROP TABLE a')\"",
    )
    others = (
        *("sqlite3 :memory: < reset.sql", "sqlite3 new.db < reset.sql", "sqlite3 < reset.sql"),
        *("sqlite3 ../new.db < reset.sql", "psql app -f seed.sql", "psql app_test -f reset.sql"),
        *("psql app -f none.sql", "cat reset.sql | grep psql", drops(":memory:"), drops("new.db")),
        "echo 'SELECT 1;' > reset.sql; psql app -f reset.sql",
        "python - <<E\nprint(\"db.execute('DROP TABLE a')\")\nE",
    )
    assert asked(root, *losing, *others) == [*losing]


def test_sql_that_cannot_be_read_is_asked_about(root):
    (root / "small.sql").write_text("INSERT INTO a\nVALUES (1);\n")
    (root / "large.sql").write_text("INSERT INTO a VALUES (1);\n" * 50_000)
    (root / "all.sql").write_text("\\i small.sql\n\\i large.sql\n")
    unread = (
        *("gunzip -c dump.sql.gz | psql prod", "curl -s https://a.example/d | mysql -uroot -p app"),
        *("psql app < <(./gen)", "psql app -f <(./gen)", 'psql app -tAc "$(./gen)"'),
        *('mysql app -e "$SQL"', 'echo "$(./gen)" | psql app', "psql app <<E\n$(./gen)\nE"),
        *("psql app -f large.sql", "mysql app < large.sql", "psql app -f all.sql"),
        *("./gen | grep -v x | tee log | psql -1 -f - app", "(./gen; echo 'commit;') | psql app"),
        *("./gen > small.sql && psql app -f small.sql", "gunzip d.sql.gz && psql app < d.sql"),
        *("zcat d.gz | docker exec -i db psql app", "ssh web 'zcat d.gz | mysql app'"),
        *("docker exec db psql app -f /d.sql", "zcat d.gz | sqlite3 big.bin", 'psql -f "$F" app'),
        *("./gen <<E | psql app\nselect 1\nE", "zcat d.gz | python manage.py dbshell"),
        *('sqlite3 big.bin "$(./gen)"', "pg_dump a | sudo -u postgres psql b"),
        *('psql app <<< "$(./gen)"', "zcat d.gz | sh -c 'psql app'"),
        "docker exec -i db sh -c 'exec mysql -uroot app' < large.sql",
    )
    others = (
        *("echo 'select 1' | psql", "cat small.sql | sqlite3 new.db", "cat small.sql | psql app"),
        *("zcat d.gz | sqlite3 new.db", "zcat d.gz | sqlite3 :memory:", "zcat d.gz | sqlite3"),
        *("zcat d.gz | sqlite3 app.py", "zcat d.gz | psql app_test", "sqlite3 new.db < large.sql"),
        *("zcat a.csv.gz | psql app -c 'copy a from stdin'", "psql app < <(echo 'select 1')"),
        *('psql "$URL" -c "select * from a where id = $ID"', 'psql app -c "$(cat small.sql)"'),
        *("psql \"$(./url)\" -c 'select 1'", 'psql "$(./url)" < small.sql', "psql app < /dev/null"),
        *("(echo 'begin;'; cat small.sql) | psql app", "cat <<E | psql app\nselect 1;\nE"),
        *("createdb app && psql app -f small.sql", "make && mysql -f app < small.sql"),
        *('docker exec db psql app -c "$(cat small.sql)"', "head -9 small.sql | psql app"),
        *("docker exec -i db psql app < small.sql", "cat small.sql > b.sql; psql app -f b.sql"),
        *("psql app -c 'select 1' | gzip", "sqlite3 big.bin .dump | sqlite3 new.db"),
        *('for f in s*.sql; do psql app -f "$f"; done', "psql app <<< 'select 1'"),
        *("./gen | sqlite3 big.bin '.import /dev/stdin a'", "yes | apt install mysql"),
        *('psql app -c "$(<small.sql)"', "psql app <<E\nselect a,\nsource from\nb;\nE"),
        "psql app <<'E'\nDO $$ BEGIN PERFORM 1; END; $$;\nE",
    )
    assert asked(root, *unread, *others) == [*unread]
    for command in unread:
        assert "cannot be read" in danger(shell(command), places(root)).reason


def test_a_sync_overwrites_as_a_copy_does(root):
    for name in "new/data/users.csv", "other/data/more.csv":
        (root.parent / name).parent.mkdir(parents=True)
        (root.parent / name).write_text("new")
    losing = (
        *("rsync app.py big.bin", "rsync -a ../new/data/users.csv lib/data", "rsync ../big.bin ."),
        *("rsync -a ../new/ lib/", "rsync -a ../new/data lib", "cp -r ../new/data lib"),
        *("cp -a ../new/. lib", "rsync -a ../new/* lib", "rsync -a web:data/ lib/data"),
        "scp web:users.csv lib/data/",
    )
    others = (
        *("rsync -a ../other/ lib/", "rsync -a ../new lib", "rsync -an ../new/ lib"),
        *("rsync -a --ignore-existing ../new/ lib", "rsync -a --exclude '*.csv' ../new/ lib"),
        *("rsync -a --exclude=/data/ ../new/ lib", "cp -rn ../new/data lib", "rsync lib/ web:lib"),
        *("rsync -a web:tests/ tests", "rsync big.bin app.py", "cp -r ../other/data lib"),
    )
    assert asked(root, *losing, *others) == [*losing]
