"""The secrets are made up as the tests run, so that no scanner takes this file for a leak."""

import ast
import base64
import json
import random
import string
from unittest.mock import Mock
from urllib.parse import quote

import msgspec
import pytest

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.run import Run
from stepwatch.model.states import State, Status
from stepwatch.model.text import clip, one_line
from stepwatch.runs.recordings import Recording, open_latest
from stepwatch.sharing.redaction import Redactor, redaction_lines, redactions_document, statements
from stepwatch.store.journal import read_journal
from tests.bench import UNWATCHED

ALNUM = string.ascii_letters + string.digits


def made(size, seed=0, letters=ALNUM):
    return "".join(random.Random(f"{size} {seed}").choices(letters, k=size))


def key_lines(seed=0):
    body = base64.b64encode(random.Random(seed).randbytes(1190)).decode()
    return [body[at : at + 64] for at in range(0, len(body), 64)]


def pem(lines, kind="RSA "):
    return "\n".join(
        [f"-----BEGIN {kind}PRIVATE KEY-----", *lines, f"-----END {kind}PRIVATE KEY-----"]
    )


def of_events(*events):
    return Redactor.for_recording(Recording(Run.of(events)))


TOKEN, VALUE = "ghp_" + made(36), made(24, 1)
SHAPED = [
    TOKEN,
    "github_pat_" + made(22) + "_" + made(59),
    "glpat-" + made(20),
    "sk-ant-api03-" + made(93) + "AA",
    "sk-proj-" + made(120),
    "sk-" + made(48),
    "sk_live_" + made(24),
    "AKIA" + made(16, letters=string.ascii_uppercase + "234567"),
    "AIza" + made(35),
    "xoxb-1234567890-1234567890123-" + made(24),
    "npm_" + made(36),
    "pypi-AgEIcHlwaS5vcmc" + made(80),
    "hf_" + made(34, letters=string.ascii_letters),
    f"SG.{made(22)}.{made(43)}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJ{made(40)}.{made(43)}",
    "pplx-" + made(48),
    "r8_" + made(37),
    "1//0g" + made(90),
    "1234567890:AA" + made(33),
    f"MTA{made(23)}.{made(6)}.{made(38)}",
    "ghp_" + "a1B2" * 9,
    "ghp_" + "A" * 36,
    "sk-" + "abcdefghijklmnopqrstuvwxyz0123456789ABCD",
]


@pytest.mark.parametrize("token", SHAPED, ids=lambda token: token[:9])
@pytest.mark.parametrize("around", ["{}", "use {}.", '"a\\n{}"', "x%3D{}&y", "\x1b[1m{}\x1b[0m"])
def test_a_token_goes_by_its_shape(token, around):
    redactor = Redactor()
    text = redactor.text(around.format(token), "step 1")
    assert text == around.format(redactor.found[0].placeholder)


