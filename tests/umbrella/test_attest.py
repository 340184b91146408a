"""Signing a verdict, and checking it here, in another clone, and with cosign."""

import base64
import json
import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from tests.support import cli, cli_json, commit, git, policy, write
from tests.umbrella.conftest import BAD
from umbrella import ReceiptError
from umbrella.attestation import envelope

ALGORITHMS = {
    "ed25519": ed25519.Ed25519PrivateKey.generate,
    "p-256": lambda: ec.generate_private_key(ec.SECP256R1()),
}


def write_keys(folder, algorithm="ed25519"):
    """Write a new key pair in both forms."""
    key = ALGORITHMS[algorithm]()
    public = key.public_key()
    files = {
        "key.pem": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
        "key.ssh": key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()),
        "public.pem": public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo),
        "public.ssh": public.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b" ci@shop\n",
    }
    return write(folder, files)


@pytest.fixture
def keys(tmp_path):
    return write_keys(tmp_path / "keys")


def sign(root, keys, code=0):
    words = ["attest", "--key", keys / "key.pem", "--out", keys / "verdict.json"]
    return cli("umbrella", *words, cwd=root, code=code)


def refusal(root, keys):
    words = ["attest", "--check", keys / "verdict.json", "--key", keys / "public.pem"]
    done = cli("umbrella", *words, "--format", "json", cwd=root, code=None)
    reason = json.loads(done.stdout).get("reason")
    assert done.returncode == (1 if reason else 0)
    return reason


def statement_in(file):
    return json.loads(base64.b64decode(json.loads(file.read_text())["payload"]))


def edit_statement(file, old, new):
    saved = json.loads(file.read_text())
    payload = base64.b64decode(saved["payload"])
    assert old in payload
    saved["payload"] = base64.b64encode(payload.replace(old, new)).decode()
    file.write_text(json.dumps(saved))


def test_a_signed_pass_holds_in_every_clone_until_a_file_changes(root, keys, tmp_path):
    cli("umbrella", "verify", "--run", cwd=root)
    sign(root, keys)
    statement = statement_in(keys / "verdict.json")
    assert statement["subject"][0]["digest"]["gitTree"] == git(root, "rev-parse", "HEAD^{tree}")
    assert statement["predicate"]["result"] == "PASSED"
    assert statement["predicate"]["passedTests"] == ["tests", "lint"]
    assert statement["predicate"]["configuration"][0]["name"] == "failure-lens.toml"

    clone = tmp_path / "windows"
    git(tmp_path, "clone", "-c", "core.autocrlf=true", root, clone)
    assert b"\r\n" in (clone / "calc.py").read_bytes()
    assert refusal(clone, keys) is None
    write(clone, {"docs/a.md": "edited\n"})
    assert "other files" in refusal(clone, keys)


def test_only_a_run_on_this_very_tree_is_signed(root, keys):
    cli("umbrella", "run", cwd=root)
    cli("umbrella", "verify", cwd=root)
    assert "no verdict to sign" in sign(root, keys, code=2).stderr
    cli("umbrella", "verify", "--run", cwd=root)
    write(root, {"docs/a.md": "no check reads this\n"})
    assert "docs/a.md changed" in sign(root, keys, code=2).stderr
    assert not (keys / "verdict.json").exists()


def test_signing_runs_no_check_and_leaves_out_what_the_checks_left_behind(root, keys, tmp_path):
    litter = {"code": "open('litter.log', 'a').write('ran')", "inputs": ["*.py"]}
    commit(write(root, {"failure-lens.toml": policy(tests=litter)}))
    cli("umbrella", "verify", "--run", cwd=root)
    sign(root, keys)
    assert (root / "litter.log").read_text() == "ran"
    git(tmp_path, "clone", root, tmp_path / "clone")
    assert refusal(tmp_path / "clone", keys) is None


def test_the_envelope_and_the_public_key_may_lie_in_the_tree(root, keys):
    cli("umbrella", "verify", "--run", cwd=root)
    cli("umbrella", "attest", "--key", keys / "key.ssh", "--out", "verdict.json", cwd=root)
    shutil.copy(keys / "public.ssh", root)
    cli("umbrella", "attest", "--check", "verdict.json", "--key", "public.ssh", cwd=root)


def test_a_failure_an_edit_and_another_key_are_refused(root, keys):
    cli("umbrella", "verify", "--run", cwd=write(root, {"calc.py": BAD}), code=1)
    sign(root, keys)
    assert "not a pass" in refusal(root, keys)
    edit_statement(keys / "verdict.json", b'"verdict":"fail"', b'"verdict":"pass"')
    assert "signature" in refusal(root, keys)
    sign(root, keys)
    write_keys(keys)
    assert "signature" in refusal(root, keys)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("private", "public"), [("pem", "ssh"), ("ssh", "pem")])
def test_each_form_of_key_opens_what_the_other_signed(tmp_path, algorithm, private, public):
    write_keys(tmp_path, algorithm)
    key = tmp_path / f"key.{private}"
    key.write_text(key.read_text(), encoding="utf-8-sig", newline="\r\n")  # as Windows saves it
    write(tmp_path, {"signed": json.dumps(envelope.sign({"a": 1}, key))})
    assert envelope.open_signed(tmp_path / "signed", tmp_path / f"public.{public}") == {"a": 1}


@pytest.mark.parametrize(
    ("make_key", "encryption", "cause"),
    [
        (lambda: rsa.generate_private_key(65537, 2048), NoEncryption(), "neither"),
        (lambda: ec.generate_private_key(ec.SECP384R1()), NoEncryption(), "neither"),
        (ALGORITHMS["ed25519"], BestAvailableEncryption(b"word"), "passphrase"),
    ],
    ids=["rsa", "p-384", "passphrase"],
)
def test_a_key_that_cannot_sign_is_named(tmp_path, make_key, encryption, cause):
    pem = make_key().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption)
    write(tmp_path, {"key": pem})
    with pytest.raises(ReceiptError, match=cause):
        envelope.sign({}, tmp_path / "key")


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"payload": 1}', "[" * 9999])
def test_what_is_no_envelope_is_named(keys, text):
    write(keys, {"verdict.json": text})
    with pytest.raises(ReceiptError, match="not a DSSE envelope"):
        envelope.open_signed(keys / "verdict.json", keys / "public.pem")


@pytest.mark.skipif(not shutil.which("cosign"), reason="cosign is not installed")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_cosign_accepts_the_envelope_offline_and_refuses_an_edited_one(root, tmp_path, algorithm):
    keys = write_keys(tmp_path / "keys", algorithm)
    file = keys / "verdict.json"
    cli("umbrella", "verify", "--run", cwd=root)
    signed = cli_json("umbrella", "attest", "--key", keys / "key.ssh", "--out", file, cwd=root)
    words = ["verify-blob-attestation", "--insecure-ignore-tlog", "--key", keys / "public.pem"]
    words += ["--signature", file, "--type", signed["predicate_type"]]
    words += ["--digest", signed["subject"]["sha256"], "--digestAlg", "sha256"]
    cli("cosign", *words)
    edit_statement(file, b"PASSED", b"WARNED")
    cli("cosign", *words, code=1)
