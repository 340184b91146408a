"""Mail, a mailbox or a saved web page: headers, every body, and attachments as files of their own."""

import mimetypes
import re
from email import message_from_bytes
from email.errors import HeaderParseError, InvalidBase64LengthDefect
from email.header import decode_header
from email.message import Message
from typing import BinaryIO

from scope_receipt.formats import html, plain
from scope_receipt.formats.base import MB, whole
from scope_receipt.formats.draft import DocumentBuilder
from scope_receipt.formats.layout import adds_to, flat
from scope_receipt.formats.sniff import suffix

MAX_BYTES = 60 * MB

_TRANSPORT = re.compile(
    r"(?i)(?:x-)?(?:received|dkim|arc-|authentication|mime-|content-|return-path|ms-|microsoft|google|gm-|thread-)"
)
_SIGNATURES = (
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
    "application/pgp-signature",
)


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    data = whole(stream, MAX_BYTES, "a mail file")
    if data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        data = plain.decode(data).encode()
    is_mailbox = data.startswith(b"From ") or suffix(draft.name) == "mbox"
    for number, raw in enumerate(
        re.split(rb"(?m)^(?=From \S+ .*\d{4}.*\n[\w-]+:)", data) if is_mailbox else [data]
    ):
        with draft.part(f"message {number + 1}"):
            message = message_from_bytes(raw)
            headers = (
                f"{name}: {_header(value)}\n"
                for name, value in message.raw_items()
                if not _TRANSPORT.match(name)
            )
            draft.write("".join(headers) + "\n" + _body(message, draft), keep_blank=True)


def _header(value: str) -> str:
    text = plain.decode(value.encode("utf-8", "surrogateescape"))

    def decoded(words: re.Match[str]) -> str:
        try:
            return "".join(
                p if isinstance(p, str) else plain.decode(p, hint)
                for p, hint in decode_header(words[0])
            )
        except (HeaderParseError, ValueError):
            return words[0]

    return flat(
        re.sub(r"(?:=\?[^?\s]++\?[bBqQ]\?[^?]*+\?=(?:\s++(?==\?))?){1,50}+", decoded, text)
    ).replace("\0", "")


def _body(part: Message, draft: DocumentBuilder) -> str:
    kind, payload, name = part.get_content_type(), part.get_payload(), part.get_filename()
    if isinstance(payload, list):
        if kind == "message/rfc822":
            return "".join(
                draft.attach(_name(name, "message.eml"), _as_bytes(inner)) for inner in payload
            )
        texts = [
            _fields(inner, kind) + _body(inner, draft)
            for inner in payload
            if isinstance(inner, Message)
        ]
        if kind == "multipart/alternative":
            texts[1:] = [
                f"[The same in another form]\n{text}"
                for text in texts[1:]
                if adds_to(texts[0], text)
            ]
        outside = [
            text
            for text in (part.preamble, part.epilogue)
            if text and "MIME" not in text and text.strip()
        ]
        return "\n".join([*texts, *(_header(text) for text in outside)])
    if transfer := part["Content-Transfer-Encoding"]:  # `email` would not know "base64 " for base64
        part.replace_header(
            "Content-Transfer-Encoding", "".join(re.findall(r"[\w-]+", str(transfer))[:1])
        )
    data = part.get_payload(decode=True)
    data = data if isinstance(data, bytes) else b""
    if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):
        draft.gap("one of its parts is cut short; get a good copy, or waive it")
    is_attached = part.get_content_disposition() == "attachment"
    if kind in _SIGNATURES:
        return "[Digital signature]\n"
    if kind.startswith("image/") and not is_attached:
        return draft.picture(data, _name(name, "inline picture")) + "\n"
    if name or is_attached or not kind.startswith(("text/", "multipart/")):
        return draft.attach(
            _name(name, "attachment" + (mimetypes.guess_extension(kind) or "")), data
        )
    text = plain.decode(data, part.get_content_charset()).replace("\0", "")
    return re.sub(r"\n\s*\n", "\n", html.to_text(text, draft)) if kind == "text/html" else text


def _fields(part: Message, outer: str) -> str:
    """A delivery report says what it has to say in headers."""
    return "".join(
        f"{key}: {_header(value)}\n" for key, value in part.raw_items()
    ) * outer.startswith("message/")


def _as_bytes(message: object) -> bytes:
    return message.as_bytes() if isinstance(message, Message) else str(message).encode()


def _name(given: str | None, default: str) -> str:
    return _header(given) if given else default
