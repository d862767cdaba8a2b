"""The coordinator's end: Flower's SuperLink, cut down to the Fleet API that sites dial.

The Control and Runtime APIs, through which a stock SuperLink accepts and runs apps, are not served.
"""

import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import uvicorn
from fastapi import FastAPI
from flwr.app import Metadata
from flwr.app.message.message import make_message
from flwr.common.constant import NOOP_ACCOUNT_NAME, NOOP_FLWR_AID, SUPERLINK_NODE_ID
from flwr.server.superlink.linkstate import LinkStateFactory
from flwr.supercore.constant import FLWR_IN_MEMORY_DB_NAME, NOOP_FEDERATION_ID, TaskType
from flwr.supercore.error import http_error_translator
from flwr.supercore.object_store import ObjectStoreFactory
from flwr.supercore.protobuf.translation import ProtobufTranslationMiddleware
from flwr.superlink.federation import NoOpFederationManager
from flwr.superlink.routers.fleet.node_auth import NodeAuthMiddleware
from flwr.superlink.routers.fleet.router import router
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware

from riskbench.errors import InputError
from riskbench.federated.flower import beating, content_of, new_tree, text_of
from riskbench.federated.keys import CERTIFICATE, PRIVATE_KEY, key_file, public_key

_POLL_SECONDS = 0.01
_MESSAGE_SECONDS = 30 * 24 * 3600.0  # we keep the time ourselves, so that sites' clocks don't matter


class SiteLost(InputError):
    """A site did not join, left, or stopped answering."""


class Link:
    """Admits the named sites, each by its key, and no other."""

    def __init__(self, keys: Path, sites: Sequence[str]) -> None:
        self._keys = keys
        self._factory = LinkStateFactory(
            FLWR_IN_MEMORY_DB_NAME, NoOpFederationManager(), ObjectStoreFactory()
        )
        self._state = self._factory.state()
        public = {site: public_key(keys, site) for site in sites}
        if len(set(public.values())) < len(public):
            raise InputError(f"Two sites in {keys} have the same key. Each needs its own.")
        self._nodes = {
            site: self._state.create_node(NOOP_FLWR_AID, NOOP_ACCOUNT_NAME, key, 0)
            for site, key in public.items()
        }
        self._run = self._state.create_run(
            None, None, None, {}, NOOP_FEDERATION_ID, None, NOOP_FLWR_AID, TaskType.SERVER_APP
        )

    @contextmanager
    def serving(self, host: str, port: int) -> Iterator[int]:
        """Yields the port, which the system picks if `port` is 0."""
        server = uvicorn.Server(self._server_config())
        try:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            raise InputError(
                f"Can't listen on {host}:{port}: {error.strerror}. Try --host or --port."
            ) from None
        # Otherwise each response waits 40 ms between its head and its body.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        task = self._state.get_run_info(run_ids=[self._run])[0].primary_task_id or 0
        self._state.claim_task(task)
        self._state.activate_task(task)
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        with listener, beating(lambda: self._state.acknowledge_task_heartbeat(task)):
            thread.start()
            try:
                yield listener.getsockname()[1]
            finally:
                server.should_exit = True
                thread.join()

    def online(self) -> list[str]:
        connected = self._state.get_nodes(self._run)
        return [site for site, node in self._nodes.items() if node in connected]

    def wait_for_all(self, seconds: float, joined: Callable[[str], None]) -> None:
        deadline, seen = time.monotonic() + seconds, set()
        while True:
            online = self.online()
            for site in online:
                if site not in seen:
                    seen.add(site)
                    joined(site)
            if not (absent := [site for site in self._nodes if site not in online]):
                return
            if time.monotonic() > deadline:
                raise SiteLost(f"{_named(absent)} did not join within {seconds:g} s, so nothing was fitted.")
            time.sleep(10 * _POLL_SECONDS)

    def exchange(self, sites: Sequence[str], text: str, seconds: float) -> list[str]:
        """Every site's reply, in the order given."""
        waiting = {self._post(site, text): site for site in sites}
        replies, deadline = {}, time.monotonic() + seconds
        try:
            while waiting:
                time.sleep(_POLL_SECONDS)
                for reply in self._state.get_message_res(set(waiting), self._run):
                    asked = reply.metadata.reply_to_message_id
                    if reply.has_error():
                        raise SiteLost(f"{_named([waiting[asked]])} dropped out. {_START_AGAIN}")
                    replies[waiting.pop(asked)] = text_of(reply)
                    self._state.delete_messages({asked})
                if waiting and time.monotonic() > deadline:
                    raise SiteLost(
                        f"{_named([*waiting.values()])} did not answer in {seconds:g} s. {_START_AGAIN}"
                    )
        finally:
            self._state.delete_messages(set(waiting))
        return [replies[site] for site in sites]

    def announce(self, text: str, seconds: float) -> None:
        """Tells the sites that are there, and gives them time to read it and leave."""
        for site in self.online():
            self._post(site, text)
        deadline = time.monotonic() + seconds
        while self.online() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def _post(self, site: str, text: str) -> str:
        tree = new_tree()
        metadata = Metadata(
            run_id=self._run,
            message_id=tree.object_id,
            src_node_id=SUPERLINK_NODE_ID,
            dst_node_id=self._nodes[site],
            reply_to_message_id="",
            group_id="",
            created_at=time.time(),
            ttl=_MESSAGE_SECONDS,
            message_type="query",
        )
        message, session = make_message(metadata, content_of(text)), self._state.start_session(self._run)
        if not self._state.store_message_and_object_tree(message, tree, session)[0]:
            raise SiteLost(f"{_named([site])} can't be reached. {_START_AGAIN}")
        return tree.object_id

    def _server_config(self) -> uvicorn.Config:
        middleware = [
            Middleware(BaseHTTPMiddleware, dispatch=http_error_translator),
            Middleware(ProtobufTranslationMiddleware),
            Middleware(NodeAuthMiddleware),
        ]
        app = FastAPI(openapi_url=None, middleware=middleware)
        app.state.linkstate_factory, app.state.enable_supernode_auth = self._factory, True
        app.include_router(router)
        config = uvicorn.Config(
            app,
            ssl_certfile=key_file(self._keys, CERTIFICATE),
            ssl_keyfile=key_file(self._keys, PRIVATE_KEY),
            log_config=None,
            log_level="critical",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        try:
            config.load()
        except ssl.SSLError:
            raise InputError(f"{CERTIFICATE} and {PRIVATE_KEY} in {self._keys} are not a pair.") from None
        return config


_START_AGAIN = "No model is kept without it. Start the coordinator and all sites again."


def _named(sites: Sequence[str]) -> str:
    return f"The site{'s' if len(sites) > 1 else ''} {', '.join(sites)}"
