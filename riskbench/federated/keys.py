"""The coordinator's certificate, and a key for each site."""

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from flwr.supercore.primitives.asymmetric import generate_key_pairs, private_key_to_bytes, public_key_to_bytes

from riskbench.errors import InputError, suggest

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
COORDINATOR = "coordinator"
CERTIFICATE = "certificate.pem"
PRIVATE_KEY = "private.pem"
_VALID_FOR = timedelta(days=730)


def make_keys(folder: Path, sites: Sequence[str], hosts: Sequence[str]) -> None:
    """A folder for the coordinator, and one to hand to each site."""
    taken = {COORDINATOR}
    for site in sites:
        if not re.fullmatch(NAME, site):
            raise InputError(f"{site!r} can't name a site. Use letters, digits, _ and -.")
        if site.lower() in taken:
            raise InputError(f"The name {site!r} is taken. Give each site a name of its own.")
        taken.add(site.lower())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already, and keys are never overwritten. Name a new folder.")

    server_key, _ = generate_key_pairs()
    certificate = _certificate(server_key, hosts)
    files = {Path(COORDINATOR, PRIVATE_KEY): private_key_to_bytes(server_key)}
    files |= {Path(owner, CERTIFICATE): certificate for owner in (COORDINATOR, *sites)}
    for site in sites:
        private, public = generate_key_pairs()
        files[Path(site, PRIVATE_KEY)] = private_key_to_bytes(private)
        files[Path(COORDINATOR, f"{site}.pub")] = public_key_to_bytes(public)
    for relative, content in files.items():
        (folder / relative.parent).mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(folder / relative, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(content)


def public_key(folder: Path, site: str) -> bytes:
    """In the exact bytes by which Flower knows a site."""
    path = folder / f"{site}.pub"
    if not path.is_file():
        known = [each.stem for each in sorted(folder.glob("*.pub"))]
        raise InputError(f"{folder} has no public key for the site {site!r}. {suggest(site, known)}")
    try:
        key = serialization.load_pem_public_key(path.read_bytes())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey):
        raise InputError(f"{path} is not an elliptic-curve public key in PEM form.")
    return public_key_to_bytes(key)


def private_key(folder: Path) -> ec.EllipticCurvePrivateKey:
    path = key_file(folder, PRIVATE_KEY)
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise InputError(f"{path} is not an elliptic-curve private key in PEM form, without a password.")
    return key


def key_file(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise InputError(
            f"{folder} has no {name}. Give one of the folders that `riskbench federate keys` makes."
        )
    return folder / name


def _certificate(key: ec.EllipticCurvePrivateKey, hosts: Sequence[str]) -> bytes:
    """Self-signed. Sites trust this one certificate and no authority."""
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "riskbench coordinator")])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _VALID_FOR)
        .add_extension(x509.SubjectAlternativeName([_host_name(host) for host in hosts]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(serialization.Encoding.PEM)


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        if not re.fullmatch(r"[A-Za-z0-9.-]+", host):
            raise InputError(f"{host!r} is not a host name or an IP address. Leave out any port.") from None
        return x509.DNSName(host)
