"""Text that is about to be returned, and that counts as read only once it has been."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from scope_receipt.models import Channel
from scope_receipt.reading.contents import Contents
from scope_receipt.storage.records import Span, join_spans
from scope_receipt.storage.store import CoverageStore

T = TypeVar("T")


def _new_token() -> str:
    return os.urandom(8).hex()


@dataclass(frozen=True)
class Request:
    """One call for text."""

    store: CoverageStore
    contents: Contents
    # Set for a client that may cut the result, so that its transcript must confirm what was shown.
    conversation: str | None = None
    token: str = field(default_factory=_new_token)  # names what the call has claimed


class Offer(Generic[T]):
    """A result that has not yet been delivered. Follow it with `commit` or `undo`."""

    def __init__(self, request: Request, result: T, spans: Iterable[Span]) -> None:
        self.result = result
        self._request = request
        self._spans = join_spans(spans)
        self._gained: list[Span] = []
        self._made_at = time.time()

    def commit(self, channel: Channel) -> T:
        """Record that the result has been flushed, and return it."""
        if not self._spans:
            return self.result
        request = self._request
        with request.store.write() as stored:
            stored.claims.release(request.token)
            if request.conversation is None:
                self._gained = stored.credit(self._spans, channel)
            else:
                stored.claims.add_unconfirmed(
                    request.token, self._spans, channel, request.conversation, self._made_at
                )
        return self.result

    def undo(self) -> None:
        """Record that the result was never sent, or was cancelled after all."""
        if not self._spans:
            return
        with self._request.store.write() as stored:
            stored.revoke(self._gained)
            stored.claims.release(self._request.token)
