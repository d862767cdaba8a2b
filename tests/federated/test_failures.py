"""Real connections on loopback, with the sites in threads."""

import json
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from riskbench.errors import InputError
from riskbench.federated.coordinator import coordinate
from riskbench.federated.keys import make_keys
from riskbench.federated.link import Link, SiteLost
from riskbench.federated.node import Node
from riskbench.federated.policy import Policy, Withheld
from riskbench.federated.site import Hospital, serve
from riskbench.federated.study import Study, read_cohort

PATIENCE = 300
STUDY = Study(train=["maastro", "michigan"], estimators={"logistic": {}})


def quiet(_):
    pass


def hospital(folder, name, min_patients=20):
    return Hospital(read_cohort(folder / f"{name}.toml"), Policy(min_patients, 3))


@pytest.fixture
def running(hospitals):
    link = Link(hospitals / "keys/coordinator", STUDY.train)
    with ThreadPoolExecutor() as pool, link.serving("127.0.0.1", 0) as port:

        def join(name, site):
            node = Node(f"127.0.0.1:{port}", hospitals / "keys" / name)
            return pool.submit(serve, site, node, hospitals / f"{name}.log", PATIENCE, quiet)

        yield link, join, port


class Interrupted:
    """A site whose operator presses Ctrl-C in the middle of the fit."""

    def __init__(self, site):
        self.site = site

    def respond(self, request):
        if getattr(request, "question", "") == "Derivatives" and any(request.at):
            raise KeyboardInterrupt
        return self.site.respond(request)


def test_a_site_that_leaves_during_the_fit_stops_the_study(hospitals, running):
    link, join, _ = running
    other = join("maastro", hospital(hospitals, "maastro"))
    join("michigan", Interrupted(hospital(hospitals, "michigan")))
    with pytest.raises(SiteLost, match="michigan dropped out"):
        coordinate(STUDY, link, PATIENCE, PATIENCE, quiet)
    with pytest.raises(InputError, match=r"stopped without a model.*michigan"):
        other.result(PATIENCE)


def test_a_site_that_never_joins_or_never_answers_is_named(hospitals, running):
    link, _, port = running
    with Node(f"127.0.0.1:{port}", hospitals / "keys/maastro").joined(PATIENCE):
        with pytest.raises(SiteLost, match="site michigan did not join"):
            link.wait_for_all(0, quiet)
        with pytest.raises(SiteLost, match="maastro did not answer"):
            link.exchange(["maastro"], "{}", 0.1)


def test_a_small_site_refuses_and_sends_nothing_else(hospitals, running):
    link, join, _ = running
    join("maastro", hospital(hospitals, "maastro"))
    small = join("michigan", hospital(hospitals, "michigan", min_patients=140))
    with pytest.raises(InputError, match=r"michigan refused.*fewer than 140"):
        coordinate(STUDY, link, PATIENCE, PATIENCE, quiet)
    with pytest.raises(Withheld, match="It has 139"):
        small.result(PATIENCE)
    sent = json.loads((hospitals / "michigan.log").read_text())["sent"]
    assert sent == {"kind": "refusal", "reason": "it has fewer than 140 patients"}


def test_a_site_refuses_what_is_not_a_known_request(hospitals, running):
    link, join, _ = running
    sites = [join(name, hospital(hospitals, name)) for name in STUDY.train]
    link.wait_for_all(PATIENCE, quiet)
    unknown = {"kind": "ask", "question": "Rows", "settings": {}, "columns": [], "weight_scale": 1, "at": []}
    for name, text in zip(STUDY.train, ["print(rows)", json.dumps(unknown)], strict=True):
        assert "request that it does not know" in link.exchange([name], text, PATIENCE)[0]
    link.announce("", PATIENCE)
    assert all(isinstance(site.exception(PATIENCE), Withheld) for site in sites)


def test_a_site_trusts_only_its_own_coordinator(hospitals, running):
    make_keys(hospitals / "other", ["maastro"], ["127.0.0.1"])
    node = Node(f"127.0.0.1:{running[2]}", hospitals / "other/maastro")
    with pytest.raises(InputError, match="does not match this site's certificate"), node.joined(PATIENCE):
        pass


def test_the_coordinator_serves_tls_alone_and_takes_no_apps(hospitals, running):
    address, headers = f"127.0.0.1:{running[2]}", {"content-type": "application/protobuf"}
    trust = ssl.create_default_context(cafile=hospitals / "keys/maastro/certificate.pem")
    with httpx.Client(verify=trust, headers=headers, timeout=PATIENCE) as client:
        paths = ("fleet/pull-messages", "control/start-run", "runtime/acquire-task")
        assert [client.post(f"https://{address}/v1/{path}").status_code for path in paths] == [401, 404, 404]
        with pytest.raises(httpx.TransportError):
            client.post(f"http://{address}/v1/{paths[0]}")


def test_a_busy_port_and_an_absent_coordinator_are_explained(hospitals):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        link = Link(hospitals / "keys/coordinator", ["maastro"])
        with pytest.raises(InputError, match="Can't listen"), link.serving("127.0.0.1", port):
            pass
        node = Node(f"127.0.0.1:{port}", hospitals / "keys/maastro")
        with pytest.raises(InputError, match="No coordinator"), node.joined(0):
            pass
