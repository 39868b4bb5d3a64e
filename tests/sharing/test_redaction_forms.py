"""The forms in which code and settings give a secret to a name. `§` stands for the secret."""

import json

import pytest

from stepwatch.sharing.redaction import Redactor

FORMS = {
    "a.php": [
        "<?php define( 'DB_PASSWORD', '§' );",
        "$password = getenv('DB_PW') ?: '§';",
        "'password' => env('DB_PASSWORD', '§'),",
        "$db = new PDO($dsn, 'root', '§');",
        "putenv('API_TOKEN=§');",
    ],
    "a.ts": [
        "const secret = process.env.JWT_SECRET || '§'",
        'sign(user, process.env["JWT_SECRET"] ?? "§")',
        "const secret =\n  process.env.SIGNER ||\n  `§`;",
        "const secret = process.env.SIGNER\n  ?? '§';",
        "const k = (process.env.JWT_SECRET as string)?.trim() || '§'",
        "const { DB_PASSWORD = '§' } = process.env",
        "const apiKey = isProd ? process.env.KEY : '§';",
        "const apiKey = mode === 'production' ? '§' : local;",
        "private readonly apiKey?: string | undefined = '§';",
        "const secret = new TextEncoder().encode('§')",
        "process.env.API_TOKEN ||= '§'",
        "password: { type: 'string', default: '§' },",
        "API_KEY: z.string().default('§'),",
        "config.get<string>('jwt.secret', '§')",
        "if (password === '§') {",
        "jwt.sign({ id: 1 }, '§', { expiresIn: '1h' })",
        'await page.getByLabel("Password", { exact: true }).fill("§")',
        "cy.get('input[name=password]')\n  .clear()\n  .type('§')",
        "await bcrypt.hash('§', 10)",
        "localStorage.setItem('authToken', '§')",
    ],
    "a.py": [
        'key = os.getenv("API_KEY") or "§"',
        'SECRET_KEY = os.environ.get(\n    "DJANGO_SIGNER",\n    "§",\n)',
        'os.environ.setdefault("DB_PASSWORD", "§")',
        'monkeypatch.setattr(settings, "API_KEY", "§")',
        'config("DB_PASSWORD", cast=str, default="§")',
        'parser.get("db", "password", fallback="§")',
        'add_argument("--password", help="For db01-west", default="§")',
        'def connect(host, password: str | None = "§"):',
        'password: SecretStr = Field(default=SecretStr("§"))',
        'password = (\n    "§"\n)',
        'password = given if given else "§"',
        'SECRET = b"§"',
        'if password == "§": pass',
        'if "§" != form.password:',
        'if request.args["token"] == "§":',
        'driver.find_element(By.ID, "password").send_keys("§")',
        'password_field.send_keys("§")',
        'User.objects.create_superuser("a", "a@b.c", "§")',
        'user, password = "bob", "§"',
        'SECRET_KEY = """\n§\n"""',
        'key = os.environ["API_KEY"] if given else "§"',
    ],
    "a.rb": [
        'ENV.fetch("DB_PASSWORD") { "§" }',
        "ENV['API_TOKEN'] ||= '§'",
        "set :session_secret, '§'",
    ],
    "a.go": [
        'Password string `env:"DB_PASSWORD" envDefault:"§"`',
        'cmp.Or(os.Getenv("API_TOKEN"), "§")',
        'var jwtSecret = []byte("§")',
        'flag.String("password", "§", "for the database")',
        'viper.SetDefault("db.password", "§")',
        'sql.Open("mysql", "app:§@tcp(db:3306)/shop")',
    ],
    "a.rs": [
        'const API_KEY: &\'static str = "§";',
        'env::var("API_TOKEN").unwrap_or_else(|_| "§".to_string())',
        'password: String::from("§"),',
        'map.insert("password".to_string(), "§".to_string());',
    ],
    "A.java": [
        'props.put("password", "§");',
        'props.setProperty(Context.SECURITY_CREDENTIALS, "§");',
        'source.setPassword("§");',
        'builder().password("§").build();',
        '@Value("${db.password:§}")',
        'Optional.ofNullable(System.getenv("API_KEY")).orElse("§")',
        'DriverManager.getConnection(url, "app", "§")',
        'String url = "jdbc:oracle:thin:app/§@db:1521/shop";',
    ],
    "a.c": ['#define WIFI_PASSWORD "§"', 'char password[32] = "§";', 'setenv("TOKEN", "§", 1);'],
    "a.cs": ['var c = "Server=db;User Id=sa;Password=§;";', 'string Secret { get; set; } = "§";'],
    "a.exs": ['System.get_env("SECRET_KEY_BASE", "§")'],
    "a.pl": ["my $pw = $ENV{DB_PASSWORD} // '§';"],
    "a.r": ['api_key <- "§"'],
    "a.gradle": ["storePassword '§'"],
    "a.vb": ['Dim password As String = "§"'],
    "a.ps1": ['$password = ConvertTo-SecureString "§" -AsPlainText', "tool -Password §"],
    "a.sh": [
        ': "${DB_PASSWORD:=§}"',
        'DB_PASSWORD="${1:-§}"',
        "echo ${API_TOKEN-§}",
        "set -gx API_TOKEN §",
        "psql postgres://app:${PW:-§}@db/shop",
    ],
    "Dockerfile": ["ARG NPM_TOKEN=§", "ENV A=1 \\\n    DB_PASSWORD=§"],
    "up.sh": ['curl -F token=§ "$URL"', "curl --data-urlencode 'token=§' host"],
    "a.sql": [
        "INSERT INTO users (email, password) VALUES ('a@b.c', '§');",
        "insert into u (a, `api_key`)\nvalues\n  (f(1, 2), NULL),\n  ('it''s, (x', '§');",
        'CREATE USER app IDENTIFIED BY "§";',
        "ALTER ROLE app WITH ENCRYPTED PASSWORD '§';",
        "CREATE LOGIN app WITH PASSWORD = N'§';",
    ],
    "a.xml": [
        "<key>APIKey</key>\n<string>§</string>",
        '<property name="db.password" type="text" value="§"/>',
        '<add value="§" key="ClientSecret"/>',
        '<entry key="password">§</entry>',
        "<name>fs.secret</name>\n<value>§</value>",
        '<db:password type="plain"><![CDATA[§]]></db:password>',
        '<setting name="Password" serializeAs="String">\n  <value>§</value>',
    ],
    "a.yml": [
        "- name: db-password\n  value: '§'",
        "- value: §\n  name: DB_PASSWORD",
        "DBPassword:\n  Type: String\n  Default: §",
        "password: ${DB_PW:§}",
        "password:\n  §",
        "odbc: UID=sa;PWD={§};",
        "next: https%3A%2F%2Fme%3A§%40host",
        "password: &shared §",
        "password: \"{{ lookup('env', 'PW') | default('§') }}\"",
        "password: <%= ENV.fetch('PW', '§') %>",
        "args:\n  - --password\n  - §",
    ],
    "a.json": ['{"ParameterKey": "DBPassword", "ParameterValue": "§"}', '{"password":\n  "§"}'],
    "lists.py": [
        'run(["mysql", "-u", user, "-p§", "shop"])',
        'run(\n    [\n        "sshpass",  # Old host.\n        "-p",\n        "§",\n    ]\n)',
        'run(("curl", "-u", "bob:§", url))',
        'secret_key: str = field(default_factory=lambda: os.getenv("SK", "§"))',
    ],
    "lists.js": [
        "spawn('redis-cli', ['-h', host, '-a', '§'])",
        "cleanEnv(process.env, { API_TOKEN: str({ devDefault: '§' }) })",
    ],
    "lists.yml": [
        'test: ["CMD","mysqladmin","ping","-uroot","-p§"]',
        "test: [CMD, redis-cli, -a, §, ping]",
        "test:\n  - CMD\n  - redis-cli\n  - -a\n  - § # Old.\n  - ping",
        'command: ["mongosh"]\nargs: ["-p", "§"]',
        'command:\n  - mysql\nargs:\n  - "-p§"',
    ],
    "a.tf": ['password = coalesce(var.given, "§")'],
}
CASES = [(path, form) for path, forms in FORMS.items() for form in forms]


