"""The ways in which other tools' rollbacks have lost data."""

import mmap
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.trees import picture


def round_trip(bench, damage, **env):
    """Checkpoints, does the damage, rolls back and undoes, with each tree exact."""
    before = picture(bench.root)
    bench.ok("checkpoint", "good", **env)
    bench.sh(damage)
    after, repos = picture(bench.root), git_folders(bench)
    assert after != before
    bench.ok("rollback", "good", "--yes", **env)
    assert picture(bench.root) == before
    bench.ok("undo", "--yes", **env)
    assert picture(bench.root) == after
    assert git_folders(bench) == repos


def git_folders(bench):
    return {
        file: (file.read_bytes(), file.stat().st_mtime_ns)
        for file in bench.folder.rglob("*")
        if ".git" in file.parts and file.is_file()
    }


def limit_files_to(size):
    config = Path.home() / ".config/stepwatch/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'[store]\nmax_file_size = "{size}"\n')
    return {"STEPWATCH_CONFIG": str(config)}


@pytest.mark.parametrize(
    "setup", ["true", "git init -q", "git init -q; git add key; git commit -qm A"]
)
def test_modes_links_empty_folders_and_odd_names(bench, setup):
    bench.write(
        {"公共.cpp": "a", "🙂": "b", "app/[locale]/page.tsx": "c", "git~1": "d", "key": "e"}
    )
    bench.sh(f"chmod 600 key; mkdir -m 700 empty; ln -s key link; {setup}")
    round_trip(bench, "rm -r 公共.cpp 🙂 app empty link; echo x > app; mkdir link; chmod 755 key")
    assert all(
        name in bench.ok("diff", "good") for name in ("公共.cpp", "🙂", "[locale]", "600 → 755")
    )


def test_a_submodule_and_a_nested_repo_with_no_commit(bench):
    bench.sh("git init -q ../lib; cd ../lib; echo 1 > lib.c; git add .; git commit -qm A")
    bench.commit()
    bench.sh(
        "git -c protocol.file.allow=always submodule add -q ../lib;"
        "git init -q nested; echo 1 > nested/n"
    )
    round_trip(bench, "echo 2 > lib/lib.c; rm nested/n")
    assert [file["path"] for file in bench.json("diff", "good")["files"]] == [
        "lib/lib.c",
        "nested/n",
    ]


def test_the_users_config_filters_locks_and_variables_play_no_part(bench):
    bench.write({"mixed.txt": b"a\r\nb\n", ".gitattributes": "* text=auto filter=count\n"})
    bench.commit()
    spy = f"touch {bench.folder}/called"
    settings = [
        f"{key} '{spy}'" for key in ("filter.count.clean", "core.fsmonitor", "diff.external")
    ]
    for setting in (*settings, "core.autocrlf true", "commit.gpgsign true", "color.ui always"):
        bench.sh(f"git config --global {setting}")
    bench.write({".git/index.lock": ""})
    env = {
        "GIT_INDEX_FILE": str(bench.root / ".git/index"),
        "GIT_DIR": "/nowhere",
        "GIT_OBJECT_DIRECTORY": "/no",
    }
    round_trip(bench, r"printf 'a\nb\n' > mixed.txt", **env)
    assert bench.json("diff", "good", **env)["files"][0]["hunks"][0]["lines"][:2] == ["-a\r", "+a"]
    assert not (bench.folder / "called").exists()


def test_a_linked_worktree_as_the_project(bench):
    bench.commit()
    bench.sh("git worktree add -q ../linked")
    bench.root = bench.folder / "linked"
    round_trip(bench, "rm app.txt; touch new")


def test_a_subfolder_of_a_monorepo_stays_inside_itself(bench):
    bench.write(
        {"api/package.json": "{}", "api/out/big": "", "web/page": "1", ".gitignore": "/api/out/\n"}
    )
    bench.commit()
    api = bench.root / "api"
    assert bench.json("checkpoint", cwd=api)["not_covered"] == [
        {"path": "out", "reason": "ignored folder"}
    ]
    bench.write({"api/new": "", "web/page": "2"})
    assert bench.json("rollback", "git:HEAD", "--yes", cwd=api)["removed"] == ["new"]
    assert bench.read("web/page") == "2"


