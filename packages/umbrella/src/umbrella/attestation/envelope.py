"""Signing a statement, and opening a signed one."""

import json
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import FormatError, VerificationError
from securesystemslib.signer import CryptoSigner, SSlibKey

from receipt_core.budget import Json, to_json
from receipt_core.errors import ReceiptError
from receipt_core.text import decode_settings

PAYLOAD_TYPE = "application/vnd.in-toto+json"

_MAX_FILE_BYTES = 50_000_000


def sign(statement: Json, private_key: Path) -> Json:
    """Return an envelope that holds the statement and its signature."""
    envelope = Envelope(to_json(statement).encode(), PAYLOAD_TYPE, {})
    envelope.sign(_load_signer(private_key))
    return envelope.to_dict()


def open_signed(file: Path, public_key: Path) -> object | None:
    """Return the statement in an envelope, or None if this key did not sign it."""
    key = _load_public_key(public_key)
    try:
        envelope = Envelope.from_dict(json.loads(_read(file)))
        envelope.verify([key], threshold=1)
        statement: object = json.loads(envelope.payload)
    except VerificationError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, FormatError):
        raise ReceiptError(f"{file} is not a DSSE envelope that holds JSON.") from None
    return statement if envelope.payload_type == PAYLOAD_TYPE else None


def _load_signer(file: Path) -> CryptoSigner:
    data = _read(file).encode()
    try:
        if b"OPENSSH PRIVATE KEY" in data:
            key: object = serialization.load_ssh_private_key(data, password=None)
        else:
            key = serialization.load_pem_private_key(data, password=None)
    except TypeError:
        raise ReceiptError(f"{file} has a passphrase. Sign with a key that has none.") from None
    except (ValueError, UnsupportedAlgorithm):
        raise ReceiptError(f"{file} is not a private key in PEM or OpenSSH form.") from None
    if not isinstance(key, ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey):
        raise _other_kind_of_key(file)
    return CryptoSigner(key, _supported(key.public_key(), file))


def _load_public_key(file: Path) -> SSlibKey:
    data = _read(file).strip().encode()
    try:
        if b"-----BEGIN" in data:
            key: object = serialization.load_pem_public_key(data)
        else:
            key = serialization.load_ssh_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        raise ReceiptError(f"{file} is not a public key in PEM or OpenSSH form.") from None
    return _supported(key, file)


def _supported(key: object, file: Path) -> SSlibKey:
    if isinstance(key, ed25519.Ed25519PublicKey):
        return SSlibKey.from_crypto(key)
    if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
        return SSlibKey.from_crypto(key)
    raise _other_kind_of_key(file)


def _other_kind_of_key(file: Path) -> ReceiptError:
    return ReceiptError(
        f"{file} is neither an Ed25519 nor a P-256 key. `ssh-keygen -t ed25519` makes one."
    )


def _read(file: Path) -> str:
    with file.open("rb") as stream:  # it may be a pipe, so that the key never touches the disk
        data = stream.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise ReceiptError(f"{file} is over {_MAX_FILE_BYTES:,} bytes.")
    return decode_settings(data, str(file))