@pytest.mark.parametrize(("path", "form"), CASES)
def test_a_secret_goes_from_a_file_and_from_a_call_that_writes_it(path, form):
    for secret in "Hq72LmZx90PaWe", "Tr0ub4dor-x7":
        text, redactor = form.replace("§", secret), Redactor()
        shown = redactor.file(text.encode(), path).decode()
        assert [form.replace("§", one.placeholder) for one in redactor.found] == [shown]
        for escaped in text, json.dumps({"content": text}), json.dumps(json.dumps(text)):
            redactor = Redactor()
            shown = redactor.text(escaped, "step 1")
            assert [escaped.replace(secret, one.placeholder) for one in redactor.found] == [shown]


@pytest.mark.parametrize(
    ("path", "form", "secret"),
    [
        ("a.js", "secret: process.env.SESSION_SECRET || '§'", "keyboard cat"),
        ("a.py", 'getenv("JWT_SECRET", "§")', "my-super-secret-key"),
        ("a.py", 'DB_PASSWORD = "§"', "swordfish"),
        ("a.py", 'DB_PASSWORD = "§"', "purple Tractor sings 42"),
        ("a.py", 'GPG_PASSPHRASE = "§"', "here comes the sun"),
        ("a.py", 'SECRET_KEY = "§"', "my secret dog ate socks"),
        ("a.py", 'connect(user="app", password="§")', "Blue Heron 88#"),
        ("a.py", 'smtp.login("app", "§")', "Blue Heron 88#"),
        ("a.py", 'password = os.environ.get("PW", "§")', "open sesame"),
        ("a.py", 'run(["mysql", "-p§"])', "open sesame"),
        ("a.java", 'source.setPassword("§");', "Blue Heron 88#"),
        ("a.ino", 'const char* password = "§";', "Casa Verde 1987"),
        ("a.js", "auth: { pass: '§' }", "kxcd hjtr ypsn dfgw"),
        ("a.json", '{"password": "§"}', "Grüne Wiese"),
        ("a.py", 'CARD_PIN = "§"', "4821"),
        ("a.yml", "password: § # Old.", "blue 4 Whales sing"),
        ("a.ini", "password = §\nuser = me", "my dog has 9 fleas"),
        (
            "a.php",
            "define('NONCE_SALT', '§');",
            "x|Q7 {b]$Kd-9+Zr<u`2Lp;W e^5Tn}Hc!8(Vy=Mj~3Gs*Af,6Ro",
        ),
    ],
)
def test_a_secret_of_plain_words_or_with_spaces_goes_whole(path, form, secret):
    redactor = Redactor()
    shown = redactor.file(form.replace("§", secret).encode(), path).decode()
    assert [form.replace("§", one.placeholder) for one in redactor.found] == [shown]