@pytest.mark.parametrize(
    "around",
    [
        "git clone https://me:{}@host.org/a.git",
        "redis://:{}@cache:6379/0",
        "curl -H 'Authorization: Bearer {}' host",
        '{{"Authorization": "token {}"}}',
        "curl -H 'X-Api-Key: {}' host",
        "Cookie: theme=dark; sessionid={}; lang=en",
        "Set-Cookie: sid={}; Path=/; HttpOnly",
        "mysql -u root -p{} shop",
        "sshpass -p '{}' ssh host",
        "docker login -u me -p {} host",
        "curl -s -u admin:{} host",
        "tool --password {} --quiet",
        "tool --api-key={} --quiet",
        '["tool", "--password", "{}"]',
        "PGPASSWORD={} psql",
        'export AWS_SECRET_ACCESS_KEY="{}"',
        "aws configure set aws_secret_access_key {}",
        "ENV API_TOKEN {}",
        "//host/:_authToken={}",
        "machine host login me password {}",
        '{{"clientSecret": "{}", "a": 1}}',
        '"{{\\"api_key\\": \\"{}\\"}}"',
        "db:\n  password: {}\n  port: 5432",
        "db:\n  password: |\n    {}\n  port: 5432",
        "- name: DB_PASSWORD\n  value: {}",
        "secret_key = '{}'",
        'API_KEY: Final[str] = "{}"',
        'const apiKey = "{}";',
        "const apiKey = `{}`;",
        'password := "{}"',
        "'db_pass' => '{}',",
        'os.environ["GH_TOKEN"] = "{}"',
        'os.getenv("API_SECRET", "{}")',
        "DB_PASSWORD=${{DB_PASSWORD:-{}}}",
        "<password>{}</password>",
        "Server=db;Password={};Pooling=true",
        "GET /v1?access_token={}&page=2",
        "CREATE USER me IDENTIFIED BY '{}';",
        "the password is {}, so use that",
        "log in with password {} as admin",
        "Your API key is {}",
        "echo {} | docker login -u me --password-stdin",
        "echo '{}' | sudo -S make install",
        "echo 'app:{}' | chpasswd",
        "gh secret set DEPLOY --body '{}'",
        "htpasswd -b .htpasswd admin {}",
        "keytool -list -storepass {}",
        "ssh-keygen -N '{}' -f key",
        "twine upload -u me -p {} dist/a.whl",
        "redis-cli AUTH {}",
        "requirepass {}",
        'psk="{}"',
        'requests.get(url, auth=("bob", "{}"))',
        'server.login("bob@example.com", "{}")',
        'page.fill("#password", "{}")',
        '<add key="ApiKey" value="{}" />',
        'variable "db_password" {{\n  type = string\n  default = "{}"\n}}',
    ],
)
@pytest.mark.parametrize("value", [VALUE, "Tr0ub4dor-x7"])
def test_a_value_goes_by_its_context(around, value):
    redactor = Redactor()
    text = redactor.text(around.format(value), "step 1")
    assert [around.format(one.placeholder) for one in redactor.found] == [text]
    assert redactor.text(text, "step 2") == text == Redactor().text(text, "step 2")
    assert value not in redactor.text(f"it printed {value} again", "step 3")


@pytest.mark.parametrize(
    "line",
    [
        "token = get_token()",
        'client.login("bob", "password123")',
        "echo $TOKEN | docker login -u me --password-stdin",
        "the password reset_v2 form, and the password field",
        '<input name="password" value="{{ form.password }}">',
        'mnemonic = "mov"',
        "API_TOKEN is_required_for_the_deploy_job",
        'login(user="me", password="test")',
        'password = "testpass123"',
        "password = self.password2",
        "connect(password=args.password, token=token2)",
        "secret: Uint8Array",
        'PASSWORD_FIELD = "password1"',
        'password = os.environ["DB_PASSWORD"]',
        'error = {"password": "This field is required."}',
        'eos_token = "<|endoftext|>"',
        'token = "IDENTIFIER_2"',
        'url = f"postgres://{user}:{password}@{host}/db"',
        'url = "postgres://postgres:postgres@localhost/db"',
        'headers = {"Authorization": f"Bearer {token}"}',
        'headers = {"Authorization": "Bearer test-token"}',
        "API_KEY=your-api-key-here",
        "TOKEN=${{ secrets.GITHUB_TOKEN }}",
        "TOKEN=$GITHUB_TOKEN",
        "max_tokens = 1234567",
        "PRIVATE_KEY=/run/secrets/key.pem",
        "docker run -p 8080:80 mysql -p 3306:3306",
        "mkdir -p build/out2",
        "--- PASS: TestTruncate/at_u2 (0.00s)",
        "- Should pass: `Decimal2-x`",
        f'"integrity": "sha512-{made(86)}=="',
        f'checksum = "{made(64, letters="0123456789abcdef")}"',
        f'cache_key = "{made(40, letters="0123456789abcdef")}"',
        f"commit {made(40, letters='0123456789abcdef')}",
        f'key = "ghp_{"x" * 36}"',
        f'password = "$2b$12${made(53)}"',
        'name = "task-runner-for-the-long-and-winding-road sk-learn-is-a-library-for-python"',
        'if text.startswith("-----BEGIN RSA PRIVATE KEY-----") and has_a_rather_long_name(text):',
    ],
)
@pytest.mark.parametrize("path", ["app.py", "notes.txt"])
def test_ordinary_code_stays(line, path):
    data = f"{line}\n".encode()
    assert Redactor().file(data, path) is data


