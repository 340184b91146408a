"""The output of an MCP server, watched so that a tool learns whether its reply really left."""

import json
import logging
import os
import threading
from collections.abc import Callable
from typing import NamedTuple

from receipt_core.console import is_discarded

_REMEMBERED = 1000  # replies that a late cancellation can still revoke


class Delivery(NamedTuple):
    commit: Callable[[], object]  # the reply has been flushed
    undo: Callable[[], None]  # it was never sent, or the client cancelled; may follow `commit`


class TrackedStdout:
    """Stands in for the transport's stdout, and gets one `write` for each message."""

    def __init__(self) -> None:
        self._discarded = is_discarded()
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # a stray print must not corrupt the protocol
        self._lock = threading.Lock()
        self._waiting: dict[object, Delivery] = {}
        self._sent: dict[object, Delivery] = {}

    def expect(self, request_id: object, delivery: Delivery) -> None:
        with self._lock:
            self._waiting[request_id] = delivery

    def settle(self) -> None:
        """Wait out a commit in progress: a client can answer a reply sooner than we record it."""
        with self._lock:
            pass

    def write(self, line: str) -> None:
        with self._lock:
            self._out.write(line.encode())
            self._out.flush()
            message = json.loads(line) if self._waiting else {}
            if "method" in message or not (delivery := self._waiting.pop(message.get("id"), None)):
                return
            if "result" not in message or self._discarded:
                _guarded(delivery.undo)
                return
            _guarded(delivery.commit)
            self._sent[message["id"]] = delivery
            if len(self._sent) > _REMEMBERED:
                del self._sent[next(iter(self._sent))]

    def flush(self) -> None:
        """`write` has flushed already."""

    def cancel(self, request_id: object) -> None:
        with self._lock:
            if delivery := self._waiting.pop(request_id, None) or self._sent.pop(request_id, None):
                _guarded(delivery.undo)

    def abandon(self) -> None:
        """Give back whatever was never sent. A write that is stuck on a full pipe is not waited for."""
        while self._waiting:
            _guarded(self._waiting.popitem()[1].undo)


def _guarded(action: Callable[[], object]) -> None:
    try:
        action()
    except (
        Exception
    ):  # it would end the server, whereas a lost record only means that text is offered again
        logging.exception("could not record what became of a reply")
