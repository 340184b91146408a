"""Bringing the store up to date before it is asked anything."""

from contextlib import suppress
from pathlib import Path

from receipt_core.errors import ReceiptError
from scope_receipt import formats
from scope_receipt.storage.claims import Unconfirmed
from scope_receipt.storage.store import CoverageStore


def catch_up(store: CoverageStore, transcript: Path | None = None) -> None:
    """Upgrade a scan by an earlier release, and settle the text that was sent to Codex.

    Without a `transcript`, those of the conversations that were sent text are looked for.
    """
    with store.read() as stored:
        is_outdated = stored.settings().readers_version != formats.READERS_VERSION
        waiting = stored.claims.unconfirmed()
    # A store that cannot be written can still be reported on, and then errs towards unread.
    with suppress(ReceiptError):
        if is_outdated:
            from scope_receipt.scanning.upgrade import upgrade  # noqa: PLC0415 (seldom needed)

            upgrade(store)
        if waiting:
            _confirm(store, waiting, transcript)


def _confirm(store: CoverageStore, waiting: list[Unconfirmed], transcript: Path | None) -> None:
    # Deferred, as only Codex needs them.
    from scope_receipt.reading import codex, confirmation, contents, offer  # noqa: PLC0415

    transcripts = {transcript}
    if not transcript:
        conversations = {sent.conversation for sent in waiting}
        transcripts = set(map(codex.find_transcript, conversations))
    request = offer.Request(store, contents.Contents(store.settings(), store.state))
    for path in filter(None, transcripts):
        spans = codex.sent_to(path, waiting)
        if spans:
            outputs = codex.read_outputs(path, since=min(sent.sent_at for sent in spans))
            confirmation.confirm_shown(request, spans, outputs)
