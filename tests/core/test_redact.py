"""Every fake secret is built at run time, so that no scanner mistakes this file for a leak."""

import base64
import random
import string
import sysconfig
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from receipt_core.redact import MARK, Redactor, redact, secret_values, strip_escapes

ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, alphabet=ALPHANUMERIC, seed=0):
    return "".join(random.Random(length + seed).choices(alphabet, k=length))


TOKENS = {
    "aws": "AKIA" + noise(16, string.ascii_uppercase + "234567"),
    "aws session": "ASIA" + noise(16, string.ascii_uppercase + "234567"),
    "github": "ghp_" + noise(36),
    "github app": "ghs_" + noise(36),
    "github fine-grained": f"github_pat_{noise(22)}_{noise(59)}",
    "gitlab": "glpat-" + noise(20),
    "slack": f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
    "slack hook": f"hooks.slack.com/services/T{noise(8)}/B{noise(9)}/{noise(24)}",
    "stripe": "sk_live_" + noise(24),
    "stripe restricted": "rk_test_" + noise(99),
    "stripe hook": "whsec_" + noise(32),
    "google": "AIza" + noise(35, ALPHANUMERIC + "_-"),
    "google oauth": "ya29." + noise(120),
    "openai": "sk-" + noise(48),
    "openai project": "sk-proj-" + noise(150, ALPHANUMERIC + "_-"),
    "anthropic": "sk-ant-api03-" + noise(95, ALPHANUMERIC + "_-"),
    "npm": "npm_" + noise(36),
    "pypi": "pypi-AgEIcHlwaS5vcmc" + noise(150, ALPHANUMERIC + "_-"),
    "hugging face": "hf_" + noise(34),
    "jwt": f"eyJ{noise(33)}.eyJ{noise(80)}.{noise(43, ALPHANUMERIC + '_-')}",
}
KEY_BEGIN, KEY_END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_BODY = base64.encodebytes(random.Random(1).randbytes(57 * 5 + 7)).decode().split()
KEY = [KEY_BEGIN, *KEY_BODY, KEY_END]


@pytest.mark.parametrize("token", TOKENS.values(), ids=TOKENS)
def test_a_token_is_hidden_wherever_it_stands(token):
    for around in (
        "{}",
        "got {} instead",
        "['{}', 1]",
        r"'a\n{}\n'",
        "?next=a%3D{}&b",
        "(é {})",
        "https://{}@host/",
    ):
        assert redact(around.format(token)) == around.format(MARK)


SETTINGS = [
    "DB_PASSWORD={}",
    "export API_KEY={}",
    "PGPASSWORD={} psql",
    "STRIPE_SECRET_KEY='{}'",
    "DEPLOY_TOKEN={}",
    "E       password={}",
    '{{"user": "ann", "password": "{}", "port": 1}}',
    '{{"clientSecret":"{}"}}',
    '"password" : "{}"',
    r'"{{\"api_key\": \"{}\"}}"',
    "{{'AWS_SECRET_ACCESS_KEY': '{}'}}",
    "Config(user='ann', password='{}', port=1)",
    "access_token   = b'{}'",
    'password: str = "{}"',
    'os.environ["SECRET_KEY"] = "{}"',
    'secret := "{}"',
    "  password: {}",
    "  - api-key: {} # rotated",
    "db_pass: '{}'\r",
    "Server=db;Password={};Database=app",
    "GET /login?user=ann&password={}&next=1",
    r"'USER=ann\nPASSWORD={}\nPORT=1'",
    "//registry.example.com/:_authToken={}",
    "postgres://ann:{}@db:5432/app",
    "redis://:{}@cache",
    "https://ann@example.com:{}@example.com/a@b",
    "X-Api-Key: {}",
    "Authorization: Bearer {}",
    "> proxy-authorization: Basic {}",
    "{{'Authorization': 'token {}'}}",
    "[(b'authorization', b'Basic {}')]",
]


@pytest.mark.parametrize("form", SETTINGS)
def test_a_value_under_a_secret_name_is_hidden_however_weak(form):
    for value in (
        "hunter" + "2",
        "open" + "sesame",
        "correct-horse-" + "battery",
        noise(40),
        noise(32, "0123456789abcdef"),
    ):
        assert redact(form.format(value)) == form.format(MARK)


