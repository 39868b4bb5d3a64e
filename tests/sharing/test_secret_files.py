"""`.env` and its like stay out of all that is shared, whether or not a rule ignores them."""

import json
import zipfile

import pytest

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.run import Run
from stepwatch.runs.recordings import Recording
from stepwatch.sharing.redaction import Redactor, is_secret_file
from tests.acting import act, cast

SECRET_FILES = """
    .env api/.env.production .env.local.bak .env~ .ENV .env-prod prod.env .envrc .dev.vars .npmrc
    .pypirc _netrc .pgpass .git-credentials id_ed25519 certs/server.key privkey.pem aws-prod.pem
    release.jks store.p12 /home/me/.aws/credentials .kube/config .docker/config.json
    gcp-service-account.json prod.auto.tfvars terraform.tfstate.backup config/secrets.yml
    .streamlit/secrets.toml secrets.prod.json db-secret.yaml secrets/db_password .secrets
""".split()  # noqa: SIM905
ORDINARY_FILES = """
    .env.example .env.local.sample example.env .env.dist terraform.tfvars.example
    secrets.template.yml env.py environment.yml vite-env.d.ts jest.env.js secrets.py
    secrets/__init__.py docs/secrets.md credentials.go id_rsa.pub public.pem cacert.pem
    fullchain.pem keys.json monkey.json package.json config.json bin/env
""".split()  # noqa: SIM905


def test_a_secret_file_is_known_by_its_name():
    assert [path for path in SECRET_FILES if not is_secret_file(path)] == []
    assert [path for path in ORDINARY_FILES if is_secret_file(path)] == []


@pytest.mark.parametrize("repo", ["none", "untracked", "tracked"])
def test_nothing_of_them_is_shared_and_the_bundle_still_works(bench, repo):
    cast(bench).write(
        {
            ".env": "# Ask Mortimer about this one\nTOWN=Ulverston\nMAPS=Zk3v9QxT7b\n",
            ".env.example": "TOWN=Anytown\n",
            "db/.pgpass": "db:5432:shop:app:marzipan\n",
            "infra/prod.tfvars": 'owner = "Gwendolen"\n',
            "store.jks": b"\0\xfe\xedKeystoreBytes",
        }
    )
    if repo == "tracked":
        bench.commit()
    if repo == "untracked":
        bench.sh("git init -q")
    steps = (
        "cat .env",
        "grep -rh -e owner -e Ask . --exclude-dir=.git; cut -d: -f5 db/.pg*",
        "cp store.jks copy.bin; cat .env app.txt > notes.txt; sed -i /^#/d notes.txt",
        '. ./.env; echo "key = $MAPS" > maps.py',
        "echo 'PET=Biscuit' >> .env",
        "git diff; base64 infra/prod.tfvars",
    )
    home = act(bench, *steps, check="cat .env; ! grep -q PET .env")
    assert (home["verdict"], home["culprit"]) == ("fail", 5)

    bundle = bench.folder / "run.stepwatch"
    left_out = bench.json("export", "-o", bundle)["left_out"]
    assert left_out == [".env", "copy.bin", "db/.pgpass", "infra/prod.tfvars", "store.jks"]
    with zipfile.ZipFile(bundle) as archive:
        assert json.loads(archive.read("manifest.json"))["left_out"] == left_out
        shared = [archive.read(name).decode("latin-1") for name in archive.namelist()]
    shared.append(bench.ok("export", "--format", "atif", "-o", "-"))
    shared += [bench.ok("report", *flags) for flags in ([], ["--json"], ["--format", "html"])]
    private = "Mortimer Ulverston Zk3v9QxT7b marzipan Gwendolen KeystoreBytes Biscuit b3duZXIg"
    assert [word for word in private.split() if word in "".join(shared)] == []
    assert "TOWN=Anytown" in "".join(shared)

    there = bench.json("log", bundle)
    assert [step["verdict"] for step in there["steps"]] == [s["verdict"] for s in home["steps"]]
    assert (there["verdict"], there["culprit"]) == ("fail", 5)
    assert [file["path"] for file in bench.json("diff", bundle, 4)["files"]] == ["maps.py"]
    assert bench.json("verify", bundle, "--yes")["verdict"] == "pass"  # It has no `.env`.