@pytest.mark.parametrize(
    "show",
    [
        str,
        json.dumps,
        lambda key: json.dumps(json.dumps(key)),
        lambda key: key.replace("\n", " "),
        lambda key: key.replace("\n", "\r\n"),
        lambda key: "".join(f"{n:6}\t{line}\n" for n, line in enumerate(key.split("\n"))),
        lambda key: "".join(f"+{line}\n" for line in key.split("\n")),
        lambda key: "".join(f'    "{line}\\n"\n' for line in key.split("\n")),
        lambda key: clip(key, 500),
        lambda key: clip("x " * 300 + key, 500),
        lambda key: clip(key + " x" * 300, 500),
        lambda key: one_line(f"echo '{key}'"),
    ],
)
def test_no_part_of_a_private_key_is_left(show):
    redactor, before = Redactor(), show(pem(key_lines()))
    text = redactor.text(before, "step 1")
    assert [line for line in key_lines() if line[1:9] in text or line[-8:] in text] == []
    assert text.count("\n") == before.count("\n")
    assert [one.kind for one in redactor.found] == ["private_key"]


def test_a_hunk_from_the_middle_of_a_key_loses_its_lines_and_keeps_its_signs():
    redactor, lines = Redactor(), key_lines()
    redactor.learn(pem(lines).encode(), "deploy.pem")
    hunk = Hunk(4, 4, (f" {lines[3]}", f"-{lines[4]}", "+gone"))
    event = ev.CallEnded(1, "a", Outcome.OK, logged=(FileDiff("k", Change.MODIFIED, (hunk,)),))
    assert redactor.struct(event, "step 1").logged[0].hunks[0].lines == (
        " REDACTED_PRIVATE_KEY_1",
        "-REDACTED_PRIVATE_KEY_1",
        "+gone",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be"])
def test_a_file_keeps_every_other_byte(encoding):
    source = '# café\r\nAPI_KEY = "{}"\r\nKEY = """{}"""\nprint(len(API_KEY))'
    data = Redactor().file(source.format(VALUE, pem(key_lines())).encode(encoding), "app.py")
    key = "\n".join(["REDACTED_PRIVATE_KEY_2"] * (len(key_lines()) + 2))
    assert data == source.format("REDACTED_API_KEY_1", key).encode(encoding)
    ast.parse(data.decode(encoding))


def test_a_secret_is_found_before_its_context_and_in_other_forms():
    value = "s3cr/et+Va1ue&x"
    redactor = of_events(ev.Said(1, f"try {value}"), ev.Said(2, f"DB_PASSWORD='{value}'"))
    for form in value, quote(value, safe=""), base64.b64encode(value.encode()).decode():
        assert redactor.text(f"try {form}", "step 1") == "try REDACTED_PASSWORD_1"


def test_a_secret_that_was_cut_short_does_not_leak_its_start():
    redactor = of_events(ev.Said(1, f"API_KEY={VALUE}"))
    for secret in VALUE, TOKEN:
        for kept in range(8, len(secret)):
            summary = one_line(f"{'x' * (198 - kept)} {secret} --more")
            assert secret[:6] not in redactor.text(summary, "step 1")
    assert VALUE[-8:] not in redactor.text(clip(f"{'x' * 90} {VALUE}", 20), "step 1")


def test_the_environment_gives_known_values(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", VALUE)
    monkeypatch.setenv("SHOP_URL", "postgres://shop:pl4in-Sailing@db/shop")
    monkeypatch.setenv("SHOP_NAME", "Corner-shop-77")
    text = of_events().text(f"{VALUE} pl4in-Sailing Corner-shop-77", "step 1")
    assert text == "REDACTED_TOKEN_1 REDACTED_PASSWORD_2 Corner-shop-77"


def test_a_password_that_is_a_word_leaves_the_names_in_code_alone():
    redactor = of_events(ev.Said(1, "DB_PASSWORD=swordfish"))
    code = redactor.file(b'import swordfish\nlogin("swordfish")\n', "app.py")
    assert code == b'import swordfish\nlogin("REDACTED_PASSWORD_1")\n'
    assert redactor.text("it is swordfish", "step 1") == "it is REDACTED_PASSWORD_1"


def test_among_many_secrets_each_has_its_own_placeholder():
    values = [made(size, seed) for size in (14, 40) for seed in range(300)]
    redactor = of_events(*(ev.Said(1, f"A_TOKEN={value}") for value in values))
    words = redactor.text(" ".join(values * 2), "step 1").split()
    assert words[:600] == words[600:] == [one.placeholder for one in redactor.found]
    assert len(set(words)) == 600


def test_a_second_redaction_does_not_reuse_a_placeholder():
    text = f"REDACTED_GITHUB_TOKEN_1 {TOKEN}"
    assert Redactor().text(text, "") == "REDACTED_GITHUB_TOKEN_1 REDACTED_GITHUB_TOKEN_2"


def test_events_keep_their_ids_and_a_later_field_is_covered():
    class Later(msgspec.Struct):
        deep: dict[str, list[tuple[str, bytes]]]

    tree = made(40, letters="0123456789abcdef")
    redactor = of_events(ev.Said(1, f"API_TOKEN={tree}"))
    saved = ev.Checkpointed(1, Checkpoint(tree, tree, tree), Author.STEP)
    assert redactor.struct(saved, "") is saved
    call = Call(TOKEN, "Bash", Action.COMMAND, TOKEN, command=TOKEN)
    waiting = ev.StatusChanged(1, Status(State.HELD, pending=(call,)))
    word = "REDACTED_GITHUB_TOKEN_1"
    assert redactor.struct(waiting, "").status.pending == (
        Call(TOKEN, "Bash", Action.COMMAND, word, command=word),
    )
    later = redactor.struct(Later({"a": [(TOKEN, TOKEN.encode())]}), "")
    assert later == Later({"a": [(word, word.encode())]})


def test_the_list_tells_places_and_counts_and_no_secret():
    redactor = Redactor()
    redactor.text(f"{TOKEN} {TOKEN}", "step 2")
    redactor.file(TOKEN.encode(), "ci.sh")
    assert redactions_document(redactor.found) == [
        {
            "kind": "github_token",
            "placeholder": "REDACTED_GITHUB_TOKEN_1",
            "count": 3,
            "where": ["step 2", "ci.sh"],
        }
    ]
    assert redaction_lines(redactor.found) == [
        "redacted 1 secret:",
        "  REDACTED_GITHUB_TOKEN_1: 3 times, in step 2, ci.sh",
    ]


def test_a_place_does_not_give_the_secret_away():
    redactor = Redactor()
    redactor.file(TOKEN.encode(), f"keys/{TOKEN}.txt")
    assert redactor.found[0].where == ("keys/REDACTED_GITHUB_TOKEN_1.txt",)


def test_switched_off_it_changes_nothing():
    redactor, event, data = Redactor.off(), ev.Said(1, TOKEN), TOKEN.encode()
    assert redactor.struct(event, "") is event
    assert (redactor.text(TOKEN, ""), redactor.file(data, "a"), redactor.found) == (TOKEN, data, [])


def test_what_steps_read_of_ignored_files_or_wrote_to_them_stays_out(bench):
    bench.write(
        UNWATCHED
        | {
            ".gitignore": ".env\nplans.md\nprivate/\n",
            ".env": f"DEBUG=true\nSEED={VALUE}\nTOWN=Ulverston\nHOST=db7.corp.internal\n",
            "plans.md": "We buy the bakery\nin the spring\n",
            "private/list": "Mortimer owes us\n",
            "app.py": 'HOST = "db7.corp.internal"\n',
        }
    )
    bench.commit()
    bench.start()
    bench.agent_runs("cat .env", "cat private/list", "echo shown; cat plans.md; echo too")
    bench.agent_runs("grep -rh -e SEED -e ^HOST= . | cut -d= -f2", "echo PET=Biscuit >> .env")
    bench.send_write("private/more", "Gwendolen has paid\n")
    bench.finish()
    recording = open_latest(bench.project)
    redactor = Redactor.for_recording(recording)
    events = [*read_journal(recording.journal)]
    before, after = str(events), str([redactor.struct(event, "") for event in events])
    private = VALUE, "Ulverston", "corp", "bakery", "Mortimer", "Biscuit", "Gwendolen"
    assert [word for word in private if word in before and word not in after] == [*private]
    assert "DEBUG=true\\nSEED=REDACTED" in after
    assert "shown\\nREDACTED" in after
    source = (bench.root / "app.py").read_bytes()
    assert redactor.file(source, "app.py") is source


def test_an_env_files_lines_go_where_nothing_names_the_file(bench):
    bench.write({".gitignore": ".env\n", ".env": 'TOWN=Ulverston\nPET="Mr Biscuit"\nN=3\n'})
    bench.start()
    bench.finish()
    redactor = Redactor.for_recording(open_latest(bench.project))
    assert redactor.text("N=3\nTOWN=Ulverston\nPET=Mr Biscuit\nTOWN=Kendal", "step 1") == (
        "N=3\nTOWN=REDACTED_IGNORED_VALUE_1\nPET=REDACTED_IGNORED_VALUE_1\nTOWN=Kendal"
    )


HARMLESS_SETTINGS = {
    "MODEL": "gpt-4o-mini",
    "APP_NAME": "invoice-service",
    "LOG_FORMAT": "structured",
    "JUDGE": "claude-3-5-sonnet-20241022",
    "LOCAL": "meta-llama/Llama-3.1-8B-Instruct",
    "MIXTURE": "Mixtral-8x7B-Instruct-v0.1",
    "REGION": "eu-west-1",
    "ZONE": "Europe/Berlin",
}
PRIVATE_SETTINGS = {
    "DB_PASSWORD": "invoice-desk",
    "SEED": VALUE,
    "DOOR": "k7Vq-plum-93xz",
    "GATE": "Summer2024",
    "PHRASE": "correct-horse-battery-staple",
    "ACCOUNT": "4111-1111-1111-1111",
    "TENANT": "550e8400-e29b-41d4-a716-446655440000",
    "LOGIN": "ann:swordfish",
    "NOISE": "qzkxjvwpmtrb",
}


def test_a_harmless_setting_stays_in_the_projects_files_and_a_private_one_goes(bench):
    settings = HARMLESS_SETTINGS | PRIVATE_SETTINGS
    env = "".join(f"{name}={value}\n" for name, value in settings.items())
    bench.write({".gitignore": ".env\n", ".env": env})
    bench.start()
    bench.finish()
    redactor = Redactor.for_recording(open_latest(bench.project))
    forms = {"conf.py": '{}="{}"', "Dockerfile": "ENV {}={}", "run.sh": "{}={}", "a.md": "`{}={} `"}
    for path, form in forms.items():
        source = "\n".join(form.format(*setting) for setting in settings.items())
        shared = redactor.file(source.encode(), path).decode()
        assert {name: value for name, value in settings.items() if value in shared} == (
            HARMLESS_SETTINGS
        )
    copy = redactor.file(f"HOME=/home/ann\n{env}".encode(), "env.txt").decode()
    assert [value for value in settings.values() if value in copy] == []


@pytest.mark.parametrize("piece", ["passwords: [", "API_TOKENS = {", "password(", "jwt.sign("])
def test_statements_inside_each_other_are_not_all_read_to_their_end(piece, monkeypatch):
    tokens = Mock(wraps=statements._TOKEN)
    monkeypatch.setattr(statements, "_TOKEN", tokens)
    assert VALUE not in Redactor().text(f'{piece * 700}"{VALUE}")', "step 1")
    assert tokens.match.call_count < 700 * 35


def test_an_env_file_in_a_raw_session_goes_by_its_name():
    read = Call("a", "Read", Action.READ, ".env.local", paths=(".env.local",))
    ended = ev.CallEnded(2, "a", Outcome.OK, f"     1→TOWN=Ulverston\n     2→SEED={VALUE}")
    redactor = of_events(ev.CallStarted(1, read), ended)
    assert redactor.struct(ended, "").output == (
        "     1→TOWN=REDACTED_IGNORED_VALUE_1\n     2→SEED=REDACTED_IGNORED_VALUE_2"
    )
    assert redactor.text(VALUE, "") == "REDACTED_IGNORED_VALUE_2"


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_steps_output_is_redacted_as_that_of_its_event_is(is_compressed):
    call = Call("a", "Bash", Action.COMMAND, "cat .env", command="cat .env")
    ended = ev.CallEnded(2, "a", Outcome.OK, f"TOWN=Ely\nA note\nghp_{made(36)}\n" * 10)
    run = Run.of([ev.CallStarted(1, call), ended])
    if is_compressed:
        run.steps[0].printed.compress()
    redactor = Redactor.for_recording(Recording(run))
    shown = redactor.struct(run.steps[0], "step 1").output
    assert [word for word in ("Ely", "note", "ghp_") if word in shown] == []
    assert shown == redactor.struct(ended, "step 1").output
    assert run.steps[0].output == ended.output
