"""A site's end: it dials the coordinator as a Flower node, and listens on no port.

A stock SuperNode downloads the run's app and executes it. This one never asks for an app, and only
exchanges text.
"""

import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
from flwr.app import Message
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto import fleet_pb2, heartbeat_pb2, node_pb2
from flwr.supercore.primitives.asymmetric import public_key_to_bytes
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

from riskbench.errors import InputError
from riskbench.federated.flower import HEARTBEAT_SECONDS, beating, content_of, new_tree, text_of
from riskbench.federated.keys import CERTIFICATE, key_file, private_key

_PATIENCE_SECONDS = 2 * HEARTBEAT_SECONDS


class Node:
    def __init__(self, address: str, keys: Path) -> None:
        key, certificate = private_key(keys), key_file(keys, CERTIFICATE)
        try:
            trust = ssl.create_default_context(cafile=certificate)
        except ssl.SSLError:
            raise InputError(f"{certificate} is not a certificate in PEM form.") from None
        self._address, self._public_key = _checked(address), public_key_to_bytes(key.public_key())
        signer = NodeAuthHttpInterceptor(key, key.public_key())
        self._client = FleetHttpClient(f"https://{address}", interceptors=[signer], verify=trust)
        self._client._client.follow_redirects = False  # a coordinator must not steer us to other hosts
        self._node = node_pb2.Node()
        self._asked: Message | None = None

    @contextmanager
    def joined(self, seconds: float) -> Iterator[None]:
        """Waits that long for the coordinator to come up."""
        request = fleet_pb2.ActivateNodeRequest(
            public_key=self._public_key, heartbeat_interval=HEARTBEAT_SECONDS
        )
        with self._client:
            self._node.node_id = self._call(self._client.ActivateNode, request, seconds).node_id
            try:
                with beating(self._beat):
                    yield
            finally:
                with suppress(httpx.HTTPError):
                    self._client.DeactivateNode(fleet_pb2.DeactivateNodeRequest(node_id=self._node.node_id))

    def receive(self) -> str:
        """The next request. Polling is quick during a fit, and slows while nothing comes."""
        request, pause = fleet_pb2.PullMessagesRequest(node=self._node), 0.02
        while True:
            time.sleep(pause)
            if messages := self._call(self._client.PullMessages, request).messages_list:
                self._asked = message_from_proto(messages[0])
                return text_of(self._asked)
            pause = min(1.5 * pause, 1.0)

    def reply(self, text: str) -> None:
        assert self._asked is not None
        tree, message = new_tree(), message_to_proto(Message(content_of(text), reply_to=self._asked))
        message.metadata.message_id = tree.object_id
        request = fleet_pb2.PushMessagesRequest(
            node=self._node, messages_list=[message], message_object_trees=[tree]
        )
        self._call(self._client.PushMessages, request)

    def _beat(self) -> None:
        request = heartbeat_pb2.SendNodeHeartbeatRequest(
            node=self._node, heartbeat_interval=HEARTBEAT_SECONDS
        )
        with suppress(httpx.HTTPError, RuntimeError):  # the next request reports any trouble
            self._client.SendNodeHeartbeat(request)

    def _call(self, method: Callable[[Any], Any], request: Any, seconds: float = _PATIENCE_SECONDS) -> Any:
        deadline = time.monotonic() + seconds
        while True:
            try:
                return method(request)
            except httpx.HTTPStatusError as error:
                raise InputError(
                    f"The coordinator at {self._address} refused this site. Its key must belong to a site of "
                    "the study, no other process may be using that key, and both clocks must be right. "
                    f"(HTTP {error.response.status_code})"
                ) from None
            except httpx.TransportError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise InputError(
                        f"The server at {self._address} does not match this site's {CERTIFICATE}, so nothing "
                        f"was sent. Use an address given to `federate keys --host`. {error}"
                    ) from None
                if time.monotonic() > deadline:
                    raise InputError(
                        f"No coordinator at {self._address} for {seconds:g} s: {error}"
                    ) from None
                time.sleep(0.5)


def _checked(address: str) -> str:
    host, _, port = address.rpartition(":")
    with suppress(httpx.InvalidURL):
        if host and port.isdecimal() and int(port) < 2**16 and httpx.URL(f"https://{address}").path == "/":
            return address
    raise InputError(f"{address!r} is not the coordinator's address. Write HOST:PORT.")