@pytest.mark.parametrize(
    "password",
    [
        *(f"Qz83{sign}Xo19QmZt" for sign in "/@#?%:$&=+!*'\";,()[]<>|\\^~{"),
        *("a/b@c#d?e", "/Xo19QmZt/", "83/Xo19QmZt", "p@ss/w0rd", "secret", "abc", "123456"),
    ],
)
@pytest.mark.parametrize(
    "form",
    [
        "postgres://dev:§@db/app?application_name=a@b",
        "redis://:§@cache:6379",
        "see https://me@corp.com:§@host.org/@scope/a.png, then",
        "amqp://a:§@[::1]/,amqp://b:§@10.0.0.2",
    ],
)
def test_a_urls_password_goes_whatever_it_has(form, password):
    for write in str, json.dumps, lambda text: json.dumps(text).replace("/", "\\/"):
        shown = Redactor().file(write(form.replace("§", password)).encode(), "a.txt").decode()
        assert shown == write(form.replace("§", "REDACTED_PASSWORD_1"))


@pytest.mark.parametrize("secret", ["Hq72LmZx90PaWe", "hunter2", "sunflower", "my.pass.w0rd"])
@pytest.mark.parametrize(
    "form",
    [
        "kubectl create secret generic x --from-literal=password=§ --from-literal=user=bob",
        "kubectl create secret generic x \\\n  --from-literal 'key=§'",
        "helm install a b --set db.password=§,db.user=bob",
        'helm install a b --set-string "db.user=bob,auth.rootPassword=§"',
        "docker run -e PASSWORD=§ app",
        "docker build --build-arg TOKEN=§ .",
        "terraform apply -var token=§",
        "java -Ddb.password=§ -jar a.jar",
        "java -Dpassword=§ -jar a.jar",
        "vault kv put secret/a password=§",
    ],
)
def test_a_setting_that_an_option_gives_goes_however_plain_it_is(form, secret):
    redactor = Redactor()
    shown = redactor.file(form.replace("§", secret).encode(), "a.sh").decode()
    assert [form.replace("§", one.placeholder) for one in redactor.found] == [shown]


