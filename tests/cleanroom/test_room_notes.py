"""A room says when it reuses dependencies that its manifests no longer describe."""

import json
import os

import pytest


def note(site, at=None, **layout):
    notes = site.check("true", at, **layout).notes
    return next((note for note in notes if note.startswith("reused dependencies")), "")


def pyproject(*dependencies, version=1):
    return f'[project]\nname = "p"\nversion = "{version}"\ndependencies = {[*dependencies]}\n'


@pytest.mark.parametrize("known", ["from a run", "from git"])
@pytest.mark.slow
def test_python_dependencies_that_changed_since_the_install(copy_site, known):
    site = copy_site
    site.equip("uv")
    site.write({"pyproject.toml": pyproject("six>=1"), ".gitignore": ".venv\n"})
    if known == "from git":
        site.commit()
    site.sh("$UV venv -q --python $PY; $UV pip install -q -r pyproject.toml")
    if known == "from a run":
        assert not note(site)
    site.write({"pyproject.toml": pyproject("six>=1", version=2) + "[tool.ruff]\n"})
    assert not note(site)
    for dependencies in (["six>=2"], ["six>=1", "pluggy"]):
        site.write({"pyproject.toml": pyproject(*dependencies)})
        assert "pyproject.toml changed" in note(site)
    assert "`fresh`" in note(site)
    assert not note(site, fresh=True)
    site.sh("$UV pip install -q -r pyproject.toml")
    assert not note(site)


@pytest.mark.slow
def test_a_checkpoint_from_before_an_npm_install(copy_site):
    site = copy_site
    site.equip_npm()
    site.write({"package.json": "{}"})
    site.sh("npm install ./dep1.tgz")
    old = site.save()
    site.sh("npm install ./dep2.tgz")
    assert "package-lock.json" in note(site, old)
    manifest = json.loads((site.root / "package.json").read_text())
    site.write({"package.json": json.dumps(manifest | {"scripts": {"test": "jest"}})})
    site.sh("touch package-lock.json")
    assert not note(site)
    site.write({"package.json": json.dumps(manifest | {"devDependencies": {"jest": "29"}})})
    assert "although package.json changed" in note(site)


NODE, VENV, GO = "node_modules/a/index.js", ".venv/pyvenv.cfg", "vendor/modules.txt"
LOCK = '{{"version": "{0}", "packages": {{"": {{"version": "{0}"}}, "a": {{"version": "{1}"}}}}}}'


@pytest.mark.parametrize(
    ("installed", "name", "old", "harmless", "changed"),
    [
        (NODE, "package.json", "{}", '{"scripts": {}}', '{"devDependencies": {"a": "1"}}'),
        (NODE, "package.json", "{}", "\ufeff{ }", "{"),
        (NODE, "package-lock.json", LOCK.format(1, 1), LOCK.format(2, 1), LOCK.format(1, 2)),
        (NODE, "yarn.lock", "a@1:\n", "a@1:\r\n", "a@2:\n"),
        (VENV, "pyproject.toml", pyproject("a"), pyproject("a", version=2), pyproject("b")),
        (VENV, "requirements.txt", "a==1\n", "a==1\n\n", "a==2\n"),
        (GO, "go.mod", "require a v1\n", "require  a v1\n", "require a v2\n"),
    ],
    ids=range(7),
)
def test_only_a_change_of_what_is_asked_for_is_noted(
    copy_site, installed, name, old, harmless, changed
):
    site = copy_site
    site.write({name: old, installed: "", ".gitignore": "node_modules/\n.venv/\nvendor/\n"})
    os.utime(site.root / name, (1, 1))
    assert not note(site)
    site.write({name: harmless})
    assert not note(site)
    site.write({name: changed})
    assert f"although {name} changed" in note(site)