def test_tracked_but_ignored_files_are_covered(bench):
    bench.write({".gitignore": "build/\n", "build/kept.js": "1", "build/made.js": "1"})
    bench.sh("git init -q; git add -f build/kept.js")
    round_trip(bench, "echo 2 > build/kept.js")
    assert [file["path"] for file in bench.json("diff", "good")["files"]] == ["build/kept.js"]


def test_an_ignored_env_file_is_restored_and_never_shown(bench):
    bench.write({".gitignore": ".env\n", ".env": "KEY=secret\n"})
    round_trip(bench, "echo KEY=other > .env")
    assert "KEY=" not in bench.ok("diff", "good") + bench.ok("rollback", "good", "--dry-run")


def test_an_ignored_file_goes_only_if_a_step_made_it(bench):
    bench.write({".gitignore": ".env*\n"})
    bench.start()
    bench.agent_runs("echo 1 > .env.agent")
    bench.finish()
    bench.write({".env.mine": "2"})
    assert ".env.mine" in bench.ok("rollback", 0, "--yes")
    assert (bench.has(".env.agent"), bench.has(".env.mine")) == (False, True)


@pytest.mark.parametrize(("first", "then"), [("data/\n", ""), ("", "data/\n")])
def test_a_change_of_gitignore_loses_no_data(bench, first, then):
    bench.write({".gitignore": first, "data/rows": "old"})
    bench.ok("checkpoint", "good")
    bench.write({".gitignore": then, "data/rows": "new", "data/more": "new"})
    after = picture(bench.root)
    bench.ok("rollback", "good", "--yes")
    assert (bench.read("data/rows"), bench.read("data/more")) == ("new" if first else "old", "new")
    bench.ok("undo", "--yes")
    assert picture(bench.root) == after


def test_a_file_over_the_limit_stays_and_is_named(bench):
    env = limit_files_to("1kB")
    bench.write({"grows": "small"})
    bench.start(**env)
    bench.agent_runs("echo 1 > small; seq 9999 > large; seq 9999 > grows")
    bench.finish()
    done = bench.json("rollback", 0, "--yes", **env)
    assert done["removed"] == ["small"]
    assert {kept["path"] for kept in done["kept"] if "size limit" in kept["reason"]} == {
        "large",
        "grows",
    }
    assert bench.read("grows") == bench.read("large")
    bench.ok("undo", "--yes", **env)
    assert bench.read("small") == "1\n"


def test_a_huge_file_and_a_pipe_are_listed_and_not_read(bench):
    with (bench.root / "disk.img").open("wb") as file:
        file.truncate(5 << 30)
    os.mkfifo(bench.root / "pipe")
    gaps = {kept["path"]: kept["reason"] for kept in bench.json("checkpoint")["not_covered"]}
    assert gaps == {"disk.img": "over the size limit", "pipe": "not a regular file"}


def test_a_folder_with_unsaved_content_is_not_replaced_by_a_file(bench):
    bench.write({"thing": "a file"})
    bench.ok("checkpoint", "good")
    bench.sh("rm thing; mkdir -p thing/node_modules; echo 1 > thing/node_modules/x")
    assert "holds unsaved files" in bench.ok("rollback", "good", "--yes")
    assert bench.read("thing/node_modules/x") == "1\n"


def test_it_never_writes_through_a_link(bench):
    bench.write(
        {"conf/a": "inside", "file": "inside", "../elsewhere/a": "outside", "../hard": "outside"}
    )
    round_trip(bench, "rm -r conf file; ln -s ../elsewhere conf; ln ../hard file")
    assert bench.read("../elsewhere/a") == bench.read("../hard") == "outside"