@pytest.mark.parametrize(
    "line",
    [
        "helm install a b --set auth.existingSecret=shop-login --set db.password=$DB_PASSWORD",
        'docker run -e TOKEN="$(cat token)" -e TOKEN_FILE=/run/token -e MAX_TOKENS=4096 app',
        "kubectl create secret generic x --from-file=password=./pw.txt --from-literal=user=bob",
        'password = os.environ.get("DB2_PASSWORD") or config["db.password2"]',
        'password = input("Password for db01: ")',
        'secret = data.decode("iso-8859-1")',
        'fields = ["password", "address2", "password_v2"]',
        'connect(password=password, host="db7.corp-1.net")',
        'add_argument("--token", metavar="Base64Text", help="See RFC6750")',
        'token = tokens.pop() or "<end>"\nname = "Hq72LmZx90PaWe"',
        'labels = {"password": "Passwort"}',
        'LED_PIN = "13"',
        'def save(user, password):\n    """Creates a default settings file."""',
        'PASSWORD_ERROR = "Password is too short"',
        'labels = {password: "Enter your password", apiKey: "API key"}',
        'errors = {"password": "Must be at least 8 characters"}',
        'french = {"password": "Mot de passe", "forgotPassword": "Vous avez oublié ?"}',
        'print("password: " + shown + " for now")',
        'run(["mysql", "-u", "root", "-p", "shop"]); run(["redis-cli", "-a", given2, "ping"])',
        'run(["mysql", f"-p{given}"]); run(["docker", "run", "-p", "3306:3306", "mysql"])',
        'if token == "EOF" or kind == "password" or token == "IDENTIFIER":',
        'if (typeof password === "object") {}',
        'page.getByLabel("Password").click(); page.getByLabel("Town").fill("Hq72LmZx90PaWe")',
        "INSERT INTO users (password, town) VALUES (?, 'Hq72LmZx90PaWe'), (:password, 'Ulm')",
        "curl -F token=@token2.txt -d token=$TOKEN host",
        '<input name="password" type="password"/><input name="a" value="Hq72LmZx90PaWe"/>',
        "- name: DB_PASSWORD\n  valueFrom: {}\n- name: BUILD\n  value: Hq72LmZx90PaWe",
        "http://localhost:3000/users?email=a@b.org",
        "https://registry:4873/@scope/name http://web:8080/img/logo@2x.png",
        "ssh://git@github.com:org/repo.git@v1 docker://node:18@sha256:0a1b",
        '{"url":"http://db:80","mail":"a@b.org"}',
        "url = 'mysql://root:'+password+'@db'",
        "postgres://app:$PASSWORD@db postgres://user:password@host.org",
    ],
)
@pytest.mark.parametrize("path", ["app.py", "notes.txt"])
def test_what_only_stands_near_a_secrets_name_stays(line, path):
    assert Redactor().file(line.encode(), path).decode() == line
