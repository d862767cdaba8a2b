"""What both ends of the Flower connection share. A message holds one text, and never an app."""

import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from flwr.app import ConfigRecord, Message, RecordDict
from flwr.proto.message_pb2 import ObjectTree

HEARTBEAT_SECONDS = 20
"""Flower takes a site for gone after twice this long without a sign."""

# Its messages are about parts of Flower that are not in use. Every failure reaches the user as an error.
logging.getLogger("flwr").disabled = True


def content_of(text: str) -> RecordDict:
    return RecordDict({"riskbench": ConfigRecord({"text": text})})


def text_of(message: Message) -> str:
    record = message.content.config_records.get("riskbench") if message.has_content() else None
    return str(record.get("text", "")) if record else ""


def new_tree() -> ObjectTree:
    """A message's ID. Its text travels inside it, which saves the several requests of an object transfer."""
    return ObjectTree(object_id=secrets.token_hex(32))


@contextmanager
def beating(beat: Callable[[], object]) -> Iterator[None]:
    """Calls `beat` in the background, so that a long computation is not taken for death."""
    stopped = Event()

    def repeat() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS / 4):
            beat()

    Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