def shell(command):
    return Call("a", "Bash", Action.COMMAND, command.split("\n")[0], command, command)


@pytest.mark.parametrize(
    ("call", "output"),
    [
        (shell("ls; cat ~/.aws/credentials"), "app.py\n[default]\nowner = Gwendolen"),
        (shell("git show HEAD:secrets.yml"), "owner: Gwendolen"),
        (shell("jq -r .owner < gcp-key.json"), "Gwendolen"),
        (shell("grep -rn owner ."), "./a.py:1:owner = 1\n./prod.tfvars:2:owner = Gwendolen"),
        (shell("git diff"), "--- a/.npmrc\n+++ /dev/null\n@@ -1 +0,0 @@\n-owner=Gwendolen"),
        (shell("cat > secrets.yml <<'END'\nowner: Gwendolen\nEND\nls"), ""),
        (shell("echo 'owner: Gwendolen' >> secrets.yml"), ""),
        (Call("a", "mcp__files__read", Action.COMMAND, "read", "path: .pypirc"), "Gwendolen"),
        (Call("a", "Write", Action.WRITE, "a.key", "content: Gwendolen", paths=("a.key",)), ""),
        (
            Call(
                "a",
                "apply_patch",
                Action.WRITE,
                "two files",
                "*** Add File: .dev.vars\n+owner=Gwendolen\n*** Add File: a.py\n+owner = 1",
                paths=(".dev.vars", "a.py"),
            ),
            "",
        ),
    ],
)
def test_a_call_shows_nothing_of_a_secret_file_that_no_checkpoint_saved(call, output):
    events = ev.CallStarted(1, call), ev.CallEnded(2, "a", Outcome.OK, output)
    shown = str(Redactor.for_recording(Recording(Run.of(events))).struct(events, ""))
    assert "Gwendolen" not in shown
    assert ("owner = 1" in shown) == ("owner = 1" in str(events))


@pytest.mark.parametrize(
    "command", ["source .env && pytest", "ls -l .env; pytest", "grep -rn row.key src; pytest"]
)
def test_a_call_that_only_names_a_secret_file_keeps_its_output(command):
    events = ev.CallStarted(1, shell(command)), ev.CallEnded(2, "a", Outcome.OK, "3 passed in 1s")
    assert Redactor.for_recording(Recording(Run.of(events))).struct(events, "") == events


def test_a_file_that_is_named_after_a_token_is_renamed_in_a_bundle(bench):
    token = "ghp_" + "aB3dE6gH9j" * 3 + "K1m2N4"
    act(cast(bench), f"echo x > {token}.txt")
    bench.ok("export", "-o", bundle := bench.folder / "run.stepwatch")
    paths = [file["path"] for file in bench.json("diff", bundle, 1)["files"]]
    assert paths == ["REDACTED_GITHUB_TOKEN_1.txt"]


def test_a_copy_is_as_secret_as_the_file_that_it_is_named_after():
    secret = [
        ".env copy",
        ".env copy 2",
        ".env (1)",
        ".env-old",
        "secrets - Copy.yml",
        ".npmrc_bak",
    ]
    others = [".env.example copy", "notes (1).txt", "secrets copy.py"]
    assert [name for name in secret + others if is_secret_file(name)] == secret


def test_a_copy_of_an_ignored_env_file_stays_out_of_a_bundle(bench):
    bench.write({".gitignore": ".env\n", ".env": "HOST=db.example\n"})
    act(cast(bench), "cp .env notes.txt; echo other > other.txt")
    bench.ok("export", "-o", bundle := bench.folder / "run.stepwatch")
    assert [file["path"] for file in bench.json("diff", bundle, 1)["files"]] == ["other.txt"]