def test_only_paths_that_differ_are_touched_and_they_are_dated_now(bench):
    bench.write({"same": "1"})
    bench.ok("checkpoint", "good")
    bench.write({"app.txt": "bad"})
    same, edited = (os.stat(bench.root / name) for name in ("same", "app.txt"))
    bench.ok("rollback", "good", "--yes")
    assert os.stat(bench.root / "same").st_ctime_ns == same.st_ctime_ns
    assert os.stat(bench.root / "app.txt").st_mtime_ns > edited.st_mtime_ns


def test_a_write_that_raises_no_event_is_saved_before_a_rollback(bench):
    bench.start()
    bench.agent_runs("touch one")
    os.link(bench.root / "app.txt", bench.folder / "alias")
    with (bench.folder / "alias").open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:4] = b"mine"
    bench.ok("rollback", 0, "--yes")
    assert bench.read("app.txt") == "good\n"
    bench.ok("undo", "--yes")
    assert bench.read("app.txt") == "mine\n"


def test_as_an_ordinary_user_with_unreadable_files_and_read_only_folders(bench):
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root can read everything, and setpriv is not there to prevent it")
        as_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    else:
        as_user = []

    def stepwatch(*words):
        return subprocess.check_output([*as_user, "stepwatch", *words], cwd=bench.root, text=True)

    bench.write({"locked": "secret", "fixed/a": "1", "shut/b": "1"})
    bench.sh("chmod 0 locked shut; chmod 555 fixed")
    assert "(unreadable): locked, shut" in stepwatch("checkpoint", "good")
    bench.sh("chmod 755 fixed; echo 2 > fixed/a; touch fixed/b; chmod 555 fixed")
    stepwatch("rollback", "good", "--yes")
    assert (bench.read("fixed/a"), bench.has("fixed/b")) == ("1", False)
    assert (bench.root / "fixed").stat().st_mode & 0o777 == 0o555
    bench.sh("chmod 700 locked shut fixed")


def test_tracked_files_in_a_folder_that_looks_like_a_cache_are_covered(bench):
    bench.write({"src/x": "1"})
    bench.commit()
    bench.write({"src/CACHEDIR.TAG": ""})
    round_trip(bench, "echo 2 > src/x")


@pytest.mark.parametrize("meanwhile", ["true", "rm b; echo mine > c", "git checkout -qb other"])
def test_the_next_command_finishes_a_rollback_and_spares_later_changes(bench, meanwhile):
    bench.write(dict.fromkeys("abc", "old"))
    bench.commit()
    bench.ok("checkpoint", "good")
    bench.write(dict.fromkeys("abc", "new"))
    crash = (
        "import os; from stepwatch.cli.main import main; rename = os.rename\n"
        "def once(a, b, **at): rename(a, b, **at); b == b'a' and os._exit(9)\n"
        "os.rename = once; main(['rollback', 'good', '--yes'])"
    )
    assert subprocess.run(["python", "-c", crash], cwd=bench.root).returncode == 9
    bench.sh(meanwhile)
    assert "cut short" in bench.run("status").stderr
    expected = {"t": ["old"] * 3, "r": ["old", None, "mine\n"], "g": ["old", "new", "new"]}
    assert [bench.read(n) if bench.has(n) else None for n in "abc"] == expected[meanwhile[0]]


def test_a_step_with_more_file_events_than_the_kernel_queues(bench):
    bench.write({"a": "", "b": ""})
    queue = Path("/proc/sys/fs/inotify/max_queued_events")
    flood = f"for n in range({queue.read_text().strip() if queue.exists() else 1}): " + (
        "__import__('os').utime('a'); __import__('os').utime('b')"
    )
    bench.start()
    bench.agent_runs(f'python -c "{flood}"; echo bad > app.txt; mkdir d; mv d e', "touch e/f")
    assert [step["files"] for step in bench.steps()] == [["app.txt", "e/"], ["e/f"]]
