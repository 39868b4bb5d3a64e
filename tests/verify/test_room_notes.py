"""A room says when it reuses dependencies that its manifests no longer describe."""

import json

import pytest

from stepwatch.ecosystems.dependencies.needs import needs
from stepwatch.ecosystems.dependencies.versions import allows


def note(site, at=None, **layout):
    notes = site.check("true", at, **layout).notes
    return next((note for note in notes if note.startswith("reused dependencies")), "")


def pyproject(*dependencies, version=1):
    return f'[project]\nname = "p"\nversion = "{version}"\ndependencies = {[*dependencies]}\n'


@pytest.mark.parametrize("known", ["from a run", "from git", "not at all"])
def test_python_dependencies_that_changed_since_the_install(copy_site, known):
    site = copy_site
    site.equip("uv")
    site.write({"pyproject.toml": pyproject("six>=1"), ".gitignore": ".venv\n"})
    if known == "from git":
        site.commit()
    site.sh("$UV venv -q --python $PY; $UV pip install -q -r pyproject.toml")
    if known == "from a run":
        assert not note(site)
    site.write({"pyproject.toml": pyproject("Six >= 1", version=2) + "[tool.ruff]\n"})
    assert not note(site)
    for dependencies in (["six>=2"], ["six>=1", "pluggy"]):
        site.write({"pyproject.toml": pyproject(*dependencies)})
        assert "pyproject.toml changed" in note(site)
    assert "`fresh`" in note(site)
    assert not note(site, fresh=True)
    site.sh("$UV pip install -q -r pyproject.toml")
    assert not note(site)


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


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "-r base.txt\n# no\nsix==1.0 \\\n  --hash=sha256:0\n"),
        ("setup.cfg", "[options]\ninstall_requires =\n  six==1.0\n"),
        ("setup.py", "setup(install_requires=['six==1.0'], name='p')"),
        ("Pipfile", "[packages]\nsix = '==1.0'"),
        ("pyproject.toml", "[tool.poetry.dependencies]\npython = '^3'\nsix = '1.0'"),
        ("uv.lock", '[[package]]\nname = "six"\nversion = "1.0"\nsource = { path = "a" }\n'),
        ("yarn.lock", 'six@^1:\n  version "1.0"\n'),
        ("pnpm-lock.yaml", "packages:\n\n  six@1.0:\n    resolution: {}\n"),
    ],
)
def test_what_a_manifest_asks_for(name, text):
    (need,) = needs(name, text.encode())
    assert (need.package, need.versions.lstrip("=")) == ("six", "1.0")


@pytest.mark.parametrize("text", ["", "[1]", '{"dependencies": 1}', "\xff[["])
def test_a_garbled_manifest_asks_for_nothing(text):
    assert not needs("package.json", text.encode()) | needs("pyproject.toml", text.encode())


def test_version_ranges():
    assert all(allows(r, "1.4.2") for r in ("^1.2", "~1.4.0", "~=1.2", ">=1,<2", "1.x", "2 || 1"))
    assert not any(allows(r, "1.4.2") for r in ("^2", "~1.3.0", "~=1.3.0", "<1.4", "==1.4.1"))