@pytest.mark.parametrize(
    "form",
    [
        "token={}",
        "token: {}",
        '"token": "{}"',
        "aws_secret_access_key = {}",
        "MAPS_KEY={}",
        "login failed with password: {}.",
        "deploy --token {} --force",
        'setenv("API_KEY", "{}")',
        "Authorization: {}",
        "sent Bearer {} twice",
        "Cookie: {}",
    ],
)
def test_a_random_value_is_hidden_even_where_a_word_would_not_be(form):
    for seed in range(50):
        assert redact(form.format(noise(40, seed=seed))) == form.format(MARK)
    assert MARK not in redact(form.format("identifier"))


def test_values_with_punctuation_are_hidden_whole():
    for seed in range(50):
        value = noise(20, ALPHANUMERIC + "!#$%^&*()+/=@", seed)
        assert redact(f'password = "x{value}\\" y"') == f'password = "{MARK}"'
        assert redact(f"DB_PASSWORD=x{value.replace('&', '')}x") == f"DB_PASSWORD={MARK}"


def test_a_telegram_key_is_hidden_in_its_url():
    url = "https://api.telegram.org/bot1234567890:{}/getMe"
    assert redact(url.format("AA" + noise(33))) == url.format(MARK)


ORDINARY = f"""\
password: str
password: SecretStr
    password: Optional[str] = None
def login(user: str, password: str, token: Token | None = None) -> None:
private_key: ed25519.Ed25519PrivateKey
token = next(tokens)
token = tokens[0]
password = getpass("Password: ") + suffix("x")
password = new_password
secret = os.environ["SECRET"]
secret = hashlib.sha256(data).hexdigest()
self.api_key = settings.API_KEY
connect(password=password, api_key=config.key, token=None)
    password=password,
    api_key=other,
    secret=self._secret
    SECRET_KEY=os.environ["SECRET_KEY"],
    API_TOKEN=settings.API_TOKEN,
const token = await getToken(); let password: string;
password: req.body.password,
type = hidden ? "password" : "text"
if password == "hunter": pass
PASSWORD_FIELD = "passwd"; TOKEN = "STRING"; token = "identifier"
API_KEY = "OPENAI_API_KEY"
fields = ["password", "username"]
ERROR_WRONG_PASSWORD = 1323
UNEXPECTED_TOKEN = 0x10100,
url = f"postgres://{{user}}:{{password}}@{{host}}/db"
headers = {{"Authorization": f"Bearer {{token}}"}}
password: ${{{{ secrets.PASSWORD }}}}
PASSWORD=$DB_PASSWORD API_KEY=<your-key> SECRET=****
id-token: write
{{"password": "This field is required.", "max_tokens": 100000, "secret": null}}
"nextPageToken": "{noise(40)}"
--- PASS: TestParse2Digits99 (0.00s)
FAILED tests/test_auth.py::test_password - AssertionError: password: expected 8 characters
tests/test_auth.py::TestToken::test_secret[utf8] PASSED
src/password.py:12:5: error: Unexpected token: '}}'
bin/rotate-secret:120:15: note: here
SyntaxError: Unexpected token =
KeyError: 'password'
ValueError: invalid token: expired
Authorization: Bearer token is missing
error[E0433]: failed to resolve: token::Kind2 is not in scope
commit {noise(40, "0123456789abcdef")} 20240101120000:{noise(35, "0123456789abcdef")}
id 550e8400-e29b-41d4-a716-446655440000 from ann@example.com, git@example.com:ann/app.git
http://localhost:8080/users/@ann http://localhost:8080?mail=ann@example.com
arn:aws:secretsmanager:us-west-2:123456789012:secret:app-a1b2c3
task-runner-with-a-very-long-descriptive-name sk-learn-is-not-a-package-name npm_config_user_agent hf_hub_download
PWD=/home/ann/app1 CACHE_KEY={noise(40)}
if line == "{KEY_BEGIN}":
    continue
expected {KEY_BEGIN} at the start of the file
"""


@pytest.mark.parametrize("line", [*ORDINARY.splitlines(), ORDINARY], ids=lambda line: line[:40])
def test_ordinary_text_is_left_alone(line):
    assert redact(line) == line


@pytest.mark.parametrize(
    "module", ["tokenize", "shlex", "netrc", "getpass", "secrets", "smtplib", "ftplib", "imaplib"]
)
def test_real_code_about_tokens_and_passwords_is_left_alone(module):
    code = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text(encoding="utf-8")
    assert redact(code) == code


@pytest.mark.parametrize(
    "form", ["{}", "{}\r", "    {}", "E       + {}", r'  "{}\n"', "2026-01-02T03:04:05Z app | {}"]
)
def test_a_private_key_is_hidden_line_by_line(form):
    text = "\n".join([*map(form.format, KEY), "FAILED"])
    expected = [KEY_BEGIN, *[MARK] * len(KEY_BODY), KEY_END]
    assert redact(text) == "\n".join([*map(form.format, expected), "FAILED"])


