"""Outlook's .msg: mail, and the appointments, tasks and contacts that it saves in the same way."""

from email.parser import HeaderParser
from typing import BinaryIO

import compressed_rtf  # type: ignore[import-untyped]
from oxmsg.domain import constants
from oxmsg.properties import Properties
from oxmsg.storage import Storage

from scope_receipt.formats.base import MB, OverLimit, Picture
from scope_receipt.formats.builder import DocumentBuilder
from scope_receipt.formats.layout import Forms, flat, labelled
from scope_receipt.formats.mail import mime
from scope_receipt.formats.mail.headers import BoundedPolicy, decode_piece, header_lines
from scope_receipt.formats.office.binary import ole
from scope_receipt.formats.office.rtf import reader as rtf

MAX_PACKED_RTF_BYTES = 7 * MB  # it unpacks to at most eight times that

# The properties of each kind of storage begin after a header of this many bytes.
_MESSAGE_HEADER = 32
_NESTED_MESSAGE_HEADER = 24
_CHILD_HEADER = 8

# Property numbers, from [MS-OXPROPS].
_RTF_BODY = 0x1009
_RECIPIENT_TYPE = 0x0C15
_DISPLAY_NAME = 0x3001
_ADDRESSES = (0x39FE, 0x3003)
_ATTACHMENT_NAMES = (0x3707, 0x3704, _DISPLAY_NAME)
_CONTENT_ID = 0x3712
_DATES = {0x0039: "Date", 0x0060: "Start", 0x0061: "End"}
_SENDER = (0x0C1A, 0x5D01, 0x0C1F)
_WRITTEN_ELSEWHERE = (
    constants.PID_MESSAGE_CLASS,
    constants.PID_BODY,
    constants.PID_BODY_HTML,
    constants.PID_TRANSPORT_MESSAGE_HEADERS,
)
_RECIPIENT_LABELS = {1: "To", 2: "Cc", 3: "Bcc"}
_ATTACHED_STORAGE = "__substg1.0_3701000D"


def read(stream: BinaryIO, builder: DocumentBuilder) -> None:
    """Write the message, with any that are attached to it."""
    with ole.open_compound(stream) as compound:
        root = Storage.from_ole(compound)
    _write_message(root, _MESSAGE_HEADER, builder)


def _write_message(storage: Storage, header_bytes: int, builder: DocumentBuilder) -> None:
    properties = Properties(storage, header_bytes)
    message_class = _first_string(properties, constants.PID_MESSAGE_CLASS).lower()
    if message_class.endswith(".smime") or "rpmsg" in message_class:
        builder.gap(mime.ENCRYPTED)
    text = f"{_headers(storage, properties, builder)}\n{_body(properties, builder)}"
    builder.write(text, keep_blank=True)
    with builder.part("its other fields"):
        builder.write(_other_fields(properties, Forms(text)))
    for number, attachment in enumerate(storage.iter_attachment_storages(), 1):
        with builder.part(f"attachment {number}"):
            _write_attachment(attachment, builder)


def _headers(storage: Storage, properties: Properties, builder: DocumentBuilder) -> str:
    fields = [("From", " ".join(dict.fromkeys(_strings(properties, *_SENDER))))]
    for recipient in storage.iter_recipient_storages():
        facts = Properties(recipient, _CHILD_HEADER)
        label = _RECIPIENT_LABELS.get(facts.int_prop_value(_RECIPIENT_TYPE) or 1, "To")
        name = _first_string(facts, _DISPLAY_NAME)
        fields.append((label, f"{name} <{_first_string(facts, *_ADDRESSES)}>"))
    for number, label in _DATES.items():
        fields.append((label, str(properties.date_prop_value(number) or "")))
    fields.append(("Subject", _first_string(properties, constants.PID_SUBJECT)))
    lines = [f"{label}: {flat(value)}\n" for label, value in fields if value]
    as_received = _first_string(properties, constants.PID_TRANSPORT_MESSAGE_HEADERS)
    parsed = HeaderParser(policy=BoundedPolicy()).parsestr(as_received)
    for name in ("From", "To", "Cc", "Date", "Subject"):
        del parsed[name]
    return "".join(lines) + header_lines(parsed, builder)


def _body(properties: Properties, builder: DocumentBuilder) -> str:
    """Return the plain body, and the HTML and RTF ones where they say more."""
    bodies = []
    with builder.part("its plain body"):
        bodies.append(mime.plain_body(_first_string(properties, constants.PID_BODY), builder))
    with builder.part("its HTML body"):
        source = _first_string(properties, constants.PID_BODY_HTML)
        data = properties.binary_prop_value(constants.PID_HTML)
        if data:
            source = decode_piece(data.rstrip(b"\0"), properties.body_encoding, builder)
        bodies.append(mime.html_body(source, builder))
    packed = properties.binary_prop_value(_RTF_BODY)
    if packed:
        if len(packed) > MAX_PACKED_RTF_BYTES:
            raise OverLimit.of(f"{MAX_PACKED_RTF_BYTES // MB} MB for the RTF body of a message")
        with builder.part("its RTF body"):
            bodies.append(rtf.to_text(compressed_rtf.decompress(packed), builder))
    return "\n".join(mime.distinct_forms([body for body in bodies if body.strip()]))


def _other_fields(properties: Properties, known: Forms) -> str:
    """Return the strings that say anything new, such as a meeting's place or a contact's phone."""
    lines = []
    for each in properties:
        if each.pid not in _WRITTEN_ELSEWHERE and isinstance(each.value, str):
            value = each.value.replace("\0", "")
            if known.add(value):
                name = each.name.removeprefix("PidTag") if each.name.startswith("Pid") else "Field"
                lines.append(labelled(name, value))
    return "\n".join(lines)


def _write_attachment(storage: Storage, builder: DocumentBuilder) -> None:
    properties = Properties(storage, _CHILD_HEADER)
    name = _first_string(properties, *_ATTACHMENT_NAMES) or "attachment"
    data = properties.binary_prop_value(constants.PID_ATTACH_DATA_BINARY)
    if data is not None:
        is_image = _first_string(properties, constants.PID_ATTACH_MIME_TAG).startswith("image/")
        if is_image and _first_string(properties, _CONTENT_ID):
            builder.write(builder.picture(Picture(data, name)))
        else:
            builder.write(builder.attach(name, data))
        return
    inner = next((each for each in storage.storages if each.name == _ATTACHED_STORAGE), None)
    if inner is None:
        builder.write(labelled("Link to a file", name))
        return
    streams = {stream.name: stream.bytes_ for stream in inner.streams}
    if "__properties_version1.0" in streams:
        builder.write(labelled("Attached message", name))
        _write_message(inner, _NESTED_MESSAGE_HEADER, builder)
        builder.write("[End of attached message]")
    else:
        builder.write(ole.take_object(streams, builder))


def _strings(properties: Properties, *numbers: int) -> list[str]:
    values = [properties.str_prop_value(number) for number in numbers]
    return [value.replace("\0", "") for value in values if value]


def _first_string(properties: Properties, *numbers: int) -> str:
    return next(iter(_strings(properties, *numbers)), "")
