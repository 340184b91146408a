"""Every fake secret is built at run time, so that no scanner mistakes this file for a leak."""

import base64
import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, alphabet=ALPHANUMERIC, seed=0):
    """Return random characters, the same on every run."""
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
KEY_BEGIN = "-----BEGIN RSA PRIVATE" + " KEY-----"
KEY_END = KEY_BEGIN.replace("BEGIN", "END")
KEY_BODY = base64.encodebytes(random.Random(1).randbytes(57 * 5 + 7)).decode().split()
KEY = [KEY_BEGIN, *KEY_BODY, KEY_END]