@pytest.mark.parametrize("gap", [r"\n", r"\\r\\n", " "])
def test_a_private_key_on_one_line_is_hidden(gap):
    assert (
        redact(f"got '{gap.join(KEY)}' here")
        == f"got '{gap.join([KEY_BEGIN, MARK, KEY_END])}' here"
    )


def test_an_encrypted_key_is_hidden_after_its_headers():
    headers = [KEY_BEGIN, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0123456789ABCDEF", ""]
    assert redact("\n".join(headers + KEY_BODY)).split("\n") == headers + [MARK] * len(KEY_BODY)


def test_a_key_that_is_cut_short_does_not_swallow_the_log():
    rest = ["FAILED tests/test_a.py::test_b", noise(64)]
    assert redact("\n".join(KEY[:3] + rest)).split("\n") == [KEY_BEGIN, MARK, MARK, *rest]


def test_a_key_whose_start_was_skipped_is_hidden():
    redactor = Redactor()
    redactor.skip()
    assert (
        redactor.feed("\n".join(KEY[2:]) + "\n").split()
        == [MARK] * (len(KEY) - 3) + KEY_END.split()
    )


def test_colour_codes_do_not_shield_a_secret():
    token = TOKENS["github"]
    text = (
        f"\x1b[1mbold\x1b[0m\n{token[:2]}\x1b[31m{token[2:9]}\x1b]8;;x\x07{token[9:]}\x1b(B\x1b[m!"
    )
    assert redact(text) == f"\x1b[1mbold\x1b[0m\n{MARK}!"
    assert strip_escapes("a\x1b]0;no end\nb") == "a0;no end\nb"


def test_given_values_are_hidden_even_when_they_overlap_or_span_lines():
    secrets = ["abcdef", "defghi", "line one\nline two", "", "x", "DACT"]
    assert redact("x abcdefghi, line one\nline two", secrets) == f"x {MARK}, {MARK}\n{MARK}"
    assert redact(MARK, secrets) == MARK


def test_secret_values_go_by_name():
    secret = [
        "API_TOKEN",
        "db_password",
        "STRIPE_KEY",
        "GH_PAT",
        "MYSQL_PWD",
        "SECRET_SAUCE",
        "TOKEN_FOR_CI",
    ]
    plain = [
        "PATH",
        "PWD",
        "OLDPWD",
        "KEYBOARD",
        "TOKENIZERS_PARALLELISM",
        "PASSWORD_FILE",
        "SSH_AUTH_SOCK",
        "BYPASS",
    ]
    environment = {name: noise(20, seed=seed) for seed, name in enumerate(secret + plain)}
    assert secret_values(environment) == sorted(environment[name] for name in secret)


def test_secret_values_include_url_passwords_and_other_spellings():
    environment = {"DATABASE_URL": "postgres://ann:p%40ss-word@db/app", "SECRET": "a b\\c"}
    assert set(secret_values(environment)) == {
        "p%40ss-word",
        "p@ss-word",
        "a b\\c",
        "a%20b%5Cc",
        "a b\\\\c",
    }


def test_values_that_would_wreck_a_log_are_not_secrets():
    environment = {
        "USE_TOKEN": "True",
        "PASSWORD": "test",
        "SECRET": "",
        "APP_CREDENTIALS": "/etc/app/key.json",
    }
    assert secret_values(environment) == []


PIECES = [
    *TOKENS.values(),
    *KEY,
    MARK,
    "password",
    "API_KEY",
    "token",
    "Authorization",
    "Bearer ",
    "hunter2",
    "known",
]
PIECES += ["://", "\x1b[31m", "\x1b", "\r\n", "\\n", ": ", " = ", *"\n\n\n =:\"'@\\,(é", noise(12)]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=300)
@given(texts)
def test_redaction_is_idempotent_and_keeps_lines(text):
    once = redact(text, ["known"])
    assert redact(once, ["known"]) == once
    for before, after in zip(text.split("\n"), once.split("\n"), strict=True):
        assert before == after or MARK in after


@settings(max_examples=200)
@given(texts, st.lists(st.integers(0, 600)))
def test_chunking_makes_no_difference(text, cuts):
    redactor = Redactor(["known"])
    streamed = [redactor.feed(text[start:end]) for start, end in pairwise([0, *sorted(cuts), None])]
    assert "".join(streamed) + redactor.finish() == redact(text, ["known"])
