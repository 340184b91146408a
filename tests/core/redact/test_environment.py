"""The secrets among a check's variables."""

from receipt_core.redact import secret_values
from tests.core.redact.samples import noise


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
