"""A value stays as a reference only if all of it is one. `§` stands for the value."""

import pytest

from stepwatch.sharing.redaction import Redactor

FORMS = [
    ("a.py", "PASSWORD = '§'"),
    ("a.json", '{"api_token": "§"}'),
    ("a.yml", "password: §"),
    ("a.py", 'PASSWORDS = {"admin": "§"}'),
    ("a.js", "const API_TOKENS = {\n  dev: null,\n  prod: ['§'],\n}"),
    ("a.yml", "passwords:\n  bob: '§'\nbuild: Hq72LmZx90PaWe"),
    ("a.toml", "[api_keys]\nprod = '§'\n[build]\nid = 'Hq72LmZx90PaWe'"),
]
PASSWORDS = """
    $uperS3cr9tXq $TihkK$aI$Y!yjbb Tq8{LmZx}02pa Tq8$(1LmZx02pa Tq8...1LmZx02pa Tq8***1LmZx02pa
    x7%s&Kq2!mB4 <Tq81LmZx02pa> ;Tq8${1LmZx02 Zq81LmXw02PaTt77Kd
""".split()  # noqa: SIM905
REFERENCES = """
    $DB_PASSWORD $dbPassword $s3Key ${S3KEY2X} ${PREFIX}_v2 $(DB_PASSWORD) {{.Values.s3Key}}
    {user}:{password} %DB_PASSWORD% %(password)s <db2-password> sk-...a1B2 ghp_****a1B2
    /run/secrets/db1 ./keys/db1.pem $2b$12$Zq81LmXw02PaTt77Kd
""".split()  # noqa: SIM905


def shown(text, path):
    return Redactor().file(text.encode(), path).decode()


@pytest.mark.parametrize(("path", "form"), FORMS)
def test_a_password_goes_whatever_signs_it_has(path, form):
    for password in PASSWORDS:
        text = shown(form.replace("§", password), path)
        kinds = "PASSWORD", "TOKEN", "KEY"
        assert text in [form.replace("§", f"REDACTED_{kind}_1") for kind in kinds]


@pytest.mark.parametrize(("path", "form"), FORMS)
def test_a_reference_stays(path, form):
    for reference in REFERENCES:
        text = form.replace("§", reference)
        assert shown(text, path) == text


@pytest.mark.parametrize(
    ("path", "text", "stays"),
    [
        ("a.yml", "password: Winter.Garden.Moon", False),
        ("a.yml", "password: var.db_main", True),
        ("a.yml", "password: vault.password", True),
        ("a.py", 'masked_token = f"{token[:3]}****{token[-4:]}"', True),
        ("a.py", 'SECRETS = [{"VersionId": "Hq72LmZx90PaWe"}]', True),
        ("a.py", 'credentials = {"user": given or "cli-user"}', True),
        ("a.py", "password = Winter.Garden.Moon", True),
        ("a.py", 'PASSWORDS = {"admin": "bluegiraffe"}', False),
        ("a.py", 'credentials = {"host": "db7.corp-1.net", "region": "eu-west-1"}', True),
        ("a.py", "tokens = {'root': [(r'0[xX][\\da-fA-F]+[uU]?[yslLn]?', Number)]}", True),
    ],
)
def test_plain_words_go_only_where_they_are_the_secret(path, text, stays):
    assert (shown(text, path) == text) == stays
