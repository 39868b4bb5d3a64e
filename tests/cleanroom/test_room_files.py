"""A reused room holds the checkpoint and nothing else, and the project's surroundings are safe."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.cleanroom.sites import make_site

LOOK = "find . -name .git -prune -o -print | sort | xargs ls -ld | cut -c1-10; grep -r . * | sort"


def test_all_that_an_earlier_check_altered_is_mended(site):
    names = "a/one", "a/two", "b/one", "b/two", "c/d/deep", "e/kept", "same", "gone", "mode"
    site.write({name: name for name in names} | {"node_modules/dep/index.js": "1"})
    site.write({"../outside/precious": "yes"})
    at = site.save()
    clean = site.ok(LOOK, at)
    vandal = f"""
        $PY -c "import os; os.rename('a', 'x'); os.rename('b', 'a'); os.rename('x', 'b')"
        for f in same node_modules/dep/index.js; do
            cp -p $f stray; tr a-z1 A-Z2 < stray > $f; touch -r stray $f
        done
        rm gone; mkdir gone; chmod 0 mode; touch c/d/new; chmod 0 c/d
        rm -r e; ln -s {site.folder}/outside e
    """
    with site.untouched(site.root, site.folder / "outside"):
        site.ok(vandal, at)
        assert site.ok(LOOK, at) == clean


def test_a_check_runs_as_the_user(site):
    assert site.ok("id -u") == site.sh("id -u")


def test_edits_last_for_one_layout(my_site):
    my_site.write({"a/one": "1", "a/two": "2", "b": "3"})
    at = my_site.save()
    edits = {"a/one": "x", "a/two": None, "b/new/deep": "y", "app.txt": None}
    assert my_site.ok("grep -r . * | sort", at, edits=edits).split() == ["a/one:x", "b/new/deep:y"]
    assert my_site.ok("cat a/* b app.txt", at) == "123good"


def test_links_and_large_files_do_not_lead_back(my_site):
    my_site.write({"big.bin": "x" * 1_100_000, "../beside": "beside"})
    my_site.sh("ln -s $PWD/app.txt absolute; ln -s ../beside out")
    at = my_site.save()
    my_site.write({"app.txt": "bad"})
    with my_site.untouched():
        for _ in range(2):
            command = "cat absolute; wc -c < big.bin; cat out; echo > absolute; echo > big.bin"
            assert my_site.ok(command, at).split() == ["good", "1100000", "beside"]


@pytest.mark.parametrize("target", ["../elsewhere", ".store/modules"])
def test_a_dependency_folder_that_is_a_link_is_lent(site, target):
    site.write({f"{target}/dep/index.js": "1", ".gitignore": ".store/\n"})
    site.sh(f"ln -s $PWD/{target} node_modules")
    with site.untouched(site.root, site.root / target):
        for _ in range(2):
            assert site.ok("cat node_modules/dep/index.js; rm -r node_modules/dep") == "1"
        site.ok("! test -e node_modules", fresh=True)


def test_git_stands_at_the_checkpoint_and_is_the_rooms_own(site):
    site.commit()
    old = site.save()
    site.write({"later.txt": ""})
    site.commit()
    command = "git rev-parse HEAD; git branch --show-current; git status -s; git ls-files"
    with site.untouched():
        assert site.ok(command, old).split() == [old["head"], "main", "app.txt"]
        site.ok("git commit -qm Inside --allow-empty; git tag inside; git gc -q --prune=now")
        assert site.ok("git tag; git status -s; git rev-list --count HEAD") == "2"


def test_the_git_folder_of_a_linked_worktree_is_safe(site):
    site.commit()
    site.sh("git worktree add -q ../linked")
    main, site.root = site.root, site.folder / "linked"
    command = "git branch --show-current; git commit -qm Inside --allow-empty; git branch -qD main"
    with site.untouched(main, site.root):
        assert site.ok(command) == "linked"
        if site.isolation == "namespace":
            site.check(f"git -C {main} tag inside")


def test_a_submodule_has_its_history_too(my_site):
    my_site.sh("git init -q ../lib; git -C ../lib commit -qm Lib --allow-empty; git init -q")
    my_site.sh(
        "git -C ../lib tag v1; git -c protocol.file.allow=always submodule -q add ../lib lib"
    )
    my_site.commit()
    with my_site.untouched():
        assert my_site.ok("git -C lib describe --tags; git -C lib tag v2; git status -s") == "v1"


@pytest.fixture
def monorepo(site):
    site.write({"apps/web/index.js": "old", "apps/web/package.json": "{}", "base.json": "base"})
    site.write({"libs/ui/index.js": "ui", "node_modules/dep/index.js": "dep"})
    site.write({".gitignore": "node_modules/\n", "node_modules/.cache/stale": ""})
    site.sh("ln -s ../libs/ui ../apps/web node_modules")
    site.commit()
    site.top, site.root = site.root, site.root / "apps/web"
    return site


def test_one_folder_of_a_monorepo_has_the_rest_around_it(monorepo):
    old = monorepo.save()
    monorepo.write({"index.js": "new"})
    command = """
        git status -s; git rev-parse --show-prefix; cd ../..; ls node_modules/.cache || true
        cat base.json node_modules/*/index.js
        echo x | tee base.json node_modules/*/index.js litter > /dev/null; git commit -qam Inside
    """
    with monorepo.untouched(monorepo.top):
        for _ in range(2):
            assert monorepo.ok(command, old).split() == ["apps/web/", "basedepuiold"]
        fresh = "cd ../..; ls; cat libs/ui/index.js; git status -s; mkdir node_modules"
        found = monorepo.ok(fresh, old, fresh=True).split()
        assert found == ["app.txt", "apps", "base.json", "libs", "ui"]


@pytest.mark.parametrize("overlays", [True, False])
def test_environments_around_a_project_are_lent_with_or_without_overlays(monorepo, overlays):
    inside, outside = monorepo.top / "tools/env", monorepo.folder / "env"
    monorepo.write({"../../.gitignore": "node_modules/\ntools/\n", "node_modules/own.js": "own"})
    monorepo.sh(f"$PY -m venv --without-pip {inside} {outside}")
    monorepo.env |= {"VIRTUAL_ENV": str(outside), "PATH": f"{inside}/bin:{monorepo.env['PATH']}"}
    command = """
        test "$(python -c 'import sys; print(sys.prefix)')" -ef ../../tools/env
        cat node_modules/own.js ../../node_modules/ui/index.js
        rm -r ../../tools/env/lib node_modules/* ../../libs; rm -r "$VIRTUAL_ENV/lib" || true
    """
    with monorepo.untouched(monorepo.top, outside):
        for _ in range(2):
            assert monorepo.ok(command, overlays=overlays) == "ownui"


def test_the_state_may_lie_in_the_monorepo(monorepo):
    monorepo.env["STEPWATCH_HOME"] = str(monorepo.top / "state")
    command = (
        "cat index.js ../../node_modules/dep/index.js; git log --format=%s; : > ../../base.json"
    )
    for _ in range(2):
        assert monorepo.ok(command) == "olddepWork"
    assert (monorepo.top / "base.json").read_text() == "base"


def test_rooms_in_use_at_once_leave_no_mounts(site):
    site.write({"node_modules/dep/index.js": ""})
    site.commit()
    at, flags = site.save(), site.folder / "tmp"
    meet = f"touch {flags}/$N.here mine$N; for n in 1 2 3; do "
    meet += f"until test -e {flags}/$n.here; do sleep 0.02; done; done; ls mine*"
    site.ok("true", at)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda n: site.ok(f"N={n}; {meet}", at), (1, 2, 3)))
    assert found == ["mine1", "mine2", "mine3"]
    if os.path.exists("/proc/self/mountinfo"):
        assert str(site.folder) not in Path("/proc/self/mountinfo").read_text()


def test_files_that_a_containers_root_left_do_not_spoil_the_room():
    with make_site("copy", "ordinary") as site:
        if not site.switches_user:
            pytest.skip("needs root")
        site.write({"node_modules/dep/index.js": ""})
        for place in (".", "node_modules/dep"):
            left = Path(site.ok("pwd", plain=True), place, "left")
            left.mkdir()
            (left / "file").touch()
            site.ok(f"cat node_modules/dep/index.js; ! test -e {place}/left", plain=True)


def test_a_plain_copy_works_wherever_it_is_mounted(my_site):
    my_site.write({"src/pkg.py": "print('copy')", "lib/finds.py": "print('found')"})
    my_site.sh("$PY -m venv --without-pip .venv; mkdir node_modules; ln -s $PWD/src node_modules/s")
    site, root = next(my_site.root.glob(".venv/lib/*/site-packages")), my_site.root
    my_site.write({
        site / "pkg.pth": f"{root}/src\nimport __editable___finder\n",
        site / "__editable___finder.py": f"import sys; sys.path.append('{root}/lib')",
        ".gitignore": ".venv/\nnode_modules/\n",
        ".venv/bin/tool": f"#!{root}/.venv/bin/python\nimport pkg, finds",
    })  # fmt: skip
    my_site.sh("chmod +x .venv/bin/tool")
    my_site.commit()
    mounted = shutil.move(my_site.ok("pwd", plain=True), my_site.folder / "mounted")
    shutil.rmtree(root)
    command = ".venv/bin/tool; git log --format=%s; ls node_modules/s/*.py"
    done = subprocess.run(command, shell=True, cwd=mounted, capture_output=True, text=True)
    assert done.stdout.split() == ["copy", "found", "Work", "node_modules/s/pkg.py"], done.stderr
